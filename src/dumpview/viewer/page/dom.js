// Builds elements. A string only ever becomes a text node, so nothing from a dump turns into markup.

/** @typedef {Node | string | null} Child */

/**
 * A part of the page.
 * @typedef {object} Panel
 * @property {HTMLElement} node
 * @property {() => void} [redraw] called once it is on the page, and for each new theme or width
 * @property {() => void} [destroy]
 * @property {Promise<void>} [ready] settles when its data is unpacked
 * @property {(checkpoint: number | null, cell: number | null) => void} [arrive] follows a link
 * @property {(by: number) => void} [step] moves through the checkpoints
 */

/**
 * @template {keyof HTMLElementTagNameMap} Name
 * @param {Name} name
 * @param {Record<string, string>} attributes
 * @param {...Child} children
 */
function tag(name, attributes, ...children) {
  const node = document.createElement(name);
  for (const [attribute, value] of Object.entries(attributes)) node.setAttribute(attribute, value);
  node.append(...children.filter((child) => child !== null));
  return node;
}

/** @param {Record<string, string>} attributes @param {() => void} action @param {...Child} children */
function actionButton(attributes, action, ...children) {
  const button = tag("button", { type: "button", ...attributes }, ...children);
  button.addEventListener("click", action);
  return button;
}

/** A link within the page. With no target it is plain text. @param {Target | null} target @param {...Child} children */
function linkTo(target, ...children) {
  if (!target) return tag("span", {}, ...children);
  const follow = () => button.dispatchEvent(new CustomEvent("follow", { bubbles: true, detail: target }));
  const button = actionButton({ class: "link" }, follow, ...children);
  return button;
}

/** The mark where the budget has left something out. @param {number} count */
function leftOutLine(count) {
  return count ? tag("p", { class: "left-out" }, say("leftOut", { count })) : null;
}

/**
 * @param {string} label
 * @param {Map<string, string>} choices the words for each value
 * @param {string} chosen
 * @param {(value: string) => void} onChange
 */
function choiceList(label, choices, chosen, onChange) {
  const select = tag("select", { class: "control", "aria-label": label });
  for (const [value, words] of choices) select.append(tag("option", { value }, words));
  if (choices.has(chosen)) select.value = chosen;
  select.addEventListener("change", () => onChange(select.value));
  return select;
}

/** @typedef {[term: string, value: Child]} Fact */

/** @param {ReportFact} fact @returns {Fact} */
function factOf({ term, text, look, target }) {
  return [said(term), look ? tag(look, {}, said(text)) : linkTo(target, said(text))];
}

/** Facts with no value are left out. @param {Fact[]} facts */
function factList(facts) {
  const known = facts.filter(([, value]) => value);
  if (!known.length) return null;
  return tag(
    "dl",
    { class: "facts" },
    ...known.flatMap(([term, value]) => [tag("dt", {}, term), tag("dd", {}, value)]),
  );
}

/** @param {Fact[]} facts */
function figureList(facts) {
  const known = facts.filter(([, value]) => value);
  const figures = known.map(([term, value]) => tag("div", {}, tag("dt", {}, term), tag("dd", {}, value)));
  return tag("dl", { class: "figures" }, ...figures);
}

/** @param {string[]} headings @param {Child[][]} rows */
function numberTable(headings, rows) {
  const head = tag("thead", {}, tag("tr", {}, ...headings.map((heading) => tag("th", { scope: "col" }, heading))));
  const body = tag("tbody", {});
  for (const row of rows) body.append(tag("tr", {}, ...row.map((cell) => tag("td", {}, cell))));
  return tag("div", { class: "scrolls" }, tag("table", { class: "numbers" }, head, body));
}

/** @param {string} name a CSS variable, without its dashes */
function pageColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** Clears a canvas to a size in CSS pixels. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height */
function freshCanvas(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}

/** A panel whose data must be unpacked first. @param {Promise<Panel>} coming @returns {Panel} */
function awaitedPanel(coming) {
  const node = tag("div", {}, tag("p", { class: "muted" }, say("unpacking")));
  /** @type {Panel | null} */
  let panel = null;
  let isDestroyed = false;
  const ready = coming
    .then((built) => {
      if (isDestroyed) return;
      panel = built;
      node.replaceChildren(built.node);
      built.redraw?.();
    })
    .catch((error) => node.replaceChildren(tag("p", { role: "alert" }, say("cannotShow", { error: String(error) }))));
  const destroy = () => {
    isDestroyed = true;
    panel?.destroy?.();
  };
  return { node, ready, destroy, redraw: () => panel?.redraw?.() };
}
