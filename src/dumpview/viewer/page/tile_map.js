// The map of cores by loops: pointing, keys and the words for a tile. tile_map_drawing.js paints it.

/** @typedef {{x: number, y: number}} MapCell */

/** The longer of the two axes runs across, which keeps the map low. */
class TileGrid {
  /** @param {CoreLoopMap} map @param {Float32Array} values @param {ReportOutlier[]} outliers */
  constructor(map, values, outliers) {
    this.map = map;
    this.values = values;
    this.coresAcross = map.cores.length > map.loops.length;
    const loops = map.loops.map((loop) => say("loop", String(loop)));
    this.across = this.coresAcross ? map.cores : loops;
    this.down = this.coresAcross ? loops : map.cores;
    this.outliers = new Set(
      outliers.map(
        ({ core, loop }) =>
          map.cores.indexOf(core ?? "") * loops.length + map.loops.findLastIndex((start) => start <= loop),
      ),
    );
  }

  /** @param {MapCell} cell */
  tileAt({ x, y }) {
    const [row, column] = this.coresAcross ? [x, y] : [y, x];
    const index = row * this.map.loops.length + column;
    return {
      core: this.map.cores[row],
      loop: this.map.loops[column],
      value: this.values[index],
      isOutlier: this.outliers.has(index),
    };
  }

  /** @param {number} value */
  isBad(value) {
    return this.map.measure === "wrong" ? value > 0 : value === Infinity;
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
    const { core, loop, value } = this.tileAt(cell);
    return `${placeText({ core, loop })}${this.map.loops_per_column > 1 ? "…" : ""}: ${this.valueText(value)}`;
  }

  /** @param {number} value */
  valueText(value) {
    if (Number.isNaN(value)) return say("noTile");
    if (this.map.measure === "wrong") return value ? say("shareWrong", shareText(value)) : say("noneWrong");
    return value === Infinity ? say("kind_non_finite") : `${say("magnitude")} ${figureText(value)}`;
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
  const grid = new TileGrid(map, await unpackArray(map.values), outliers);
  const canvas = tag("canvas", {});
  const marker = tag("div", { class: "map-cursor" });
  const frame = tag(
    "div",
    { class: "tile-map", tabindex: "0", role: "application", "aria-label": say("coresByLoops") },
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
    const { core, loop, value } = grid.tileAt(cursor);
    if (!Number.isNaN(value)) showTile(core, loop);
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

  const legend = [sayNamed("legend", map.measure)];
  if (map.loops_per_column > 1) legend.push(say("loopsTogether", map.loops_per_column));
  const heading = tag(
    "div",
    { class: "row" },
    tag("h3", {}, say("coresByLoops")),
    tag("span", { class: "legend" }, legend.join(" · ")),
  );
  return { node: tag("div", {}, heading, frame, readout), redraw };
}
