// One checkpoint: its figures, its map of tiles and its tensor.

/** @typedef {(cell: number) => void} TileChooser takes any cell of the tile */

/** @param {Report} report @param {number} number @returns {Panel} */
function checkpointPanel(report, number) {
  const checkpoint = report.checkpoints[number];
  const { comparison, statistics, tensor } = checkpoint;
  const viewer = tensor && tensorPanel(tensor);
  /** @type {TileChooser} */
  const showTile = (cell) => viewer?.jump((navigation) => navigation.goToTile(cell));
  const hasTiles = checkpoint.map && checkpoint.map.cores.length * checkpoint.map.loops.length > 1;
  const map =
    checkpoint.map && hasTiles ? awaitedPanel(tileMapPanel(checkpoint.map, checkpoint.outliers, showTile)) : null;
  const node = tag(
    "section",
    { class: "card stack", "aria-labelledby": "checkpoint" },
    checkpointHeading(report, number),
    comparison ? comparisonFigures(comparison) : statisticsFigures(statistics),
    factList(checkpoint.facts.map(factOf)),
    outlierTable(checkpoint, showTile),
    map?.node ?? null,
    viewer?.node ?? tag("p", { class: "muted" }, say("noTensor")),
    comparison && methodDetails(comparison, statistics),
  );
  const ready = Promise.all([map?.ready, viewer?.ready]).then(() => {});
  return {
    node,
    ready,
    redraw() {
      map?.redraw?.();
      viewer?.redraw?.();
    },
    destroy: () => viewer?.destroy?.(),
    async arrive(_, cell) {
      await ready; // the map above the tensor moves it
      if (viewer && cell !== null) viewer.jump((navigation) => navigation.goTo(cell));
      else node.scrollIntoView();
    },
  };
}

/** @param {Report} report @param {number} number */
function checkpointHeading(report, number) {
  const { name, launch, about } = report.checkpoints[number];
  const { sign, tone, words } = checkpointLook(report, number);
  return tag(
    "div",
    { class: "row" },
    tag("h2", { id: "checkpoint" }, said(name)),
    tag("span", { class: `state tone-${tone}` }, `${sign} ${words}`),
    tag("span", { class: "muted" }, dotted([said(launch), said(about)])),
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
    [say("wrongValues"), comparison.compared ? countText(comparison.mismatched) : null],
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
    [say("count"), countText(statistics.count)],
    [say("min"), figureText(statistics.min)],
    [say("max"), figureText(statistics.max)],
    [say("mean"), figureText(statistics.mean)],
    [say("std"), figureText(statistics.std)],
    [say("zeros"), countText(statistics.zero)],
    ["NaN", countText(statistics.nan)],
    [say("infinity"), countText(statistics.inf)],
  ]);
}

/** @param {CheckpointComparison} comparison @param {ReportStatistics | null} statistics */
function methodDetails(comparison, statistics) {
  const content = tag(
    "div",
    { class: "stack" },
    factList(comparison.method.map(factOf)),
    statisticsFigures(statistics),
  );
  const details = tag("details", {}, tag("summary", {}, say("howCompared")), content);
  details.open = Boolean(chosen("details"));
  details.addEventListener("toggle", () => choose("details", details.open ? "open" : ""));
  return details;
}

/** @param {ReportCheckpoint} checkpoint @param {TileChooser} showTile */
function outlierTable({ outliers, outlier_count }, showTile) {
  if (!outliers.length) return null;
  const rows = outliers.map(({ place, cell, reason, value, usual }) => [
    actionButton({ class: "link" }, () => showTile(cell), said(place)),
    said(reason),
    figureText(value),
    figureText(usual),
  ]);
  const table = numberTable(
    [say("outliers", { count: outlier_count }), say("reason"), say("magnitude"), say("usual")],
    rows,
  );
  table.classList.add("outliers");
  table.append(leftOutLine(outlier_count - outliers.length) ?? "");
  return table;
}
