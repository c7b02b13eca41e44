"""Follows the tensors of each checkpoint: where its extremes are, and which are outliers."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dumpview.analysis.stats.figures import figures_of
from dumpview.analysis.stats.outliers import Kind, Unlike, unlike_their_peers
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import group_rows, index_of_each, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.model.records import core_rank

_WINDOW = 1 << 17  # tensors that are compared at a time, so that memory stays flat
_MOST_OUTLIERS = 100  # that are kept of one checkpoint


class CheckpointKey(NamedTuple):
    desc: int | None
    label: str | None
    data_type: str


class _PeersKey(NamedTuple):
    """Another launch may be another kernel, and cube and vector cores do different work."""

    checkpoint: CheckpointKey
    source: str
    launch: int | None
    core_kind: int


class Place(NamedTuple):
    source: str
    launch: int | None
    core: str | None
    loop: int


@dataclass(slots=True)
class Extreme:
    value: np.longdouble
    first: Place
    tensors: int  # that hold this value


class Outlier(NamedTuple):
    kind: Kind
    source: str
    launch: int | None
    cores: list[str | None]
    loops: list[int] | None  # None for every loop of these cores
    factor: float | None


@dataclass(slots=True)
class Landmarks:
    """The places of one checkpoint that are worth a look."""

    low: Extreme | None = None
    high: Extreme | None = None
    first_nan: Place | None = None
    outliers: list[Outlier] = field(default_factory=list)
    outliers_left_out: int = 0


class Peers:
    def __init__(self) -> None:
        self._landmarks: dict[CheckpointKey, Landmarks] = defaultdict(Landmarks)
        self._peer_numbers: dict[_PeersKey, int] = {}
        self._core_numbers: dict[str | None, int] = {}
        self._cores: list[str | None] = []
        self._waiting: list[Array] = []
        self._waiting_count = 0

    def add(self, rows: TensorRows) -> None:
        for data_type, typed in rows.by_data_type():
            filled = rows.take(typed[rows.count[typed] > 0])
            if len(filled):
                self._waiting.append(figures_of(filled, data_type))
                self._waiting_count += len(filled)
                self._number(filled, self._waiting[-1])
        if self._waiting_count >= _WINDOW + _WINDOW // 2:  # so that the last core is never left without peers
            self._compare_waiting(keep=_WINDOW // 2)

    def landmarks(self) -> dict[CheckpointKey, Landmarks]:
        """Call it after the last `add`."""
        self._compare_waiting(keep=0)
        return self._landmarks

    def _number(self, rows: TensorRows, figures: Array) -> None:
        firsts, group = group_rows(rows.shared_index, rows.desc)
        peers, cores = [], []
        for index, desc in zip(rows.shared_index[firsts].tolist(), rows.desc[firsts].tolist(), strict=True):
            shared = rows.shared_fields[index]
            checkpoint = CheckpointKey(None if desc == ABSENT else desc, shared.label, shared.data_type)
            key = _PeersKey(checkpoint, shared.source, shared.launch, core_rank(shared.core).kind)
            peers.append(self._peer_numbers.setdefault(key, len(self._peer_numbers)))
            cores.append(self._core_numbers.setdefault(shared.core, len(self._core_numbers)))
        figures["peers"], figures["core"] = np.take(peers, group), np.take(cores, group)

    def _compare_waiting(self, *, keep: int) -> None:
        """The latest `keep` tensors wait on."""
        if not self._waiting:
            return
        waiting, keys = np.concatenate(self._waiting), list(self._peer_numbers)
        waiting, kept = waiting[: len(waiting) - keep], waiting[len(waiting) - keep :].copy()
        numbers, kept["peers"] = np.unique(kept["peers"], return_inverse=True)
        self._waiting, self._waiting_count = [kept], keep
        self._peer_numbers = index_of_each(keys[number] for number in numbers.tolist())
        self._cores = list(self._core_numbers)
        for rows in rows_by_group(waiting["peers"]):
            figures = waiting if len(rows) == len(waiting) else waiting[rows]
            self._compare(keys[figures["peers"][0]], figures)

    def _compare(self, key: _PeersKey, figures: Array) -> None:
        found = self._landmarks[key.checkpoint]
        low, high = np.fmin.reduce(figures["low"]), np.fmax.reduce(figures["high"])
        if not np.isnan(low):
            if not found.low or low <= found.low.value:
                found.low = self._extreme(found.low, low, key, figures[figures["low"] == low])
            if not found.high or high >= found.high.value:
                found.high = self._extreme(found.high, high, key, figures[figures["high"] == high])
        if not found.first_nan and figures["nan"].any():
            found.first_nan = self._first_place(key, figures[figures["nan"]])
        for unlike in unlike_their_peers(figures):
            found.outliers += self._outliers(key, unlike, figures)
        found.outliers_left_out += len(found.outliers[_MOST_OUTLIERS:])
        del found.outliers[_MOST_OUTLIERS:]

    def _first_place(self, key: _PeersKey, figures: Array) -> Place:
        return Place(key.source, key.launch, self._cores[figures["core"][0]], int(figures["loop"][0]))

    def _extreme(self, known: Extreme | None, value: np.longdouble, key: _PeersKey, holders: Array) -> Extreme:
        if known and known.value == value:
            return Extreme(value, known.first, known.tensors + len(holders))
        return Extreme(value, self._first_place(key, holders), len(holders))

    def _outliers(self, key: _PeersKey, unlike: Unlike, figures: Array) -> list[Outlier]:
        """Cores that stand out in the same loops make one outlier."""
        dumps = np.bincount(figures["core"])
        cores_by_loops: dict[tuple[int, ...], list[str | None]] = defaultdict(list)
        for rows in rows_by_group(unlike.tensors["core"]):
            core, loops = unlike.tensors["core"][rows[0]], np.sort(unlike.tensors["loop"][rows]).tolist()
            is_whole_core = len(loops) == dumps[core] and min(loops) == 0
            cores_by_loops[() if is_whole_core else tuple(loops)].append(self._cores[core])
        return [
            Outlier(unlike.kind, key.source, key.launch, cores, list(loops) or None, unlike.factor)
            for loops, cores in cores_by_loops.items()
        ]
