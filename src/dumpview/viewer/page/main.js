// Starts the page. This is the only file that does anything as it loads.

function startReportPage() {
  const root = /** @type {HTMLElement} */ (document.getElementById("app"));
  const page = new ReportPage(root, JSON.parse(document.getElementById("data")?.textContent ?? ""));
  readLink();
  page.build();
  addEventListener("hashchange", () => {
    readLink();
    page.build();
  });
  addEventListener("resize", () => page.redraw());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => page.applyTheme());
  listenToPageKeys({
    j: () => page.stepCheckpoint(1),
    k: () => page.stepCheckpoint(-1),
    "/": () => page.startSearch(),
    t: () => page.switchTheme(),
    l: () => page.switchLanguage(),
    "?": showKeysDialog,
  });
}

startReportPage();
