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
const MOST_ERRORS_IN_ANSWER = 3;
// These say where the errors are, and so least about their cause.
const PATTERNS_OF_PLACE = ["cores", "loops", "descs", "rows", "columns"];
// The patterns after one of these are only its signs.
const EXPLAIN_THE_REST = ["earlier_step", "alignment"];

/** @param {Report} report @param {{showFirst: () => void, showFindings: () => void}} actions */
function answerCard(report, actions) {
  const { word } = report.verdict;
  const tone = VERDICT_TONES[word];
  const errors = leadingErrors(report.findings);
  const notes = report.notes.slice(0, MOST_NOTES_IN_ANSWER);
  const total = report.findings.length + report.notes.length;
  const seeAll = actionButton({ class: "link" }, actions.showFindings, say("seeAll", total));
  return tag(
    "section",
    { class: `answer card stack tone-${tone}`, "aria-labelledby": "verdict" },
    tag(
      "h1",
      { id: "verdict" },
      tag("span", { class: "state" }, `${TONE_SIGNS[tone]} ${say(word)}`),
      " ",
      headline(report),
    ),
    ...errors.map((finding) => findingCard(report, finding)),
    factList([
      ...comparisonFacts(report, actions.showFirst),
      ...limitFacts(report),
      [say("note"), notes.map(translated).join("\n")],
    ]),
    total > errors.length + notes.length ? tag("p", {}, seeAll) : null,
  );
}

/** The first error of each kind, so that many asserts never hide one crash. @param {ReportFinding[]} findings */
function leadingErrors(findings) {
  const errors = findings.filter((finding) => finding.severity === "error");
  if (errors.length <= MOST_ERRORS_IN_ANSWER) return errors;
  return errors.filter((error) => error === errors.find((other) => other.kind === error.kind));
}

/** @param {Report} report */
function headline(report) {
  const { verdict, first } = report;
  if (verdict.word === "NOTHING TO CHECK") return say("nothingFound");
  const errors = Object.entries(verdict.errors).filter(([, count]) => count);
  if (errors.length && (verdict.word === "FAILED" || !verdict.comparison)) {
    return listText(errors.map(([kind, count]) => sayNamed("count", kind, count)));
  }
  if (first && verdict.word !== "INCOMPLETE") return firstWrongText(report, first);
  if (!verdict.comparison) return say("noErrorIn", verdict.tensors, verdict.cores);
  return verdict.word !== "INCOMPLETE" ? comparedText(verdict) : say("noDifferenceIn", comparedText(verdict));
}

/** @param {Report} report @param {FirstWrong} first */
function firstWrongText(report, first) {
  if (first.is_bracketed) {
    const isKnown = report.verdict.comparison === "DIFFERENT";
    const rest = say(isKnown ? "wrongFrom" : "doubtFrom", report.checkpoints[first.checkpoint].name);
    return first.correct_before.length ? say("rightUpTo", first.correct_before.slice(-1)[0], rest) : rest;
  }
  if (first.kind === "unplaced") return say("unsettled", report.checkpoints[first.checkpoint].name);
  return say("firstAt", differencePlace(report, first));
}

/** @param {Report} report @param {ReportDifference} difference */
function differencePlace(report, difference) {
  const key = tellingKey(difference.golden_key, difference.desc);
  return placeInReport(report, { ...difference, label: difference.label ?? key }) || say("theArray");
}

/** @param {ReportVerdict} verdict */
function comparedText(verdict) {
  const text = say("valuesIn", verdict.compared, verdict.checkpoints);
  return verdict.mismatched ? text + say("semicolon") + say("tolerated", verdict.mismatched) : text;
}

/** @param {Report} report @param {() => void} showFirst @returns {Fact[]} */
function comparisonFacts(report, showFirst) {
  const { verdict, first } = report;
  const failed = verdict.word === "FAILED";
  // A run that fails leaves parts out, and that is no difference.
  if (failed && verdict.compared > 0 && ["EQUAL", "OK", "INCOMPLETE"].includes(verdict.comparison ?? "")) {
    return [[say("comparison"), say("matchesSoFar", comparedText(verdict))]];
  }
  if (!first) return [];
  const { comparison, kernel_lines, script_lines } = report.checkpoints[first.checkpoint];
  return [
    [say("comparison"), failed ? tag("strong", {}, firstWrongText(report, first)) : null],
    [
      say(first.kind === "value" ? "firstValue" : verdict.comparison === "DIFFERENT" ? "difference" : "reason"),
      actionButton({ class: "link" }, showFirst, differenceText(first)),
    ],
    ...(comparison ? explanationFacts(comparison) : []),
    [say("rule"), comparison?.rule ?? null],
    ...lineFacts([...first.right_lines, ...kernel_lines], first.between.length ? first.between : script_lines),
    [say("guess"), comparison?.guesses.map(translated).join("\n") ?? null],
    [say("origin"), translated(first.origin)],
    [say("correctBefore"), listText(first.correct_before)],
  ];
}

/** @param {SourceLine[]} kernel @param {SourceLine[]} script @returns {Fact[]} */
function lineFacts(kernel, script) {
  const listed = (/** @type {SourceLine[]} */ lines) =>
    lines.length ? tag("code", {}, lines.map((line) => line.join("  ")).join("\n")) : null;
  return [
    [say("kernelLine"), listed(kernel)],
    [say("scriptLine"), listed(script)],
  ];
}

/** @param {ReportDifference} difference */
function differenceText(difference) {
  if (difference.kind !== "value") return translated(difference.message);
  // The message has the two values in the digits of their own types.
  const parts = [
    difference.message.replace(/^(\S+), expected (\S+)/, (_, actual, expected) =>
      say("actualExpected", actual, expected),
    ),
  ];
  if (difference.index !== null) parts.push(say("elementAsDumped", String(difference.index)));
  if (difference.golden_coordinates) {
    parts.push(say("inGolden", `${difference.golden_key ?? ""}[${difference.golden_coordinates.join(", ")}]`));
  }
  return parts.join(" · ");
}

/** @param {CheckpointComparison} comparison @returns {Fact[]} */
function explanationFacts({ patterns, other_flaws }) {
  const telling = patterns.filter((pattern) => !PATTERNS_OF_PLACE.includes(pattern.name));
  const causes = (telling.length ? telling : patterns.slice(0, 1))
    .slice(0, telling.findIndex((pattern) => EXPLAIN_THE_REST.includes(pattern.name)) + 1 || undefined)
    .map((pattern) => translated(pattern.cause))
    .join("\n");
  return [
    [say("also"), other_flaws.map((flaw) => translated(flaw.message)).join("\n")],
    [say("pattern"), patterns.map((pattern) => translated(pattern.message)).join(say("semicolon"))],
    [say("usualCause"), causes ? tag("strong", {}, causes) : null],
  ];
}

/** @param {Report} report @returns {Fact[]} */
function limitFacts({ verdict, compared, reduced }) {
  const partly = verdict.partly_covered.map((golden) =>
    say("shareOf", shareText(golden.coverage), golden.golden_key ?? say("theGolden")),
  );
  const unused = verdict.unused_goldens.length ? [say("goldenNamed", listText(verdict.unused_goldens))] : [];
  const leftOut = [...unused, listText(verdict.not_compared)].filter(Boolean).join(say("semicolon"));
  return [
    [say("notRead"), listText(verdict.not_read.map(translated), "\n")],
    [say("partlyCovered"), listText(partly)],
    [say("notCompared"), compared || !verdict.tensors ? leftOut : say("noGolden")],
    [say("overview"), reduced ? say("reduced") : null],
  ];
}
