// Draws one panel: colours and marks first, then borders, numbers, rings and names.

const NUMBER_ROOM = { width: 44, height: 15 };
const NUMBER_FONT = '11px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
const DIGIT_WIDTH = 6.7;
const CELL_PADDING = 8;
const WIDTH_FOR_FLOATS = 76;

/**
 * @typedef {"actual" | "expected" | "error"} PanelName
 * @typedef {object} Scene What all panels draw.
 * @property {TensorCells} cells
 * @property {Viewport} viewport
 * @property {number} slice
 * @property {PixelCells} pixels
 * @property {TileBorders | null} borders
 * @property {ErrorSpot[]} spots
 * @property {Palette} palette
 */

/** A float is rounded to fit its cell, but a cell grows to fit an integer. @param {TensorCells} cells */
function widestCell({ actual, expected, survey }) {
  if (!actual.isInteger && !expected?.isInteger) return WIDTH_FOR_FLOATS;
  const characters = Math.min(20, Math.ceil(Math.log10(2 * survey.largest + 1))) + 1; // of an error, with its sign
  return Math.max(WIDTH_FOR_FLOATS, Math.ceil(characters * DIGIT_WIDTH) + CELL_PADDING);
}

class PanelPainter {
  /** @param {Scene} scene @param {PanelName} name */
  constructor(scene, name) {
    const { cells } = scene;
    this.scene = scene;
    this.name = name;
    this.values = name === "expected" && cells.expected ? cells.expected : cells.actual;
    this.numberAt = name === "error" ? cells.errorAt : this.values.numberAt;
    // A golden has its values even where nothing was dumped.
    this.lacking = name === "expected" && !cells.data.stacked ? 0 : CELL_HOLE;
    this.showsErrors = name === "error" || !cells.expected;
  }

  /** @param {HTMLCanvasElement} canvas */
  paint(canvas) {
    const { width, height, cellWidth, cellHeight } = this.scene.viewport;
    const context = scaledContext(canvas, width, height);
    const colours = new OffscreenCanvas(width, height);
    colours.getContext("2d")?.putImageData(this.image(), 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(colours, 0, 0);
    if (cellWidth >= NUMBER_ROOM.width && cellHeight >= NUMBER_ROOM.height) this.paintNumbers(context);
    if (this.showsErrors) {
      this.paintTileNames(context);
      this.paintSpots(context);
    }
  }

  /** @param {number} cell @param {number} x @param {number} y */
  colourOf(cell, x, y) {
    const { cells, palette } = this.scene;
    const flag = cells.flags[cell];
    if (flag & this.lacking) return palette.marks.hole(x, y);
    const value = this.numberAt(cell);
    if (this.name === "error") return this.errorColour(Math.abs(value), flag, x, y);
    if (!Number.isFinite(value)) return (Number.isNaN(value) ? palette.marks.nan : palette.marks.infinity)(x, y);
    const { low, high } = cells.survey;
    return colourAt(palette.values, high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5);
  }

  /** @param {number} size @param {number} flag @param {number} x @param {number} y */
  errorColour(size, flag, x, y) {
    const { cells, palette } = this.scene;
    if (!(flag & CELL_ERROR)) return colourAt(palette.right, size / cells.survey.rightError);
    if (!Number.isFinite(size)) return (Number.isNaN(size) ? palette.marks.nan : palette.marks.infinity)(x, y);
    const { low, high } = cells.survey.wrongError;
    return colourAt(palette.wrong, high > low ? Math.log(size / low) / Math.log(high / low) : 0.5);
  }

  image() {
    const { pixels, cells, borders } = this.scene;
    const { width, height } = pixels;
    const image = new ImageData(width, height);
    const colours = new Uint32Array(image.data.buffer);
    for (let pixel = 0; pixel < colours.length; pixel++) {
      const cell = pixels.cells[pixel];
      if (cell < 0) continue;
      const x = pixel % width;
      const y = (pixel - x) / width;
      const colour = this.colourOf(cell, x, y);
      const striped = cells.flags[cell] & CELL_OVERVIEW && isOverviewStripe(x, y);
      colours[pixel] = striped ? contrasted(colour, 0.25) : colour;
    }
    for (const pixel of borders?.pixels ?? []) {
      if (colours[pixel] && !cells.isError(pixels.cells[pixel])) colours[pixel] = contrasted(colours[pixel], 0.6);
    }
    return image;
  }

  /** @param {CanvasRenderingContext2D} context */
  paintNumbers(context) {
    const { cells, viewport, slice } = this.scene;
    const { top, left, bottom, right } = viewport.visible;
    const { cellWidth, cellHeight } = viewport;
    context.font = NUMBER_FONT;
    context.textAlign = "center";
    context.textBaseline = "middle";
    for (let row = top; row < bottom; row++) {
      for (let column = left; column < right; column++) {
        const cell = cells.layout.cellAt(slice, row, column);
        if (cell >= cells.layout.size) return;
        const [x, y] = [viewport.xOf(column), viewport.yOf(row)];
        const [ground, text] = [this.colourOf(cell, 3, 2), this.textOf(cell)];
        const [middle, line] = [x + cellWidth / 2, y + cellHeight * 0.62];
        const width = Math.min(text.length * DIGIT_WIDTH, cellWidth - 4);
        context.fillStyle = cssColour(ground); // the patterns of NaN and of holes would run through the text
        context.fillRect(middle - width / 2, line - 6, width, 11);
        context.fillStyle = context.strokeStyle = inkOn(ground);
        context.fillText(text, middle, line, cellWidth - 4);
        const wrong = cells.flags[cell] & CELL_ERROR;
        context.globalAlpha = wrong ? 0.9 : 0.08;
        if (wrong) context.strokeRect(x + 2.5, y + 2.5, cellWidth - 4, cellHeight - 4);
        else context.strokeRect(x + 0.5, y + 0.5, cellWidth, cellHeight);
        context.globalAlpha = 1;
      }
    }
  }

  /** @param {number} cell */
  textOf(cell) {
    const { cells, viewport } = this.scene;
    const [flag, value] = [cells.flags[cell], this.numberAt(cell)];
    if (flag & this.lacking || (flag & CELL_OVERVIEW && Number.isFinite(value))) return "";
    const room = Math.floor((viewport.cellWidth - CELL_PADDING) / DIGIT_WIDTH);
    const isError = this.name === "error";
    if (!this.values.isInteger || (isError && !cells.expected?.isInteger)) return roundedText(value, room);
    const text = isError ? cells.errorTextAt(cell) : String(this.values.integerAt(cell));
    return text.length <= room || viewport.cellWidth === viewport.widestCell ? text : "…";
  }

  /** @param {CanvasRenderingContext2D} context */
  paintTileNames(context) {
    const { borders, cells, viewport } = this.scene;
    const hasNumbers = viewport.cellWidth >= NUMBER_ROOM.width && viewport.cellHeight >= NUMBER_ROOM.height;
    if (!borders || (hasNumbers && viewport.cellHeight < CELL_HEIGHT)) return;
    context.font = "10px system-ui, sans-serif";
    context.textAlign = "left";
    context.textBaseline = "top";
    for (const { x, y, width, tile } of borders.labels) {
      const owner = cells.owners.describe(tile);
      const { core, desc, loop } = owner;
      const ofTile = [`${core} ${tileText(owner, cells.owners.hasLoops)}`, `${core}·${desc ?? loop}`];
      const names = borders.between === "tiles" ? [...ofTile, core] : [core];
      const name = names.find((one) => context.measureText(one).width + 5 <= width);
      if (!name || (!hasNumbers && this.hidesErrors(x, y, context.measureText(name).width + 5))) continue;
      this.paintName(context, name, x, y);
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {string} name @param {number} x @param {number} y */
  paintName(context, name, x, y) {
    const { pixels } = this.scene;
    const ink = inkOn(this.colourOf(pixels.cells[y * pixels.width + x], 3, 2));
    if (this.name !== "error") {
      context.fillStyle = ink === "#000" ? "#fffa" : "#000a"; // values are too busy a ground for text
      context.fillRect(x + 1, y + 1, context.measureText(name).width + 4, LABEL_ROOM.height - 1);
    }
    context.fillStyle = ink;
    context.fillText(name, x + 3, y + 2);
  }

  /** Whether a name here would cover a few errors. @param {number} left @param {number} top @param {number} width */
  hidesErrors(left, top, width) {
    const { cells, pixels } = this.scene;
    let errors = 0;
    for (let y = top; y < top + LABEL_ROOM.height; y++) {
      const start = y * pixels.width + left;
      errors += pixels.cells.subarray(start, start + width).filter((cell) => cell >= 0 && cells.isError(cell)).length;
    }
    return errors > 0 && errors < 0.75 * width * LABEL_ROOM.height;
  }

  /** @param {CanvasRenderingContext2D} context */
  paintSpots(context) {
    const { spots, palette, viewport } = this.scene;
    const [width, height] = [Math.max(SPOT_SIZE, viewport.cellWidth), Math.max(SPOT_SIZE, viewport.cellHeight)];
    context.strokeStyle = cssColour(colourAt(palette.wrong, 0.5));
    context.lineWidth = 2;
    for (const { x, y, cell, alone } of spots) {
      context.fillStyle = cssColour(this.colourOf(cell, 3, 2));
      const [left, top] = [x - (width - viewport.cellWidth) / 2, y - (height - viewport.cellHeight) / 2].map(
        Math.round,
      );
      context.fillRect(left, top, width, height);
      if (!alone) continue;
      context.beginPath();
      context.ellipse(
        left + width / 2,
        top + height / 2,
        width / 2 + RING_GAP,
        height / 2 + RING_GAP,
        0,
        0,
        2 * Math.PI,
      );
      context.stroke();
    }
  }
}

/** Clears a canvas and makes it sharp on a dense screen. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
function scaledContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(canvas.width / width, canvas.height / height);
  return context;
}
