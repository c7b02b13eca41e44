// One checkpoint: its figures, its map of tiles and its tensor.

/** @typedef {(core: string, loop: number) => void} TileChooser */

/** @param {Report} report @param {number} number @returns {Panel} */
function checkpointPanel(report, number) {
  const checkpoint = report.checkpoints[number];
  const { comparison, statistics, tensor } = checkpoint;
  const holder = tag("div", {}, tensor ? null : tag("p", { class: "muted" }, say("noTensor")));
  /** @type {ReturnType<typeof showTensor> | null} */
  let viewer = null;

  /** @type {TileChooser} */
  function showTile(core, loop) {
    viewer?.goToTile(core, loop);
    holder.scrollIntoView({ block: "nearest" });
  }

  // The tensor's view measures its holder, so it starts with the first drawing, when that is on the page.
  function redraw() {
    map?.redraw?.();
    if (viewer) viewer.redraw();
    else if (tensor) {
      const onViewChange = (/** @type {string} */ view) => choose("tensor", view);
      viewer = showTensor(holder, tensor, { language: pageLanguage(), view: chosen("tensor"), onViewChange });
    }
  }

  const hasTiles = checkpoint.map && checkpoint.map.cores.length * checkpoint.map.loops.length > 1;
  const map =
    checkpoint.map && hasTiles ? awaitedPanel(tileMapPanel(checkpoint.map, checkpoint.outliers, showTile)) : null;
  const figures = comparison ? comparisonFigures(comparison) : statisticsFigures(statistics);
  const node = tag(
    "section",
    { class: "card stack", "aria-labelledby": "checkpoint" },
    checkpointHeading(report, number),
    factList([[say("rule"), comparison?.rule ?? null], ...lineFacts(checkpoint.kernel_lines, checkpoint.script_lines)]),
    figures,
    comparison && checkpointFacts(report, number, comparison),
    outlierTable(checkpoint.outliers, showTile),
    map?.node ?? null,
    holder,
    comparison && methodDetails(comparison, statistics),
  );
  return { node, redraw, showTile, destroy: () => viewer?.destroy() };
}

/** @param {Report} report @param {number} number */
function checkpointHeading(report, number) {
  const checkpoint = report.checkpoints[number];
  const { sign, tone, words } = checkpointLook(report, number);
  const about = [launchNamer(report.checkpoints)(checkpoint), checkpoint.data_type, say("tileCount", checkpoint.dumps)];
  return tag(
    "div",
    { class: "row" },
    tag("h2", { id: "checkpoint" }, checkpointTitle(checkpoint)),
    tag("span", { class: `state tone-${tone}` }, `${sign} ${words}`),
    tag("span", { class: "muted" }, about.filter(Boolean).join(" · ")),
  );
}

/** @param {number} count */
function countIfAny(count) {
  return count ? countText(count) : null;
}

/** @param {CheckpointComparison} comparison */
function comparisonFigures(comparison) {
  return figureList([
    [say("compared"), countText(comparison.compared)],
    [say("wrong"), comparison.compared ? countText(comparison.mismatched) : null],
    [say("maxAbs"), figureText(comparison.max_abs)],
    [say("maxRel"), figureText(comparison.max_rel)],
    [say("cosine"), figureText(comparison.cosine, 6)],
    [say("covered"), comparison.coverage === null ? null : shareText(comparison.coverage)],
    [say("missing"), countIfAny(comparison.missing)],
    [say("extra"), countIfAny(comparison.extra)],
    [say("sizeDiffers"), countIfAny(comparison.size_differs)],
  ]);
}

/** @param {ReportStatistics | null} statistics */
function statisticsFigures(statistics) {
  if (!statistics) return null;
  return figureList([
    [say("values"), countText(statistics.count)],
    [say("min"), figureText(statistics.min)],
    [say("max"), figureText(statistics.max)],
    [say("mean"), figureText(statistics.mean)],
    [say("std"), figureText(statistics.std)],
    [say("zeros"), countText(statistics.zero)],
    ["NaN", countText(statistics.nan)],
    [say("infinite"), countText(statistics.inf)],
  ]);
}

/** @param {Report} report @param {number} number @param {CheckpointComparison} comparison */
function checkpointFacts(report, number, comparison) {
  /** @type {Fact} */
  const guesses = [say("guess"), comparison.guesses.map(translated).join("\n")];
  const { first } = comparison;
  // The answer above has already explained the first wrong checkpoint.
  if (report.first?.checkpoint === number) return null;
  if (!first) return factList([guesses]);
  const where = `${differencePlace(report, first)}\n${differenceText(first)}`;
  // What only follows from an earlier fault has no cause of its own.
  const follows = report.checkpoints[number].state === "follows";
  return factList([[say("firstWrong"), where], ...(follows ? [] : explanationFacts(comparison)), guesses]);
}

/** @param {CheckpointComparison} comparison @param {ReportStatistics | null} statistics */
function methodDetails(comparison, statistics) {
  const facts = factList([
    ["Golden", comparison.golden_key],
    [say("placement"), comparison.placement],
    [say("tolerance"), comparison.tolerance],
  ]);
  const content = tag("div", { class: "stack" }, facts, statisticsFigures(statistics));
  return tag("details", {}, tag("summary", {}, say("howCompared")), content);
}

/** @param {ReportOutlier[]} outliers @param {TileChooser} showTile */
function outlierTable(outliers, showTile) {
  if (!outliers.length) return null;
  const rows = outliers.map(({ core, loop, reason, value, usual }) => [
    actionButton({ class: "link" }, () => showTile(core ?? "", loop), placeText({ core, loop })),
    sayNamed("kind", reason),
    reason === "non_finite" ? null : figureText(value),
    figureText(usual),
  ]);
  const table = numberTable([say("outlierCount", outliers.length), say("why"), say("magnitude"), say("ofPeers")], rows);
  table.classList.add("outliers");
  return table;
}
