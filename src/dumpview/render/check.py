"""The verdict of `check`."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from dumpview.analysis.check.findings import INCOMPLETE, Checked, Finding
from dumpview.messages import COLON, SEMICOLON, Text, joined, plural
from dumpview.model.names import place_name
from dumpview.model.verdict import Verdict
from dumpview.output import json_out
from dumpview.output.terminal import Terminal, escape_controls

_MOST_OF_A_KIND = 10
_SEVERITIES = {"error": Text("error"), "note": Text("note")}
_STYLES = {"error": "bold red", "note": "yellow"}
VERDICT_STYLES = dict.fromkeys(Verdict, "bold yellow") | {
    **dict.fromkeys((Verdict.FAILED, Verdict.DIFFERENT), "bold red"),
    **dict.fromkeys((Verdict.EQUAL, Verdict.OK), "bold green"),
}


def print_json(terminal: Terminal, checked: Checked) -> None:
    json_out.write(terminal, json_out.document(map(finding_row, checked.findings)))


def finding_row(found: Finding) -> dict[str, Any]:
    row = {"kind": found.kind, "severity": found.severity, **asdict(found), **found.more}
    del row["more"], row["is_a_loss"]
    return row


def print_text(terminal: Terminal, checked: Checked) -> None:
    word = terminal.styled(checked.verdict.word, VERDICT_STYLES[checked.verdict])
    terminal.line(word + COLON + escape_controls(summary(checked)))
    several_sources = len({found.source for found in checked.findings} - {None}) > 1
    totals = Counter(found.kind for found in checked.findings)
    shown: Counter[str] = Counter()
    for found in checked.findings:
        shown[found.kind] += 1
        if shown[found.kind] <= _MOST_OF_A_KIND:
            print_finding(terminal, found, several_sources)
        if shown[found.kind] == _MOST_OF_A_KIND < totals[found.kind]:
            more = totals[found.kind] - _MOST_OF_A_KIND
            terminal.line("\n" + Text("and {more:,} more of this kind; -f json lists them all", more=more))


def summary(checked: Checked) -> Text:
    """Return what follows the verdict on the first line."""
    if checked.verdict is Verdict.NOTHING_TO_CHECK:
        return _with_notes(Text("no tensor, no core's output and no error"), checked)
    if checked.complete:
        return _counts(checked)
    not_read, *others = checked.not_read or [Text("records were lost")]
    if others:
        not_read = Text("{reason}, and {more:,} more below", reason=not_read, more=len(others))
    if checked.verdict is Verdict.INCOMPLETE:
        return joined([not_read, _counts(checked)], SEMICOLON)
    return Text("{counts}; incomplete: {reason}", counts=_counts(checked), reason=not_read)


def _counts(checked: Checked) -> Text:
    errors = sum(found.severity == "error" for found in checked.findings)
    counts = _with_notes(plural(errors, "1 error", "{count:,} errors"), checked)
    if not checked.tensors and any(found.kind in ("fault", INCOMPLETE) for found in checked.findings):
        return counts
    if not checked.tensors and checked.checked_by:
        template = "{counts} under {checker} on {cores}" if checked.cores else "{counts} under {checker}"
    else:
        template = "{counts} in {tensors} on {cores}" if checked.cores else "{counts} in {tensors}"
    tensors = plural(checked.tensors, "1 tensor", "{count:,} tensors")
    cores = plural(checked.cores, "1 core", "{count:,} cores")
    return Text(template, counts=counts, tensors=tensors, cores=cores, checker=checked.checked_by)


def _with_notes(errors: Text, checked: Checked) -> Text:
    notes = sum(found.severity == "note" for found in checked.findings)
    return plural(notes, "{errors} and 1 note", "{errors} and {count:,} notes", errors=errors) if notes else errors


def print_finding(terminal: Terminal, found: Finding, with_source: bool) -> None:
    title = terminal.styled(_SEVERITIES[found.severity] + f" {found.kind}", _STYLES[found.severity])
    source = found.source if with_source else None
    place = place_name(source, found.launch, found.core, found.desc, found.label, found.loop)
    if found.location:
        place = Text("{place}, at {location}", place=place, location=found.location)
    terminal.line()
    terminal.line(title + COLON + escape_controls(place) if place else title)
    terminal.paragraph(found.message, indent=2)
