// All that is known of one cell, as text.

/** @param {TensorCells} cells @param {number | null} cell @param {TensorTexts} texts */
function cellReadout(cells, cell, texts) {
  if (cell === null) return tensorElement("p", "", texts.point);
  const fields = [
    readoutField("coordinates", texts.coordinates, `[${unravelIndex(cell, cells.layout.shape).join(", ")}]`),
  ];
  const owner = cells.owners.ownerAt(cell);
  if (owner) {
    fields.push(
      readoutField("core", texts.core, owner.core || "–"),
      readoutField("loop", texts.loopTitle, String(owner.loop)),
      readoutField("index", texts.index, String(owner.index)),
    );
  }
  fields.push(...valueFields(cells, cell, texts));
  const state = cellState(cells, cell, texts);
  if (state) fields.push(readoutField("state", texts.state, state));
  return tensorElement("dl", cells.isError(cell) ? "tensor-is-wrong" : "", ...fields);
}

/** @param {TensorCells} cells @param {number} cell @param {TensorTexts} texts */
function valueFields(cells, cell, texts) {
  const flag = cells.flags[cell];
  const kept = !(flag & CELL_OVERVIEW);
  const field = (/** @type {PanelName} */ name, /** @type {CellValues} */ values) =>
    readoutField(name, texts[name], kept ? `${values.textAt(cell)} (${values.bitsAt(cell)})` : texts.notKept);
  const fields = flag & CELL_HOLE ? [] : [field("actual", cells.actual)];
  if (!cells.expected) return fields;
  if (!(flag & CELL_HOLE && cells.data.stacked)) fields.push(field("expected", cells.expected));
  if (kept && !(flag & CELL_HOLE)) fields.push(readoutField("error", texts.error, cells.errorTextAt(cell)));
  return fields;
}

/** @param {TensorCells} cells @param {number} cell @param {TensorTexts} texts */
function cellState(cells, cell, texts) {
  const flag = cells.flags[cell];
  const states = [];
  if (flag & CELL_HOLE) states.push(texts.hole);
  else if (cells.expected) states.push(flag & CELL_WRONG ? texts.wrong : texts.right);
  if (flag & CELL_OVERVIEW) states.push(texts.overview);
  return states.join(", ");
}

/** @param {string} name @param {string} title @param {string} text */
function readoutField(name, title, text) {
  const value = tensorElement("dd", "", text);
  value.dataset.field = name;
  return tensorElement("div", "", tensorElement("dt", "", title), value);
}
