// One look at every cell, for the ends of the colour scales and for the marks that the legend has to explain.

/** @param {CellValues} actual @param {CellValues | null} expected @param {Uint8Array} flags @param {(cell: number) => number} errorAt */
function surveyCells(actual, expected, flags, errorAt) {
  const ofActual = surveyValues(actual, flags);
  const ofExpected = expected && surveyValues(expected, flags);
  /** @type {Set<MarkName>} */
  const marks = new Set();
  if (ofActual.nan || ofExpected?.nan) marks.add("nan");
  if (ofActual.infinity || ofExpected?.infinity) marks.add("infinity");
  if (ofActual.flagsSeen & CELL_HOLE) marks.add("hole");
  if (ofActual.flagsSeen & CELL_OVERVIEW) marks.add("overview");
  // The expected values set the scale, so that garbage cannot wash the picture out.
  const { low, high, mean } = ofExpected && ofExpected.low < ofExpected.high ? ofExpected : ofActual;
  const errors = expected ? surveyErrors(errorAt, flags) : { rightError: 0, wrongError: { low: 0, high: 0 } };
  const clipped = { below: ofActual.low < low, above: ofActual.high > high };
  const largest = Math.max(...[ofActual, ofExpected ?? ofActual].flatMap((side) => [-side.low, side.high]));
  return { low, high, mean, clipped, largest, marks, ...errors };
}

/** @param {CellValues} values @param {Uint8Array} flags */
function surveyValues({ numberAt }, flags) {
  let low = Infinity;
  let high = -Infinity;
  let flagsSeen = 0;
  let sum = 0;
  let count = 0;
  const nonFinite = { nan: false, infinity: false };
  for (let cell = 0; cell < flags.length; cell++) {
    const flag = flags[cell];
    flagsSeen |= flag;
    if (flag & CELL_HOLE) continue;
    const value = numberAt(cell);
    if (!Number.isFinite(value)) {
      nonFinite.nan ||= Number.isNaN(value);
      nonFinite.infinity ||= !Number.isNaN(value);
      continue;
    }
    sum += value;
    count++;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return count
    ? { ...nonFinite, low, high, mean: sum / count, flagsSeen }
    : { ...nonFinite, low: 0, high: 0, mean: 0, flagsSeen };
}

/** @param {(cell: number) => number} errorAt @param {Uint8Array} flags */
function surveyErrors(errorAt, flags) {
  // In an overview, a right cell may carry the value of a wrong one.
  const doubtful = flags.includes(CELL_ERROR) || flags.includes(CELL_ERROR | CELL_OVERVIEW) ? CELL_OVERVIEW : null;
  let rightError = 0;
  let low = Infinity;
  let high = 0;
  for (let cell = 0; cell < flags.length; cell++) {
    const flag = flags[cell];
    if (flag & CELL_HOLE || flag === doubtful) continue;
    const size = Math.abs(errorAt(cell));
    if (!(size > 0 && size < Infinity)) continue;
    if (flag & CELL_ERROR) {
      low = Math.min(low, size);
      high = Math.max(high, size);
    } else if (size > rightError) {
      rightError = size;
    }
  }
  return { rightError, wrongError: { low: Math.min(low, high), high } };
}
