// What `check` found, and the notes.

/** @param {Report} report @param {ReportFinding} finding */
function findingCard(report, finding) {
  const isError = finding.severity === "error";
  const title = tag("span", { class: "state" }, `${isError ? "✕" : "!"} ${sayNamed("kind", finding.kind)}`);
  // An assert's words are the kernel author's own.
  const message = finding.kind === "assert" ? finding.message : translated(finding.message);
  return tag(
    "div",
    { class: `finding ${isError ? "tone-wrong" : "tone-unsure"}` },
    tag("p", { class: "row" }, title, placeInReport(report, finding)),
    tag("p", { class: "prose" }, message),
  );
}

/** @param {number} count */
function leftOutLine(count) {
  return count ? tag("p", { class: "muted" }, say("leftOut", count)) : null;
}

/** @param {Report} report @returns {Panel} */
function findingsPanel(report) {
  const node = tag(
    "div",
    { class: "card stack" },
    ...report.findings.map((finding) => findingCard(report, finding)),
    leftOutLine(report.findings_left_out),
    report.notes.length ? tag("h3", {}, say("notes")) : null,
    ...report.notes.map((note) => tag("p", { class: "prose" }, translated(note))),
  );
  return { node };
}
