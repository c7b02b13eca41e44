"""The filters that every command shares."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from dumpview.messages import SEMICOLON, Text, joined
from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, TENSOR_COLUMNS, Batch, TensorRows
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError, not_one_of
from dumpview.model.names import core_list, number_list, short_list
from dumpview.model.ranges import Choice, Ranges, words_of
from dumpview.model.records import RECORD_TYPES, CoreLaunch, Head, Located, Notice, Record, Tensor

# Each filter, and how a message names its values. The second is for an input that has none.
_FILTER_TEMPLATES = {
    "core": ("core {values}", "no core"),
    "launch": ("launch {values}", "no launch"),
    "type": ("type {values}", "no type"),
    "desc": ("desc {values}", "no desc"),
    "loop": ("loop {values}", "no loop"),
    "data_type": ("data type {values}", "no data type"),
    "position": ("position {values}", "no position"),
    "label": ("label {values}", "no label"),
}
_FILTERS = tuple(_FILTER_TEMPLATES)
_ALONG_WITH_THEIR_CORE = ("head", "assert")  # the types that stay, though they lack a field that a filter asks for
_MOST_REMEMBERED = 10_000
_LISTINGS: dict[str, Callable[[Any], str]] = {
    "core": core_list,
    "launch": number_list,
    "desc": number_list,
    "loop": number_list,
}


class _Cores(NamedTuple):
    kind: str | None  # AIV, AIC or SIMT; None for any
    numbers: Ranges


def _parse_cores(word: str) -> _Cores:
    match = re.fullmatch(r"(aiv|aic|simt)?[-_ ]?(?:([0-9]+)(?:\.\.(?:\1[-_]?)?([0-9]+))?)?", word)
    kind, first, last = match.groups() if match else (None, None, None)
    if not (kind or first):
        template = "core: {word!r} is not the name of a core, such as AIV-0, aiv0, AIV-0..3, AIC or SIMT"
        raise OptionError(Text(template, word=word))
    numbers = f"{first}..{last or first}" if first else None
    return _Cores(kind.upper() if kind else None, Ranges.parse(numbers, "core"))


@dataclass
class Selection:
    """Values of one filter are alternatives, and all filters must hold.

    A filter looks at the record's field of the same name, so a new type of record needs no code here.
    """

    core: Choice = None
    desc: Choice = None
    loop: Choice = None
    launch: Choice = None
    type: Choice = None
    data_type: Choice = None
    position: Choice = None
    label: Choice = None
    matched: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._given = [name for name in _FILTERS if words_of(getattr(self, name))]
        # An empty list from a program asks for nothing, whereas no filter at all allows everything.
        self._nothing = any(getattr(self, name) is not None and name not in self._given for name in _FILTERS)
        self._cores = [_parse_cores(word) for word in words_of(self.core)]
        self._descs = Ranges.parse(self.desc, "desc")
        self._loops = Ranges.parse(self.loop, "loop")
        self._launches = Ranges.parse(self.launch, "launch")
        self._types = set(words_of(self.type))
        if wrong := self._types - set(RECORD_TYPES):
            raise not_one_of("type", wrong.pop(), RECORD_TYPES)
        data_types, positions = set(map(dtypes.canonical_name, words_of(self.data_type))), words_of(self.position)
        self._labels = words_of(self.label)
        tests: dict[str, Callable[[Any], bool]] = {
            "desc": self._descs.allows,
            "loop": self._loops.allows,
            "data_type": lambda name: (name or "").lower() in data_types,
            "position": lambda name: (name or "").lower() in positions,
            "label": self._wants_label,
        }
        # Few values recur in many records.
        self._field_tests = {name: lru_cache(1024)(test) for name, test in tests.items() if name in self._given}
        self.wants_core = lru_cache(1024)(self._wants_core)
        self.active = bool(self._given) or self._nothing
        self._seen: dict[str, set[Any]] = defaultdict(set)
        self._partly_remembered: set[str] = set()

    def wants_type(self, kind: str) -> bool:
        return not self._types or kind in self._types

    def _wants_core(self, core: str | None) -> bool:
        if not self._cores:
            return True
        self._remember("core", [core])
        kind, _, number = (core or "").partition("-")
        index = int(number) if number.isdecimal() else None
        return any(wanted in (None, kind) and numbers.allows(index) for wanted, numbers in self._cores)

    def wants_core_launch(self, place: Located | CoreLaunch) -> bool:
        if self._nothing or not self.wants_core(place.core):
            return False
        return self.launch is None or self._launches.allows(place.launch)

    def is_affected_by(self, report: Located) -> bool:
        """Whether a warning or a fault may be about what is selected. One that names no core may be about any."""
        return report.core is None or self.wants_core_launch(report)

    def wants_checkpoint(self, desc: int | None, label: str | None) -> bool:
        return self._descs.allows(desc) and self._wants_label(label)

    def _wants_label(self, label: str | None) -> bool:
        if not self._labels:
            return True
        # As a glob, `out[i]` would not fit the label `out[i]`.
        return label is not None and any(
            label.lower() == one or fnmatchcase(label.lower(), one) for one in self._labels
        )

    def mask(self, rows: TensorRows) -> Array:
        """Which of some held tensors pass. If none does, `no_match` can say what they have instead."""
        if not (passing := self.passing(rows)).any():
            self._remember_values(Batch(rows))
        return passing

    def passing(self, rows: TensorRows) -> Array:
        by_shared_fields = rows.broadcast([self._keeps(shared) for shared in rows.shared_fields])
        return by_shared_fields & self._descs.mask(rows.desc) & self._loops.mask(rows.loop)

    def apply(self, batch: Batch) -> Batch:
        if not self.active:
            return batch
        if not self.matched:
            self._remember_values(batch)
        tensors, messages = batch.tensors.take(self.passing(batch.tensors)), batch.messages
        kept = [self._keeps(shared) for shared in messages.shared_fields]
        if not all(kept):
            messages = messages.take(np.flatnonzero(np.array(kept)[messages.shared_index]))
        others = [(order, record) for order, record in batch.others if self._keeps(record)]
        selected = replace(batch, tensors=tensors, messages=messages, others=others)
        self.matched = self.matched or self._shows_a_match(selected)
        return selected

    def _shows_a_match(self, selected: Batch) -> bool:
        """Notices do not, and neither do heads, asserts and faults that merely come along."""
        if len(selected.tensors) or (len(selected.messages) and not self._field_tests):
            return True
        others = (record for _, record in selected.others if not isinstance(record, Notice))
        return any(self.wants_core_launch(record) and self._fields_match(record) for record in others)

    def no_match(self) -> str:
        """For a selection that matched nothing: the values that its filters could have had."""
        values = joined(map(self._values_of, self._given), SEMICOLON)
        return Text("the filters match nothing; the input has {values}", values=values)

    def _values_of(self, name: str) -> str:
        values, (some, none) = self._seen[name] - {None, ABSENT}, _FILTER_TEMPLATES[name]
        if not values:
            return Text(none)
        listing = _LISTINGS[name](values) if name in _LISTINGS else short_list(sorted(values), most=20)
        if name in self._partly_remembered:
            listing = Text("{values}, and others that were not counted", values=listing)
        return Text(some, values=listing)

    def _keeps(self, record: Record) -> bool:
        if isinstance(record, Notice):
            return record.type == "problem" or self.is_affected_by(record)
        if record.type == "fault":  # a crash ends the run for every core and checkpoint
            return self.wants_type(record.type) and not self._nothing
        if not (self.wants_core_launch(record) and self.wants_type(record.type)):
            return False
        return record.type in _ALONG_WITH_THEIR_CORE or self._fields_match(record)

    def _fields_match(self, record: Record) -> bool:
        """A tensor stands for many rows. Their desc and loop are columns, and are left to the caller."""
        return all(
            test(getattr(record, "_name" if name == "label" else name, None))
            for name, test in self._field_tests.items()
            if not (isinstance(record, Tensor) and name in TENSOR_COLUMNS)
        )

    def _remember(self, name: str, values: Iterable[Any]) -> None:
        if len(self._seen[name]) < _MOST_REMEMBERED:
            self._seen[name].update(values)
        elif name not in self._partly_remembered and set(values) - self._seen[name] - {None, ABSENT}:
            self._partly_remembered.add(name)

    def _remember_values(self, batch: Batch) -> None:
        others = [record for _, record in batch.others if not isinstance(record, Notice)]
        records = [*batch.tensors.shared_fields, *batch.messages.shared_fields, *others]
        for name in ("launch", "type", "data_type", "position", "label"):
            self._remember(name, (getattr(record, name, None) for record in records))
        for name in ("desc", "loop"):
            self._remember(name, getattr(batch.tensors, name).tolist())
            self._remember(name, (getattr(record, name, None) for record in others))


@dataclass(frozen=True, kw_only=True, slots=True)
class Filtered:
    """A batch before and after the filters.

    No filter may change a fact about what it keeps. So whatever follows from a record's surroundings, such as the
    chip, the use of a core's buffer or the number in a file's name, is taken from `whole`.
    """

    whole: Batch  # labelled, but not retyped. A reader may have skipped the slots of other cores
    kept: Batch
    selection: Selection

    def heads(self) -> list[Head]:
        """Those of the selected cores and launches, whatever `--type` says."""
        heads = (record for _, record in self.whole.others if isinstance(record, Head))
        return [head for head in heads if self.selection.wants_core_launch(head)]

    def kept_other_ids(self) -> set[int]:
        """The `id` of each of `whole.others` that is kept."""
        return {id(record) for _, record in self.kept.others}

    def tensors_left_out(self) -> TensorRows:
        """The other tensors of the selected cores and launches."""
        rows = self.whole.tensors
        if len(rows) == len(self.kept.tensors):
            return TensorRows()
        in_place = rows.broadcast([self.selection.wants_core_launch(shared) for shared in rows.shared_fields])
        return rows.take(in_place & ~self.selection.passing(rows))
