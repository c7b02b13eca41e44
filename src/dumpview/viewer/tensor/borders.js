// Where tiles meet on the screen, and where their names fit.

// As a share of the pixels; more would hide the values.
const DENSEST_BORDERS = { tiles: 0.1, cores: 0.22 };
const LABEL_ROOM = { width: 28, height: 12 };

/**
 * @typedef {{x: number, y: number, width: number, tile: number}} TileLabel
 * @typedef {{between: "tiles" | "cores" | "none", pixels: number[], labels: TileLabel[]}} TileBorders
 */

/**
 * The borders of tiles or, where those lie too close, of cores.
 * @param {TensorCells} cells @param {Viewport} viewport @param {number} slice @returns {TileBorders}
 */
function findTileBorders(cells, viewport, slice) {
  const tiles = tilesUnderPixels(cells, viewport, slice);
  const { width, height } = viewport;
  for (const between of /** @type {const} */ (["tiles", "cores"])) {
    const { core } = cells.owners.tiles;
    const regions = between === "tiles" ? tiles : tiles.map((tile) => (tile < 0 ? tile : core[tile]));
    const pixels = borderPixels(regions, width);
    if (pixels.length > DENSEST_BORDERS[between] * width * height) continue;
    const labels = [0, ...pixels]
      .filter((pixel) => isCorner(regions, width, pixel))
      .map((pixel) => ({
        x: pixel % width,
        y: Math.floor(pixel / width),
        width: roomAt(regions, width, pixel),
        tile: tiles[pixel],
      }))
      .filter((label) => label.width >= LABEL_ROOM.width);
    return { between, pixels, labels };
  }
  return { between: "none", pixels: [], labels: [] };
}

/** Negative where there is no tile. @param {TensorCells} cells @param {Viewport} viewport @param {number} slice */
function tilesUnderPixels({ layout, owners }, viewport, slice) {
  const { width, height } = viewport;
  const rows = pixelSpans(height, viewport.top, viewport.cellHeight, layout.rows).starts;
  const columns = pixelSpans(width, viewport.left, viewport.cellWidth, layout.columns).starts;
  const tiles = new Int32Array(width * height).fill(-1);
  for (let y = 0; y < height && rows[y] < layout.rows; y++) {
    const start = layout.cellAt(slice, rows[y], 0);
    for (let x = 0; x < width && columns[x] < layout.columns; x++)
      tiles[y * width + x] = owners.tileAt(start + columns[x]);
  }
  return tiles;
}

/** @param {Int32Array} regions @param {number} width */
function borderPixels(regions, width) {
  const pixels = [];
  for (let pixel = 1; pixel < regions.length; pixel++) {
    const leftDiffers = pixel % width > 0 && regions[pixel - 1] !== regions[pixel];
    if (leftDiffers || (pixel >= width && regions[pixel - width] !== regions[pixel])) pixels.push(pixel);
  }
  return pixels;
}

/** Whether a region starts here and is tall enough for a name. @param {Int32Array} regions @param {number} width @param {number} pixel */
function isCorner(regions, width, pixel) {
  const region = regions[pixel];
  if (region < 0 || regions[pixel - width] === region) return false;
  if (pixel % width > 0 && regions[pixel - 1] === region) return false;
  for (let down = 1; down < LABEL_ROOM.height; down++) {
    if (regions[pixel + down * width] !== region) return false;
  }
  return true;
}

/** How far a region goes on to the right. @param {Int32Array} regions @param {number} width @param {number} pixel */
function roomAt(regions, width, pixel) {
  let room = 1;
  while ((pixel % width) + room < width && regions[pixel + room] === regions[pixel]) room++;
  return room;
}
