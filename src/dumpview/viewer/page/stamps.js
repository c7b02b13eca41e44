// The time stamps: a table of all intervals, and a lane for each core of one launch.

/** @typedef {TimelineLane & {starts: number[]}} StampLane */
/** @typedef {{start: number, cycles: number, width: number}} StampWindow the cycles in sight, and their pixels */

// The palette of Okabe and Ito, without its darkest colours: each bar also bears its number in black.
const STAMP_COLOURS = ["#56b4e9", "#e69f00", "#35b894", "#f0e442", "#cc79a7", "#b0b7bf"];
const LANE = { left: 60, top: 22, height: 18 };
const FEWEST_CYCLES_IN_SIGHT = 20;

/** @param {IntervalSummary} row */
function intervalName({ source, from, to }) {
  return dotted([said(source), `${said(from)} → ${said(to)}`]);
}

/** @param {number} cycles @param {number} mhz */
function microsecondsText(cycles, mhz) {
  return `${figureText(cycles / mhz, 5)} µs`;
}

/** @param {IntervalSummary[]} summary @param {number} mhz @param {(kind: number) => void} showLongest */
function intervalTable(summary, mhz, showLongest) {
  const rows = summary.map((row, kind) => {
    const swatch = tag("span", { class: "swatch" }, String(kind + 1));
    swatch.style.background = STAMP_COLOURS[kind % STAMP_COLOURS.length];
    const longest = dotted([microsecondsText(row.longest.cycles, mhz), row.longest.core]);
    return [
      tag("span", {}, swatch, intervalName(row)),
      said(row.cores),
      countText(row.count),
      ...[row.min, row.mean, row.max].map((cycles) => microsecondsText(cycles, mhz)),
      row.slowest_core,
      actionButton({ class: "link" }, () => showLongest(kind), longest),
    ];
  });
  const times = [say("min"), say("mean"), say("max")];
  return numberTable([say("interval"), say("cores"), say("times"), ...times, say("slowestCore"), say("longest")], rows);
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

/** @param {CanvasRenderingContext2D} pen @param {StampWindow} sight @param {StampLane} lane @param {number} top */
function drawStampLane(pen, sight, lane, top) {
  const [middle, height, scale] = [top + LANE.height / 2 - 1, LANE.height - 3, sight.width / sight.cycles];
  pen.fillStyle = pageColour("muted");
  pen.fillText(lane.core, 0, middle, LANE.left - 4);
  let painted = -1; // a pixel is painted once, however many intervals it has
  for (const [at, kind] of lane.kinds.entries()) {
    const left = Math.max(0, (lane.starts[at] - sight.start) * scale);
    const width = Math.min(sight.width, (lane.starts[at] + lane.cycles[at] - sight.start) * scale) - left;
    if (width < 0 || (width < 1 && Math.floor(left) === painted)) continue;
    painted = Math.floor(left);
    pen.fillStyle = kind < 0 ? stripes(pen) : STAMP_COLOURS[kind % STAMP_COLOURS.length];
    pen.fillRect(LANE.left + left, top, Math.max(1, width - 1), height);
    pen.fillStyle = "#000";
    const number = String(kind + 1);
    if (kind >= 0 && width > 7 + 7 * number.length) pen.fillText(number, LANE.left + left + 3, middle);
  }
}

/** As in a tensor's overview. @param {CanvasRenderingContext2D} pen */
function stripes(pen) {
  const tile = tag("canvas", { width: "10", height: "10" });
  fillWithPattern(tile, tensorPalette(pageTheme() === "dark").marks.overview);
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/** @param {"zoom" | "from"} name @param {string} label @param {() => void} onChange */
function stampSlider(name, label, onChange) {
  const input = tag("input", { type: "range", min: "0", max: "1", step: "any" });
  /** @param {number} value */
  function set(value) {
    input.value = String(value || 0);
    choose(name, input.valueAsNumber ? input.value : "");
  }
  set(Number(chosen(name)));
  input.addEventListener("input", () => {
    set(input.valueAsNumber);
    onChange();
  });
  return { input, set, node: tag("label", { class: "row muted" }, label, input) };
}

/** @param {TimelineLane} lane @returns {StampLane} */
function withStarts(lane) {
  let end = 0;
  const starts = lane.pauses.map((pause, at) => {
    const start = end + pause;
    end = start + lane.cycles[at];
    return start;
  });
  return { ...lane, starts };
}

/** @param {TimelineLane[]} packed @param {IntervalSummary[]} summary @param {number} mhz */
function launchStamps(packed, summary, mhz) {
  const lanes = packed.map(withStarts);
  const ends = lanes.map(({ starts, cycles }) =>
    starts.reduce((last, start, at) => Math.max(last, start + cycles[at]), 1),
  );
  const end = Math.max(...ends);
  const mostZoom = Math.max(2, end / FEWEST_CYCLES_IN_SIGHT);
  const zoom = stampSlider("zoom", say("zoom"), redraw);
  const position = stampSlider("from", say("position"), redraw);
  const canvas = tag("canvas", { role: "img", "aria-label": say("stampsTab") });
  const frame = tag("div", { class: "stamps" }, canvas);
  const readout = tag("p", { class: "readout" }, say("stampsHint"));
  const node = tag("div", { class: "stack" }, tag("div", { class: "row" }, zoom.node, position.node), readout, frame);

  /** The interval that a link has led to. @type {IntervalSummary["longest"] | null} */
  let framed = null;
  const rowOf = (/** @type {string | null} */ core) => lanes.findIndex((lane) => lane.core === (core ?? ""));

  /** @returns {StampWindow} */
  function inSight() {
    const cycles = end / mostZoom ** zoom.input.valueAsNumber;
    const width = Math.max(100, frame.clientWidth - LANE.left);
    return { start: (end - cycles) * position.input.valueAsNumber, cycles, width };
  }

  function redraw() {
    const sight = inSight();
    const height = LANE.top + lanes.length * LANE.height;
    const pen = freshCanvas(canvas, LANE.left + sight.width, height);
    position.input.disabled = sight.cycles === end;
    drawStampAxis(pen, sight, mhz, height);
    for (const [row, lane] of lanes.entries()) drawStampLane(pen, sight, lane, LANE.top + row * LANE.height);
    if (!framed) return;
    const scale = sight.width / sight.cycles;
    const [left, right] = [framed.start, framed.start + framed.cycles].map(
      (cycle) => Math.max(0, cycle - sight.start) * scale,
    );
    pen.strokeStyle = pageColour("foreground");
    pen.lineWidth = 2;
    if (right)
      pen.strokeRect(LANE.left + left, LANE.top + rowOf(framed.core) * LANE.height - 1, right - left, LANE.height - 1);
  }

  /** @param {string | null} core @param {number} kind @param {number} cycles */
  function readOut(core, kind, cycles) {
    const what = kind < 0 ? say("leftOut", { count: -kind }) : intervalName(summary[kind]);
    readout.textContent = dotted([core, what, microsecondsText(cycles, mhz), say("cycles", { count: cycles })]);
  }

  /** Shows it in the middle third of the picture. @param {number} kind */
  function showLongest(kind) {
    framed = summary[kind].longest;
    const { core, start, cycles } = framed;
    zoom.set(Math.log(end / (3 * cycles + 1)) / Math.log(mostZoom));
    const seen = inSight().cycles;
    position.set(seen < end ? (start + cycles / 2 - seen / 2) / (end - seen) : 0);
    redraw();
    frame.scrollTop = rowOf(core) * LANE.height - frame.clientHeight / 2;
    readOut(core, kind, cycles);
    node.scrollIntoView({ block: "nearest" });
  }

  canvas.addEventListener("mousemove", (event) => {
    const sight = inSight();
    const lane = lanes[Math.floor((event.offsetY - LANE.top) / LANE.height)];
    const cycle = sight.start + ((event.offsetX - LANE.left) / sight.width) * sight.cycles;
    const at = lane?.starts.findIndex((start, at) => start <= cycle && cycle <= start + lane.cycles[at]);
    if (at >= 0) readOut(lane.core, lane.kinds[at], lane.cycles[at]);
  });
  return { node, redraw, showLongest };
}

/** @param {ReportTimeline} timeline @returns {Promise<Panel>} */
async function stampsPanel(timeline) {
  const { mhz, left_out, backwards } = timeline;
  const [summary, launches] = await Promise.all([unpackJson(timeline.summary), unpackJson(timeline.launches)]);
  const choices = new Map(launches.map(({ name }, number) => [String(number), said(name)]));
  const launch = choiceList("launch", choices, chosen("launch"), showLaunch);
  const chosenLaunch = () => launchStamps(launches[Number(launch.value)].lanes, summary, mhz);
  let shown = chosenLaunch();

  /** @param {string} number */
  function showLaunch(number) {
    launch.value = number;
    choose("launch", number);
    const next = chosenLaunch();
    shown.node.replaceWith(next.node);
    shown = next;
    shown.redraw();
  }

  const table = intervalTable(summary, mhz, (kind) => {
    showLaunch(String(summary[kind].longest.launch));
    shown.showLongest(kind);
  });
  const clock = timeline.mhz_is_guess ? say("clockGuessed", { mhz }) : say("clock", { mhz });
  const remarks = [clock, say("stampsTable"), backwards ? say("backwards", { count: backwards }) : ""];
  const node = tag(
    "div",
    { class: "card stack" },
    table,
    tag("p", { class: "legend" }, remarks.join(" ")),
    launches.length > 1 ? tag("div", {}, launch) : null,
    left_out ? tag("p", { class: "left-out" }, say("stampsLeftOut", { count: left_out })) : null,
    shown.node,
  );
  return { node, redraw: () => shown.redraw() };
}
