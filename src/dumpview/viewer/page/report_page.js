// Puts the page together, and builds it anew when the language or the link changes.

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
    document.title = `${say(report.verdict.word)} · ${listText(report.inputs)} · dumpview`;
    this.tabs?.panel?.destroy?.();
    this.tabs = new PageTabs(report);
    const answer = answerCard(report, { showFirst: () => this.showFirst(), showFindings: () => this.showFindings() });
    this.root.replaceChildren(this.masthead(), tag("main", {}, answer, this.tabs.bar, this.tabs.body));
    this.applyTheme();
    this.tabs.open();
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  masthead() {
    const { inputs, against, version } = this.report;
    const names = against.length ? say("against", listText(inputs), listText(against)) : listText(inputs);
    return tag(
      "header",
      { class: "masthead" },
      tag("strong", { title: `dumpview ${version}` }, "dumpview"),
      tag("span", { class: "inputs", title: names }, names),
      actionButton({ id: "language", class: "control" }, () => this.switchLanguage(), say("otherLanguage")),
      actionButton({ id: "theme", class: "control" }, () => this.switchTheme()),
      actionButton({ id: "keys", class: "control" }, showKeysDialog, say("keys")),
    );
  }

  redraw() {
    this.tabs?.panel?.redraw?.();
  }

  applyTheme() {
    document.documentElement.dataset.theme = pageTheme();
    document.getElementById("theme")?.replaceChildren(say(pageTheme() === "dark" ? "theme_light" : "theme_dark"));
    this.redraw();
  }

  switchTheme() {
    choose("theme", pageTheme() === "dark" ? "light" : "dark");
    this.applyTheme();
  }

  switchLanguage() {
    choose("language", pageLanguage() === "zh" ? "en" : "zh");
    this.build();
  }

  showFirst() {
    for (const name of /** @type {Choice[]} */ (["tab", "checkpoint", "tensor"])) choose(name, "");
    this.build();
    const { first } = this.report;
    if (first && first.loop !== null) this.tabs?.panel?.showTile?.(first.core ?? "", first.loop);
    else this.tabs?.bar.scrollIntoView();
  }

  showFindings() {
    this.tabs?.show("findings");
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
