"""Many launches: a row for each kernel, and then one launch in full."""

from collections import defaultdict
from pathlib import PurePath

from dumpview.model.names import counted
from dumpview.output.quantities import duration
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.kernel.findings import NOTABLE, SEVERE, UNKNOWN
from dumpview.prof.analysis.kernel.verdict import Verdict
from dumpview.prof.render.kernel.launch import print_launch

_COLUMNS = (
    Column("kernel", least=14),
    Column("in", optional=True, least=8),
    Column("NPU", right=True, optional=True, spare=1),
    Column("blocks", right=True, spare=2),
    Column("count", right=True),
    Column("median", right=True),
    Column("min", right=True, spare=3),
    Column("max", right=True),
    Column("cores"),
    Column("bound"),
)


def _time(verdict: Verdict) -> float:
    return verdict.launch.duration or verdict.launch.least_duration or 0.0


def _time_cell(verdict: Verdict) -> str:
    if verdict.launch.duration is not None:
        return duration(verdict.launch.duration)
    return f">{duration(_time(verdict))}" if _time(verdict) else "-"


def _median(alike: list[Verdict]) -> Verdict:
    return alike[(len(alike) - 1) // 2]


def _balance_cell(verdict: Verdict) -> Cell:
    levels = {finding.level for finding in verdict.findings if finding.topic == "balance"}
    if levels & {SEVERE, NOTABLE}:
        return "uneven", "bold red" if SEVERE in levels else "yellow"
    return "?" if UNKNOWN in levels else "even"


def _row(alike: list[Verdict], show_source: bool, show_device: bool) -> list[Cell]:
    median = _median(alike)
    launch = median.launch
    return [
        median.kernel + (" (simulated)" if launch.simulated else ""),
        (PurePath(median.source).name or median.source) if show_source else "",
        str(launch.device) if show_device and launch.device is not None else "",
        str(launch.block_dim or "-"),
        str(len(alike)),
        *(_time_cell(verdict) for verdict in (median, alike[0], alike[-1])),
        _balance_cell(median),
        median.bound or ("none" if median.busiest else "?"),
    ]


def print_overview(terminal: Terminal, verdicts: list[Verdict], top: int) -> None:
    groups: dict[tuple[object, ...], list[Verdict]] = defaultdict(list)
    for verdict in sorted(verdicts, key=_time):
        launch = verdict.launch
        groups[verdict.source, verdict.kernel, launch.device, launch.block_dim, launch.simulated].append(verdict)
    kernels = sorted(groups.values(), key=lambda alike: -sum(map(_time, alike)))
    show_source = len({verdict.source for verdict in verdicts}) > 1
    show_device = len({verdict.launch.device for verdict in verdicts} - {None}) > 1
    names = counted(len({verdict.kernel for verdict in verdicts}), "kernel")
    terminal.paragraph(f"{len(verdicts):,} launches of {names}. Cores and bound are those of the median launch.")
    terminal.line()
    print_table(terminal, _COLUMNS, (_row(alike, show_source, show_device) for alike in kernels[:top]))
    if len(kernels) > top:
        terminal.line(f"and {len(kernels) - top:,} more; see --top")
    terminal.line()
    terminal.paragraph("The median launch of the first row follows. For another, give --name or its folder.")
    terminal.line()
    print_launch(terminal, _median(kernels[0]), top)
