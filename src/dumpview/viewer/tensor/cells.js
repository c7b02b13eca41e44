// An unpacked tensor, and all that can be asked of one of its cells.

const CELL_WRONG = 1;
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
    this.layout = new SliceLayout(data.shape);
    this.actual = actual;
    this.expected = expected;
    this.owners = owners;
    this.flags = flags;
    this.survey = surveyCells(actual, expected, flags);
  }

  /** Actual minus expected. The same NaN or infinity on both sides is no error. @param {number} cell */
  errorAt(cell) {
    const { actual, expected } = this;
    if (!expected) return 0;
    const value = actual.numberAt(cell);
    const wanted = expected.numberAt(cell);
    if (Math.abs(value) >= 2 ** 53 && actual.isInteger && expected.isInteger) {
      return Number(actual.integerAt(cell) - expected.integerAt(cell));
    }
    return Object.is(value, wanted) ? 0 : value - wanted;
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
    const actualAt = this.actual.numberAt;
    const expectedAt = this.expected?.numberAt;
    const usual = expectedAt ? 0 : survey.mean;
    const rightScale = 900 / ((expectedAt ? survey.rightError : survey.high - survey.low) || 1);
    const wrongScale = 900 / (survey.wrongError.high || 1);
    // Where only a sample was dumped, holes would otherwise hide every value.
    const holeScore = this.owners.cellCount > 0.99 * flags.length ? SCORE.rareHole : SCORE.commonHole;
    return (cell) => {
      const flag = flags[cell];
      const size = Math.abs(actualAt(cell) - (expectedAt ? expectedAt(cell) : usual));
      if (flag & CELL_WRONG) return SCORE.wrong + (size < Infinity ? Math.min(900, size * wrongScale) : 1000);
      if (flag & CELL_HOLE) return holeScore;
      return size < Infinity ? Math.min(900, size * rightScale) : SCORE.nonFinite;
    };
  }

  /** A wrong value or, with nothing to compare with, NaN or infinity. @param {number} cell */
  isError(cell) {
    if (this.expected) return (this.flags[cell] & CELL_WRONG) !== 0;
    return !(this.flags[cell] & CELL_HOLE) && !Number.isFinite(this.actual.numberAt(cell));
  }

  get hasErrors() {
    return this.expected
      ? this.data.wrong_count > 0
      : this.survey.marks.has("nan") || this.survey.marks.has("infinity");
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

  get firstError() {
    return this.data.first_error ?? this.errorAfter(-1, 1);
  }

  /** With nothing to compare with: the finite value that is largest in size. */
  get worstError() {
    return this.expected ? this.data.worst_error : this.survey.largest;
  }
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
  if (data.wrong) forEachSetBit(await unpackArray(data.wrong), (cell) => (flags[cell] |= CELL_WRONG));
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
