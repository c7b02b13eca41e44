"""The report of `diff`: the answer first, then the evidence."""

import math
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from dumpview.analysis.diff.result import Checkpoint, Difference, ErrorMap, Result
from dumpview.model.names import checkpoint_name, counted, place_name, short_list
from dumpview.output import json_out
from dumpview.output.quantities import percent, short_number
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal, escape_controls

_MOST_ROWS = 40
_COLUMNS = (
    Column("source", least=10, spare=6, optional=True),
    Column("launch", right=True, optional=True),
    Column("desc", right=True, optional=True),
    Column("label", least=8, optional=True),
    Column("type", spare=5),
    Column("compared", right=True, spare=4),
    Column("wrong", right=True),
    Column("max abs", right=True),
    Column("max rel", right=True, spare=2),
    Column("max ULP", right=True, spare=3, optional=True),
    Column("records", optional=True),
    Column("where", spare=1, optional=True),
)


def _public_fields(found: Difference | Checkpoint) -> dict[str, Any]:
    names = [field.name for field in fields(found) if not field.name.startswith("_")]
    return {name: json_out.number(getattr(found, name)) for name in names}


def _difference(first: Difference | None) -> dict[str, Any] | None:
    return _public_fields(first) if first else None


def _row(point: Checkpoint) -> dict[str, Any]:
    patterns = [pattern._asdict() for pattern in point.patterns]
    return _public_fields(point) | {"equal": point.equal, "first": _difference(point.first), "patterns": patterns}


def print_json(terminal: Terminal, result: Result) -> None:
    wrong = result.first_wrong
    document = {
        "equal": not wrong,
        "compared": result.compared,
        "mismatched": result.mismatched,
        "first": _difference(wrong.first if wrong else None),
        "tensors": map(_row, result.checkpoints),
        "notes": result.notes,
    }
    json_out.write(terminal, json_out.document(document))


def print_report(terminal: Terminal, result: Result) -> None:
    wrong, points = result.first_wrong, result.checkpoints
    sources = len({point.source for point in points} - {None}) > 1
    if wrong and wrong.first:
        _print_answer(terminal, result, wrong, wrong.first, sources)
    else:
        text = f"{counted(result.compared, 'value')} in {counted(len(points), 'checkpoint')}"
        if result.mismatched:
            text += f"; {result.mismatched:,} are off, within the share allowed"
        terminal.line(f"{terminal.styled('EQUAL', 'bold green')}: {text}")
    for note in result.notes:
        terminal.paragraph(f"note: {note}", indent=2)
    shown = points
    if len(points) > _MOST_ROWS:
        shown = ([point for point in points if point.first] or points)[:_MOST_ROWS]
    terminal.line()
    print_table(terminal, _COLUMNS, (_cells(terminal, point, sources) for point in shown))
    if len(shown) < len(points):
        terminal.line(f"and {len(points) - len(shown):,} more; -f json lists them all")
    if wrong and wrong._picture:
        _print_map(terminal, wrong, wrong._picture)
    terminal.line()
    for point in points:
        if point is not wrong and point.patterns:
            text = "; ".join(pattern.message for pattern in point.patterns)
            terminal.paragraph(f"{checkpoint_name(point.desc, point.label)}: {text}")
    rules = dict.fromkeys(f"{point.data_type}: {point.tolerance}" for point in points if point.tolerance)
    if rules:
        terminal.paragraph(f"tolerance of {'; '.join(rules)}")


def _print_answer(terminal: Terminal, result: Result, wrong: Checkpoint, first: Difference, sources: bool) -> None:
    place = place_name(first.source if sources else None, first.launch, first.core, first.desc, first.label, first.loop)
    terminal.line(
        f"{terminal.styled('DIFFERENT', 'bold red')}: first at {terminal.styled(escape_controls(place), 'bold')}"
    )
    for text in _answer(result, wrong, first):
        terminal.paragraph(text, indent=2)


def _answer(result: Result, wrong: Checkpoint, first: Difference) -> Iterator[str]:
    if first.kind == "value":
        where = f"element {first.index}"
        where += f" as dumped, {list(first.coordinates)} in its shape" if first.coordinates else ""
        if first.golden_index is not None:
            where += f", in the golden {list(first.golden_coordinates or [first.golden_index])}"
        yield f"{where}: {first.message}"
    else:
        yield first.message
    if wrong.patterns:
        yield f"pattern: {'; '.join(pattern.message for pattern in wrong.patterns)}"
    clean = [
        p
        for p in result.checkpoints
        if not p.first and (p.source, p.launch) == (first.source, first.launch) and p._rank < first._rank
    ]
    if clean:
        yield f"correct before it: {short_list([checkpoint_name(point.desc, point.label) for point in clean[-4:]])}"


def _shades(terminal: Terminal, shares: Any) -> str:
    marks = "·░▒▓█" if terminal.unicode else ".-+*#"
    levels = (-1 if math.isnan(s) else (s > 0) + (s > 0.1) + (s > 0.5) + (s >= 1) for s in map(float, shares))
    return "".join(f"{marks} "[level] for level in levels)


def _cells(terminal: Terminal, point: Checkpoint, sources: bool) -> list[Cell]:
    style = "bold red" if point.first else "green"
    names = (point.source if sources else None, point.launch or None, point.desc, point.label, point.data_type)
    flaws = {"missing": point.missing, "extra": point.extra, "wrong size": point.size_differs}
    return [
        *("" if name is None else str(name) for name in names),
        str(point.compared),
        (percent(point.mismatched / point.compared) if point.compared else "-", style),
        short_number(point.max_abs, 3),
        short_number(point.max_rel, 3),
        ""
        if point.max_ulp is None
        else short_number(point.max_ulp if point.max_ulp < 1e7 else float(point.max_ulp), 3),
        (", ".join(f"{count} {kind}" for kind, count in flaws.items() if count), style),
        (_shades(terminal, point.error_map) if point.mismatched else "", "red"),
    ]


def _print_map(terminal: Terminal, point: Checkpoint, found: ErrorMap) -> None:
    terminal.line()
    terminal.paragraph(f"Errors of {checkpoint_name(point.desc, point.label)} in {found.title}:")
    width = max(map(len, found.labels))
    for label, shares in zip(found.labels, found.shares, strict=True):
        cells = (terminal.styled(_shades(terminal, [share]), "red" if share > 0 else "dim") for share in shares)
        terminal.line(f"  {escape_controls(label):>{width}} {''.join(cells)}".rstrip())
    legend = zip(
        _shades(terminal, [0, 0.1, 0.5, 0.9, 1]), ("none", "to 10%", "to 50%", "most", "all wrong"), strict=True
    )
    terminal.line(f"  {'':{width}} {'  '.join(f'{mark} {words}' for mark, words in legend)}")
