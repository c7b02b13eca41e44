// The checkpoints in the order of the data's flow, beside the one that is chosen.

const CHECKPOINT_LOOKS = {
  equal: { sign: "✓", tone: "right" },
  wrong: { sign: "✕", tone: "wrong" },
  follows: { sign: "↳", tone: "wrong" },
  unplaced: { sign: "?", tone: "unsure" },
  incomplete: { sign: "?", tone: "unsure" },
  not_compared: { sign: "○", tone: "plain" },
};

/** @param {ReportCheckpoint} checkpoint */
function nonFiniteCount({ statistics }) {
  return statistics ? statistics.nan + statistics.inf : 0;
}

/** @param {ReportCheckpoint} checkpoint */
function isSuspect(checkpoint) {
  return !checkpoint.comparison && (checkpoint.outliers.length > 0 || nonFiniteCount(checkpoint) > 0);
}

/** The one in the link, else the first that is wrong or suspect. @param {Report} report */
function chosenCheckpoint(report) {
  const linked = Number.parseInt(chosen("checkpoint"), 10);
  if (report.checkpoints[linked]) return linked;
  return report.first?.checkpoint ?? Math.max(0, report.checkpoints.findIndex(isSuspect));
}

/** @param {Report} report @param {number} number */
function checkpointLook(report, number) {
  const checkpoint = report.checkpoints[number];
  const isFirst = report.first?.checkpoint === number && checkpoint.state === "wrong";
  const words = sayNamed("state", isFirst ? "first" : checkpoint.state);
  if (!isSuspect(checkpoint)) return { ...CHECKPOINT_LOOKS[checkpoint.state], words };
  const why = nonFiniteCount(checkpoint) ? say("kind_non_finite") : say("outlierCount", checkpoint.outliers.length);
  return { sign: "!", tone: "unsure", words: why };
}

/** @param {ReportCheckpoint} checkpoint */
function checkpointTitle({ name, label, descs, comparison }) {
  const key = label || !descs.length ? null : tellingKey(comparison?.golden_key ?? null, descs[0]);
  return key ? `${name} (${key})` : name;
}

/** @param {ReportCheckpoint} checkpoint */
function checkpointSummary({ comparison, statistics }) {
  if (comparison?.compared) {
    const parts = comparison.mismatched
      ? [say("shareWrong", shareText(comparison.mismatched / comparison.compared))]
      : [];
    if (comparison.max_abs !== null) parts.push(say("largestError", figureText(comparison.max_abs, 3)));
    return parts.join(" · ");
  }
  if (!statistics || statistics.min === null) return "";
  return say("range", figureText(statistics.min, 3), figureText(statistics.max, 3));
}

/** @param {Report} report @param {number} number @param {() => void} action */
function flowStep(report, number, action) {
  const checkpoint = report.checkpoints[number];
  const { sign, tone, words } = checkpointLook(report, number);
  return actionButton(
    { class: `step tone-${tone}`, tabindex: "-1" },
    action,
    tag("span", { class: "state", "aria-hidden": "true" }, sign),
    tag("strong", {}, checkpointTitle(checkpoint)),
    tag("small", { class: "state" }, words),
    tag("small", { class: "muted" }, checkpointSummary(checkpoint)),
  );
}

/** @param {Report} report @returns {Panel} */
function checkpointsPanel(report) {
  const list = tag(
    "nav",
    { class: "flow card", "aria-label": say("tab_checkpoints") },
    tag("h3", {}, say("inFlowOrder")),
  );
  const holder = tag("div", {});
  const launchOf = launchNamer(report.checkpoints);
  const steps = report.checkpoints.map((_, number) => flowStep(report, number, () => select(number)));
  let launch = "";
  for (const [number, checkpoint] of report.checkpoints.entries()) {
    if (launchOf(checkpoint) !== launch) list.append(tag("h3", {}, launchOf(checkpoint)));
    launch = launchOf(checkpoint);
    list.append(steps[number]);
  }
  list.append(leftOutLine(report.checkpoints_left_out) ?? "");
  let current = chosenCheckpoint(report);
  let detail = open();

  function open() {
    steps[current].setAttribute("aria-current", "true");
    steps[current].tabIndex = 0;
    const panel = checkpointPanel(report, current);
    holder.replaceChildren(panel.node);
    return panel;
  }

  function redraw() {
    const top = steps[current].offsetTop;
    const bottom = top + steps[current].offsetHeight;
    if (top < list.scrollTop || bottom > list.scrollTop + list.clientHeight)
      list.scrollTop = top - list.clientHeight / 3;
    detail.redraw?.();
  }

  /** @param {number} number */
  function select(number) {
    if (!steps[number] || number === current) return;
    steps[current].removeAttribute("aria-current");
    steps[current].tabIndex = -1;
    detail.destroy?.();
    current = number;
    choose("checkpoint", String(number));
    choose("tensor", "");
    detail = open();
    steps[number].focus({ preventScroll: true });
    redraw();
  }

  list.addEventListener("keydown", (event) => {
    const target = { ArrowDown: current + 1, ArrowUp: current - 1, Home: 0, End: steps.length - 1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    select(target);
  });
  return {
    node: tag("div", { class: "checkpoints" }, list, holder),
    redraw,
    destroy: () => detail.destroy?.(),
    showTile: (core, loop) => detail.showTile?.(core, loop),
    step: (by) => select(current + by),
  };
}
