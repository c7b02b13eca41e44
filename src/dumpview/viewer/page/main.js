// Starts the page. This file is the last of the script.

function startReportPage() {
  const root = /** @type {HTMLElement} */ (document.getElementById("app"));
  const page = new ReportPage(root, REPORT);
  readLink();
  page.build();
  addEventListener("hashchange", () => {
    readLink();
    page.build();
  });
  root.addEventListener("follow", (event) => page.follow(/** @type {CustomEvent<Target>} */ (event).detail));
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
