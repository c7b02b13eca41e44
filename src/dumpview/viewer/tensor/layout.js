// How a tensor of any rank lies in slices of rows and columns. A *cell* is a flat index into the tensor.

class SliceLayout {
  /** @param {TensorData} data */
  constructor({ shape, wrapped_at }) {
    this.shape = shape;
    this.size = shape.reduce((size, length) => size * length, 1);
    /** The axes that choose a slice. */
    this.outer = wrapped_at ? [] : shape.slice(0, -2);
    this.columns = wrapped_at ?? shape[shape.length - 1];
    this.rows = wrapped_at ? Math.ceil(this.size / wrapped_at) : shape[shape.length - 2];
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
