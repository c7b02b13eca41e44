"""The verdict of `check`."""

from collections import Counter
from dataclasses import asdict

from dumpview.analysis.check.errors import Check
from dumpview.analysis.check.findings import Finding
from dumpview.model.names import counted, place_name
from dumpview.output import json_out
from dumpview.output.terminal import Terminal, escape_controls

_MOST_OF_A_KIND = 10
_STYLES = {"error": "bold red", "note": "yellow"}


def print_json(terminal: Terminal, findings: list[Finding]) -> None:
    rows = [{"kind": found.kind, "severity": found.severity, **asdict(found), **found.more} for found in findings]
    json_out.write(terminal, json_out.document({key: row[key] for key in row if key != "more"} for row in rows))


def print_text(terminal: Terminal, check: Check, findings: list[Finding]) -> None:
    levels = Counter(found.severity for found in findings)
    verdict = terminal.styled(*(("FAILED", "bold red") if levels["error"] else ("OK", "bold green")))
    tally = [counted(levels["error"], "error"), *[counted(levels["note"], "note")] * bool(levels["note"])]
    cores = f" on {counted(len(check.cores - {None}), 'core')}" * bool(check.cores - {None})
    terminal.line(f"{verdict}: {' and '.join(tally)} in {counted(check.tensors, 'tensor')}{cores}")
    sources = len({found.source for found in findings} - {None}) > 1
    kinds = Counter(found.kind for found in findings)
    shown: Counter[str] = Counter()
    for found in findings:
        shown[found.kind] += 1
        if shown[found.kind] > _MOST_OF_A_KIND:
            continue
        place = place_name(
            found.source if sources else None, found.launch, found.core, found.desc, found.label, found.loop
        )
        terminal.line()
        terminal.line(
            terminal.styled(f"{found.severity} {found.kind}", _STYLES[found.severity])
            + escape_controls(f": {place}" * bool(place))
        )
        terminal.paragraph(found.message, indent=2)
        if shown[found.kind] == _MOST_OF_A_KIND < kinds[found.kind]:
            terminal.line(f"\nand {kinds[found.kind] - _MOST_OF_A_KIND:,} more of this kind; -f json lists them all")
