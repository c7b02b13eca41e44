"""Many launches: a row for each kernel, and then one launch in full."""

from collections import defaultdict
from itertools import takewhile
from pathlib import PurePath

from dumpview.model.names import counted
from dumpview.output.quantities import duration
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.kernel.findings import FINE, NOTABLE, SEVERE, UNKNOWN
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
    if any(finding.topic == "cores" and finding.level != FINE for finding in verdict.findings):
        return "few" if (verdict.waves or 1) == 1 else f"{verdict.waves} waves", "yellow"
    levels = {finding.level for finding in verdict.findings if finding.topic == "balance"}
    if levels & {SEVERE, NOTABLE}:
        return "uneven", "bold red" if SEVERE in levels else "yellow"
    return "?" if UNKNOWN in levels else "even"


def _place(verdict: Verdict) -> PurePath:
    """Its profile, or the part of that which was named."""
    named, profile = PurePath(verdict.source), verdict.launch.profile
    return named if named.is_relative_to(profile) else profile


def _labels(places: set[PurePath]) -> dict[PurePath, str]:
    """The first parts of their paths that tell them apart, so none for a single one."""
    levels = zip(*(place.parts for place in places), strict=False)
    end = shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    while len({place.parts[:end] for place in places}) < len(places):
        end += 1
    return {place: str(PurePath(*place.parts[shared:end])) if end > shared else "" for place in places}


def _row(alike: list[Verdict], labels: dict[PurePath, str], show_device: bool) -> list[Cell]:
    median = _median(alike)
    launch = median.launch
    return [
        median.kernel + (" (simulated)" if launch.simulated else ""),
        labels[_place(median)],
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
        groups[_place(verdict), verdict.kernel, launch.device, launch.block_dim, launch.simulated].append(verdict)
    kernels = sorted(groups.values(), key=lambda alike: -sum(map(_time, alike)))
    labels = _labels(set(map(_place, verdicts)))
    show_device = len({verdict.launch.device for verdict in verdicts} - {None}) > 1
    names = counted(len({verdict.kernel for verdict in verdicts}), "kernel")
    terminal.paragraph(f"{len(verdicts):,} launches of {names}. Cores and bound are those of the median launch.")
    terminal.line()
    print_table(terminal, _COLUMNS, (_row(alike, labels, show_device) for alike in kernels[:top]))
    if len(kernels) > top:
        terminal.line(f"and {len(kernels) - top:,} more; see --top")
    terminal.line()
    terminal.paragraph("The median launch of the first row follows. For another, give --name or its folder.")
    terminal.line()
    print_launch(terminal, _median(kernels[0]), top)
