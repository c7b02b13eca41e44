"""What ran on a device, as columns. What many tasks have in common stands once, as their kind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, ints, opens_run
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, order_by, pieces
from dumpview.prof.analysis import keys
from dumpview.prof.analysis.host import QueuedKind
from dumpview.prof.analysis.nodes import Operator
from dumpview.prof.formats.codes import NA, NO_ID

_NO_ENGINES = ("WRITE_BACK", "INVALID")


class TaskKind(NamedTuple):
    entry: str  # the type that the device logged
    stream: int
    host: QueuedKind | None
    operator: Operator | None
    hidden: bool  # its sub-tasks stand for it, except in the database

    @property
    def type(self) -> str:
        return self.host.type if self.host and self.host.type != "FFTS_PLUS" else self.entry

    @property
    def engine(self) -> str:
        return self.operator.engine if self.operator and self.operator.engine != NA else self.type

    @property
    def model(self) -> int:
        return self.host.model if self.host else NO_ID

    @property
    def communicates(self) -> bool:
        return self.host is not None and self.host.communication is not None

    @property
    def is_listed(self) -> bool:
        """Whether it is an operator of op_summary."""
        if not self.operator or self.operator.engine in _NO_ENGINES:
            return False
        return not self.communicates or self.operator.name.endswith("AivKernel")


@dataclass(frozen=True, kw_only=True)
class Tasks:
    """In order of their start."""

    kinds: list[TaskKind]
    long_ids: bool
    kind: Array  # an index into `kinds`
    key: Ints
    start: Ints
    end: Ints
    duration: Array  # in ns, unrounded
    call: Array  # the node call that queued it, or else the innermost one, or NO_CALL
    queued: Array  # its number among the host's tasks, or NO_ROW
    details: Array  # its row among the host's transfers if it communicates, else among the copies, or NO_ROW
    pmu: Array  # its record of counters, or NO_ROW

    @staticmethod
    def none() -> "Tasks":
        rows = {name: np.zeros(0, np.int32) for name in ("kind", "call", "queued", "details", "pmu")}
        return Tasks(kinds=[], long_ids=False, key=ints(), start=ints(), end=ints(), duration=np.zeros(0), **rows)

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def id(self) -> Ints:
        return keys.ids_of(self.key, self.long_ids)

    @property
    def context(self) -> Ints:
        return keys.contexts_of(self.key)

    @property
    def batch(self) -> Ints:
        return keys.batches_of(self.key)

    def take(self, rows: Array | slice) -> "Tasks":
        columns: dict[str, Any] = {name: one[rows] for name, one in vars(self).items() if isinstance(one, np.ndarray)}
        return replace(self, **columns)

    def of_kinds(self, fact: Callable[[TaskKind], Any], dtype: Any) -> Array:
        """An array by kind, to be indexed with `kind`. There can be many kinds, so make it once, not for each piece."""
        return np.array([fact(kind) for kind in self.kinds], dtype)

    def where(self, test: Callable[[TaskKind], bool]) -> Array:
        """A mask by task."""
        return self.of_kinds(test, bool)[self.kind]

    def pieces(self, test: Callable[[TaskKind], bool] = lambda kind: True) -> Iterator[tuple[Ints, "Tasks"]]:
        """Those that pass, with their rows. No piece is empty."""
        passing = self.of_kinds(test, bool)
        for piece in pieces(len(self)):
            if len(rows := piece.start + np.flatnonzero(passing[self.kind[piece]])):
                yield rows, self.take(rows)

    def first_executions(self) -> Array:
        """For each task, the first row with its key and its host task: a model runs those again and again."""
        order = order_by(self.queued, self.key)
        opens = opens_run(self.queued[order]) | opens_run(self.key[order])
        firsts = np.full(len(self), NO_ROW, np.int32)
        firsts[order] = order[opens][np.cumsum(opens, dtype=np.int32) - 1]
        return firsts
