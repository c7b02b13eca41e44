// The time stamps of one launch: a lane for each core, and a table of the intervals.

/** @typedef {TimelineLane["intervals"][number]} StampInterval */
/** @typedef {{number: number, count: number, total: number, longest: number, core: string | null}} IntervalTotals */
/** @typedef {{start: number, cycles: number, width: number}} StampWindow the cycles in sight, and their pixels */

// The palette of Okabe and Ito, without its darkest colours: each bar also bears its number in black.
const STAMP_COLOURS = ["#56b4e9", "#e69f00", "#35b894", "#f0e442", "#cc79a7", "#b0b7bf"];
const LANE = { left: 60, top: 22, height: 18 };

/** @param {StampInterval} interval */
function intervalName({ from, to }) {
  return `${from} → ${to}`;
}

/** @param {TimelineLane[]} lanes */
function intervalTotals(lanes) {
  /** @type {Map<string, IntervalTotals>} */
  const totals = new Map();
  for (const { core, intervals } of lanes) {
    for (const interval of intervals) {
      const name = intervalName(interval);
      const sums = totals.get(name) ?? { number: totals.size + 1, count: 0, total: 0, longest: -Infinity, core };
      sums.count += 1;
      sums.total += interval.cycles;
      if (interval.cycles > sums.longest) Object.assign(sums, { longest: interval.cycles, core });
      totals.set(name, sums);
    }
  }
  return totals;
}

/** @param {number} number */
function stampColour(number) {
  return STAMP_COLOURS[(number - 1) % STAMP_COLOURS.length];
}

/** @param {number} cycles @param {number} mhz */
function microsecondsText(cycles, mhz) {
  return `${figureText(cycles / mhz, 5)} µs`;
}

/** @param {Map<string, IntervalTotals>} totals @param {number} mhz */
function intervalTable(totals, mhz) {
  const rows = [...totals].map(([name, { number, count, total, longest, core }]) => {
    const swatch = tag("span", { class: "swatch" }, String(number));
    swatch.style.background = stampColour(number);
    return [
      tag("span", {}, swatch, name),
      countText(count),
      microsecondsText(total / count, mhz),
      microsecondsText(longest, mhz),
      core,
    ];
  });
  return numberTable([say("interval"), say("times"), say("mean"), say("max"), say("slowestCore")], rows);
}

/** @param {CanvasRenderingContext2D} pen @param {StampWindow} sight @param {number} mhz @param {number} bottom */
function drawStampAxis(pen, sight, mhz, bottom) {
  const least = (sight.cycles / mhz) * (90 / sight.width);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * mhz;
  for (let tick = Math.ceil(sight.start / step); tick * step < sight.start + sight.cycles; tick++) {
    const x = Math.round(LANE.left + ((tick * step - sight.start) / sight.cycles) * sight.width);
    pen.fillStyle = pageColour("border");
    pen.fillRect(x, 4, 1, bottom);
    pen.fillStyle = pageColour("muted");
    pen.fillText(`${figureText((tick * step) / mhz, 9)} µs`, x + 4, 10);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {StampWindow} sight
 * @param {{lane: TimelineLane, top: number, totals: Map<string, IntervalTotals>}} row
 */
function drawStampLane(pen, sight, { lane, top, totals }) {
  const middle = top + LANE.height / 2 - 1;
  pen.fillStyle = pageColour("muted");
  pen.fillText(lane.core ?? "", 0, middle, LANE.left - 4);
  const scale = sight.width / sight.cycles;
  for (const interval of lane.intervals) {
    const left = Math.max(0, (interval.start - sight.start) * scale);
    const width = Math.min(sight.width, (interval.start + interval.cycles - sight.start) * scale) - left;
    if (width < 0) continue;
    const number = totals.get(intervalName(interval))?.number ?? 1;
    pen.fillStyle = stampColour(number);
    pen.fillRect(LANE.left + left, top, Math.max(1, width - 1), LANE.height - 3);
    pen.fillStyle = "#000";
    if (width > 7 + 7 * String(number).length) pen.fillText(String(number), LANE.left + left + 3, middle);
  }
}

/** @param {"zoom" | "from"} name @param {string} label @param {() => void} onChange */
function stampSlider(name, label, onChange) {
  const input = tag("input", { type: "range", min: "0", max: "1", step: name === "zoom" ? "0.02" : "0.0001" });
  input.value = String(Number(chosen(name)) || 0);
  input.addEventListener("input", () => {
    choose(name, input.value);
    onChange();
  });
  return { input, node: tag("label", { class: "row muted" }, label, input) };
}

/** @param {TimelineLane[]} lanes @param {number} mhz @returns {{node: HTMLElement, redraw: () => void}} */
function launchStamps(lanes, mhz) {
  const totals = intervalTotals(lanes);
  const end = lanes
    .flatMap((lane) => lane.intervals)
    .reduce((last, { start, cycles }) => Math.max(last, start + cycles), 1);
  const zoom = stampSlider("zoom", say("zoom"), redraw);
  const position = stampSlider("from", say("position"), redraw);
  const canvas = tag("canvas", { role: "img", "aria-label": say("tab_stamps") });
  const frame = tag("div", { class: "stamps" }, canvas);
  const readout = tag("p", { class: "readout" }, say("stampsHint"));

  /** @returns {StampWindow} */
  function inSight() {
    const cycles = end / 1000 ** zoom.input.valueAsNumber;
    return {
      start: (end - cycles) * position.input.valueAsNumber,
      cycles,
      width: Math.max(100, frame.clientWidth - LANE.left),
    };
  }

  function redraw() {
    const sight = inSight();
    const height = LANE.top + lanes.length * LANE.height;
    const pen = freshCanvas(canvas, LANE.left + sight.width, height);
    position.input.disabled = sight.cycles === end;
    drawStampAxis(pen, sight, mhz, height);
    for (const [row, lane] of lanes.entries())
      drawStampLane(pen, sight, { lane, top: LANE.top + row * LANE.height, totals });
  }

  canvas.addEventListener("mousemove", (event) => {
    const sight = inSight();
    const lane = lanes[Math.floor((event.offsetY - LANE.top) / LANE.height)];
    const cycle = sight.start + ((event.offsetX - LANE.left) / sight.width) * sight.cycles;
    const interval = lane?.intervals.find(({ start, cycles }) => start <= cycle && cycle <= start + cycles);
    if (!interval) return;
    const parts = [
      lane.core,
      intervalName(interval),
      microsecondsText(interval.cycles, mhz),
      say("cycles", interval.cycles),
    ];
    readout.textContent = parts.filter(Boolean).join(" · ");
  });
  const sliders = tag("div", { class: "row" }, zoom.node, position.node);
  return { node: tag("div", { class: "stack" }, sliders, readout, frame, intervalTable(totals, mhz)), redraw };
}

/** @param {ReportTimeline} timeline @returns {Promise<Panel>} */
async function stampsPanel(timeline) {
  const lanes = await unpackJson(timeline.lanes);
  const launchOf = launchNamer(lanes);
  const names = [...new Set(lanes.map(launchOf))];
  const choices = new Map(names.map((name, number) => [String(number), name]));
  const launch = choiceList(say("launchHeading"), choices, chosen("launch"), (value) => {
    choose("launch", value);
    const next = chosenLaunch();
    shown.node.replaceWith(next.node);
    shown = next;
    shown.redraw();
  });
  const chosenLaunch = () =>
    launchStamps(
      lanes.filter((lane) => launchOf(lane) === choices.get(launch.value)),
      timeline.mhz,
    );
  let shown = chosenLaunch();
  const clock = tag("span", { class: "muted" }, say(timeline.mhz_is_guess ? "clockGuessed" : "clock", timeline.mhz));
  const bar = tag("div", { class: "row" }, names.length > 1 ? launch : null, clock);
  return {
    node: tag("div", { class: "card stack" }, bar, shown.node, leftOutLine(timeline.left_out)),
    redraw: () => shown.redraw(),
  };
}
