// Puts the tensor view together, and keeps its parts in step.

/**
 * @typedef {{language: string, view?: string | null, onViewChange?: (view: string) => void}} TensorOptions
 * @typedef {{name: PanelName, title: HTMLElement, canvas: HTMLCanvasElement, cursor: HTMLElement, pointer: HTMLElement, figure: HTMLElement}} TensorPanel
 */

/** @param {HTMLElement} container @param {TensorData} tensorData @param {TensorOptions} options */
function showTensor(container, tensorData, { language, view, onViewChange }) {
  let texts = tensorTexts(language);
  const root = tensorElement("div", "tensor-view", tensorElement("p", "tensor-muted", texts.loading));
  container.append(root);
  let destroyed = false;
  const shown = unpackTensorCells(tensorData).then(
    (cells) => (destroyed ? null : new TensorView(root, cells, { texts, view, onViewChange })),
    (error) => {
      root.replaceChildren(tensorElement("p", "tensor-notes", `${texts.failed} ${error}`));
      return null;
    },
  );
  return {
    /** @param {string} newLanguage */
    setLanguage(newLanguage) {
      texts = tensorTexts(newLanguage);
      shown.then((tensor) => tensor?.setTexts(texts));
    },
    redraw() {
      shown.then((tensor) => tensor?.restyle());
    },
    /** @param {string | null} core @param {number} loop */
    goToTile(core, loop) {
      shown.then((tensor) => {
        tensor?.navigation.goToTile(core, loop);
        tensor?.moved();
      });
    },
    destroy() {
      destroyed = true;
      root.remove();
      shown.then((tensor) => tensor?.destroy());
    },
  };
}

class TensorView {
  /** @param {HTMLElement} root @param {TensorCells} cells @param {Omit<TensorOptions, "language"> & {texts: TensorTexts}} options */
  constructor(root, cells, { texts, view, onViewChange }) {
    this.cells = cells;
    this.texts = texts;
    this.onViewChange = onViewChange;
    this.navigation = new TensorNavigation(cells);
    this.summary = new SliceSummary(cells.layout, this.navigation.slice, cells.scorer());
    this.palette = tensorPalette(false);
    /** @type {PixelCells | null} */
    this.pixels = null;
    /** @type {TensorToolbar | null} */
    this.toolbar = null;
    /** The cell under the mouse. @type {number | null} */
    this.pointed = null;
    this.painted = ""; // what the canvases show, so that moving the cursor paints nothing
    this.frame = 0;
    this.linkTimer = 0;
    /** @type {PanelName[]} */
    const names = cells.expected ? ["actual", "expected", "error"] : ["actual"];
    this.panels = names.map((name) => this.makePanel(name));
    this.parts = {
      toolbar: tensorElement("div", "tensor-toolbar"),
      notes: tensorElement("p", "tensor-notes"),
      panels: tensorElement("div", "tensor-panels", ...this.panels.map((panel) => panel.figure)),
      readout: tensorElement("div", "tensor-readout"),
      legend: tensorElement("ul", "tensor-legend"),
      caption: tensorElement("p", "tensor-caption tensor-muted"),
      keys: tensorElement("p", "tensor-muted"),
    };
    this.parts.panels.style.setProperty("--tallest", `${cells.layout.rows * LARGEST_CELL.height}px`);
    this.parts.panels.tabIndex = 0;
    this.parts.panels.setAttribute("role", "application");
    this.parts.readout.setAttribute("aria-live", "polite");
    root.replaceChildren(...Object.values(this.parts));
    root.addEventListener("keydown", (event) => this.pressKey(event));
    this.fitPanels();
    if (view) this.navigation.restore(view);
    this.setTexts(texts);
    this.resizes = new ResizeObserver(() => this.fitPanels() && this.draw());
    this.resizes.observe(this.panels[0].canvas);
  }

  /** @param {PanelName} name @returns {TensorPanel} */
  makePanel(name) {
    const title = tensorElement("figcaption", "");
    const canvas = tensorElement("canvas", "");
    const cursor = tensorElement("div", "tensor-cursor");
    const pointer = tensorElement("div", "tensor-cursor tensor-pointer");
    const figure = tensorElement("figure", "", title, tensorElement("div", "tensor-picture", canvas, cursor, pointer));
    figure.dataset.panel = name;
    listenToPointer(canvas, this);
    return { name, title, canvas, cursor, pointer, figure };
  }

  /** Returns whether their size changed. */
  fitPanels() {
    const { viewport } = this.navigation;
    const { clientWidth, clientHeight } = this.panels[0].canvas;
    if (!clientWidth || !clientHeight || (clientWidth === viewport.width && clientHeight === viewport.height))
      return false;
    viewport.resize(clientWidth, clientHeight);
    return true;
  }

  /** @param {TensorTexts} texts */
  setTexts(texts) {
    const { cells, parts } = this;
    this.texts = texts;
    this.toolbar = new TensorToolbar(this.navigation, texts, () => this.moved());
    parts.toolbar.replaceChildren(...this.toolbar.groups);
    parts.notes.textContent = overviewNote(cells, texts);
    parts.keys.textContent = texts.keys;
    parts.panels.setAttribute("aria-label", texts.picture);
    for (const { name, title } of this.panels) {
      const detail = name === "error" ? texts.errorFormula : (cells.data[name]?.data_type ?? "");
      title.replaceChildren(
        cells.expected ? texts[name] : texts.values,
        " ",
        tensorElement("span", "tensor-muted", detail),
      );
    }
    this.restyle();
  }

  restyle() {
    this.palette = tensorPalette(document.documentElement.dataset.theme === "dark");
    this.parts.legend.replaceChildren(...tensorLegend(this.cells, this.palette, this.texts));
    this.painted = "";
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    if (event.target instanceof HTMLInputElement || !pressTensorKey(this.navigation, event)) return;
    event.preventDefault();
    event.stopPropagation();
    this.moved();
  }

  /** Draws once for all the moves of a frame. Browsers limit how often a link may change, so that waits for a pause. */
  moved() {
    this.point(null);
    this.frame ||= requestAnimationFrame(() => this.draw());
    clearTimeout(this.linkTimer);
    this.linkTimer = setTimeout(() => this.onViewChange?.(this.navigation.view), 150);
  }

  draw() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    const { viewport, slice, showsBorders, cursor } = this.navigation;
    const picture = JSON.stringify([viewport, slice, showsBorders]);
    if (picture !== this.painted) this.paint();
    this.painted = picture;
    for (const panel of this.panels) this.frameCell(panel.cursor, cursor);
    this.toolbar?.update();
    this.point(this.pointed);
  }

  paint() {
    const { cells, palette, texts } = this;
    const { viewport, slice, showsBorders } = this.navigation;
    if (this.summary.slice !== slice) this.summary = new SliceSummary(cells.layout, slice, this.summary.scoreOf);
    const pixels = this.summary.pixels(viewport);
    const borders = showsBorders ? findTileBorders(cells, viewport, slice) : null;
    const spots = findErrorSpots(cells, viewport, pixels);
    const scene = { cells, viewport, slice, pixels, borders, spots, palette, texts };
    for (const panel of this.panels) new PanelPainter(scene, panel.name).paint(panel.canvas);
    this.pixels = pixels;
    this.parts.caption.textContent = sceneCaption(scene);
  }

  /** Reads out the cell under the mouse, or else the cursor's. @param {number | null} cell */
  point(cell) {
    this.pointed = cell;
    for (const panel of this.panels) this.frameCell(panel.pointer, cell);
    this.parts.readout.replaceChildren(cellReadout(this.cells, cell ?? this.navigation.cursor, this.texts));
  }

  /** @param {MouseEvent} event */
  cellUnder({ offsetX, offsetY }) {
    if (this.frame) this.draw(); // the picture is behind
    if (!this.pixels || offsetX < 0 || offsetX >= this.pixels.width) return null;
    const cell = this.pixels.cells[Math.floor(offsetY) * this.pixels.width + Math.floor(offsetX)];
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
    clearTimeout(this.linkTimer);
  }
}
