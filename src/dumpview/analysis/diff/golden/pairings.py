"""From all the tensors of an input and its goldens to a pairing for every checkpoint."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.golden.exported import exported_pairings, exported_rows
from dumpview.analysis.diff.golden.keys import Key, Keys, desc_in
from dumpview.analysis.diff.golden.placement import Placing, golden_name
from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.diff.pairing import Claim, Flaw, Pairing
from dumpview.analysis.diff.tolerance import Tolerance
from dumpview.analysis.select import Selection
from dumpview.formats.golden.reader import Golden
from dumpview.formats.golden.results import is_optional, results_of
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import group_rows, index_of_each, ints, rows_by_group
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import InputError, OptionError
from dumpview.model.names import TENSOR_KEY, short_list
from dumpview.model.records import CoreRank, core_rank
from dumpview.model.rounding import decimal_error, relative_error
from dumpview.model.verdict import Verdict
from dumpview.tensors.collect import checkpoint_names, launches_in, numbered, sources_in
from dumpview.tensors.infer.assign import infer
from dumpview.tensors.infer.groups import Doubt, Dumped, Group, checkpoints_in, joined
from dumpview.tensors.infer.matching import Goldens
from dumpview.tensors.infer.score import MOSTLY_RIGHT
from dumpview.tensors.infer.search import Search
from dumpview.tensors.infer.sides import Launch, Target
from dumpview.tensors.labels import Label, placement_of
from dumpview.tensors.placement import Placement
from dumpview.tensors.tiling import without_padding

_NONE_GIVEN, _IN_ORDER = Placement(), Placement(place="order")
_FINDING_RTOL = 1e-3  # at least, so that a float16 step that was not dumped does not keep tiles from being found
_INDEX_TYPES = ("int32", "uint32", "int64")
_OTHER_TYPES = ("float32", "float16", "bfloat16", "float64", "int32", "int64")  # that a raw golden often has


@dataclass(kw_only=True)
class GoldenPairer:
    """`chosen` marks the tensors that the filters keep. `cores` has those that ran, by source and launch."""

    dumped: Dumped
    chosen: Array
    golden: Golden
    selection: Selection
    placement: Placement
    tolerance: Tolerance
    coverage: str
    cores: Mapping[tuple[str, int | None], set[CoreRank]]
    on_progress: Callable[[int, int], None]

    def __post_init__(self) -> None:
        self._rows, self._labels = self.dumped.rows, self.dumped.view.labels.by_name
        self._keys, self._ranks = Keys(self._rows, self.dumped.view.labels), index_of_each(self.golden.tensors)
        self._sources = index_of_each(sources_in(self._rows))
        self._optional = {key for key, stored in self.golden.tensors.items() if is_optional(stored)}
        # A step's key is a name from the script, which only by chance is also a desc or a label.
        chance = self._optional - {label.golden for label in self._labels.values()}
        self._has_steps = self.golden.has_steps
        self._exported = exported_rows(self._rows, self.golden)
        keys = (key for key in self.golden.tensors if key not in self._exported)
        self._named = {key: [] if key in chance else self._keys.named_by(key) for key in keys}
        self._free = [
            key
            for key, rows in self._named.items()
            if key in chance or not (rows or self._keys.names_a_checkpoint(key))
        ]
        self._targets: dict[tuple[Key, DataType], Target] = {}
        self._goldens = Goldens(self._readable)
        self._steps = self._steps_done = 0

    def pairings(self) -> list[Pairing]:
        launches = list(self._launches())
        if len(self.golden.tensors) == 1 and self._free:
            launches = self._with_the_only_golden(launches)
        every = [group for groups in launches for group in groups]
        is_plain = {group for group in every if self._is_plain(group)}
        searched = [[group for group in groups if group not in is_plain] for groups in launches]
        for group in (group for groups in searched for group in groups if group.target):
            self._apply_given_places(group)
        self._steps = 2 * sum(map(len, searched))
        with np.errstate(all="ignore"):  # padding can hold any bits
            launches = infer([groups for groups in searched if groups], self._goldens, self._step)
            pairings = [self._pairing(group, groups) for groups in launches for group in groups]
        self.on_progress(self._steps, self._steps)
        pairings += [self._pairing(group, []) for group in every if group in is_plain]
        pairings += self._exported_pairings() if self._exported else []
        self._refuse_a_lost_placement(pairings)
        self._filtered_out = {one.golden.key for one in pairings if one.golden and not np.any(one.judged)}
        free = set(self._free)
        lost = [str(key) for key, rows in self._named.items() if not rows and key not in free]
        if free - self._optional - {one.golden.key for one in pairings if one.golden}:
            pairings += self._empty_checkpoints()
        return pairings + [self._never_dumped(key) for key in lost if self._is_asked_for(key)]

    def _exported_pairings(self) -> Iterator[Pairing]:
        own = ints(list(self._exported.values()))
        rows = without_padding(self._rows.take(own), self.dumped.stored.take(own))
        for pairing in exported_pairings(rows, self._exported, self.golden, self.chosen[own]):
            pairing.source = self._sources[pairing.members.shared_of(0).source]
            yield pairing

    def unused(self, outcome: Outcome) -> list[str]:
        """Return the goldens that no checkpoint has, not even one that the filters leave out."""
        used = {one.golden.key for one in outcome.judged if one.golden and not one.golden.doubt} | self._filtered_out
        return [golden_name(key) for key in self._free if key not in used and key not in self._optional]

    def _target(self, key: Key, dumped: DataType) -> Target:
        """The dump's type matters for a golden that does not name its own."""
        data_type, raw, shape = self.golden.values(key, dumped)
        target = Target(key, self._ranks[key], data_type, raw, shape, is_optional=key in self._optional)
        return self._targets.setdefault((key, data_type), target)

    def _readable(self, dumped: DataType) -> tuple[Target, ...]:
        targets = []
        for key in self._free:
            try:
                targets.append(self._target(key, dumped))
            except InputError:
                continue
        return tuple(target for target in targets if target.size)

    def _launches(self) -> Iterator[list[Group]]:
        rows = self._rows
        key_of, checkpoint_of = np.full((2, len(rows)), -1)
        for number, (key, some) in enumerate((key, some) for key, named in self._named.items() for some in named):
            key_of[some], checkpoint_of[some] = self._ranks[key], number
        type_of, keys = numbered(rows, attrgetter("data_type")), list(self._ranks)
        for place, every in launches_in(rows):
            if not len(own := every[~np.isin(every, list(self._exported.values()))]):
                continue
            launch, named = self._launch(rows.take(every), place), own[key_of[own] >= 0]
            groups = [
                Group(self.dumped, some, launch)
                for some in checkpoints_in(rows, own[(key_of[own] < 0) & (rows.count[own] > 0)])
            ]
            for some in rows_by_group(group_rows(checkpoint_of[named], type_of[named])[1]):
                first = named[some[0]]
                target = self._target(keys[key_of[first]], dtypes.named(rows.shared_of(first).data_type))
                groups.append(Group(self.dumped, named[some], launch, target))
            yield groups

    def _launch(self, rows: TensorRows, place: tuple[str, int | None]) -> Launch:
        in_use, labels = rows.shared_in_use(), self._labels.values()
        rtols = [dtypes.named(shared.data_type).rtol for shared in in_use]
        rtols += [stored.data_type.rtol for stored in results_of(self.golden).tensors.values() if stored.data_type]
        roundings = [stored.rounding for stored in self.golden.tensors.values()]
        rtols.append(relative_error(roundings))
        rtol = max(filter(None, [_FINDING_RTOL, self.tolerance.rtol, *rtols, *(label.rtol for label in labels)]))
        cores = {core_rank(shared.core) for shared in in_use} | self.cores.get(place, set())
        return Launch(rtol, (self.tolerance.atol or 0) + decimal_error(roundings), frozenset(cores))

    def _step(self) -> None:
        self._steps_done = min(self._steps_done + 1, self._steps - 1)
        self.on_progress(self._steps_done, self._steps)

    def _with_the_only_golden(self, launches: list[list[Group]]) -> list[list[Group]]:
        """Give it to the checkpoint that the filters or the dump leave. A range of descs is one checkpoint."""
        picked = self._rows.take(self.chosen)
        labels = {shared.label for shared in picked.shared_in_use()}
        is_named = (len(labels) == 1 and None not in labels) or (
            self.selection.desc is not None and ABSENT not in picked.desc
        )
        chosen = [[group for group in groups if self.chosen[group.members].any()] for groups in launches]
        if not is_named and (len(checkpoint_names(picked)) > 1 or any(len(groups) > 1 for groups in chosen)):
            return launches
        for groups, own in zip(launches, chosen, strict=True):
            groups[:] = [group for group in groups if group not in own]
            for kind in dict.fromkeys(group.kind for group in own):
                groups.append(joined([group for group in own if group.kind == kind]))
                groups[-1].target = self._target(self._free[0], dtypes.named(kind.data_type))
        return launches

    def _refuse_a_lost_placement(self, pairings: list[Pairing]) -> None:
        is_placed = any(one.golden and not one.golden.doubt for one in pairings)
        if len(self.golden.tensors) == 1 and self._free and self.placement != _NONE_GIVEN and not is_placed:
            names = checkpoint_names(self._rows.take(self.chosen))
            is_filtered = self.selection.desc is not None or self.selection.label
            template = (
                "one golden needs exactly one checkpoint, but the filters keep {count:,}: {names}"
                if is_filtered
                else "one golden needs exactly one checkpoint; pick it with --desc or --label: {names}"
            )
            raise OptionError(Text(template, count=len(names), names=short_list(names)))

    def _label_of(self, group: Group) -> Label | None:
        return self._labels.get(group.kind.label or "")

    def _is_plain(self, group: Group) -> bool:
        """Return whether it is a whole tensor with a golden of its own, or has nothing to search for."""
        if not group.target:
            return False
        first = self._rows.shared_of(group.members[0])
        is_whole = first.core is None and first.desc is None
        is_empty = not group.target.size or not group.rows.count.any()
        return is_empty or bool(len(group.members) == 1 and is_whole and self.placement == _NONE_GIVEN)

    def _apply_given_places(self, group: Group) -> None:
        label, chosen = self._label_of(group), self.chosen[group.members]
        if placement := placement_of(label, self.placement):
            kept = self.dumped.stored.sizes[group.members][chosen].sum()
            if group.target and not placement.exact and kept == group.target.size:
                group.keep(chosen)  # the golden is of just the tiles that the filters keep
            group.given = placement.tiling(group.rows, group.tiles.stored)
        elif label and label.tiles:
            is_listed = self.dumped.stored.placed[group.members]
            if label.running and is_listed.any():
                group.running = group.members[~is_listed]
                group.keep(is_listed)
            group.given = group.tiles.stored

    def _pairing(self, group: Group, launch: list[Group]) -> Pairing:
        source = self._sources[self._rows.shared_of(group.members[0]).source]
        if not launch:
            group.given = _IN_ORDER.tiling(group.rows, self.dumped.stored.take(group.members))
        elif group.match and not group.given and group.doubt in (None, Doubt.RUNNER_UP):
            self._apply_given_places(group)  # the values have told the golden, and the user tells the places
        target = group.match.target if group.match else group.target
        if not target:
            return Pairing(source=source, members=group.rows, judged=self.chosen[group.members])
        label = self._label_of(group)
        return Placing(
            group=group,
            target=target,
            others=[other.match for other in launch if other.match and other is not group],
            source=source,
            chosen=self.chosen[group.members],
            placement=(placement_of(label, self.placement) if launch else _IN_ORDER) if group.given else None,
            coverage=label.coverage if label and label.coverage and self.coverage == "regular" else self.coverage,
            claim=_claim(group, launch, has_trace=self._has_steps),
            step=self.golden.tensors[target.key].step,
            rounding=self.golden.tensors[target.key].rounding,
            other_type=self._other_raw_type(group, target),
        ).pairing()

    def _other_raw_type(self, group: Group, target: Target) -> str | None:
        """Return the type as which a raw golden holds the checkpoint's values, if the dump's own type does not."""
        if self.golden.forced or not self.golden.is_raw_at(target.key) or not group.match or group.match.bits > 0:
            return None
        for data_type in (dtypes.KNOWN[name] for name in _OTHER_TYPES if name != group.kind.data_type):
            for other in (other for other in self._goldens.readable(data_type) if other.key == target.key):
                if Search(group.tiles, self._goldens.index(other), []).best().right_share >= MOSTLY_RIGHT:
                    return data_type.name
        return None

    def _is_asked_for(self, key: str) -> bool:
        """Return whether the filters leave room for a key that no tensor has."""
        if TENSOR_KEY.match(key):
            return not self.selection.active
        if self.selection.position:
            return False
        if (desc := desc_in(key)) is not None:
            return self.selection.wants_checkpoint(desc, None)
        labels = [self._labels[name] for name in self._keys.labels_of(key) if name in self._labels]
        places: list[tuple[int | None, str]] = [
            (first, label.name) for label in labels for first, _ in label.descs.spans
        ]
        return any(self.selection.wants_checkpoint(*place) for place in places or [(None, key)])

    def _empty_checkpoints(self) -> Iterator[Pairing]:
        """A desc that was only ever dumped with no values may be that of an unused golden."""
        rows = self._rows
        is_empty = self.chosen & ~np.isin(rows.desc, rows.desc[rows.count > 0]) & (rows.desc != ABSENT)
        for some in checkpoints_in(rows, np.flatnonzero(is_empty)) if is_empty.any() else ():
            pairing = Pairing(source=self._sources[rows.shared_of(some[0]).source], members=rows.take(some))
            text = Text("it was dumped with no values, while a golden is unused")
            pairing.add_flaw(pairing.members, "size", Verdict.INCOMPLETE, text, actual=0, expected=0)
            yield pairing

    def _never_dumped(self, key: str) -> Pairing:
        size, desc = self._target(key, dtypes.KNOWN["uint16"]).size, desc_in(key)
        template = (
            "the golden's key {key!r} names a checkpoint that was not dumped: 0 values, where {size:,} are expected"
        )
        place = (None, None, None, desc, None, key if desc is None else None)
        missing = Difference("missing", *place, 0, size, Text(template, key=key, size=size), golden_key=key)
        return Pairing(source=0, flaws=[Flaw(missing, Verdict.INCOMPLETE)])


def _claim(group: Group, launch: list[Group], *, has_trace: bool) -> Claim:
    match = group.match
    if group.doubt is Doubt.EARLIER_STEP:
        return Claim.EARLIER_STEP
    if match and match.target.is_optional and not group.target and group.doubt is not Doubt.RESEMBLES:
        return Claim.STEP
    if group.target or group.given or group.doubt or not match or group.is_result:
        return Claim.KNOWN
    if group.is_repeat:
        return Claim.REPEAT
    if has_trace:
        return Claim.SECOND_RESULT
    # A script saves its results last. So all the goldens after a second result belong to later checkpoints.
    later = {one.match.target.rank for one in launch if one.match and one.first_dumped > group.first_dumped}
    is_trailing = match.target.rank > 0 and later >= set(range(match.target.rank + 1, max(later, default=0) + 1))
    if not is_trailing or not (match.is_whole or match.shares_holes):
        return Claim.FOUND
    # Right indices say nothing about the values that go with them.
    ends_in_indices = any(one.is_result and one.kind.data_type in _INDEX_TYPES for one in launch)
    return Claim.KNOWN if ends_in_indices and group.kind.data_type not in _INDEX_TYPES else Claim.SECOND_RESULT
