// Where the reader is in a tensor: the slice, the viewport and the cursor, and every way to move them.

class TensorNavigation {
  /** @param {TensorCells} cells */
  constructor(cells) {
    this.cells = cells;
    this.layout = cells.layout;
    this.viewport = new Viewport(this.layout.rows, this.layout.columns, widestCell(cells));
    /** @type {number | null} */
    this.cursor = cells.data.first_error ?? cells.data.first_hole;
    this.slice = this.layout.placeOf(this.cursor ?? 0).slice;
    this.showsBorders = true;
  }

  /** For the link. */
  get view() {
    const { top, left, cellSize } = this.viewport;
    return [
      this.slice,
      Number(top.toFixed(2)),
      Number(left.toFixed(2)),
      Number(cellSize.toPrecision(6)),
      this.cursor ?? "",
      Number(this.showsBorders),
    ].join("_");
  }

  /** A view that does not fit this tensor is ignored. @param {string} view */
  restore(view) {
    const match = /^(\d+)_([\d.]+)_([\d.]+)_([\d.e-]+)_(\d*)_([01])$/.exec(view);
    if (!match) return;
    const [slice, top, left, cellSize, cursor] = match.slice(1).map(Number);
    if (slice >= this.layout.slices || cursor >= this.layout.size || Number.isNaN(top + left + cellSize)) return;
    this.cursor = match[5] ? cursor : null;
    this.showsBorders = match[6] === "1";
    this.showSlice(slice);
    this.viewport.cellSize = Math.max(0, Math.min(cellSize, this.viewport.widestCell));
    this.viewport.moveTo(top, left);
  }

  /** The cursor keeps its row and column. @param {number} slice */
  showSlice(slice) {
    const { slices, sliceSize } = this.layout;
    this.slice = Math.max(0, Math.min(slices - 1, slice));
    if (this.cursor !== null) this.cursor = this.slice * sliceSize + (this.cursor % sliceSize);
  }

  /** @param {number | null} cell */
  goTo(cell) {
    if (cell === null) return;
    const { slice, row, column } = this.layout.placeOf(cell);
    this.cursor = cell;
    this.slice = slice;
    this.viewport.showCell(row, column);
  }

  /** @param {1 | -1} direction */
  goToNextError(direction) {
    if (this.cells.data.error_count) this.goTo(this.cells.errorAfter(this.cursor ?? -1, direction));
  }

  /** The first is the one that the verdict names. */
  goToNextHole() {
    const { cells, cursor } = this;
    const isInOne = cursor !== null && cells.owners.tileAt(cursor) < 0;
    const next = isInOne ? cells.holes.find((start) => start > cursor) : cells.data.first_hole;
    if (cells.holes.length) this.goToTile(next ?? cells.holes[0]);
  }

  /** Shows the tile or the hole that has this cell, with the cursor on its first error. @param {number} cell */
  goToTile(cell) {
    const { layout } = this;
    if (cell >= layout.size) return;
    const ranges = this.cells.owners.rangesAround(cell, layout.size);
    this.cursor = this.firstErrorIn(ranges) ?? cell;
    const { slice, row, column } = layout.placeOf(this.cursor);
    const box = { top: row, left: column, bottom: row + 1, right: column + 1 };
    const sliceStart = layout.cellAt(slice, 0, 0);
    for (const range of ranges) {
      const start = Math.max(range.start, sliceStart);
      const end = Math.min(range.end, sliceStart + layout.sliceSize);
      if (start >= end) continue;
      const [first, last] = [layout.placeOf(start), layout.placeOf(end - 1)];
      const inOneRow = first.row === last.row;
      box.top = Math.min(box.top, first.row);
      box.bottom = Math.max(box.bottom, last.row + 1);
      box.left = Math.min(box.left, inOneRow ? first.column : 0);
      box.right = Math.max(box.right, inOneRow ? last.column + 1 : layout.columns);
    }
    this.slice = slice;
    this.viewport.showBox(box);
    this.viewport.reveal(row, column);
  }

  /** @param {{start: number, end: number}[]} ranges */
  firstErrorIn(ranges) {
    for (const { start, end } of ranges) {
      for (let cell = start; cell < end; cell++) if (this.cells.isError(cell)) return cell;
    }
    return null;
  }

  /** The first move only puts the cursor in sight. @param {number} down @param {number} across */
  moveCursor(down, across) {
    const { layout, viewport } = this;
    let { top: row, left: column } = viewport.visible;
    if (this.cursor !== null) {
      const place = layout.placeOf(this.cursor);
      row = Math.max(0, Math.min(layout.rows - 1, place.row + down));
      column = Math.max(0, Math.min(layout.columns - 1, place.column + across));
    }
    this.cursor = Math.min(layout.size - 1, layout.cellAt(this.slice, row, column));
    const place = layout.placeOf(this.cursor);
    viewport.reveal(place.row, place.column);
  }

  /** Around the cursor if it is in sight, or else the middle. @param {number} factor */
  zoom(factor) {
    const { width, height } = this.viewport;
    const { x, y } = this.centreOf(this.cursor) ?? { x: width / 2, y: height / 2 };
    this.viewport.zoomAt(factor, x, y);
  }

  /** Null if the cell is out of sight. @param {number | null} cell */
  centreOf(cell) {
    if (cell === null) return null;
    const { slice, row, column } = this.layout.placeOf(cell);
    const { top, left, bottom, right } = this.viewport.visible;
    if (slice !== this.slice || row < top || row >= bottom || column < left || column >= right) return null;
    return { x: this.viewport.xOf(column + 0.5), y: this.viewport.yOf(row + 0.5) };
  }
}
