// Puts the page together, and builds it anew when the language or the link changes.

// What the reader looks at, the likeliest first. It keeps its place in the window when the language changes.
const PAGE_ANCHORS = [".tensor-panels", ".log", ".stamps", ".tabs"];

class ReportPage {
  /** @param {HTMLElement} root @param {Report} report */
  constructor(root, report) {
    this.root = root;
    this.report = report;
    /** @type {PageTabs | undefined} */
    this.tabs = undefined;
  }

  build() {
    const { report } = this;
    const focused = document.activeElement?.id;
    document.documentElement.lang = pageLanguage() === "zh" ? "zh-CN" : "en";
    document.title = `${said(report.verdict.title)} · ${said(report.inputs)} · dumpview`;
    this.tabs?.panel?.destroy?.();
    this.tabs = new PageTabs(report);
    const answer = answerCard(report, () => this.showTab("findings"));
    this.root.replaceChildren(this.masthead(), tag("main", {}, answer, this.tabs.bar, this.tabs.body));
    this.applyTheme();
    this.tabs.open();
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  masthead() {
    const [names, { version }] = [said(this.report.inputs), this.report];
    const otherLanguage = pageLanguage() === "zh" ? "English" : "中文";
    return tag(
      "header",
      { class: "masthead" },
      tag("strong", { title: `dumpview ${version}` }, "dumpview"),
      tag("span", { class: "inputs", title: names }, names),
      actionButton({ id: "language", class: "control" }, () => this.switchLanguage(), otherLanguage),
      actionButton({ id: "theme", class: "control" }, () => this.switchTheme()),
      actionButton({ id: "keys", class: "control" }, showKeysDialog, say("keys")),
    );
  }

  redraw() {
    this.tabs?.panel?.redraw?.();
  }

  applyTheme() {
    document.documentElement.dataset.theme = pageTheme();
    document.getElementById("theme")?.replaceChildren(pageTheme() === "dark" ? say("lightTheme") : say("darkTheme"));
    this.redraw();
  }

  switchTheme() {
    choose("theme", pageTheme() === "dark" ? "light" : "dark");
    this.applyTheme();
  }

  async switchLanguage() {
    const anchor = scrollY > 0 && PAGE_ANCHORS.find((selector) => document.querySelector(selector));
    const top = () => (anchor && document.querySelector(anchor)?.getBoundingClientRect().top) || 0;
    const [before, hadFocus] = [top(), document.activeElement?.closest(".tensor-view")];
    choose("language", pageLanguage() === "zh" ? "en" : "zh");
    this.build();
    await this.tabs?.panel?.ready;
    scrollBy(0, top() - before);
    if (hadFocus) document.getElementById("picture")?.focus({ preventScroll: true });
  }

  /** @param {Target} target */
  follow(target) {
    if ("checkpoint" in target) {
      this.tabs?.show("checkpoints");
      this.tabs?.panel?.arrive?.(target.checkpoint, target.cell);
      return;
    }
    const choices = { ...target, search: "", line: "" };
    for (const [name, value] of Object.entries(choices)) choose(/** @type {Choice} */ (name), value);
    this.showTab("messages");
  }

  /** Opens a tab anew, and brings it into the window. @param {string} name */
  async showTab(name) {
    if (!this.tabs?.show(name)) this.tabs?.open();
    await this.tabs?.panel?.ready;
    this.tabs?.bar.scrollIntoView();
  }

  /** @param {number} by */
  stepCheckpoint(by) {
    this.tabs?.show("checkpoints");
    this.tabs?.panel?.step?.(by);
  }

  async startSearch() {
    this.tabs?.show("messages");
    await this.tabs?.panel?.ready;
    document.getElementById("search")?.focus();
  }
}
