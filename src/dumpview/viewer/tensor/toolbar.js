// The buttons and the slice chooser.

class TensorToolbar {
  /** @param {TensorNavigation} navigation @param {TensorTexts} texts @param {() => void} moved */
  constructor(navigation, texts, moved) {
    this.navigation = navigation;
    this.texts = texts;
    this.moved = moved;
    /** @type {HTMLInputElement[]} */
    this.axisInputs = [];
    this.wrongHere = tensorElement("span", "tensor-muted");
    this.countedSlice = -1;
    this.groups = [this.jumps(), this.zooms(), this.sliceChooser()].map((group) => tensorElement("div", "", ...group));
  }

  jumps() {
    const { texts } = this;
    const { cells } = this.navigation;
    const compared = cells.expected !== null;
    const errors = [
      this.button(compared ? texts.firstError : texts.firstNonFinite, "f"),
      this.button(texts.previousError, "p"),
      this.button(compared ? texts.nextError : texts.nextNonFinite, "n"),
    ];
    for (const button of errors) button.disabled = !cells.hasErrors;
    const worst = this.button(compared ? texts.worstError : texts.largest, "w");
    worst.disabled = cells.worstError === null;
    return compared || cells.hasErrors ? [...errors, worst] : [worst];
  }

  zooms() {
    const { texts, navigation } = this;
    const borders = tensorElement("input", "");
    borders.type = "checkbox";
    borders.checked = navigation.showsBorders;
    borders.addEventListener("change", () => {
      navigation.showsBorders = borders.checked;
      this.moved();
    });
    return [
      this.button(texts.zoomOut, "-", "−"),
      this.button(texts.zoomIn, "+", "+"),
      this.button(texts.showAll, "0"),
      tensorElement("label", "", borders, texts.borders),
    ];
  }

  sliceChooser() {
    const { texts, navigation } = this;
    const { outer, slices } = navigation.layout;
    if (slices === 1) return [];
    const { stacked, tiles } = navigation.cells.data;
    const labels = outer.map((length, axis) => {
      const input = tensorElement("input", "");
      Object.assign(input, { type: "number", min: "0", max: String(length - 1), disabled: length === 1 });
      input.addEventListener("input", () => input.value && this.chooseSlice());
      input.addEventListener("blur", () => this.update());
      this.axisInputs.push(input);
      const name = stacked && tiles.count > 1 && axis === 0 ? texts.tile : `${texts.axis} ${axis}`;
      return tensorElement("label", "", name, input, tensorElement("span", "tensor-muted", `0–${length - 1}`));
    });
    return [...labels, this.wrongHere];
  }

  chooseSlice() {
    const { outer } = this.navigation.layout;
    const chosen = this.axisInputs.map((input, axis) =>
      Math.max(0, Math.min(outer[axis] - 1, Math.trunc(Number(input.value)))),
    );
    this.navigation.showSlice(ravelIndex(chosen, outer));
    this.moved();
  }

  /** A button does what its key does. @param {string} name @param {string} key @param {string} [sign] */
  button(name, key, sign) {
    const button = tensorElement("button", "", sign ?? name);
    button.type = "button";
    button.title = `${name} (${key.toUpperCase()})`;
    if (sign) button.setAttribute("aria-label", name);
    button.addEventListener("click", () => {
      TENSOR_KEYS[key](this.navigation);
      this.moved();
    });
    return button;
  }

  update() {
    const { slice, layout, cells } = this.navigation;
    const coordinates = unravelIndex(slice, layout.outer);
    for (const [axis, input] of this.axisInputs.entries()) input.value = String(coordinates[axis]);
    if (layout.slices === 1 || !cells.data.wrong_count || slice === this.countedSlice) return;
    const flags = cells.flags.subarray(slice * layout.sliceSize, (slice + 1) * layout.sliceSize);
    const count = flags.reduce((sum, flag) => sum + (flag & CELL_WRONG), 0);
    this.wrongHere.textContent = this.texts.wrongHere(count, cells.data.wrong_count);
    this.countedSlice = slice;
  }
}
