"""A dump checkpoint by checkpoint, with the cores that agree folded into one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.analysis.select import Filtered
from dumpview.analysis.stats.peers import CheckpointKey, Landmarks, Peers
from dumpview.analysis.stats.results import CoreRow, TensorRow
from dumpview.analysis.stats.rows import Stats
from dumpview.analysis.stats.summary import Summary

_MOST_GROUPS = 4  # of cores with the same figures; with more, the cores simply have different data


@dataclass(slots=True)
class CoreGroup:
    """Some cores' tensors of one checkpoint, taken together."""

    cores: list[str | None] = field(default_factory=list)
    dumps: int = 0
    summary: Summary = field(default_factory=Summary)

    def add(self, row: TensorRow) -> None:
        self.cores.append(row.core)
        self.dumps += row.dumps
        self.summary.absorb(row.summary)


class Checkpoint:
    def __init__(self, key: CheckpointKey, location: str | None, landmarks: Landmarks) -> None:
        self.key, self.location, self.landmarks = key, location, landmarks
        self.whole = CoreGroup()
        self.outlying_cores = {core for outlier in landmarks.outliers for core in outlier.cores}
        self._groups: dict[object, CoreGroup] = {}

    def add(self, row: TensorRow) -> None:
        self.whole.add(row)
        if self.outlying_cores:
            self._groups.setdefault(self._outliers_of(row.core), CoreGroup()).add(row)
        elif len(self._groups) <= _MOST_GROUPS:
            summary = row.summary
            tallies = (row.dumps, summary.count, summary.nan, summary.inf, summary.zero)
            # Rounded, as the order of summing depends on where the input's batches end.
            moments = f"{summary.mean or 0:.9g} {summary.std or 0:.9g}"
            self._groups.setdefault((tallies, summary.low, summary.high, moments), CoreGroup()).add(row)

    def _outliers_of(self, core: str | None) -> tuple[bool, ...]:
        return tuple(core in outlier.cores for outlier in self.landmarks.outliers)

    def differing_groups(self) -> list[CoreGroup]:
        """The outlying cores apart from the rest, or else the few groups of cores that have the same figures."""
        groups = list(self._groups.values())
        folds = len(groups) <= _MOST_GROUPS and len(groups) < len(self.whole.cores)
        return groups if len(groups) > 1 and (self.outlying_cores or folds) else []


class Overview(NamedTuple):
    checkpoints: list[Checkpoint]
    cores: list[CoreRow]


def overview(batches: Iterable[Filtered]) -> Overview:
    peers = Peers()

    def followed() -> Iterator[Filtered]:
        for batch in batches:
            peers.add(batch.kept.tensors)
            yield batch

    stats = Stats(followed(), "core")
    rows = stats.tensors()
    landmarks = peers.landmarks()
    checkpoints: dict[CheckpointKey, Checkpoint] = {}
    for row in rows:
        key = CheckpointKey(row.desc, row.label, row.data_type)
        if key not in checkpoints:
            checkpoints[key] = Checkpoint(key, row.location, landmarks[key])
        checkpoints[key].add(row)
    return Overview(list(checkpoints.values()), stats.cores())
