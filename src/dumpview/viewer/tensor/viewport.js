// Which cells of a slice lie under which pixels. All panels share one viewport.

const CELL_HEIGHT = 30; // at most, in CSS pixels

class Viewport {
  /** @param {number} rows @param {number} columns @param {number} widestCell has room for a number */
  constructor(rows, columns, widestCell) {
    this.widestCell = widestCell;
    this.rows = rows;
    this.columns = columns;
    this.width = 1;
    this.height = 1;
    this.top = 0; // in cells
    this.left = 0;
    this.cellSize = 0; // the size asked for; 0 shows the whole slice
  }

  // An axis never shrinks below the panel, so that a tall, thin tensor still fills it.
  get cellWidth() {
    return Math.min(this.widestCell, Math.max(this.width / this.columns, this.cellSize));
  }

  get cellHeight() {
    return Math.min(CELL_HEIGHT, Math.max(this.height / this.rows, this.cellSize));
  }

  /** @param {number} column */
  xOf(column) {
    return (column - this.left) * this.cellWidth;
  }

  /** @param {number} row */
  yOf(row) {
    return (row - this.top) * this.cellHeight;
  }

  /** The rows and columns that show, whole or in part; the ends are exclusive. */
  get visible() {
    const slack = 1e-6;
    return {
      top: Math.floor(this.top + slack),
      left: Math.floor(this.left + slack),
      bottom: Math.min(this.rows, Math.ceil(this.top + this.height / this.cellHeight - slack)),
      right: Math.min(this.columns, Math.ceil(this.left + this.width / this.cellWidth - slack)),
    };
  }

  /** @param {number} width @param {number} height */
  resize(width, height) {
    this.width = width;
    this.height = height;
    this.moveTo(this.top, this.left);
  }

  /** @param {number} top @param {number} left */
  moveTo(top, left) {
    this.top = Math.max(0, Math.min(top, this.rows - this.height / this.cellHeight));
    this.left = Math.max(0, Math.min(left, this.columns - this.width / this.cellWidth));
  }

  /** @param {number} x @param {number} y in pixels */
  panBy(x, y) {
    this.moveTo(this.top + y / this.cellHeight, this.left + x / this.cellWidth);
  }

  /** Keeps what is under the pixel where it is. @param {number} factor @param {number} x @param {number} y */
  zoomAt(factor, x, y) {
    const row = this.top + y / this.cellHeight;
    const column = this.left + x / this.cellWidth;
    const whole = Math.min(this.width / this.columns, this.height / this.rows, this.widestCell);
    const size = Math.min(this.widestCell, Math.max(this.cellSize, whole) * factor);
    this.cellSize = size > whole ? size : 0;
    this.moveTo(row - y / this.cellHeight, column - x / this.cellWidth);
  }

  showAll() {
    this.cellSize = 0;
    this.moveTo(0, 0);
  }

  /** Zooms in on a cell until numbers show. @param {number} row @param {number} column */
  showCell(row, column) {
    this.cellSize = this.widestCell;
    const above = Math.floor(this.height / this.cellHeight / 2);
    const before = Math.floor((this.width / this.cellWidth - 1) / 2);
    this.moveTo(row - above, column - before);
  }

  /** Shows a block with some room around it. @param {CellBox} box */
  showBox({ top, left, bottom, right }) {
    const size = Math.min(this.width / (right - left), this.height / (bottom - top)) * 0.8;
    this.cellSize = Math.min(this.widestCell, size);
    this.moveTo((top + bottom - this.height / this.cellHeight) / 2, (left + right - this.width / this.cellWidth) / 2);
  }

  /** Pans no further than it takes to show a cell. @param {number} row @param {number} column */
  reveal(row, column) {
    this.moveTo(
      Math.min(row, Math.max(this.top, row + 1 - this.height / this.cellHeight)),
      Math.min(column, Math.max(this.left, column + 1 - this.width / this.cellWidth)),
    );
  }
}

/** @typedef {{top: number, left: number, bottom: number, right: number}} CellBox */
