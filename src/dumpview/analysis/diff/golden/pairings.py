"""From all the tensors of an input and its goldens to a pairing for every checkpoint."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dumpview.analysis.diff.golden.assigning import Launch
from dumpview.analysis.diff.golden.checkpoints import Goldens, Group, Key, golden_name, groups_in
from dumpview.analysis.diff.golden.guessing import HOW_TO_NAME
from dumpview.analysis.diff.golden.keys import Keys, desc_in
from dumpview.analysis.diff.golden.placing import Placing
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.result import Difference
from dumpview.analysis.select import Selection
from dumpview.formats.golden.reader import Golden
from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import Ints, index_of_each, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError
from dumpview.model.names import TENSOR_KEY, short_list
from dumpview.tensors.collect import checkpoint_names
from dumpview.tensors.labels import Label
from dumpview.tensors.placement import Placement
from dumpview.tensors.view import View

_NONE_GIVEN, _IN_ORDER = Placement(), Placement(place="order")
_MOST_INFERRED = 256  # checkpoints with a key; of more, those that have their golden's size lie end to end


@dataclass(kw_only=True)
class GoldenPairer:
    """`rows` are in dump order, and `chosen` marks those that the filters keep."""

    rows: TensorRows
    chosen: Array
    dumped_places: dict[int, Ints]
    golden: Golden
    selection: Selection
    placement: Placement
    view: View
    coverage: str
    on_progress: Callable[[int, int], None]
    unused_goldens: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._goldens, self._keys = Goldens(self.golden), Keys(self.rows, self.view.labels)
        self._sources = index_of_each(shared.source for shared in self.rows.shared_fields)
        launches = [(shared.source, shared.launch) for shared in self.rows.shared_fields]
        numbers = index_of_each(launches)
        self._launch_of = ints(self.rows.broadcast([numbers[launch] for launch in launches]))
        self._named = {key: self._keys.named_by(key) for key in self.golden.tensors}
        self._free = [key for key, rows in self._named.items() if not rows and not self._keys.names_a_checkpoint(key)]
        self._steps = self._steps_done = 0

    def pairings(self) -> list[Pairing]:
        with np.errstate(all="ignore"):  # padding can hold any bits
            groups = self._groups()
        used = {group.key for group in groups if group.has_golden}
        self.unused_goldens = [golden_name(key) for key in self._free if key not in used]
        lost = [str(key) for key, rows in self._named.items() if not rows and key not in self._free]
        lost = [key for key in lost if self._is_asked_for(key)]
        if not (used or lost or any(group.unplaced for group in groups)):
            self._mark_as_not_found(groups)
        return [*map(self._pairing, groups), *map(self._never_dumped, lost)]

    def _groups(self) -> list[Group]:
        launches = list(self._launches())
        self._steps = 4 * sum(len(launch.groups) for launch in launches)
        keys_by_name: dict[str, list[Key]] = {}
        for launch in launches:
            launch.match(self._free, keys_by_name)
        if len(self.golden.tensors) == 1 and self._free and self._picks_one_checkpoint(launches):
            for launch in launches:
                launch.force(lambda group: bool(self.chosen[group.members].any()), self._free[0])
        claimed = {group.key for launch in launches for group in launch.groups if group.has_golden}
        for launch in launches:
            launch.guess(self._free, [key for key in self._free if key not in claimed], keys_by_name)
        self.on_progress(self._steps, self._steps)
        return [group for launch in launches for group in launch.groups]

    def _launches(self) -> Iterator[Launch]:
        named: dict[int, list[Group]] = {}
        is_named = np.zeros(len(self.rows), bool)
        types = ints(
            self.rows.broadcast(
                [
                    list(dtypes.KNOWN).index(s.data_type) if s.data_type in dtypes.KNOWN else -1
                    for s in self.rows.shared_fields
                ]
            )
        )
        for key, checkpoints in self._named.items():
            for rows in checkpoints:
                is_named[rows] = True
                parts = rows_by_group(self._launch_of[rows] * 64 + types[rows]) if len(rows) > 1 else [ints([0])]
                for some in parts:
                    group = Group(self.rows, rows[some], named=True).assign(key)
                    named.setdefault(int(self._launch_of[rows[some[0]]]), []).append(group)
        for rows in rows_by_group(self._launch_of):
            unnamed = groups_in(self.rows, rows[~is_named[rows]])
            yield Launch(
                named.get(int(self._launch_of[rows[0]]), []),
                unnamed,
                goldens=self._goldens,
                needs_tiling=self._needs_tiling,
                on_step=self._step,
                holes_are_findings=lambda group: self._coverage_of(group) != "any",
            )

    def _step(self) -> None:
        self._steps_done = min(self._steps_done + 1, self._steps - 1)
        self.on_progress(self._steps_done, self._steps)

    def _picks_one_checkpoint(self, launches: list[Launch]) -> bool:
        """Whether the filters, or the dump itself, leave only one checkpoint for the only golden."""
        picked = self.rows.take(self.chosen)
        labels = {shared.label for shared in picked.shared_in_use()}
        if (len(labels) == 1 and None not in labels) or (self.selection.desc is not None and ABSENT not in picked.desc):
            return True
        if len(names := checkpoint_names(picked)) == 1:
            return True
        if self.placement != _NONE_GIVEN and not any(g.has_golden for launch in launches for g in launch.groups):
            is_filtered = self.selection.desc is not None or self.selection.label
            how = f"the filters keep {len(names):,}" if is_filtered else "pick it with --desc or --label"
            raise OptionError(f"one golden needs one checkpoint; {how}: {short_list(names)}")
        return False

    def _label_of(self, group: Group) -> Label | None:
        return self.view.labels.by_name.get(group.label or "")

    def _placement_of(self, group: Group) -> Placement | None:
        """None if it is left to the values, or to the tiles that a label lists."""
        label = self._label_of(group)
        if self.placement != _NONE_GIVEN:
            return self.placement
        if label and label.placement:
            return label.placement
        first = self.rows.shared_of(group.members[0])
        is_a_whole_tensor = (first.core is None and first.desc is None) or TENSOR_KEY.match(group.key or "")
        if is_a_whole_tensor and len(group.members) == 1:
            return _IN_ORDER
        if len(self._named) > _MOST_INFERRED and group.total == self._goldens.target(group.key, group.data_type).size:
            return _IN_ORDER if len(group.members) == 1 else None
        return None

    def _coverage_of(self, group: Group) -> str:
        label = self._label_of(group)
        return label.coverage if label and label.coverage and self.coverage == "regular" else self.coverage

    def _lists_tiles(self, group: Group) -> bool:
        label = self._label_of(group)
        is_exported = TENSOR_KEY.match(group.key or "")
        return self.placement == _NONE_GIVEN and label is not None and bool(label.tiles) and not is_exported

    def _needs_tiling(self, group: Group) -> bool:
        return self._placement_of(group) is None and not self._lists_tiles(group)

    def _mark_as_not_found(self, groups: list[Group]) -> None:
        for group in groups:
            group.unplaced = (
                "its values are in no golden, and none has a size that fits it. Are the goldens of this run? "
                + HOW_TO_NAME.format(desc=group.desc)
            )

    def _pairing(self, group: Group) -> Pairing:
        label = self._label_of(group)
        placing = Placing(
            group=group,
            source=self._sources[self.rows.shared_of(group.members[0]).source],
            chosen=self.chosen[group.members],
            goldens=self._goldens,
            coverage=self._coverage_of(group),
            dumped_places=self.dumped_places,
        )
        if group.unplaced:
            return placing.unplaced(group.unplaced)
        if not group.has_golden:
            return placing.not_compared()
        placing.whole_shape = self.view.claim(self._goldens.target(group.key, group.data_type).size, group.label)
        if label and self._lists_tiles(group) and (tiling := label.tiling(group.rows)):
            return placing.pinned(tiling)
        if placement := self._placement_of(group):
            return placing.explicit(placement)
        return placing.inferred() if group.inference else placing.without_a_place()

    def _is_asked_for(self, key: str) -> bool:
        """Whether the filters leave room for a key that no tensor has."""
        if TENSOR_KEY.match(key):
            return not self.selection.active
        if self.selection.position:
            return False
        if (desc := desc_in(key)) is not None:
            return self.selection.wants_checkpoint(desc, None)
        labels = [
            self.view.labels.by_name[name] for name in self._keys.labels_of(key) if name in self.view.labels.by_name
        ]
        places: list[tuple[int | None, str]] = [
            (first, label.name) for label in labels for first, _ in label.descs.spans
        ]
        return any(self.selection.wants_checkpoint(*place) for place in places or [(None, key)])

    def _never_dumped(self, key: str) -> Pairing:
        size, desc = self._goldens.target(key, dtypes.KNOWN["uint16"]).size, desc_in(key)
        text = f"the golden's key {key!r} names a checkpoint that was not dumped: 0 values, where {size:,} are expected"
        nowhere: dict[str, Any] = dict.fromkeys(("source", "launch", "core", "loop"))
        label = key if desc is None else None
        pairing = Pairing(source=0)
        pairing.add_flaw(
            Difference(
                "missing", **nowhere, desc=desc, label=label, actual=0, expected=size, message=text, golden_key=key
            )
        )
        return pairing
