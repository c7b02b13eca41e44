// What `check` found, and the notes.

/** @param {FindingGroup[]} groups */
function findingCount(groups) {
  return groups.reduce((sum, group) => sum + group.count, 0);
}

/** @param {FindingGroup} group @param {ReportFinding} finding */
function findingCard({ title, severity }, { place, message, target }) {
  const text = tag("p", { class: "prose" }, said(message));
  if (severity === "remark") return text;
  const kind = tag("span", { class: "state" }, `${severity === "error" ? "✕" : "!"} ${said(title)}`);
  const heading = linkTo(target, kind, " ", said(place), target && " →");
  return tag("div", { class: `finding ${severity === "error" ? "tone-wrong" : "tone-unsure"}` }, heading, text);
}

/** @param {FindingGroup[]} groups @returns {Panel} */
function findingsPanel(groups) {
  const node = tag("div", { class: "card stack" });
  for (const group of groups) {
    if (group.severity === "remark") node.append(tag("h3", {}, said(group.title)));
    for (const finding of group.items) node.append(findingCard(group, finding));
    node.append(leftOutLine(group.count - group.items.length) ?? "");
  }
  return { node };
}
