// What the keys and the mouse do.

const ZOOM_STEP = 2;
const DRAG_THRESHOLD = 4; // in pixels; a shorter drag is a click

/** @type {Record<string, TensorMove>} */
const TENSOR_KEYS = {
  "+": (navigation) => navigation.zoom(ZOOM_STEP),
  "=": (navigation) => navigation.zoom(ZOOM_STEP),
  "-": (navigation) => navigation.zoom(1 / ZOOM_STEP),
  0: (navigation) => navigation.viewport.showAll(),
  f: (navigation) => navigation.goTo(navigation.cells.data.first_error),
  n: (navigation) => navigation.goToNextError(1),
  p: (navigation) => navigation.goToNextError(-1),
  w: (navigation) => navigation.goTo(navigation.cells.data.worst_error),
  m: (navigation) => navigation.goToNextHole(),
  "[": (navigation) => navigation.showSlice(navigation.slice - 1),
  "]": (navigation) => navigation.showSlice(navigation.slice + 1),
};

/** @type {Record<string, {down: number, across: number}>} */
const TENSOR_ARROWS = {
  ArrowUp: { down: -1, across: 0 },
  ArrowDown: { down: 1, across: 0 },
  ArrowLeft: { down: 0, across: -1 },
  ArrowRight: { down: 0, across: 1 },
};

/** @param {KeyboardEvent} event @returns {TensorMove | null} */
function cursorMove({ key, shiftKey, target }) {
  if (key === "Enter" && !(target instanceof HTMLButtonElement))
    return (navigation) => navigation.goTo(navigation.cursor);
  if (!TENSOR_ARROWS[key]) return null;
  const { down, across } = TENSOR_ARROWS[key];
  if (shiftKey) return ({ viewport }) => viewport.panBy((across * viewport.width) / 4, (down * viewport.height) / 4);
  return (navigation) => navigation.moveCursor(down, across);
}

/** @param {HTMLCanvasElement} canvas @param {TensorView} view */
function listenToPointer(canvas, view) {
  const { navigation } = view;
  const { viewport } = navigation;
  /** @type {{x: number, y: number, moved: boolean} | null} */
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    drag = { x: event.clientX, y: event.clientY, moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag) return view.point(view.cellUnder(event));
    const [x, y] = [drag.x - event.clientX, drag.y - event.clientY];
    if (!drag.moved && Math.hypot(x, y) < DRAG_THRESHOLD) return;
    drag = { x: event.clientX, y: event.clientY, moved: true };
    viewport.panBy(x, y);
    view.moved();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) {
      navigation.cursor = view.cellUnder(event);
      view.moved();
    }
    drag = null;
  });
  canvas.addEventListener("pointercancel", () => (drag = null));
  canvas.addEventListener("pointerleave", () => view.point(null));
  canvas.addEventListener("dblclick", () => {
    navigation.goTo(navigation.cursor);
    view.moved();
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (!event.deltaY || (event.deltaY > 0 && !viewport.cellSize)) return; // nothing to zoom, so the page scrolls
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 32;
      viewport.zoomAt(ZOOM_STEP ** (-pixels / 200), event.offsetX, event.offsetY);
      view.moved();
    },
    { passive: false },
  );
}
