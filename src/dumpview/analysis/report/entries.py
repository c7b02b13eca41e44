"""The checkpoints of a report, compared or not, in the order of the data's flow."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dumpview.analysis.check.findings import Finding
from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.compared import checkpoint_of, descs_in
from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.outcome import Judged, Outcome
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.diff.worst import LargeError
from dumpview.analysis.report.layout import Layout
from dumpview.model.batch import TensorRows
from dumpview.model.columns import group_rows, rows_by_group
from dumpview.model.records import CUBE, core_rank

Place = Finding | Difference | LargeError
_Key = tuple[str | None, int | None, int | str | None]  # a source, a launch, and a desc or else a label
_MOST_EMPTY_CELLS = 1 << 24  # in further layers, beyond which a stack shows the tiles better


class Entry:
    """`stack` has the tiles if their values were compared with nothing. `judged` is None if `diff` passed it over."""

    def __init__(self, judged: Judged | None, stack: TensorRows | None = None) -> None:
        self.judged, self.stack = judged, stack

    @cached_property
    def rows(self) -> TensorRows:
        return self.judged.pairing.members if self.judged else self.stack or TensorRows()

    @cached_property
    def point(self) -> Checkpoint:
        return self.judged.point if self.judged else checkpoint_of(_stacked(self.rows))

    @cached_property
    def layout(self) -> Layout | None:
        """None if there are no values."""
        tiles = Assembled(_stacked(self.stack), None) if self.stack else self.judged.assembled if self.judged else None
        if not tiles or not len(tiles.actual_values):
            return None
        layout = Layout(tiles)
        if layout.cells - layout.layer_size > len(tiles.actual_values) + _MOST_EMPTY_CELLS:
            return Layout(Assembled(replace(tiles.pairing, golden=None), tiles.mask))
        return layout

    @property
    def missing(self) -> list[Difference]:
        """The tiles that `diff` names as not dumped."""
        differences = (flaw.difference for flaw in (self.judged.flaws if self.judged else ()))
        return [one for one in differences if one.kind == "missing" and one.loop is not None]

    @cached_property
    def keys(self) -> tuple[_Key, ...]:
        return _keys_of(self.rows)

    def cell_at(self, place: Place) -> int | None:
        """Return the cell of the value that the place names, or of its hole, or else the first of its tile."""
        if not (layout := self.layout):
            return None
        if isinstance(place, Difference) and place.index is None and place.kind in ("missing", "size"):
            if place.golden_index is not None and layout.assembled.pairing.golden:
                return place.golden_index
            if place.kind == "missing":
                return None
        rows = layout.rows
        is_named = rows.broadcast([shared.core == place.core for shared in rows.shared_fields]) & (rows.count > 0)
        for column, number in ((rows.desc, place.desc), (rows.loop, place.loop)):
            is_named &= number is None or column == number
        return layout.cell_of(int(is_named.argmax()), place.index or 0) if is_named.any() else None


def _stacked(rows: TensorRows) -> Pairing:
    return Pairing(source=0, members=rows, rows=rows, expected=Segments.of(rows))


def _keys_of(rows: TensorRows) -> tuple[_Key, ...]:
    if not len(rows):
        return ()
    shared = rows.shared_of(0)
    names: Sequence[int | str | None] = descs_in(rows) or [shared._name]
    return tuple((shared.source, shared.launch, name) for name in names)


def _uncompared(rows: TensorRows, done: set[_Key]) -> list[TensorRows]:
    """Return the tiles of each checkpoint that is not done. `rows` are in dump order, and a label joins its descs."""
    groups = []
    by_kind = rows.grouped_by(lambda shared: (shared.source, shared.launch, shared._name, shared.data_type))
    for (source, launch, label, _), own in by_kind:
        has_desc = rows.shared_of(own[0]).desc is not None
        descs = np.unique(rows.desc[own]).tolist()
        descs = [desc for desc in descs if (source, launch, desc if has_desc else label) not in done]
        if len(left := own[np.isin(rows.desc[own], descs)]):
            is_one = rows.shared_of(left[0])._given_label
            groups += [left] if is_one else [left[part] for part in rows_by_group(group_rows(rows.desc[left])[1])]
    return [rows.take(group) for group in groups]


def entries_of(result: Outcome, rows: TensorRows) -> list[Entry]:
    """`rows` are all tensors in dump order, or none if all were compared."""
    entries = [Entry(judged) for judged in result.judged]
    done = {key for entry in entries if entry.point.compared for key in entry.keys}
    unplaced = {entry.keys: entry for entry in entries if not entry.point.compared}
    others = []
    for stack in _uncompared(rows, done):
        if entry := unplaced.pop(_keys_of(stack), None):
            entry.stack = stack
        else:
            others.append(Entry(None, stack))
    sources = list(dict.fromkeys(shared.source for shared in rows.shared_fields))
    return _in_flow_order(entries, others, result, sources)


def _in_flow_order(judged: list[Entry], others: list[Entry], result: Outcome, sources: list[str]) -> list[Entry]:
    """Put each of the others before the first judged checkpoint that follows it."""
    flows = {key: flow for flow, pairing in result.without_golden for key in _keys_of(pairing.members)}

    def as_dumped(entry: Entry) -> tuple[int, int, bool, int]:
        """Cube cores usually feed vector cores, and within a core the order is recorded."""
        if not len(entry.rows) or (shared := entry.rows.shared_of(0)).source not in sources:
            return len(sources), 0, True, 0
        is_after_cube = core_rank(shared.core).kind != CUBE
        return sources.index(shared.source), shared.launch or 0, is_after_cube, int(entry.rows.order.min())

    places = [(as_dumped(entry), entry.judged.flow) for entry in judged if entry.judged]
    ranks: dict[Entry, tuple[Any, ...]] = {entry: (number, True) for number, entry in enumerate(judged)}
    for entry in others:
        place, flow = as_dumped(entry), flows.get(entry.keys[0])
        follow = (at > place if flow is None else (at[:2], its_flow) > (place[:2], flow) for at, its_flow in places)
        number = next((number for number, follows in enumerate(follow) if follows), len(judged))
        ranks[entry] = (number, False, place[:2], flow or 0, place)
    return sorted(ranks, key=ranks.__getitem__)


def findings_by_entry(entries: list[Entry], findings: list[Finding]) -> dict[Entry, list[Finding]]:
    """A finding that stands for several launches belongs to the first of them."""
    by_name = defaultdict(list)
    for entry in entries:
        for *launch, name in entry.keys:
            by_name[name].append((launch, entry))
    found = defaultdict(list)
    for one in (one for one in findings if one.loop is not None or one.desc is not None):
        alike = by_name[one.label if one.desc is None else one.desc]
        fitting = [
            entry for (source, launch), entry in alike if one.source in (None, source) and one.launch in (None, launch)
        ]
        if fitting:  # a desc that is dumped in two types makes two checkpoints
            found[next((entry for entry in fitting if entry.cell_at(one) is not None), fitting[0])].append(one)
    return found
