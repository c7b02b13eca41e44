"""The evidence in the report of `diff`: a table of the checkpoints, and a map of the errors."""

import math
from collections.abc import Iterable

from dumpview.analysis.diff.outcome import ErrorMap
from dumpview.analysis.diff.result import Checkpoint
from dumpview.messages import Text, joined
from dumpview.model.names import number_list
from dumpview.model.verdict import Verdict
from dumpview.output.quantities import percent, short_number
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal, cell_width, escape_controls
from dumpview.render.check import VERDICT_STYLES

_COLUMNS = (
    Column(Text("source"), least=10, spare=7, optional=True),
    Column("launch", right=True, optional=True, usual="0"),
    Column("desc", right=True, least=8, optional=True),
    Column(Text("label"), least=16, optional=True),
    Column(Text("type"), spare=6),
    Column(Text("compared"), right=True, spare=5),
    Column(Text("wrong"), right=True),
    Column(Text("max abs"), right=True),
    Column(Text("allowed"), right=True, optional=True),
    Column(Text("max rel"), right=True, spare=2),
    Column(Text("max ULP"), right=True, spare=1, optional=True),
    Column(Text("cosine"), right=True, spare=4, optional=True),
    Column(Text("records"), optional=True),
    Column(Text("error map"), spare=3, optional=True),
)
_LEGEND = {"none": 0, "few": 0.1, "some": 0.5, "most": 0.9, "every": 1}
_LEGEND_TEMPLATE = "{none} none  {few} up to 10%  {some} up to 50%  {most} over 50%  {every} all wrong"


def _shade(terminal: Terminal, share: float) -> str:
    if math.isnan(share):
        return " "
    marks = "·░▒▓█" if terminal.unicode else ".-+*#"
    return marks[-1] if share >= 1 else marks[sum(share > limit for limit in (0, 0.1, 0.5))]


def print_checkpoints(terminal: Terminal, points: Iterable[Checkpoint], *, sources: bool) -> None:
    print_table(terminal, _COLUMNS, (_cells(terminal, point, sources) for point in points))


def _cells(terminal: Terminal, point: Checkpoint, sources: bool) -> list[Cell]:
    style = VERDICT_STYLES[Verdict(point.verdict)] if point.first else "green"
    names = (point.source if sources else None, point.launch, number_list(point.descs), point.label, point.data_type)
    strip = "".join(_shade(terminal, share) for share in point.error_map)
    return [
        *("" if name is None else str(name) for name in names),
        str(point.compared),
        (percent(point.mismatched / point.compared) if point.compared else "-", style),
        short_number(point.max_abs, 3),
        "" if point.allowed_abs is None else short_number(point.allowed_abs, 2),
        short_number(point.max_rel, 3),
        _steps(point.max_ulp),
        "" if point.cosine is None else f"{point.cosine:.5f}",
        (_records(point), style),
        (strip if point.mismatched else "", "red"),
    ]


def _steps(count: int | None) -> str:
    if count is None:
        return ""
    return short_number(count if count < 1e7 else float(count), 3)


def _records(point: Checkpoint) -> str:
    if point.verdict in (Verdict.CANNOT_TELL, Verdict.INCOMPLETE) and not point.missing:
        return Text("cannot tell" if point.verdict == Verdict.CANNOT_TELL else "incomplete")
    templates = ("{count} missing", "{count} extra", "{count} wrong size")
    counts = zip(templates, (point.missing, point.extra, point.size_differs), strict=True)
    return joined(Text(template, count=count) for template, count in counts if count)


def print_map(terminal: Terminal, point: Checkpoint, found: ErrorMap) -> None:
    terminal.paragraph(Text("Errors of {name} in {title}:", name=point.name, title=found.title))
    labels = [escape_controls(label) for label in found.labels]
    width = max(map(cell_width, labels))
    for label, shares in zip(labels, found.shares.tolist(), strict=True):
        cells = (terminal.styled(_shade(terminal, share), "red" if share > 0 else "dim") for share in shares)
        terminal.line(f"  {' ' * (width - cell_width(label))}{label} {''.join(cells)}".rstrip())
    marks = {name: _shade(terminal, share) for name, share in _LEGEND.items()}
    terminal.line(" " * (width + 3) + Text(_LEGEND_TEMPLATE, **marks))
