// How a tensor of any rank lies in slices of rows and columns. A *cell* is a flat index into the tensor.

class SliceLayout {
  /** @param {number[]} shape */
  constructor(shape) {
    this.shape = shape.length ? shape : [1];
    this.size = this.shape.reduce((size, length) => size * length, 1);
    this.wrapped = this.shape.filter((length) => length > 1).length <= 1;
    /** The axes that choose a slice. */
    this.outer = this.wrapped ? [] : this.shape.slice(0, -2);
    if (this.wrapped) {
      // A power of two, so that tiles and 32-byte blocks line up.
      this.columns = Math.min(this.size, Math.max(8, 2 ** Math.floor(Math.log2(this.size) / 2)));
      this.rows = Math.ceil(this.size / this.columns);
    } else {
      [this.rows, this.columns] = this.shape.slice(-2);
    }
    this.sliceSize = this.rows * this.columns;
    this.slices = Math.ceil(this.size / this.sliceSize);
  }

  /** @param {number} slice @param {number} row @param {number} column */
  cellAt(slice, row, column) {
    return slice * this.sliceSize + row * this.columns + column;
  }

  /** @param {number} cell */
  placeOf(cell) {
    return {
      slice: Math.floor(cell / this.sliceSize),
      row: Math.floor((cell % this.sliceSize) / this.columns),
      column: cell % this.columns,
    };
  }
}

/** @param {number} index @param {number[]} shape */
function unravelIndex(index, shape) {
  const coordinates = shape.map(() => 0);
  let rest = index;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    coordinates[axis] = rest % shape[axis];
    rest = Math.floor(rest / shape[axis]);
  }
  return coordinates;
}

/** @param {number[]} coordinates @param {number[]} shape */
function ravelIndex(coordinates, shape) {
  return coordinates.reduce((index, coordinate, axis) => index * shape[axis] + coordinate, 0);
}
