// The legend: the colour scales, the marks that this tensor has, and what the picture leaves out.

/** @param {TensorCells} cells @param {Palette} palette */
function tensorLegend(cells, palette) {
  const { low, high, clipped, rightError, wrongError, marks } = cells.survey;
  const lowText = (clipped.below ? "≤ " : "") + roundedText(low);
  const highText = (clipped.above ? "≥ " : "") + roundedText(high);
  const items = [legendScale(say("values"), palette.values, lowText, highText)];
  if (cells.expected) items.push(legendScale(say("isRight"), palette.right, "0", roundedText(rightError)));
  if (cells.expected && cells.data.error_count) {
    const ends = wrongError.high ? [roundedText(wrongError.low), roundedText(wrongError.high)] : ["", ""];
    items.push(legendScale(say("isWrong"), palette.wrong, ends[0], ends[1]));
  }
  const names = { nan: "NaN", infinity: say("infinity"), hole: say("hole"), overview: say("overview") };
  for (const mark of marks) items.push(tag("li", {}, legendSwatch(18, palette.marks[mark]), names[mark]));
  return items;
}

/** @param {string} name @param {Uint32Array} scale @param {string} low @param {string} high */
function legendScale(name, scale, low, high) {
  const width = 64;
  const swatch = legendSwatch(width, (x) => colourAt(scale, x / (width - 1)));
  return tag("li", {}, tag("b", {}, name), low, swatch, high);
}

/** @param {number} width @param {Pattern} pattern */
function legendSwatch(width, pattern) {
  const canvas = tag("canvas", {});
  canvas.width = width;
  canvas.height = 14;
  fillWithPattern(canvas, pattern);
  return canvas;
}

/** Empty unless part of the tensor is only an overview. @param {TensorCells} cells */
function overviewNote({ data: { overview, expected } }) {
  if (!overview) return "";
  return `${say("overviewNote")} ${expected && !overview.all_errors_exact ? say("overviewOfErrors") : ""}`;
}

/** What is in sight. @param {Scene} scene */
function sceneCaption({ cells, viewport, borders }) {
  const { top, left, bottom, right } = viewport.visible;
  const { layout, data, owners } = cells;
  const shape = `[${data.shape.join(", ")}]`;
  const parts = [say("inSight", { shape, rows: `${top}–${bottom - 1}`, columns: `${left}–${right - 1}` })];
  if (data.wrapped_at && layout.rows > 1) parts.push(say("wrapped", { count: String(layout.columns) }));
  if (data.stacked && data.tiles.count > 1) parts.push(say("stacked"));
  if (data.layered) parts.push(say("layered"));
  if (Math.min(viewport.cellWidth, viewport.cellHeight) < 1) {
    parts.push(cells.expected ? say("pixelShowsWorst") : say("pixelShowsExtreme"));
  }
  if (borders?.between === "cores") parts.push(say("coreBorders"));
  if (borders?.between === "none") parts.push(say("noBorders"));
  if (owners.paddingCount) parts.push(say("paddingCut", { count: owners.paddingCount }));
  return parts.join(" ");
}
