// All that is known of one cell, as text.

/** @param {TensorCells} cells @param {number | null} cell */
function cellReadout(cells, cell) {
  if (cell === null) return tag("p", {}, say("point"));
  const coordinates = unravelIndex(cell, cells.layout.shape).slice(Number(cells.data.layered));
  const fields = [readoutField("coordinates", say("coordinates"), `[${coordinates.join(", ")}]`)];
  const owner = cells.owners.ownerAt(cell);
  if (owner?.core) fields.push(readoutField("core", say("core"), owner.core));
  if (owner) {
    if (owner.desc !== null) fields.push(readoutField("desc", "desc", String(owner.desc)));
    fields.push(
      readoutField("loop", say("loop"), String(owner.loop)),
      readoutField("index", say("index"), String(owner.index)),
    );
  }
  fields.push(...valueFields(cells, cell));
  const state = cellState(cells, cell);
  if (state) fields.push(readoutField("state", say("state"), state));
  return tag("dl", { class: cells.isError(cell) ? "tensor-is-wrong" : "" }, ...fields);
}

/** @param {TensorCells} cells @param {number} cell */
function valueFields(cells, cell) {
  const flag = cells.flags[cell];
  /** An overview keeps NaN and infinity. @param {CellValues} values */
  const textOf = (values) =>
    flag & CELL_OVERVIEW && Number.isFinite(values.numberAt(cell))
      ? say("notKept")
      : `${values.textAt(cell)} (${values.bitsAt(cell)})`;
  const fields = flag & CELL_HOLE ? [] : [readoutField("actual", say("actual"), textOf(cells.actual))];
  if (!cells.expected) return fields;
  if (!(flag & CELL_HOLE && cells.data.stacked))
    fields.push(readoutField("expected", say("expected"), textOf(cells.expected)));
  if (!(flag & (CELL_OVERVIEW | CELL_HOLE))) fields.push(readoutField("error", say("error"), cells.errorTextAt(cell)));
  return fields;
}

/** @param {TensorCells} cells @param {number} cell */
function cellState(cells, cell) {
  const flag = cells.flags[cell];
  const judged = cells.expected && (flag & CELL_ERROR ? say("isWrong") : say("isRight"));
  return dotted([flag & CELL_HOLE ? say("hole") : judged, flag & CELL_OVERVIEW ? say("overview") : null]);
}

/** @param {string} name @param {string} title @param {string} text */
function readoutField(name, title, text) {
  return tag("div", {}, tag("dt", {}, title), tag("dd", { "data-field": name }, text));
}
