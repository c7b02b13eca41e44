"""The verdict of `check`."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from dumpview.analysis.check.findings import INCOMPLETE, Checked, Finding
from dumpview.messages import Text
from dumpview.model.names import counted, place_name
from dumpview.model.verdict import Verdict
from dumpview.output import json_out
from dumpview.output.terminal import Terminal, escape_controls

_MOST_OF_A_KIND = 10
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
    terminal.line(_headline(terminal, checked))
    several_sources = len({found.source for found in checked.findings} - {None}) > 1
    totals = Counter(found.kind for found in checked.findings)
    shown: Counter[str] = Counter()
    for found in checked.findings:
        shown[found.kind] += 1
        if shown[found.kind] <= _MOST_OF_A_KIND:
            print_finding(terminal, found, several_sources)
        if shown[found.kind] == _MOST_OF_A_KIND < totals[found.kind]:
            terminal.line(f"\nand {totals[found.kind] - _MOST_OF_A_KIND:,} more of this kind; -f json lists them all")


def _headline(terminal: Terminal, checked: Checked) -> str:
    severities = Counter(found.severity for found in checked.findings)
    notes = f" and {counted(severities['note'], 'note')}" if severities["note"] else ""
    cores = f" on {counted(checked.cores, 'core')}" if checked.cores else ""
    tensors = f" in {counted(checked.tensors, 'tensor')}"
    if not checked.tensors and any(found.kind in ("fault", INCOMPLETE) for found in checked.findings):
        tensors = cores = ""
    elif not checked.tensors and checked.checked_by:
        tensors = Text(" under {checker}", checker=checked.checked_by)
    counts = f"{counted(severities['error'], 'error')}{notes}{tensors}{cores}"
    verdict = checked.verdict
    word = terminal.styled(verdict.value, VERDICT_STYLES[verdict])
    if verdict is Verdict.NOTHING_TO_CHECK:
        return f"{word}: no tensor, no core's output and no error{notes}"
    if checked.complete:
        return f"{word}: {counts}"
    first, *others = checked.not_read or ["records were lost"]
    not_read = escape_controls(first) + (f", and {len(others):,} more below" if others else "")
    if verdict is Verdict.INCOMPLETE:
        return f"{word}: {not_read}; {counts}"
    return f"{word}: {counts}; incomplete: {not_read}"


def print_finding(terminal: Terminal, found: Finding, with_source: bool) -> None:
    title = terminal.styled(f"{found.severity} {found.kind}", _STYLES[found.severity])
    source = found.source if with_source else None
    place = place_name(source, found.launch, found.core, found.desc, found.label, found.loop)
    if found.location:
        place = Text("{place}, at {location}", place=place, location=found.location)
    terminal.line()
    terminal.line(f"{title}: {escape_controls(place)}" if place else title)
    terminal.paragraph(found.message, indent=2)
