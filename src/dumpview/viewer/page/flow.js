// The checkpoints in the order of the data's flow, beside the one that is chosen.

/** @param {Report} report @param {number} number */
function checkpointLook(report, number) {
  const { state, is_suspect, statistics, outlier_count } = report.checkpoints[number];
  if (is_suspect) {
    const words = statistics?.nan || statistics?.inf ? say("nonFinite") : say("outliers", { count: outlier_count });
    return { sign: "!", tone: "unsure", words };
  }
  return {
    equal: { sign: "✓", tone: "right", words: say("isEqual") },
    wrong: { sign: "✕", tone: "wrong", words: report.first === number ? say("isFirst") : say("isWrong") },
    follows: { sign: "↳", tone: "wrong", words: say("follows") },
    unplaced: { sign: "?", tone: "unsure", words: say("cannotTell") },
    incomplete: { sign: "?", tone: "unsure", words: say("isIncomplete") },
    not_compared: { sign: "○", tone: "plain", words: say("notCompared") },
  }[state];
}

/** @param {ReportCheckpoint} checkpoint */
function checkpointSummary({ comparison, statistics }) {
  if (comparison?.compared) {
    const { compared, mismatched, max_abs } = comparison;
    return dotted([
      mismatched > 0 && say("shareWrong", { share: shareText(mismatched / compared) }),
      max_abs !== null && say("largestError", { error: figureText(max_abs, 3) }),
    ]);
  }
  if (!statistics || statistics.min === null) return "";
  return say("range", { low: figureText(statistics.min, 3), high: figureText(statistics.max, 3) });
}

/** @param {Report} report @param {number} number @param {() => void} action */
function flowStep(report, number, action) {
  const checkpoint = report.checkpoints[number];
  const { sign, tone, words } = checkpointLook(report, number);
  return actionButton(
    { class: `step tone-${tone}`, tabindex: "-1" },
    action,
    tag("span", { class: "state", "aria-hidden": "true" }, sign),
    tag("strong", {}, said(checkpoint.name)),
    tag("small", { class: "state" }, words),
    tag("small", { class: "muted" }, checkpointSummary(checkpoint)),
  );
}

/** @param {Report} report @returns {Panel} */
function checkpointsPanel(report) {
  const list = tag(
    "nav",
    { class: "flow card", "aria-label": say("checkpointsTab") },
    tag("h3", {}, say("inFlowOrder")),
  );
  const holder = tag("div", {});
  const steps = report.checkpoints.map((_, number) => flowStep(report, number, () => select(number)));
  let launch = "";
  for (const [number, checkpoint] of report.checkpoints.entries()) {
    list.append(leftOutLine(checkpoint.left_out_before) ?? "");
    if (said(checkpoint.launch) !== launch) list.append(tag("h3", {}, said(checkpoint.launch)));
    launch = said(checkpoint.launch);
    list.append(steps[number], leftOutLine(checkpoint.left_out_after) ?? "");
  }
  const linked = Number.parseInt(chosen("checkpoint"), 10);
  let current = steps[linked] ? linked : report.opening;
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
    get ready() {
      return detail.ready;
    },
    arrive(checkpoint, cell) {
      select(checkpoint ?? current);
      detail.arrive?.(null, cell);
    },
    step: (by) => select(current + by),
  };
}
