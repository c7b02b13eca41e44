"""A profiled run as `summary` and `diff` see it, whether it comes from a raw capture, an export or `msprof op`.

Times are in nanoseconds. What an input does not tell is None, and is never guessed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array

MSPROF, MSPROF_OP, SIMULATOR = "msprof", "msprof op", "the simulator"
COMMUNICATION = "COMMUNICATION"  # the engine of a collective


def is_housekeeping(task_type: str) -> bool:
    """Whether the profiler or the runtime queues such a task for its own sake, often long before the program's."""
    return task_type.startswith(("PROFILING_", "PROFILER_")) or task_type in ("TASK_TIMEOUT_SET", "PLACE_HOLDER_SQE")


class OperatorKind(NamedTuple):
    """What launches have in common. Several kinds can be equal."""

    name: str  # of a collective, its type
    type: str | None
    engine: str
    shapes: str | None  # of the inputs, as `128,256;256,256`
    data_types: str | None


class Launches(NamedTuple):
    """A piece of a device's operators and collectives. Those of one kind come in the order in which they ran."""

    kind: Array  # an index into `DeviceRun.kinds`
    start: Ints | None
    duration: Array
    pipes: dict[str, Array]  # the busy share of `aic_mac`, `aiv_mte2` and so on; NaN for a launch with no counters
    core_times: dict[str, Array]  # what the counters say that the side `aic` or `aiv` took; NaN likewise


class Spans(NamedTuple):
    start: Ints
    end: Ints


class Steps(NamedTuple):
    """In order of their start."""

    model: Array
    number: Array
    start: Ints
    end: Ints


class Unfinished(NamedTuple):
    """A task that started and never ended."""

    name: str | None
    type: str
    is_kernel: bool
    stream: int
    task: int
    start: int
    followed_at: int | None = None  # the start of the next task of its stream that did end
    watched: int | None = None  # for how long the capture went on after its start


class CallTotal(NamedTuple):
    name: str
    level: str
    launches: int
    total: float
    most: float


@dataclass(frozen=True, kw_only=True)
class DeviceRun:
    number: int | None
    chip: str | None
    kinds: list[OperatorKind]
    launches: Callable[[], Iterator[Launches]]  # it can be called again
    computing: Spans | None = None  # apart and in order, if more is known of it than the launches tell
    communicating: Spans | None = None  # likewise
    waits: Spans | None = None  # in which a collective waited for another rank, by their start
    steps: Steps | None = None
    unfinished: list[Unfinished] = field(default_factory=list)
    time_step: float = 1  # how coarse `start` is, as after a spreadsheet has rounded it


@dataclass(frozen=True, kw_only=True)
class Run:
    path: str
    read_from: str  # in words, such as "a raw capture" or "op_summary_20260115093000.csv"
    profiler: str = MSPROF  # in words; times compare well only between runs of the same
    rank: int | None
    devices: list[DeviceRun]
    calls: list[CallTotal] = field(default_factory=list)
