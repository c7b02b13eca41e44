// Which tile, of which core and loop, a cell came from.

/** @typedef {Record<keyof TensorRuns, Uint32Array>} RunColumns */
/** @typedef {Record<"core" | "loop" | "padding", Uint32Array> & {desc: Uint32Array | null}} TileColumns */

class TileOwners {
  /** @param {string[]} coreNames @param {TileColumns} tiles @param {RunColumns} runs */
  constructor(coreNames, tiles, runs) {
    this.coreNames = coreNames;
    this.tiles = tiles;
    this.runs = runs;
    this.paddingCount = tiles.padding.reduce((sum, count) => sum + count, 0);
    this.cellCount = runs.length.reduce((sum, count) => sum + count, 0);
    this.hasLoops = tiles.loop.some(Boolean);
    this.lastRun = 0; // neighbouring pixels mostly share a run
  }

  /** -1 in a hole. @param {number} cell */
  runAt(cell) {
    if (this.holds(this.lastRun, cell)) return this.lastRun;
    const { start } = this.runs;
    let low = 0;
    let high = start.length;
    while (high - low > 1) {
      const middle = (low + high) >>> 1;
      if (start[middle] <= cell) low = middle;
      else high = middle;
    }
    this.lastRun = low;
    return this.holds(low, cell) ? low : -1;
  }

  /** @param {number} run @param {number} cell */
  holds(run, cell) {
    const offset = cell - this.runs.start[run];
    return offset >= 0 && offset < this.runs.length[run];
  }

  /** -1 in a hole. @param {number} cell */
  tileAt(cell) {
    const run = this.runAt(cell);
    return run < 0 ? -1 : this.runs.tile[run];
  }

  /** @param {number} tile */
  describe(tile) {
    const { core, loop, desc } = this.tiles;
    return { core: this.coreNames[core[tile]], loop: loop[tile], desc: desc ? desc[tile] : null };
  }

  /** @param {number} cell */
  ownerAt(cell) {
    const run = this.runAt(cell);
    if (run < 0) return null;
    const { start, tile, index, step } = this.runs;
    // In 32 bits, so that a step backwards wraps round to the right place.
    return { ...this.describe(tile[run]), index: (index[run] + Math.imul(cell - start[run], step[run])) >>> 0 };
  }

  /** The cells of the tile that has this cell, or of the hole from it on. @param {number} cell @param {number} size */
  rangesAround(cell, size) {
    const { start, length, tile } = this.runs;
    const owner = this.tileAt(cell);
    if (owner < 0) return [{ start: cell, end: start.find((next) => next > cell) ?? size }];
    const ranges = [];
    for (let run = 0; run < tile.length; run++) {
      if (tile[run] === owner) ranges.push({ start: start[run], end: start[run] + length[run] });
    }
    return ranges;
  }
}

/** @param {TensorData} data */
async function unpackTileOwners({ tiles, runs }) {
  const columns = [tiles.core, tiles.loop, tiles.padding, runs.start, runs.length, runs.tile, runs.index, runs.step];
  const [core, loop, padding, start, length, tile, index, step] = await Promise.all(
    columns.map((one) => unpackArray(one)),
  );
  const desc = tiles.desc && (await unpackArray(tiles.desc));
  return new TileOwners(tiles.core_names, { core, loop, padding, desc }, { start, length, tile, index, step });
}
