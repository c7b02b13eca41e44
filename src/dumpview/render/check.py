"""The verdict of `check`."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from dumpview.analysis.check.findings import Finding, Verdict
from dumpview.model.names import counted, place_name
from dumpview.output import json_out
from dumpview.output.terminal import Terminal, escape_controls

_MOST_OF_A_KIND = 10
_STYLES = {"error": "bold red", "note": "yellow"}


def print_json(terminal: Terminal, verdict: Verdict) -> None:
    json_out.write(terminal, json_out.document(map(finding_row, verdict.findings)))


def finding_row(found: Finding) -> dict[str, Any]:
    row = {"kind": found.kind, "severity": found.severity, **asdict(found), **found.more}
    del row["more"]
    return row


def print_text(terminal: Terminal, verdict: Verdict) -> None:
    terminal.line(_headline(terminal, verdict))
    several_sources = len({found.source for found in verdict.findings} - {None}) > 1
    totals = Counter(found.kind for found in verdict.findings)
    shown: Counter[str] = Counter()
    for found in verdict.findings:
        shown[found.kind] += 1
        if shown[found.kind] <= _MOST_OF_A_KIND:
            print_finding(terminal, found, several_sources)
        if shown[found.kind] == _MOST_OF_A_KIND < totals[found.kind]:
            terminal.line(f"\nand {totals[found.kind] - _MOST_OF_A_KIND:,} more of this kind; -f json lists them all")


def _headline(terminal: Terminal, verdict: Verdict) -> str:
    severities = Counter(found.severity for found in verdict.findings)
    notes = f" and {counted(severities['note'], 'note')}" if severities["note"] else ""
    cores = f" on {counted(verdict.cores, 'core')}" if verdict.cores else ""
    tensors = f" in {counted(verdict.tensors, 'tensor')}"
    if not verdict.tensors and any(found.kind == "fault" for found in verdict.findings):
        tensors = cores = ""
    counts = f"{counted(severities['error'], 'error')}{notes}{tensors}{cores}"
    if verdict.failed:
        incomplete = f"; incomplete: {_not_read(verdict)}" if verdict.not_read else ""
        return f"{terminal.styled('FAILED', 'bold red')}: {counts}{incomplete}"
    if verdict.not_read:
        return f"{terminal.styled('INCOMPLETE', 'bold yellow')}: {_not_read(verdict)}; {counts}"
    if not (verdict.tensors or verdict.cores):
        return f"{terminal.styled('NOTHING TO CHECK', 'bold yellow')}: no tensor, no core's output and no error{notes}"
    return f"{terminal.styled('OK', 'bold green')}: {counts}"


def _not_read(verdict: Verdict) -> str:
    first, *others = verdict.not_read
    return escape_controls(first) + (f", and {len(others):,} more below" if others else "")


def print_finding(terminal: Terminal, found: Finding, with_source: bool) -> None:
    title = terminal.styled(f"{found.severity} {found.kind}", _STYLES[found.severity])
    source = found.source if with_source else None
    place = place_name(source, found.launch, found.core, found.desc, found.label, found.loop)
    terminal.line()
    terminal.line(f"{title}: {escape_controls(place)}" if place else title)
    terminal.paragraph(found.message, indent=2)
