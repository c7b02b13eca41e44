"""The costliest instructions and source lines of a simulated launch. Cycles are added up over the cores only."""

import re
from collections import defaultdict
from typing import NamedTuple

from dumpview.prof.formats.opprof.launch import WAITING, Instruction, Launch, SourceLine

_TOOLKIT = re.compile(
    r"/(ascend-toolkit|tikcpp|tikcfw|ccec_compiler|bisheng_compiler|(aarch64|x86_64)-linux|cann-[0-9][^/]*)/"
    r"|^/usr/(local/Ascend|include|lib)/"
)
_USUAL_MHZ = 1800


class InstructionCost(NamedTuple):
    name: str
    address: str
    pipe: str
    cores: int
    calls: int
    cycles: int
    time_us: float | None  # on the core where it is longest, as the cores run side by side


class LineCost(NamedTuple):
    line: str
    cores: int
    calls: int
    cycles: int
    time_us: float | None


class Costs(NamedTuple):
    """Each with the longest time first."""

    work: list[InstructionCost]
    waiting: list[InstructionCost]
    own_lines: list[LineCost]
    toolkit_lines: list[LineCost]


def _totals(rows: list[Instruction] | list[SourceLine]) -> tuple[int, int, int, float | None]:
    time = max(row.time or 0 for row in rows) or None
    return len({row.core for row in rows}), sum(row.calls for row in rows), sum(row.cycles for row in rows), time


def _rank(cost: InstructionCost | LineCost) -> tuple[float, int]:
    """Cycles count overlapping executions again. They stand in where a time is missing, or is written as 0."""
    return cost.time_us or cost.cycles / cost.cores / _USUAL_MHZ, cost.cycles


def costs(launch: Launch) -> Costs:
    by_address: dict[tuple[str, str, str], list[Instruction]] = defaultdict(list)
    for instruction in launch.instructions:
        by_address[instruction.name, hex(instruction.address), instruction.pipe].append(instruction)
    by_place: dict[str, list[SourceLine]] = defaultdict(list)
    for line in launch.lines:
        by_place[line.place].append(line)
    instructions = [InstructionCost(name, at, pipe, *_totals(rows)) for (name, at, pipe), rows in by_address.items()]
    lines = [LineCost(place, *_totals(rows)) for place, rows in by_place.items()]
    instructions.sort(key=_rank, reverse=True)
    lines.sort(key=_rank, reverse=True)
    return Costs(
        work=[cost for cost in instructions if cost.name not in WAITING],
        waiting=[cost for cost in instructions if cost.name in WAITING],
        own_lines=[cost for cost in lines if not _TOOLKIT.search(cost.line)],
        toolkit_lines=[cost for cost in lines if _TOOLKIT.search(cost.line)],
    )
