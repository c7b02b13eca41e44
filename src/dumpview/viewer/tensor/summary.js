// Zoomed out, a pixel covers many cells and shows the most notable of them, so that one wrong value is never lost.

const SUMMARY_STEP = 4; // how many blocks, along an axis, make one of the next level

/**
 * The most notable cell of each block of a slice, and its score.
 * @typedef {{rows: number, columns: number, cells: Int32Array, scores: Float32Array}} SummaryLevel
 * @typedef {{width: number, height: number, cells: Int32Array}} PixelCells -1 where a pixel has no cell
 */

class SliceSummary {
  /** @param {SliceLayout} layout @param {number} slice @param {(cell: number) => number} scoreOf */
  constructor(layout, slice, scoreOf) {
    this.layout = layout;
    this.slice = slice;
    this.scoreOf = scoreOf;
    /** @type {Map<string, SummaryLevel>} */
    this.levels = new Map();
  }

  /** The cell that each pixel shows. @param {Viewport} viewport @returns {PixelCells} */
  pixels(viewport) {
    const { width, height, cellWidth, cellHeight } = viewport;
    const blockHeight = blockSizeFor(cellHeight);
    const blockWidth = blockSizeFor(cellWidth);
    const level = this.level(blockHeight, blockWidth);
    const { rows, columns } = level ?? this.layout;
    const down = pixelSpans(height, viewport.top / blockHeight, cellHeight * blockHeight, rows);
    const across = pixelSpans(width, viewport.left / blockWidth, cellWidth * blockWidth, columns);
    return { width, height, cells: this.pick(level, down, across).cells };
  }

  /** Null for the cells themselves. @param {number} height @param {number} width @returns {SummaryLevel | null} */
  level(height, width) {
    if (height === 1 && width === 1) return null;
    const key = `${height}x${width}`;
    let level = this.levels.get(key);
    if (!level) {
      const rowStep = height >= width ? SUMMARY_STEP : 1;
      const columnStep = width >= height ? SUMMARY_STEP : 1;
      const finer = this.level(height / rowStep, width / columnStep);
      const { rows, columns } = finer ?? this.layout;
      level = this.pick(finer, evenSpans(rows, rowStep), evenSpans(columns, columnStep));
      this.levels.set(key, level);
    }
    return level;
  }

  /** @param {SummaryLevel | null} finer @param {Spans} down @param {Spans} across @returns {SummaryLevel} */
  pick(finer, down, across) {
    const rows = down.starts.length;
    const columns = across.starts.length;
    const cells = new Int32Array(rows * columns).fill(-1);
    const scores = new Float32Array(rows * columns).fill(-Infinity);
    const line = new Float32Array((finer ?? this.layout).columns);
    for (let row = 0; row < rows; row++) {
      const into = { cells: cells.subarray(row * columns), scores: scores.subarray(row * columns) };
      for (let finerRow = down.starts[row]; finerRow < down.ends[row]; finerRow++) {
        if (finer) {
          const start = finerRow * finer.columns;
          keepHighest(finer.scores.subarray(start), across, into, (column) => finer.cells[start + column]);
        } else {
          const start = this.scoreRow(finerRow, across, line);
          keepHighest(line, across, into, (column) => start + column);
        }
      }
    }
    return { rows, columns, cells, scores };
  }

  /** Returns the row's first cell. @param {number} row @param {Spans} across @param {Float32Array} line */
  scoreRow(row, across, line) {
    const { layout, scoreOf } = this;
    const start = layout.cellAt(this.slice, row, 0);
    const end = Math.min(across.end, layout.size - start); // the last row of a wrapped tensor may be short
    for (let column = across.starts[0]; column < end; column++) line[column] = scoreOf(start + column);
    line.fill(-Infinity, end, across.end);
    return start;
  }
}

/**
 * @param {Float32Array} scores @param {Spans} spans @param {{cells: Int32Array, scores: Float32Array}} into
 * @param {(column: number) => number} cellAt
 */
function keepHighest(scores, { starts, ends }, into, cellAt) {
  for (let span = 0; span < starts.length; span++) {
    let highest = into.scores[span];
    let found = -1;
    for (let column = starts[span]; column < ends[span]; column++) {
      if (scores[column] > highest) {
        highest = scores[column];
        found = column;
      }
    }
    if (found >= 0) {
      into.scores[span] = highest;
      into.cells[span] = cellAt(found);
    }
  }
}

/** @typedef {{starts: Int32Array, ends: Int32Array, end: number}} Spans */

/** The largest block that fits in a pixel. @param {number} cellPixels */
function blockSizeFor(cellPixels) {
  let size = 1;
  while (size * SUMMARY_STEP * cellPixels <= 1) size *= SUMMARY_STEP;
  return size;
}

/** @param {number} count @param {number} step @returns {Spans} */
function evenSpans(count, step) {
  const starts = Int32Array.from({ length: Math.ceil(count / step) }, (_, span) => span * step);
  return { starts, ends: starts.map((start) => Math.min(count, start + step)), end: count };
}

/**
 * The blocks under each pixel. Every block in sight is in some span.
 * @param {number} pixels @param {number} first @param {number} blockPixels @param {number} count @returns {Spans}
 */
function pixelSpans(pixels, first, blockPixels, count) {
  const starts = Int32Array.from({ length: pixels }, (_, pixel) => first + pixel / blockPixels + 1e-6);
  const end = Math.min(count, Math.ceil(first + pixels / blockPixels));
  const ends = starts.map((start, pixel) => Math.min(count, Math.max(start + 1, starts[pixel + 1] ?? end)));
  return { starts, ends, end: ends[pixels - 1] };
}
