// The cores' printf and asserts, with a search. Only the lines in sight are on the page.

/** A mark for lines that are left out has the type "gap". */
/** @typedef {{owner: CoreMessages, type: string, text: string, lowered: string}} LogLine */

const LOG_LINE_HEIGHT = 22; // as in page.css
const TALLEST_LOG = 8_000_000; // browsers limit an element's height
const LOG_LINES_DRAWN = 100;

/** @param {CoreMessages[]} cores @returns {LogLine[]} */
function logLines(cores) {
  return cores.flatMap((owner) =>
    owner.rows.map((row) => {
      if (typeof row === "number") return { owner, type: "gap", text: say("leftOut", { count: row }), lowered: "" };
      const [type, text] = typeof row === "string" ? ["print", row] : row;
      return { owner, type, text, lowered: text.toLowerCase() };
    }),
  );
}

/** @param {string} type */
function typeName(type) {
  return { print: "printf", fault: say("fault") }[type] ?? type;
}

/** @param {LogLine} line @param {string} search in lower case @returns {Child[]} */
function markedText({ text, lowered }, search) {
  // A few letters change their length with their case, which would misplace the marks.
  if (!search || lowered.length !== text.length) return [text];
  const parts = [];
  let done = 0;
  for (let at = lowered.indexOf(search); at >= 0 && parts.length < 200; at = lowered.indexOf(search, done)) {
    parts.push(text.slice(done, at), tag("mark", {}, text.slice(at, at + search.length)));
    done = at + search.length;
  }
  return [...parts, text.slice(done)];
}

/** @param {LogLine} line @param {string} search */
function logRow(line, search) {
  const { owner, type } = line;
  const look = { print: "", gap: "left-out" }[type] ?? "tone-wrong";
  return tag(
    "div",
    { class: `log-line ${look}` },
    tag("span", { class: "log-core" }, `${said(owner.launch)} ${owner.core}`.trim()),
    look === "tone-wrong" ? tag("span", { class: "state" }, `✕ ${typeName(type)} `) : null,
    ...markedText(line, search),
  );
}

/** @param {CoreMessages[]} owners @param {LogLine[]} lines @param {() => void} onChange */
function logFilters(owners, lines, onChange) {
  const search = tag("input", {
    id: "search",
    class: "control search",
    type: "search",
    placeholder: say("search"),
    "aria-label": say("search"),
  });
  search.value = chosen("search");
  const names = [...new Set(owners.map((owner) => owner.core))].filter(Boolean);
  names.sort(new Intl.Collator("en", { numeric: true }).compare);
  const cores = new Map([["", say("allCores")]]);
  for (const name of names) cores.set(name, name);
  const types = new Map([["", say("allTypes")]]);
  for (const type of new Set(lines.map((line) => line.type))) if (type !== "gap") types.set(type, typeName(type));

  /** @param {Choice} name @returns {(value: string) => void} */
  const setter = (name) => (value) => {
    choose(name, value);
    onChange();
  };
  search.addEventListener("input", () => setter("search")(search.value));
  return {
    search,
    core: choiceList(say("core"), cores, chosen("core"), setter("core")),
    type: choiceList(say("type"), types, chosen("type"), setter("type")),
  };
}

/** @param {Report} report @returns {Promise<Panel>} */
async function messagesPanel(report) {
  const owners = await unpackJson(report.messages.cores);
  const lines = logLines(owners);
  const filters = logFilters(owners, lines, () => {
    filter();
    log.scrollTop = 0;
    draw();
  });
  const count = tag("span", { class: "muted", role: "status" });
  const rows = tag("div", { class: "log-lines" });
  const space = tag("div", { class: "log-space" }, rows);
  const log = tag("div", { class: "log", tabindex: "0", role: "region", "aria-label": say("messagesTab") }, space);
  let found = lines;

  function filter() {
    const search = filters.search.value.toLowerCase();
    const core = filters.core.value;
    const type = filters.type.value;
    // A gap can hide a printed line that would match, so its mark stays in a search.
    found = lines.filter(({ owner, type: its, lowered }) => {
      const fits = its === "gap" ? !type || type === "print" : (!type || its === type) && lowered.includes(search);
      return fits && (!core || owner.core === core);
    });
    const shown = found.reduce((sum, line) => sum + Number(line.type !== "gap"), 0);
    count.textContent = say("linesShown", { shown, total: report.messages.count });
    space.style.height = `${Math.min(TALLEST_LOG, found.length * LOG_LINE_HEIGHT)}px`;
  }

  /** The pixels of lines that one pixel of scrolling stands for. */
  function stretch() {
    const height = found.length * LOG_LINE_HEIGHT;
    return height > TALLEST_LOG ? (height - log.clientHeight) / (TALLEST_LOG - log.clientHeight) : 1;
  }

  function draw() {
    const offset = log.scrollTop * stretch();
    const first = Math.floor(offset / LOG_LINE_HEIGHT);
    const search = filters.search.value.toLowerCase();
    rows.style.top = `${log.scrollTop - (offset % LOG_LINE_HEIGHT)}px`;
    rows.replaceChildren(...found.slice(first, first + LOG_LINES_DRAWN).map((line) => logRow(line, search)));
    if (log.isConnected) choose("line", first ? String(first) : "");
  }

  function redraw() {
    log.scrollTop = Math.ceil(((Number(chosen("line")) || 0) * LOG_LINE_HEIGHT) / stretch());
    draw();
  }

  log.addEventListener("scroll", draw);
  filter();
  const bar = tag("div", { class: "row" }, filters.search, filters.core, filters.type, count);
  const { left_out } = report.messages;
  const note = left_out ? tag("p", { class: "left-out" }, say("notSearched", { count: left_out })) : null;
  return { node: tag("div", { class: "card stack" }, bar, note, log), redraw };
}
