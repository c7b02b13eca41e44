// The raw values of a tensor: as numbers to draw with, and as exact text.

/** @typedef {{block: number, starts: Uint32Array, lengths: Uint32Array}} ExactRanges */

class CellValues {
  /** @param {TensorValues} type @param {Uint8Array} bytes of every cell */
  constructor(type, bytes) {
    this.type = type;
    const { buffer } = ownBuffer(bytes);
    this.patterns = bitPatterns(buffer, type.itemsize);
    this.numberAt = numberReader(type, buffer);
    this.isInteger = type.kind !== "float";
  }

  /** Only for integers. @param {number} cell */
  integerAt(cell) {
    if (this.type.itemsize < 8) return BigInt(this.numberAt(cell));
    const bits = BigInt(this.patterns[cell]);
    return this.type.data_type === "int64" ? BigInt.asIntN(64, bits) : bits;
  }

  /** Enough digits to tell the value from every other. @param {number} cell */
  textAt(cell) {
    if (this.type.kind === "bool") return this.numberAt(cell) ? "True" : "False";
    if (this.isInteger) return String(this.integerAt(cell));
    return this.type.itemsize === 8 ? float64Text(this.numberAt(cell)) : float32Text(this.numberAt(cell));
  }

  /** @param {number} cell */
  bitsAt(cell) {
    return `0x${this.patterns[cell].toString(16).padStart(2 * this.type.itemsize, "0")}`;
  }
}

/** @param {TensorValues} type @param {number} size @param {ExactRanges | null} exact */
async function unpackCellValues(type, size, exact) {
  const bytes = await unpackArray(type.bytes);
  if (!exact || !type.rest) return new CellValues(type, bytes);
  const { itemsize } = type;
  const all = new Uint8Array(size * itemsize);
  const cells = bitPatterns(all.buffer, itemsize);
  const unpackPatterns = async (/** @type {Packed<"uint8">} */ packed) =>
    bitPatterns((await unpackArray(packed)).buffer, itemsize);
  spreadBlocks(await unpackPatterns(type.rest.blocks), exact.block, cells);
  const nonFinite = await unpackPatterns(type.rest.its_bytes);
  let next = 0;
  forEachSetBit(await unpackArray(type.rest.non_finite), (cell) => (cells[cell] = nonFinite[next++]));
  let taken = 0;
  exact.starts.forEach((start, range) => {
    const end = taken + exact.lengths[range] * itemsize;
    all.set(bytes.subarray(taken, end), start * itemsize);
    taken = end;
  });
  return new CellValues(type, all);
}

/** @param {ArrayLike<number | bigint>} blocks @param {number} size @param {{length: number, [cell: number]: number | bigint}} cells */
function spreadBlocks(blocks, size, cells) {
  for (let block = 0, cell = 0; block < blocks.length; block++) {
    const bits = blocks[block];
    for (const end = Math.min(cells.length, cell + size); cell < end; cell++) cells[cell] = bits;
  }
}

/** @param {Uint8Array} bytes */
function ownBuffer(bytes) {
  return bytes.byteLength === bytes.buffer.byteLength ? bytes : bytes.slice();
}

/** @param {ArrayBufferLike} buffer @param {number} itemsize */
function bitPatterns(buffer, itemsize) {
  if (itemsize === 1) return new Uint8Array(buffer);
  if (itemsize === 2) return new Uint16Array(buffer);
  return itemsize === 4 ? new Uint32Array(buffer) : new BigUint64Array(buffer);
}

/** @param {TensorValues} type @param {ArrayBufferLike} buffer @returns {(cell: number) => number} */
function numberReader(type, buffer) {
  const table = valueTable(type);
  if (table) {
    const patterns = type.itemsize === 1 ? new Uint8Array(buffer) : new Uint16Array(buffer);
    return (cell) => table[patterns[cell]];
  }
  if (type.kind === "float") {
    const floats = type.itemsize === 4 ? new Float32Array(buffer) : new Float64Array(buffer);
    return (cell) => floats[cell];
  }
  const low = new Uint32Array(buffer);
  const high = type.data_type.startsWith("int") ? new Int32Array(buffer) : low;
  if (type.itemsize === 4) return (cell) => high[cell];
  return (cell) => high[2 * cell + 1] * 2 ** 32 + low[2 * cell];
}

/** The value of each bit pattern of a type of one or two bytes. @param {TensorValues} type */
function valueTable(type) {
  if (type.table) return Float64Array.from(type.table, Number);
  if (type.itemsize > 2) return null;
  const patterns = Uint32Array.from({ length: 1 << 16 }, (_, bits) => bits);
  if (type.data_type === "float16") return Float64Array.from(patterns, float16Value);
  if (type.data_type === "bfloat16")
    return Float64Array.from(new Float32Array(patterns.map((bits) => bits << 16).buffer));
  return Float64Array.from(type.data_type === "int16" ? Int16Array.from(patterns) : patterns);
}

/** @param {number} bits */
function float16Value(bits) {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

/** @param {number} value */
function float64Text(value) {
  if (Number.isNaN(value)) return "nan";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  return Math.abs(value) < 1e-4 || Math.abs(value) >= 1e16 ? value.toExponential() : String(value);
}

/** The fewest digits that give the same float32. Every narrower float is a float32 too. @param {number} value */
function float32Text(value) {
  if (value === 0 || !Number.isFinite(value)) return float64Text(value);
  let digits = 1;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  return float64Text(Number(value.toPrecision(digits)));
}

/** Rounded to fit a cell or a legend. @param {number} value @param {number} [characters] */
function roundedText(value, characters = 9) {
  if (value === 0 || !Number.isFinite(value)) return float64Text(value);
  if (Number.isInteger(value) && String(value).length <= characters) return String(value);
  for (let digits = 5; ; digits--) {
    const rounded = Number(value.toPrecision(digits));
    const text = Math.abs(value) >= 10 ** digits ? rounded.toExponential() : float64Text(rounded);
    if (text.length <= characters || digits === 1) return text;
  }
}
