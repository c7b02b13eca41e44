// The buttons and the slice chooser.

class TensorToolbar {
  /** @param {TensorView} view */
  constructor(view) {
    this.view = view;
    this.navigation = view.navigation;
    /** @type {HTMLInputElement[]} */
    this.axisInputs = [];
    this.wrongHere = tag("span", { class: "tensor-muted" });
    this.countedSlice = -1;
    this.borders = tag("input", { type: "checkbox" });
    const groups = [this.jumps(), this.zooms(), this.sliceChooser()].map((group) => tag("div", {}, ...group));
    this.node = tag("div", { class: "tensor-toolbar" }, ...groups);
  }

  jumps() {
    const { data, holes } = this.navigation.cells;
    const compared = data.expected !== null;
    const errors = [
      this.button(compared ? say("firstError") : say("firstNonFinite"), "f"),
      this.button(say("previousError"), "p"),
      this.button(compared ? say("nextError") : say("nextNonFinite"), "n"),
    ];
    for (const button of errors) button.disabled = !data.error_count;
    const worst = this.button(compared ? say("worstError") : say("largest"), "w");
    worst.disabled = data.worst_error === null;
    return [
      ...(compared || data.error_count ? errors : []),
      worst,
      holes.length ? this.button(say("nextHole"), "m") : null,
    ];
  }

  zooms() {
    const { navigation } = this;
    const { borders } = this;
    borders.addEventListener("change", () => {
      navigation.showsBorders = borders.checked;
      this.view.moved();
    });
    return [
      this.button(say("zoomOut"), "-", "−"),
      this.button(say("zoomIn"), "+", "+"),
      this.button(say("showAll"), "0"),
      tag("label", {}, borders, say("borders")),
    ];
  }

  sliceChooser() {
    const { navigation } = this;
    const { outer, slices } = navigation.layout;
    if (slices === 1) return [];
    const { stacked, layered, tiles } = navigation.cells.data;
    const firstName = layered ? say("layer") : stacked && tiles.count > 1 && say("tile");
    const labels = outer.map((length, axis) => {
      const input = tag("input", {});
      Object.assign(input, { type: "number", min: "0", max: String(length - 1), disabled: length === 1 });
      input.addEventListener("input", () => input.value && this.chooseSlice());
      input.addEventListener("blur", () => this.update());
      this.axisInputs.push(input);
      const name = (axis === 0 && firstName) || say("axis", { axis: axis - Number(layered) });
      return tag("label", {}, name, input, tag("span", { class: "tensor-muted" }, `0–${length - 1}`));
    });
    return [...labels, this.wrongHere];
  }

  chooseSlice() {
    const { outer } = this.navigation.layout;
    const chosen = this.axisInputs.map((input, axis) =>
      Math.max(0, Math.min(outer[axis] - 1, Math.trunc(Number(input.value)))),
    );
    this.navigation.showSlice(ravelIndex(chosen, outer));
    this.view.moved();
  }

  /** A button does what its key does. @param {string} name @param {string} key @param {string} [sign] */
  button(name, key, sign) {
    const button = tag("button", {}, sign ?? name);
    button.type = "button";
    button.title = `${name} (${key.toUpperCase()})`;
    if (sign) button.setAttribute("aria-label", name);
    button.addEventListener("click", () => this.view.jump(TENSOR_KEYS[key]));
    return button;
  }

  update() {
    const { slice, layout, cells, showsBorders } = this.navigation;
    this.borders.checked = showsBorders;
    const coordinates = unravelIndex(slice, layout.outer);
    for (const [axis, input] of this.axisInputs.entries()) input.value = String(coordinates[axis]);
    if (layout.slices === 1 || !cells.expected || !cells.data.error_count || slice === this.countedSlice) return;
    const flags = cells.flags.subarray(slice * layout.sliceSize, (slice + 1) * layout.sliceSize);
    const count = flags.reduce((sum, flag) => sum + (flag & CELL_ERROR), 0);
    this.wrongHere.textContent = say("wrongHere", { here: count, total: cells.data.error_count });
    this.countedSlice = slice;
  }
}
