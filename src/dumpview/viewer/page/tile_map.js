// The map of cores by loops: pointing, keys and the words for a tile. tile_map_drawing.js paints it.

/** @typedef {{x: number, y: number}} MapCell */

const MISSING_TILE = -1; // in place of a value

/** The longer of the two axes runs across, which keeps the map low. */
class TileGrid {
  /** @param {CoreLoopMap} map @param {Float32Array} values @param {Uint32Array} cells @param {ReportOutlier[]} outliers */
  constructor(map, values, cells, outliers) {
    this.map = map;
    this.values = values;
    this.cells = cells;
    this.coresAcross = map.cores.length > map.loops.length;
    const hasLoops = map.loops.some(Boolean);
    this.columns = map.loops.map((loop, column) => tileText({ desc: map.descs?.[column] ?? null, loop }, hasLoops));
    this.across = this.coresAcross ? map.cores : this.columns;
    this.down = this.coresAcross ? this.columns : map.cores;
    this.outliers = new Set(outliers.map((outlier) => outlier.cell));
  }

  /** @param {MapCell} cell */
  tileAt({ x, y }) {
    const [row, column] = this.coresAcross ? [x, y] : [y, x];
    const index = row * this.columns.length + column;
    const [value, firstCell] = [this.values[index], this.cells[index]];
    const isOutlier = value >= 0 && this.outliers.has(firstCell);
    return { core: this.map.cores[row], name: this.columns[column], value, firstCell, isOutlier };
  }

  /** @param {number} value */
  isBad(value) {
    return value === MISSING_TILE || (this.map.measure === "wrong" ? value > 0 : value === Infinity);
  }

  /** The first bad tile, or else the first of all. @returns {MapCell} */
  startingCell() {
    const index = Math.max(
      0,
      this.values.findIndex((value) => this.isBad(value)),
    );
    const row = Math.floor(index / this.map.loops.length);
    const column = index % this.map.loops.length;
    return this.coresAcross ? { x: row, y: column } : { x: column, y: row };
  }

  /** @param {MapCell} cell */
  has({ x, y }) {
    return x >= 0 && y >= 0 && x < this.across.length && y < this.down.length;
  }

  /** @param {MapCell} cell */
  describe(cell) {
    const { core, name, value } = this.tileAt(cell);
    const more = this.map.tiles_per_column > 1 ? "…" : "";
    return dotted([core && say("coreNamed", { core }), name + more, this.valueText(value)]);
  }

  /** @param {number} value */
  valueText(value) {
    if (Number.isNaN(value)) return say("noTile");
    if (value === MISSING_TILE) return say("hole");
    if (this.map.measure === "wrong") return value ? say("shareWrong", { share: shareText(value) }) : say("noneWrong");
    return value === Infinity ? say("nonFinite") : `${say("magnitude")} ${figureText(value)}`;
  }
}

/** @type {Record<string, MapCell>} */
const MAP_MOVES = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/** @param {CoreLoopMap} map @param {ReportOutlier[]} outliers @param {TileChooser} showTile @returns {Promise<Panel>} */
async function tileMapPanel(map, outliers, showTile) {
  const grid = new TileGrid(map, await unpackArray(map.values), await unpackArray(map.cells), outliers);
  const canvas = tag("canvas", {});
  const marker = tag("div", { class: "map-cursor" });
  const frame = tag(
    "div",
    { class: "tile-map", tabindex: "0", role: "application", "aria-label": say("map") },
    canvas,
    marker,
  );
  const readout = tag("p", { class: "readout", "aria-live": "polite" }, say("mapHint"));
  let layout = mapLayout(grid, 0);
  let cursor = grid.startingCell();

  /** @param {MapCell} cell */
  function point(cell) {
    if (!grid.has(cell)) return false;
    cursor = cell;
    readout.textContent = grid.describe(cell);
    Object.assign(marker.style, {
      left: `${layout.left + cell.x * layout.width}px`,
      top: `${layout.top + cell.y * layout.height}px`,
      width: `${layout.width}px`,
      height: `${layout.height}px`,
    });
    return true;
  }

  /** @param {MouseEvent} event */
  function pointAt(event) {
    const x = Math.floor((event.offsetX - layout.left) / layout.width);
    return point({ x, y: Math.floor((event.offsetY - layout.top) / layout.height) });
  }

  function open() {
    const { firstCell, value } = grid.tileAt(cursor);
    if (!Number.isNaN(value)) showTile(firstCell);
  }

  canvas.addEventListener("mousemove", pointAt);
  canvas.addEventListener("click", (event) => {
    if (pointAt(event)) open();
  });
  frame.addEventListener("focus", () => point(cursor));
  frame.addEventListener("keydown", (event) => {
    const move = MAP_MOVES[event.key];
    if (move) {
      point({ x: cursor.x + move.x, y: cursor.y + move.y });
      marker.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else if (event.key === "Enter" || event.key === " ") open();
    else return;
    event.preventDefault();
  });

  function redraw() {
    layout = mapLayout(grid, frame.clientWidth);
    drawTileMap(canvas, grid, layout);
    frame.scrollLeft = layout.left + cursor.x * layout.width - frame.clientWidth / 2;
    frame.scrollTop = layout.top + cursor.y * layout.height - frame.clientHeight / 2;
  }

  const legend = dotted([
    map.measure === "wrong" ? say("wrongLegend") : say("magnitudeLegend"),
    grid.values.includes(MISSING_TILE) && say("missingLegend"),
    map.tiles_per_column > 1 && say("tilesTogether", { count: map.tiles_per_column }),
  ]);
  const heading = tag("div", { class: "row" }, tag("h3", {}, say("map")), tag("span", { class: "legend" }, legend));
  return { node: tag("div", {}, heading, frame, readout), redraw };
}
