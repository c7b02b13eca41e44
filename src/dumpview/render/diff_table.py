"""The evidence in the report of `diff`: a table of the checkpoints, and a map of the errors."""

import math
from collections.abc import Iterable

from dumpview.analysis.diff.outcome import ErrorMap
from dumpview.analysis.diff.result import Checkpoint
from dumpview.model.names import number_list
from dumpview.model.verdict import Verdict
from dumpview.output.quantities import percent, short_number
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal, escape_controls
from dumpview.render.check import VERDICT_STYLES

_COLUMNS = (
    Column("source", least=10, spare=7, optional=True),
    Column("launch", right=True, optional=True, usual="0"),
    Column("desc", right=True, least=8, optional=True),
    Column("label", least=16, optional=True),
    Column("type", spare=6),
    Column("compared", right=True, spare=5),
    Column("wrong", right=True),
    Column("max abs", right=True),
    Column("allowed", right=True, optional=True),
    Column("max rel", right=True, spare=2),
    Column("max ULP", right=True, spare=1, optional=True),
    Column("cosine", right=True, spare=4, optional=True),
    Column("records", optional=True),
    Column("where", spare=3, optional=True),
)
_LEGEND = {0: "none", 0.1: "to 10%", 0.5: "to 50%", 0.9: "most", 1: "all wrong"}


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
    flaws = {"missing": point.missing, "extra": point.extra, "wrong size": point.size_differs}
    if point.verdict in (Verdict.CANNOT_TELL, Verdict.INCOMPLETE) and not point.missing:
        return point.verdict.lower()
    words = [f"{count} {kind}" for kind, count in flaws.items() if count]
    return ", ".join(words)


def print_map(terminal: Terminal, point: Checkpoint, found: ErrorMap) -> None:
    terminal.paragraph(f"Errors of {point.name} in {found.title}:")
    width = max(map(len, found.labels))
    for label, shares in zip(found.labels, found.shares.tolist(), strict=True):
        cells = (terminal.styled(_shade(terminal, share), "red" if share > 0 else "dim") for share in shares)
        terminal.line(f"  {escape_controls(label):>{width}} {''.join(cells)}".rstrip())
    legend = (f"{_shade(terminal, share)} {words}" for share, words in _LEGEND.items())
    terminal.line(f"  {'':{width}} {'  '.join(legend)}")
