"""`prof kernel` as JSON, or as text: a few launches in full, or a row for each kernel and one launch."""

from collections import defaultdict
from itertools import takewhile
from pathlib import PurePath
from typing import Any

from dumpview.model.names import counted
from dumpview.output import json_out
from dumpview.output.quantities import duration
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal
from dumpview.prof.analysis.kernel import Verdict
from dumpview.prof.analysis.kernel.costs import costs
from dumpview.prof.analysis.kernel.findings import FINE, NOTABLE, SEVERE, UNKNOWN
from dumpview.prof.formats.opprof.launch import PREFIXES, Core
from dumpview.prof.render import print_left_out
from dumpview.prof.render.kernel.launch import print_launch


def _core(core: Core) -> dict[str, Any]:
    return {
        "block": core.block,
        "unit": core.unit,
        "side": core.side,
        "time_us": core.time,
        "pipes": {f"{PREFIXES[core.side]}_{pipe}": share for pipe, share in core.shares.items()},
        "instructions": core.executed,
    }


def _as_json(verdict: Verdict, top: int) -> dict[str, Any]:
    launch, busiest, traffic = verdict.launch, verdict.busiest, verdict.traffic
    return {
        "path": launch.path,
        "name": launch.name,
        "op_type": launch.op_type,
        "simulated": launch.simulated,
        "damaged": launch.damaged,
        "chip": launch.chip,
        "device": launch.device,
        "duration_us": launch.duration,
        "least_duration_us": launch.least_duration if launch.duration is None else None,
        "block_dim": launch.block_dim,
        "mix_block_dim": launch.mix_block_dim,
        "clock_mhz": launch.clock,
        "rated_clock_mhz": launch.rated_clock,
        "bound": verdict.bound,
        "busiest_pipe": busiest.name if busiest else None,
        "busiest_share": busiest.share if busiest else None,
        "spread": verdict.spread,
        "waves": verdict.waves,
        "read_bytes_per_s": traffic.read if traffic else None,
        "written_bytes_per_s": traffic.written if traffic else None,
        "overhead_us": verdict.overhead,
        "conflict_share": verdict.conflicts,
        "findings": [finding._asdict() for finding in verdict.findings],
        "roofline": launch.roofline,
        "advice": [{"text": text, "blocks": blocks} for text, blocks in launch.advice.items()],
        "cores": [_core(core) for core in launch.cores],
        **{key: [cost._asdict() for cost in listed[:top]] for key, listed in costs(launch)._asdict().items()},
    }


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


def _print_overview(terminal: Terminal, verdicts: list[Verdict], top: int) -> None:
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
    print_left_out(terminal, len(kernels) - top)
    terminal.line()
    terminal.paragraph("The median launch of the first row follows. For another, give --name or its folder.")
    terminal.line()
    print_launch(terminal, _median(kernels[0]), top)


_MOST_IN_FULL = 3


def print_verdicts(terminal: Terminal, verdicts: list[Verdict], output_format: str, top: int) -> None:
    if output_format == "json":
        json_out.write(terminal, json_out.document(_as_json(verdict, top) for verdict in verdicts))
    elif len(verdicts) > _MOST_IN_FULL:
        _print_overview(terminal, verdicts, top)
    else:
        for number, verdict in enumerate(verdicts):
            if number:
                terminal.line()
            print_launch(terminal, verdict, top)
