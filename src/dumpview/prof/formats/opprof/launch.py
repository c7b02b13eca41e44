"""One launch of a kernel, whichever files told of it. Times are in microseconds, and what no file tells is None."""

import math
import re
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from dumpview.prof.formats.notices import Report
from dumpview.prof.formats.packed import CapturePath
from dumpview.prof.formats.spreadsheet import NO_VALUE, plain_number

CUBE, VECTOR = "cube", "vector"
PREFIXES = {CUBE: "aic", VECTOR: "aiv"}
PIPES = ("mac", "vec", "scalar", "mte1", "mte2", "mte3", "fixpipe")  # as op_summary names them
WAITING = frozenset({"SET_FLAG", "WAIT_FLAG", "BAR"})  # instructions that last as long as what they wait for


@dataclass
class Core:
    block: int
    unit: str  # `cube0`, `vector0` or `vector1`; `core` where a chip has one kind of core, which counts as cube
    time: float | None = None
    busy: dict[str, float] = field(default_factory=dict)  # the time of each of `PIPES`
    stalled: float | None = None  # the time that vector work lost to conflicts
    stall_causes: dict[str, float] = field(default_factory=dict)
    copy_in_usage: float | None = None  # its bandwidth from global memory while it ran, as a share of the peak
    read: float | None = None  # bytes of global memory
    written: float | None = None
    copies_in: float | None = None
    executed: int | None = None  # instructions, in the simulator

    @property
    def side(self) -> str:
        return VECTOR if self.unit.startswith(VECTOR) else CUBE

    @property
    def name(self) -> str:
        return f"{self.block}.{self.unit}"

    @property
    def shares(self) -> dict[str, float]:
        """Of the core's own time, whatever the ratios in the files are divided by."""
        return {pipe: self.busy[pipe] / self.time for pipe in PIPES if pipe in self.busy} if self.time else {}


class Instruction(NamedTuple):
    """One address on one simulated core."""

    core: str
    address: int
    name: str
    pipe: str
    calls: int
    cycles: int
    time: float | None


class SourceLine(NamedTuple):
    """On one simulated core. It includes all that is inlined into it."""

    core: str
    place: str  # `path:line`
    calls: int
    cycles: int
    time: float | None = None  # in which any of its instructions ran


@dataclass(kw_only=True)
class Launch:
    path: str
    files: list[str] = field(default_factory=list)  # those that were read
    metrics: set[str] = field(default_factory=set)  # the CSV files that are there, as `PipeUtilization`
    simulated: bool = False
    damaged: bool = False
    name: str | None = None
    op_type: str | None = None
    chip: str | None = None
    device: int | None = None
    duration: float | None = None
    block_dim: int | None = None
    mix_block_dim: int | None = None
    clock: float | None = None  # MHz
    rated_clock: float | None = None
    cores: list[Core] = field(default_factory=list)
    roofline: str | None = None  # the profiler's verdict
    advice: dict[str, list[int]] = field(default_factory=dict)  # the profiler's words, with the blocks they concern
    instructions: list[Instruction] = field(default_factory=list)
    lines: list[SourceLine] = field(default_factory=list)
    lacks_debug_info: bool = False

    @property
    def profile(self) -> PurePath:
        """The folder that one run of `msprof op` wrote, even if it was renamed."""
        path = PurePath(self.path)
        for folder in (path, *path.parents):
            if folder.name.startswith("OPPROF_"):
                return folder
        if path.suffix in (".csv", ".bin") or path.name == "simulator":
            path = path.parent
        # Several launches lie in [deviceN/]kernel/number.
        if path.name.isdecimal() and (self.name or path.parent.name).startswith(path.parent.name):
            path = path.parent.parent
        return path.parent if re.fullmatch("device[0-9]+", path.name) else path

    @property
    def has_one_kind_of_core(self) -> bool:
        return self.op_type.lower() == "aicore" if self.op_type else any(core.unit == "core" for core in self.cores)

    @property
    def likely_chip(self) -> str:
        """The CSV files name no chip, but their layout tells its family."""
        if any("stu" in core.stall_causes for core in self.cores):
            return self.chip or "950"
        return self.chip or ("310P" if self.has_one_kind_of_core else "910B")

    @property
    def least_duration(self) -> float | None:
        """What it took at least, for when `duration` is unknown."""
        times = [core.time for core in self.cores] + [
            row.time for rows in (self.instructions, self.lines) for row in rows
        ]
        return max(filter(None, times), default=None)


_LARGEST = 1e15


def number(value: Any, mark: str = ".") -> float | None:
    """None for the profiler's ways to write no value. A ValueError for what no time, count or share can be."""
    if value is None or (isinstance(value, str) and value.strip().upper() in NO_VALUE):
        return None
    try:
        parsed = float(value if type(value) in (int, float) else plain_number(str(value), mark))
    except (ValueError, OverflowError):
        parsed = math.nan
    if not 0 <= parsed < _LARGEST:
        raise ValueError(f"{str(value)[:40]!r} is no time, count or share")
    return parsed


def whole(value: float | None) -> int | None:
    return None if value is None else int(value)


def address(text: str) -> int:
    """Hexadecimal in older releases, and decimal in newer ones."""
    try:
        return int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        raise ValueError(f"{text[:40]!r} is no address") from None


class Reading:
    """A launch while its files are read."""

    def __init__(self, launch: Launch, report: Report) -> None:
        self.launch, self.report = launch, report

    def problem(self, path: CapturePath, text: str) -> None:
        self.launch.damaged = True
        self.report("problem", f"{path}: {text}")

    def read(self, path: CapturePath) -> bytes | None:
        self.launch.files.append(str(path))
        try:
            data = path.read_bytes()
        except OSError as error:
            self.problem(path, error.strerror or str(error))
            return None
        if not data:
            self.problem(path, "it is empty")
        return data or None


MALFORMED = (ValueError, LookupError, TypeError, AttributeError)  # what walking a document of another shape raises


def why_malformed(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the key {error} is missing"
    return str(error) if isinstance(error, ValueError) else "it is not laid out as the profiler writes it"
