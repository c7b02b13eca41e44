// The cores' printf and asserts, with a search. Only the lines in sight are on the page.

/** @typedef {{message: ReportMessage, text: string, lowered: string}} LogLine */

const LOG_LINE_HEIGHT = 22; // as in page.css
const TALLEST_LOG = 8_000_000; // browsers limit an element's height
const LOG_LINES_DRAWN = 100;

/** @param {ReportMessage[]} messages @returns {LogLine[]} */
function logLines(messages) {
  return messages.flatMap((message) =>
    message.text
      .replace(/\n$/, "")
      .split("\n")
      .map((text) => ({ message, text, lowered: text.toLowerCase() })),
  );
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

/** @param {LogLine} line @param {string} launch @param {string} search */
function logRow(line, launch, search) {
  const { type, core } = line.message;
  const isPrint = type === "print";
  return tag(
    "div",
    { class: isPrint ? "log-line" : "log-line tone-wrong" },
    tag("span", { class: "log-core" }, [launch, core].filter(Boolean).join(" ")),
    isPrint ? null : tag("span", { class: "state" }, `✕ ${sayNamed("type", type)} `),
    ...markedText(line, search),
  );
}

/** @param {ReportMessage[]} messages @param {() => void} onChange */
function logFilters(messages, onChange) {
  const search = tag("input", {
    id: "search",
    class: "control search",
    type: "search",
    placeholder: say("search"),
    "aria-label": say("search"),
  });
  search.value = chosen("search");
  const names = [...new Set(messages.map((message) => message.core ?? ""))].filter(Boolean);
  names.sort(new Intl.Collator("en", { numeric: true }).compare);
  const cores = new Map([["", say("allCores")]]);
  for (const name of names) cores.set(name, name);
  const types = new Map([["", say("allTypes")]]);
  for (const type of new Set(messages.map((message) => message.type))) types.set(type, sayNamed("type", type));

  /** @param {Choice} name @returns {(value: string) => void} */
  const setter = (name) => (value) => {
    choose(name, value);
    onChange();
  };
  search.addEventListener("input", () => setter("search")(search.value));
  return {
    search,
    core: choiceList(say("coreHeading"), cores, chosen("core"), setter("core")),
    type: choiceList(say("type"), types, chosen("type"), setter("type")),
  };
}

/** @param {Report} report @returns {Promise<Panel>} */
async function messagesPanel(report) {
  const messages = await unpackJson(report.messages.rows);
  const lines = logLines(messages);
  const launchOf = launchNamer(messages);
  const filters = logFilters(messages, filter);
  const count = tag("span", { class: "muted", role: "status" });
  const rows = tag("div", { class: "log-lines" });
  const space = tag("div", { class: "log-space" }, rows);
  const log = tag("div", { class: "log", tabindex: "0", role: "region", "aria-label": say("tab_messages") }, space);
  let found = lines;

  function filter() {
    const search = filters.search.value.toLowerCase();
    const core = filters.core.value;
    const type = filters.type.value;
    found = lines.filter(
      ({ message, lowered }) =>
        (!core || message.core === core) && (!type || message.type === type) && lowered.includes(search),
    );
    count.textContent = say("linesShown", found.length, lines.length);
    space.style.height = `${Math.min(TALLEST_LOG, found.length * LOG_LINE_HEIGHT)}px`;
    log.scrollTop = 0;
    redraw();
  }

  function redraw() {
    const height = found.length * LOG_LINE_HEIGHT;
    const stretch = height > TALLEST_LOG ? (height - log.clientHeight) / (TALLEST_LOG - log.clientHeight) : 1;
    const offset = log.scrollTop * stretch;
    const first = Math.floor(offset / LOG_LINE_HEIGHT);
    const search = filters.search.value.toLowerCase();
    rows.style.top = `${log.scrollTop - (offset % LOG_LINE_HEIGHT)}px`;
    rows.replaceChildren(
      ...found.slice(first, first + LOG_LINES_DRAWN).map((line) => logRow(line, launchOf(line.message), search)),
    );
  }

  log.addEventListener("scroll", redraw);
  filter();
  const bar = tag("div", { class: "row" }, filters.search, filters.core, filters.type, count);
  return { node: tag("div", { class: "card stack" }, bar, log, leftOutLine(report.messages.left_out)), redraw };
}
