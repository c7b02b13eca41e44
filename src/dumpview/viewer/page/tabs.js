// The tabs below the answer. A tab with nothing in it is not offered.

/** @typedef {{name: string, title: string, count: number | null, open: () => Panel}} PageTab */

/** @param {Report} report @returns {PageTab[]} */
function tabsOf(report) {
  const { checkpoints, findings, messages, timeline } = report;
  /** @type {PageTab[]} */
  const tabs = [
    {
      name: "checkpoints",
      title: say("checkpointsTab"),
      count: checkpoints.length,
      open: () => checkpointsPanel(report),
    },
    {
      name: "messages",
      title: say("messagesTab"),
      count: messages.count,
      open: () => awaitedPanel(messagesPanel(report)),
    },
  ];
  if (timeline) {
    tabs.push({
      name: "stamps",
      title: say("stampsTab"),
      count: null,
      open: () => awaitedPanel(stampsPanel(timeline)),
    });
  }
  tabs.push({
    name: "findings",
    title: say("findingsTab"),
    count: findingCount(findings),
    open: () => findingsPanel(findings),
  });
  return tabs.filter((tab) => tab.count !== 0);
}

class PageTabs {
  /** @param {Report} report */
  constructor(report) {
    this.tabs = tabsOf(report);
    this.buttons = this.tabs.map(({ name, title, count }) =>
      actionButton(
        { role: "tab", id: `tab-${name}` },
        () => this.show(name),
        title,
        count === null ? null : tag("small", { class: "muted" }, ` ${countText(count)}`),
      ),
    );
    this.bar = tag("div", { class: "tabs", role: "tablist" }, ...this.buttons);
    this.bar.hidden = !this.tabs.length;
    this.bar.addEventListener("keydown", (event) => this.onKey(event));
    this.body = tag("div", { role: "tabpanel" });
    this.current = Math.max(
      0,
      this.tabs.findIndex((tab) => tab.name === chosen("tab")),
    );
    /** @type {Panel | undefined} */
    this.panel = undefined;
  }

  /** Builds the current tab anew, from the link. */
  open() {
    const tab = this.tabs[this.current];
    if (!tab) return;
    for (const [number, button] of this.buttons.entries()) {
      button.setAttribute("aria-selected", String(number === this.current));
      button.tabIndex = number === this.current ? 0 : -1;
    }
    this.panel?.destroy?.();
    this.panel = tab.open();
    this.body.setAttribute("aria-labelledby", `tab-${tab.name}`);
    this.body.replaceChildren(this.panel.node);
    this.panel.redraw?.();
  }

  /** Returns whether the tab changed. @param {string} name */
  show(name) {
    const number = this.tabs.findIndex((tab) => tab.name === name);
    if (number < 0 || number === this.current) return false;
    this.current = number;
    choose("tab", name);
    this.open();
    return true;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    this.show(this.tabs[(this.current + by + this.tabs.length) % this.tabs.length].name);
    this.buttons[this.current].focus();
  }
}
