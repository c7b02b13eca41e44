"""The costliest instructions and source lines of a simulated launch. Cycles are added up over the cores only."""

import re
from collections import defaultdict
from typing import NamedTuple

from dumpview.prof.formats.opprof.launch import WAITING, Instruction, Launch, SourceLine

_TOOLKIT = re.compile(
    r"/(ascend-toolkit|tikcpp|tikcfw|ccec_compiler|bisheng_compiler|(aarch64|x86_64)-linux|cann-[0-9][^/]*)/"
    r"|^/usr/(local/Ascend|include|lib)/"
)


class InstructionCost(NamedTuple):
    name: str
    address: str
    pipe: str
    cores: int
    calls: int
    cycles: int


class LineCost(NamedTuple):
    line: str
    cores: int
    calls: int
    cycles: int


class Costs(NamedTuple):
    """Each with the most cycles first."""

    work: list[InstructionCost]
    waiting: list[InstructionCost]
    own_lines: list[LineCost]
    toolkit_lines: list[LineCost]


def _totals(rows: list[Instruction] | list[SourceLine]) -> tuple[int, int, int]:
    return len({row.core for row in rows}), sum(row.calls for row in rows), sum(row.cycles for row in rows)


def costs(launch: Launch) -> Costs:
    by_address: dict[tuple[str, str, str], list[Instruction]] = defaultdict(list)
    for instruction in launch.instructions:
        by_address[instruction.name, hex(instruction.address), instruction.pipe].append(instruction)
    by_place: dict[str, list[SourceLine]] = defaultdict(list)
    for line in launch.lines:
        by_place[line.place].append(line)
    instructions = [InstructionCost(*key, *_totals(rows)) for key, rows in by_address.items()]
    lines = [LineCost(place, *_totals(rows)) for place, rows in by_place.items()]
    instructions.sort(key=lambda cost: -cost.cycles)
    lines.sort(key=lambda cost: -cost.cycles)
    return Costs(
        work=[cost for cost in instructions if cost.name not in WAITING],
        waiting=[cost for cost in instructions if cost.name in WAITING],
        own_lines=[cost for cost in lines if not _TOOLKIT.search(cost.line)],
        toolkit_lines=[cost for cost in lines if _TOOLKIT.search(cost.line)],
    )
