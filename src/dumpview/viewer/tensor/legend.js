// The legend: the colour scales, the marks that this tensor has, and what the picture leaves out.

/** @param {TensorCells} cells @param {Palette} palette @param {TensorTexts} texts */
function tensorLegend(cells, palette, texts) {
  const { low, high, clipped, rightError, wrongError, marks } = cells.survey;
  const lowText = (clipped.below ? "≤ " : "") + roundedText(low);
  const highText = (clipped.above ? "≥ " : "") + roundedText(high);
  const items = [legendScale(texts.values, palette.values, lowText, highText)];
  if (cells.expected) items.push(legendScale(texts.right, palette.right, "0", roundedText(rightError)));
  if (cells.data.wrong_count) {
    const ends = wrongError.high ? [roundedText(wrongError.low), roundedText(wrongError.high)] : ["", ""];
    items.push(legendScale(texts.wrong, palette.wrong, ends[0], ends[1]));
  }
  for (const mark of marks) items.push(tensorElement("li", "", legendSwatch(18, palette.marks[mark]), texts[mark]));
  return items;
}

/** @param {string} name @param {Uint32Array} scale @param {string} low @param {string} high */
function legendScale(name, scale, low, high) {
  const width = 64;
  const swatch = legendSwatch(width, (x) => colourAt(scale, x / (width - 1)));
  return tensorElement("li", "", tensorElement("b", "", name), low, swatch, high);
}

/** @param {number} width @param {Pattern} pattern */
function legendSwatch(width, pattern) {
  const canvas = tensorElement("canvas", "");
  canvas.width = width;
  canvas.height = 14;
  fillWithPattern(canvas, pattern);
  return canvas;
}

/** Empty unless part of the tensor is only an overview. @param {TensorCells} cells @param {TensorTexts} texts */
function overviewNote({ data }, texts) {
  const notes = [];
  if (data.overview) notes.push(texts.overviewNote);
  if (data.overview && !data.overview.all_wrong_exact) notes.push(texts.overviewOfWrong);
  return notes.join(" ");
}

/** What is in sight. @param {Scene} scene */
function sceneCaption({ cells, viewport, borders, texts }) {
  const { top, left, bottom, right } = viewport.visible;
  const { layout, data } = cells;
  const parts = [
    `[${data.shape.join(", ")}]: ${texts.rows} ${top}–${bottom - 1}, ${texts.columns} ${left}–${right - 1}.`,
  ];
  if (layout.wrapped && layout.rows > 1) parts.push(texts.wrapped(layout.columns));
  if (data.stacked && data.tiles.count > 1) parts.push(texts.stacked);
  if (Math.min(viewport.cellWidth, viewport.cellHeight) < 1) {
    parts.push(cells.expected ? texts.pixelShowsWorst : texts.pixelShowsExtreme);
  }
  if (borders?.between === "cores") parts.push(texts.coreBorders);
  if (borders?.between === "none") parts.push(texts.noBorders);
  if (cells.owners.paddingCount) parts.push(texts.paddingCut(cells.owners.paddingCount));
  return parts.join(" ");
}
