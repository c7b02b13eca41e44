// An unpacked tensor, and all that can be asked of one of its cells.

const CELL_ERROR = 1;
const CELL_HOLE = 2;
const CELL_OVERVIEW = 4; // has the value of its block, not its own

// What a pixel shows first. Finite sizes are squeezed into the room between two ranks.
const SCORE = { commonHole: -1, rareHole: 1000, nonFinite: 2000, wrong: 3000 };

class TensorCells {
  /**
   * @param {TensorData} data
   * @param {{actual: CellValues, expected: CellValues | null, owners: TileOwners, flags: Uint8Array}} parts
   */
  constructor(data, { actual, expected, owners, flags }) {
    this.data = data;
    this.layout = new SliceLayout(data);
    this.actual = actual;
    this.expected = expected;
    this.owners = owners;
    this.flags = flags;
    this.errorAt = errorReader(actual, expected);
    this.survey = surveyCells(actual, expected, flags, this.errorAt);
    this.holes = data.stacked ? [] : this.findHoles();
  }

  /** The first cell of each part of the golden that no tile has. A hole below another is the same part. */
  findHoles() {
    const { layout, flags, data } = this;
    const { start, length } = this.owners.runs;
    const goldenSize = data.layered ? layout.size / layout.shape[0] : layout.size;
    const holes = flags[0] & CELL_HOLE ? [0] : [];
    for (let run = 0; run < start.length; run++) {
      const end = start[run] + length[run];
      const goesOn = end % layout.sliceSize >= layout.columns && flags[end - layout.columns] & CELL_HOLE;
      if (end < goldenSize && flags[end] & CELL_HOLE && !goesOn) holes.push(end);
    }
    return holes;
  }

  /** @param {number} cell */
  errorTextAt(cell) {
    const { actual, expected } = this;
    if (actual.isInteger && expected?.isInteger) return String(actual.integerAt(cell) - expected.integerAt(cell));
    return float64Text(Number(this.errorAt(cell).toPrecision(7)));
  }

  /** The higher a cell's score, the sooner a pixel shows it. @returns {(cell: number) => number} */
  scorer() {
    const { flags, survey } = this;
    const { numberAt } = this.actual;
    const distanceAt = this.expected ? this.errorAt : (/** @type {number} */ cell) => numberAt(cell) - survey.mean;
    const rightScale = 900 / ((this.expected ? survey.rightError : survey.high - survey.low) || 1);
    const wrongScale = 900 / (survey.wrongError.high || 1);
    // Where only a sample was dumped, holes would otherwise hide every value.
    const holeScore = this.owners.cellCount > 0.99 * flags.length ? SCORE.rareHole : SCORE.commonHole;
    return (cell) => {
      const flag = flags[cell];
      const size = Math.abs(distanceAt(cell));
      if (flag & CELL_ERROR) return SCORE.wrong + (size < Infinity ? Math.min(900, size * wrongScale) : 1000);
      if (flag & CELL_HOLE) return holeScore;
      return size < Infinity ? Math.min(900, size * rightScale) : SCORE.nonFinite;
    };
  }

  /** A wrong value or, with nothing to compare with, NaN or infinity. @param {number} cell */
  isError(cell) {
    return (this.flags[cell] & CELL_ERROR) !== 0;
  }

  /** Goes round the end. @param {number} from @param {1 | -1} direction */
  errorAfter(from, direction) {
    const { size } = this.layout;
    for (let cell = from, left = size; left > 0; left--) {
      cell += direction;
      if (cell >= size) cell = 0;
      if (cell < 0) cell = size - 1;
      if (this.isError(cell)) return cell;
    }
    return null;
  }
}

/**
 * Actual minus expected. The same NaN or infinity on both sides is no error.
 * @param {CellValues} actual @param {CellValues | null} expected @returns {(cell: number) => number}
 */
function errorReader(actual, expected) {
  if (!expected) return () => 0;
  const areIntegers = actual.isInteger && expected.isInteger;
  return (cell) => {
    const value = actual.numberAt(cell);
    const wanted = expected.numberAt(cell);
    if (areIntegers && Math.max(Math.abs(value), Math.abs(wanted)) >= 2 ** 53) {
      return Number(actual.integerAt(cell) - expected.integerAt(cell));
    }
    return Object.is(value, wanted) ? 0 : value - wanted;
  };
}

/** @param {TensorData} data */
async function unpackTensorCells(data) {
  const size = data.shape.reduce((product, length) => product * length, 1);
  const exact = data.overview && {
    block: data.overview.block,
    starts: await unpackArray(data.overview.exact_start),
    lengths: await unpackArray(data.overview.exact_length),
  };
  const [actual, expected, owners] = await Promise.all([
    unpackCellValues(data.actual, size, exact),
    data.expected && unpackCellValues(data.expected, size, exact),
    unpackTileOwners(data),
  ]);
  const flags = new Uint8Array(size).fill(CELL_HOLE);
  const { runs } = owners;
  for (let run = 0; run < runs.start.length; run++) flags.fill(0, runs.start[run], runs.start[run] + runs.length[run]);
  if (data.errors) forEachSetBit(await unpackArray(data.errors), (cell) => (flags[cell] |= CELL_ERROR));
  if (exact) flagOverview(flags, exact);
  return new TensorCells(data, { actual, expected, owners, flags });
}

/** @param {Uint8Array} mask @param {(cell: number) => void} visit */
function forEachSetBit(mask, visit) {
  for (let byte = 0; byte < mask.length; byte++) {
    for (let bits = mask[byte], cell = 8 * byte; bits; bits >>= 1, cell++) {
      if (bits & 1) visit(cell);
    }
  }
}

/** @param {Uint8Array} flags @param {ExactRanges} exact */
function flagOverview(flags, { starts, lengths }) {
  let cell = 0;
  for (let range = 0; range <= starts.length; range++) {
    for (const end = starts[range] ?? flags.length; cell < end; cell++) flags[cell] |= CELL_OVERVIEW;
    cell += lengths[range] ?? 0;
  }
}
