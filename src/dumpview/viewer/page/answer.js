// The top of the page: the verdict, where it first goes wrong and why, and what the verdict does not cover.

const VERDICT_TONES = {
  FAILED: "wrong",
  DIFFERENT: "wrong",
  "CANNOT TELL": "unsure",
  INCOMPLETE: "unsure",
  "NOTHING TO CHECK": "unsure",
  EQUAL: "right",
  OK: "right",
};
/** @type {Record<string, string>} */
const TONE_SIGNS = { wrong: "✕", unsure: "?", right: "✓" };
const MOST_NOTES_IN_ANSWER = 2;

/** @param {Report} report @param {() => void} showFindings */
function answerCard({ verdict, findings, reduced }, showFindings) {
  const tone = VERDICT_TONES[verdict.word];
  const errors = findings.flatMap((group) => group.items.slice(0, group.leading).map((one) => findingCard(group, one)));
  const remarks = findings.find((group) => group.severity === "remark");
  const notes = (remarks?.items ?? []).slice(0, MOST_NOTES_IN_ANSWER).map((note) => said(note.message));
  const count = findingCount(findings);
  const seeAll = actionButton({ class: "link" }, showFindings, say("seeAll", { count }));
  const title = tag("span", { class: "state" }, `${TONE_SIGNS[tone]} ${said(verdict.title)}`);
  return tag(
    "section",
    { class: `answer card stack tone-${tone}`, "aria-labelledby": "verdict" },
    tag("h1", { id: "verdict" }, title, " ", said(verdict.headline)),
    ...errors,
    factList([
      ...verdict.facts.map(factOf),
      [remarks ? said(remarks.title) : "", notes.join("\n")],
      [say("fileSize"), reduced ? say("reduced") : null],
    ]),
    count > errors.length + notes.length ? tag("p", {}, seeAll) : null,
  );
}
