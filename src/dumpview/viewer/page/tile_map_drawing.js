// Paints the map of cores by loops. A bad tile is solid and crossed, a good one pale, so hue is never needed.

/** @typedef {{left: number, top: number, width: number, height: number}} MapLayout the margins, and a cell's size */

const SMALLEST_MARKED_CELL = 7;

/** @param {TileGrid} grid @param {number} room @returns {MapLayout} */
function mapLayout(grid, room) {
  const left = Math.max(60, 7 * (grid.down.at(-1)?.length ?? 0));
  const width = Math.max(3, Math.min(grid.map.descs ? 68 : 52, Math.floor((room - left) / grid.across.length)));
  const height = Math.max(5, Math.min(18, Math.floor(200 / grid.down.length)));
  return { left, top: 20, width, height };
}

/** @param {HTMLCanvasElement} canvas @param {TileGrid} grid @param {MapLayout} layout */
function drawTileMap(canvas, grid, layout) {
  const { left, top, width, height } = layout;
  const pen = freshCanvas(canvas, left + Math.max(52, grid.across.length * width), top + grid.down.length * height + 4);
  drawMapLabels(pen, grid, layout);
  const colours = {
    bad: pageColour("wrong"),
    good: pageColour("right"),
    mark: pageColour("background"),
    ring: pageColour("foreground"),
  };
  if (grid.map.measure === "magnitude") colours.good = pageColour("muted");
  const largest = grid.values.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, value) : most), 0);
  const gap = Math.min(width, height) >= SMALLEST_MARKED_CELL ? 2 : 1;

  /** @param {MapCell} cell */
  function drawCell(cell) {
    const { value, isOutlier } = grid.tileAt(cell);
    if (Number.isNaN(value)) return;
    const box = new DOMRect(left + cell.x * width, top + cell.y * height, width - gap, height - gap);
    if (value === MISSING_TILE) return drawMapGap(pen, box, pageColour("unsure"));
    const isBad = grid.isBad(value);
    pen.fillStyle = isBad ? colours.bad : colours.good;
    pen.globalAlpha = isBad ? 1 : 0.18 + 0.5 * (value / (largest || 1));
    pen.fillRect(box.x, box.y, box.width, box.height);
    pen.globalAlpha = 1;
    if (isBad) drawMapCross(pen, box, colours.mark);
    else if (isOutlier) drawMapRing(pen, box, colours.ring);
  }

  for (const y of grid.down.keys()) {
    for (const x of grid.across.keys()) drawCell({ x, y });
  }
}

/** As many labels as fit. @param {CanvasRenderingContext2D} pen @param {TileGrid} grid @param {MapLayout} layout */
function drawMapLabels(pen, grid, { left, top, width, height }) {
  pen.fillStyle = pageColour("muted");
  const widest = pen.measureText(grid.across.at(-1) ?? "").width + 8;
  for (let x = 0; x < grid.across.length; x += Math.ceil(widest / width)) {
    const fits = x === 0 || x * width + widest - 8 <= grid.across.length * width;
    if (fits) pen.fillText(grid.across[x], left + x * width, top / 2 + 1);
  }
  for (let y = 0; y < grid.down.length; y += Math.ceil(13 / height)) {
    pen.fillText(grid.down[y], 0, top + (y + 0.5) * height, left - 4);
  }
}

/** @param {CanvasRenderingContext2D} pen @param {DOMRect} box @param {string} colour */
function drawMapCross(pen, box, colour) {
  const side = Math.min(box.width, box.height);
  if (side < SMALLEST_MARKED_CELL) return;
  const arm = side / 4;
  const x = box.x + box.width / 2;
  const y = box.y + box.height / 2;
  pen.strokeStyle = colour;
  pen.lineWidth = 1.5;
  pen.beginPath();
  pen.moveTo(x - arm, y - arm);
  pen.lineTo(x + arm, y + arm);
  pen.moveTo(x + arm, y - arm);
  pen.lineTo(x - arm, y + arm);
  pen.stroke();
}

/** @param {CanvasRenderingContext2D} pen @param {DOMRect} box @param {string} colour */
function drawMapGap(pen, box, colour) {
  pen.strokeStyle = pen.fillStyle = colour;
  pen.lineWidth = 1.5;
  pen.strokeRect(box.x + 1, box.y + 1, box.width - 2, box.height - 2);
  const hasRoom = Math.min(box.width, box.height) >= SMALLEST_MARKED_CELL;
  if (hasRoom) pen.fillText("?", box.x + box.width / 2 - 3, box.y + box.height / 2 + 1);
}

/** @param {CanvasRenderingContext2D} pen @param {DOMRect} box @param {string} colour */
function drawMapRing(pen, box, colour) {
  const radius = Math.max(2, Math.min(box.width, box.height) / 3.5);
  pen.strokeStyle = colour;
  pen.lineWidth = 1.5;
  pen.beginPath();
  pen.arc(box.x + box.width / 2, box.y + box.height / 2, radius, 0, 2 * Math.PI);
  pen.stroke();
}
