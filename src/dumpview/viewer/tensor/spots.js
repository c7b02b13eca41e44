// An error of one pixel is easy to miss, so it is drawn larger, and ringed if it stands alone.

const SPOT_SIZE = 4; // in pixels
const SPOT_NEIGHBOURHOOD = 12;
const RING_GAP = 10;
const MOST_RINGS = 40;
const MOST_SPOTS = 4000; // more errors than this show by themselves

/** @typedef {{x: number, y: number, cell: number, alone: boolean}} ErrorSpot at the first pixel of its cell */

/** @param {TensorCells} cells @param {Viewport} viewport @param {PixelCells} pixels @returns {ErrorSpot[]} */
function findErrorSpots(cells, viewport, { width, cells: shown }) {
  const { cellWidth, cellHeight } = viewport;
  if (!cells.data.error_count || Math.min(cellWidth, cellHeight) >= SPOT_SIZE) return [];
  /** The errors in each square of a coarse grid. @type {Map<number, ErrorSpot[]>} */
  const squares = new Map();
  for (let pixel = 0; pixel < shown.length; pixel++) {
    const cell = shown[pixel];
    if (cell < 0 || !cells.isError(cell) || cell === shown[pixel - 1] || cell === shown[pixel - width]) continue;
    const [x, y] = [pixel % width, Math.floor(pixel / width)];
    const square = Math.floor(y / SPOT_NEIGHBOURHOOD) * width + Math.floor(x / SPOT_NEIGHBOURHOOD);
    const spots = squares.get(square) ?? [];
    squares.set(square, spots);
    spots.push({ x, y, cell, alone: false });
  }
  const side = (/** @type {number} */ pixels) => Math.max(1, Math.min(SPOT_NEIGHBOURHOOD, pixels));
  const area = side(cellWidth) * side(cellHeight);
  const sparse = [...squares].filter(
    ([, spots]) => spots.length === 1 || spots.length * area <= SPOT_NEIGHBOURHOOD * 2,
  );
  const around = [-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1];
  const alone = sparse.filter(([square]) => around.every((step) => !squares.has(square + step)));
  if (alone.length <= MOST_RINGS) for (const [, spots] of alone) spots[spots.length >> 1].alone = true;
  const spots = sparse.flatMap(([, inSquare]) => inSquare);
  return spots.length <= MOST_SPOTS ? spots : alone.flatMap(([, inSquare]) => inSquare);
}

/**
 * The cell of the nearest spot whose mark or ring is under this pixel.
 * @param {ErrorSpot[]} spots @param {Viewport} viewport @param {number} x @param {number} y
 */
function spotNear(spots, { cellWidth, cellHeight }, x, y) {
  /** @param {ErrorSpot} spot */
  const distance = (spot) =>
    Math.hypot(Math.max(0, spot.x - x, x - spot.x - cellWidth), Math.max(0, spot.y - y, y - spot.y - cellHeight));
  const near = spots.filter((spot) => distance(spot) <= SPOT_SIZE + (spot.alone ? RING_GAP : 0));
  return near.sort((one, other) => distance(one) - distance(other))[0]?.cell ?? null;
}
