"""Follows the tensors of each checkpoint: where its extremes are, and which are outliers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dumpview.analysis.stats.figures import figures_of
from dumpview.analysis.stats.outliers import FEWEST_TENSORS, Kind, Unlike, unlike_their_peers
from dumpview.analysis.stats.rows import numbered
from dumpview.analysis.stats.table import Table, end_to_end
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, opens_run, rows_by_group, stable_order, take
from dumpview.model.dtypes import Array
from dumpview.model.records import core_rank

_WINDOW = 1 << 17  # tensors that are compared at a time, so that memory stays flat
_MOST_OUTLIERS = 100  # that are kept of one checkpoint
_PLACE = ("peers", "core", "loop")  # of the figures; `peers` is the number of an origin


class CheckpointKey(NamedTuple):
    desc: int  # or ABSENT
    label: str | None
    data_type: str


class _Origin(NamedTuple):
    """Peers share it. Another launch may be another kernel, and cube and vector cores do different work."""

    source: str
    launch: int | None
    core_kind: int


class Place(NamedTuple):
    source: str
    launch: int | None
    core: str | None
    loop: int


class Extreme(NamedTuple):
    first: Place
    tensors: int  # that hold this value


class Outlier(NamedTuple):
    kind: Kind
    source: str
    launch: int | None
    cores: list[str | None]
    loops: list[int] | None  # None for every loop of these cores
    factor: float | None


class Landmarks(NamedTuple):
    """The places of one checkpoint that are worth a look."""

    low: Extreme | None
    high: Extreme | None
    nan: Extreme | None
    outliers: list[Outlier]
    outliers_left_out: int


class Peers:
    def __init__(self) -> None:
        self._kinds: dict[tuple[str | None, str], int] = {}  # numbers each label and data type
        self._origins: dict[_Origin, int] = {}
        self._cores: dict[str | None, int] = {}
        self._waiting: list[Table] = []
        self._waiting_count = 0
        self._extremes: dict[str, Table] = {}  # the lows, highs and NaN; each has a row for each checkpoint
        self._outliers_of: dict[tuple[int, int], list[Outlier]] = defaultdict(list)  # by kind and desc
        self._left_out: Counter[tuple[int, int]] = Counter()

    def add(self, rows: TensorRows) -> None:
        shared = rows.shared_fields
        kinds = numbered(((one.label, one.data_type) for one in shared), self._kinds)
        origins = numbered((_Origin(one.source, one.launch, core_rank(one.core).kind) for one in shared), self._origins)
        cores = numbered((one.core for one in shared), self._cores)
        for data_type, typed in rows.by_data_type():
            filled = rows.take(typed[rows.count[typed] > 0])
            if len(filled):
                figures = figures_of(filled, data_type)
                figures["peers"], figures["core"] = origins[filled.shared_index], cores[filled.shared_index]
                self._waiting.append({"figures": figures, "kind": kinds[filled.shared_index], "desc": filled.desc})
                self._waiting_count += len(filled)
        if self._waiting_count >= _WINDOW + _WINDOW // 2:  # so that the last core is never left without peers
            self._compare_waiting(keep=_WINDOW // 2)

    def landmarks(self, checkpoints: Iterable[CheckpointKey]) -> Iterator[Landmarks]:
        """Call it after the last `add`."""
        self._compare_waiting(keep=0)
        origins, cores = list(self._origins), list(self._cores)
        rows = {
            name: index_of_each(zip(table["kind"].tolist(), table["desc"].tolist(), strict=True))
            for name, table in self._extremes.items()
        }

        def extreme(name: str, key: tuple[int, int]) -> Extreme | None:
            if (row := rows.get(name, {}).get(key)) is None:
                return None
            origin, core, loop, count = (int(self._extremes[name][column][row]) for column in (*_PLACE, "count"))
            return Extreme(Place(origins[origin].source, origins[origin].launch, cores[core], loop), count)

        for desc, label, data_type in checkpoints:
            key = (self._kinds[label, data_type], desc)
            low, high, nan = (extreme(name, key) for name in ("low", "high", "nan"))
            yield Landmarks(low, high, nan, self._outliers_of[key], self._left_out[key])

    def _compare_waiting(self, *, keep: int) -> None:
        """The latest `keep` tensors wait on."""
        if not self._waiting:
            return
        waiting, count = end_to_end(self._waiting), self._waiting_count
        self._waiting, self._waiting_count = [take(waiting, np.arange(count - keep, count))], keep
        waiting = take(waiting, slice(count - keep))
        group = group_rows(waiting["figures"]["peers"], waiting["kind"], waiting["desc"])[1]
        self._note_extremes(waiting, stable_order(group))
        compared = np.flatnonzero(np.bincount(group)[group] >= FEWEST_TENSORS)
        for own in rows_by_group(group[compared]):
            rows = compared[own]
            key, figures = (int(waiting["kind"][rows[0]]), int(waiting["desc"][rows[0]])), waiting["figures"][rows]
            found = self._outliers_of[key]
            for unlike in unlike_their_peers(figures):
                found += self._outliers(unlike, figures)
            self._left_out[key] += len(found[_MOST_OUTLIERS:])
            del found[_MOST_OUTLIERS:]

    def _note_extremes(self, tensors: Table, order: Ints) -> None:
        figures = tensors["figures"]
        places = {"kind": tensors["kind"], "desc": tensors["desc"], **{name: figures[name] for name in _PLACE}}
        values = {"low": figures["low"], "high": -figures["high"], "nan": np.where(figures["nan"], 0, np.nan)}
        for name, value in values.items():
            if len(rows := order[~np.isnan(value[order])]):
                new = take(places | {"value": value}, rows) | {"count": np.ones_like(rows)}
                self._extremes[name] = _least(end_to_end(filter(None, [self._extremes.get(name), new])))

    def _outliers(self, unlike: Unlike, figures: Array) -> list[Outlier]:
        """Cores that stand out in the same loops make one outlier."""
        dumps, names = np.bincount(figures["core"]), list(self._cores)
        source, launch, _ = list(self._origins)[figures["peers"][0]]
        cores_by_loops: dict[tuple[int, ...], list[str | None]] = defaultdict(list)
        for rows in rows_by_group(unlike.tensors["core"]):
            core, loops = unlike.tensors["core"][rows[0]], np.sort(unlike.tensors["loop"][rows]).tolist()
            is_whole_core = len(loops) == dumps[core] and min(loops) == 0
            cores_by_loops[() if is_whole_core else tuple(loops)].append(names[core])
        return [
            Outlier(unlike.kind, source, launch, cores, list(loops) or None, unlike.factor)
            for loops, cores in cores_by_loops.items()
        ]


def _least(table: Table) -> Table:
    """Return each checkpoint's first row with its least `value`, and with the `count` of all such rows."""
    group = group_rows(table["kind"], table["desc"])[1]
    order = stable_order(group)
    least = np.minimum.reduceat(table["value"][order], np.flatnonzero(opens_run(group[order])))
    holders = order[table["value"][order] == least[group[order]]]
    starts = np.flatnonzero(opens_run(group[holders]))
    return take(table, holders[starts]) | {"count": np.add.reduceat(table["count"][holders], starts)}
