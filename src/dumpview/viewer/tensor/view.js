// Puts the tensor view together, and keeps its parts in step.

/**
 * @typedef {{name: PanelName, canvas: HTMLCanvasElement, cursor: HTMLElement, pointer: HTMLElement, figure: HTMLElement}} TensorPicture
 * @typedef {(navigation: TensorNavigation) => void} TensorMove
 */

/** The tensor that was unpacked last, as a change of language shows it again. @type {{data: TensorData, cells: Promise<TensorCells>} | null} */
let lastUnpacked = null;

/** @param {TensorData} data @returns {Panel & {jump: (move: TensorMove) => void}} */
function tensorPanel(data) {
  if (lastUnpacked?.data !== data) lastUnpacked = { data, cells: unpackTensorCells(data) };
  const view = lastUnpacked.cells.then((cells) => new TensorView(cells));
  const panel = awaitedPanel(view);
  return { ...panel, jump: (move) => panel.ready?.then(async () => (await view).jump(move)) };
}

class TensorView {
  /** @param {TensorCells} cells */
  constructor(cells) {
    this.cells = cells;
    this.navigation = new TensorNavigation(cells);
    this.summary = new SliceSummary(cells.layout, this.navigation.slice, cells.scorer());
    this.palette = tensorPalette(false);
    /** @type {Scene | null} */
    this.scene = null;
    /** The cell under the mouse. @type {number | null} */
    this.pointed = null;
    this.painted = ""; // what the canvases show, so that moving the cursor paints nothing
    this.frame = 0;
    /** @type {PanelName[]} */
    const names = cells.expected ? ["actual", "expected", "error"] : ["actual"];
    this.panels = names.map((name) => this.makePanel(name));
    this.toolbar = new TensorToolbar(this);
    const role = { id: "picture", tabindex: "0", role: "application", "aria-label": say("picture") };
    this.parts = {
      panels: tag("div", { class: "tensor-panels", ...role }, ...this.panels.map((panel) => panel.figure)),
      readout: tag("div", { class: "tensor-readout", "aria-live": "polite" }),
      legend: tag("ul", { class: "tensor-legend" }),
      caption: tag("p", { class: "tensor-caption tensor-muted" }),
    };
    const { panels, readout, legend, caption } = this.parts;
    panels.style.setProperty("--tallest", `${cells.layout.rows * CELL_HEIGHT}px`);
    /** What a jump brings into the window. */
    this.stage = tag("div", { class: "tensor-stage" }, this.toolbar.node, panels, readout);
    const notes = tag("p", { class: "tensor-notes" }, overviewNote(cells));
    const hint = tag("p", { class: "tensor-muted" }, say("mouseHint"));
    this.node = tag("div", { class: "tensor-view" }, notes, this.stage, legend, caption, hint);
    this.resizes = new ResizeObserver(() => this.fitPanels() && this.draw());
    /** @type {AbortController | null} */
    this.listening = null;
  }

  /** The view measures its pictures, so it starts with its first drawing, when it is on the page. */
  start() {
    this.listening = new AbortController();
    document.addEventListener("keydown", (event) => this.pressKey(event), { signal: this.listening.signal });
    this.fitPanels();
    this.navigation.restore(chosen("tensor"));
    this.resizes.observe(this.panels[0].canvas);
  }

  /** @param {PanelName} name @returns {TensorPicture} */
  makePanel(name) {
    const words = {
      actual: this.cells.expected ? say("actual") : say("values"),
      expected: say("expected"),
      error: say("error"),
    };
    const dataType = name === "error" ? "" : (this.cells.data[name]?.data_type ?? "");
    const title = tag("figcaption", {}, words[name], " ", tag("span", { class: "tensor-muted" }, dataType));
    const canvas = tag("canvas", {});
    const cursor = tag("div", { class: "tensor-cursor" });
    const pointer = tag("div", { class: "tensor-cursor tensor-pointer" });
    const figure = tag("figure", {}, title, tag("div", { class: "tensor-picture" }, canvas, cursor, pointer));
    figure.dataset.panel = name;
    listenToPointer(canvas, this);
    return { name, canvas, cursor, pointer, figure };
  }

  /** Returns whether their size changed. */
  fitPanels() {
    const { viewport } = this.navigation;
    const { clientWidth, clientHeight } = this.panels[0].canvas;
    if (!clientWidth || !clientHeight || (clientWidth === viewport.width && clientHeight === viewport.height))
      return false;
    viewport.resize(clientWidth, clientHeight);
    this.parts.readout.style.minHeight = "";
    return true;
  }

  redraw() {
    if (!this.listening) this.start();
    this.palette = tensorPalette(pageTheme() === "dark");
    this.parts.legend.replaceChildren(...tensorLegend(this.cells, this.palette));
    this.painted = "";
    this.draw();
  }

  /** Letters and signs work anywhere on the page. The arrows scroll it, unless the focus is here. @param {KeyboardEvent} event */
  pressKey(event) {
    if (isKeyTaken(event) || document.querySelector("dialog[open]")) return;
    const hasFocus = event.target instanceof Node && this.node.contains(event.target);
    const move = TENSOR_KEYS[event.key.toLowerCase()] ?? (hasFocus ? cursorMove(event) : null);
    if (!move) return;
    event.preventDefault();
    this.jump(move);
  }

  /** Makes a move, and brings its result into the window. @param {TensorMove} move */
  jump(move) {
    move(this.navigation);
    this.moved();
    this.draw();
    if (!this.node.contains(document.activeElement)) this.parts.panels.focus({ preventScroll: true });
    // In a narrow window the pictures stand one below the other, and are too tall to show at once.
    const fits = this.stage.offsetHeight <= innerHeight;
    (fits ? this.stage : this.panels[0].figure).scrollIntoView({ block: "nearest" });
  }

  /** Draws once for all the moves of a frame. */
  moved() {
    this.point(null);
    this.frame ||= requestAnimationFrame(() => this.draw());
    choose("tensor", this.navigation.view);
  }

  draw() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    const { viewport, slice, showsBorders, cursor } = this.navigation;
    const picture = JSON.stringify([viewport, slice, showsBorders]);
    if (picture !== this.painted) this.paint();
    this.painted = picture;
    for (const panel of this.panels) this.frameCell(panel.cursor, cursor);
    this.toolbar.update();
    this.point(this.pointed);
  }

  paint() {
    const { cells, palette } = this;
    const { viewport, slice, showsBorders } = this.navigation;
    if (this.summary.slice !== slice) this.summary = new SliceSummary(cells.layout, slice, this.summary.scoreOf);
    const pixels = this.summary.pixels(viewport);
    const borders = showsBorders ? findTileBorders(cells, viewport, slice) : null;
    const spots = findErrorSpots(cells, viewport, pixels);
    const scene = { cells, viewport, slice, pixels, borders, spots, palette };
    for (const panel of this.panels) new PanelPainter(scene, panel.name).paint(panel.canvas);
    this.scene = scene;
    this.parts.caption.textContent = sceneCaption(scene);
  }

  /** Reads out the cell under the mouse, or else the cursor's. @param {number | null} cell */
  point(cell) {
    this.pointed = cell;
    for (const panel of this.panels) this.frameCell(panel.pointer, cell);
    const { readout } = this.parts;
    // If the readout got shorter, so would the page, and the picture could move away under the mouse.
    readout.style.minHeight = `${readout.offsetHeight}px`;
    readout.replaceChildren(cellReadout(this.cells, cell ?? this.navigation.cursor));
  }

  /** @param {MouseEvent} event */
  cellUnder({ offsetX, offsetY }) {
    if (this.frame) this.draw(); // the picture is behind
    if (!this.scene || offsetX < 0 || offsetX >= this.scene.pixels.width) return null;
    const { pixels, spots, viewport } = this.scene;
    const cell =
      spotNear(spots, viewport, offsetX, offsetY) ??
      pixels.cells[Math.floor(offsetY) * pixels.width + Math.floor(offsetX)];
    return cell >= 0 ? cell : null;
  }

  /** @param {HTMLElement} frame @param {number | null} cell */
  frameCell(frame, cell) {
    const smallest = 10; // in pixels, so that the frame does not hide what it points at
    const centre = this.navigation.centreOf(cell);
    frame.hidden = !centre;
    if (!centre) return;
    const { cellWidth, cellHeight } = this.navigation.viewport;
    const [width, height] = [Math.max(smallest, cellWidth), Math.max(smallest, cellHeight)];
    Object.assign(frame.style, {
      left: `${centre.x - width / 2}px`,
      top: `${centre.y - height / 2}px`,
      width: `${width}px`,
      height: `${height}px`,
    });
  }

  destroy() {
    this.resizes.disconnect();
    cancelAnimationFrame(this.frame);
    this.listening?.abort();
  }
}
