"""The filters that every command shares."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, Batch, TensorRows
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError
from dumpview.model.names import core_list, number_list
from dumpview.model.ranges import Choice, Ranges, words_of
from dumpview.model.records import RECORD_TYPES, Head, Located, Notice, Other, Tensor, Timestamp

_FILTERS = ("core", "launch", "type", "desc", "loop", "data_type", "position", "label")
_MOST_REMEMBERED = 10_000


def _core_pattern(word: str) -> tuple[str | None, Ranges]:
    match = re.fullmatch(r"(aiv|aic|simt)?[-_ ]?(?:([0-9]+)(?:\.\.(?:\1[-_]?)?([0-9]+))?)?", word)
    if not match or not (match[1] or match[2]):
        raise OptionError(f"core: {word!r} is no core, such as AIV-0, aiv0, AIV-0..3, AIC or SIMT")
    numbers = f"{match[2]}..{match[3] or match[2]}" if match[2] else None
    return match[1] and match[1].upper(), Ranges.parse(numbers, "core")


@dataclass
class Selection:
    """Values of one filter are alternatives, and all filters must hold."""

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
        # An empty list from a program asks for nothing, whereas no filter at all allows everything.
        self._nothing = any(getattr(self, name) is not None and not words_of(getattr(self, name)) for name in _FILTERS)
        self._cores = [_core_pattern(word) for word in words_of(self.core)]
        self._descs = Ranges.parse(self.desc, "desc")
        self._loops = Ranges.parse(self.loop, "loop")
        self._launches = Ranges.parse(self.launch, "launch")
        self._types = set(words_of(self.type))
        if wrong := self._types - set(RECORD_TYPES):
            raise OptionError(f"type: {wrong.pop()!r} is none of {', '.join(RECORD_TYPES)}")
        self._data_types = set(map(dtypes.canonical_name, words_of(self.data_type)))
        self._positions = set(words_of(self.position))
        self._labels = words_of(self.label)
        self._asks_tensors = bool(self._loops or self._data_types or self._positions or self._labels)
        self._asks_fields = self._asks_tensors or bool(self._descs)
        self.active = self._asks_fields or bool(self._cores or self._launches or self._types or self._nothing)
        self._seen: dict[str, set[Any]] = defaultdict(set)

    def wants_type(self, kind: str) -> bool:
        return not self._types or kind in self._types

    def wants_core(self, core: str | None) -> bool:
        if not self._cores:
            return True
        self._remember("core", [core])
        kind, _, number = (core or "").partition("-")
        index = int(number) if number.isdecimal() else None
        return any(wanted in (None, kind) and numbers.allows(index) for wanted, numbers in self._cores)

    def wants_checkpoint(self, desc: int | None, label: str | None) -> bool:
        return self._descs.allows(desc) and self._wants_label(label)

    def _wants_label(self, label: str | None) -> bool:
        return not self._labels or (label is not None and any(fnmatchcase(label.lower(), g) for g in self._labels))

    def mask(self, rows: TensorRows) -> Array:
        """Which of some held tensors pass."""
        if not (passing := self._passing(rows)).any():
            self._take_stock(Batch(rows))
        return passing

    def _passing(self, rows: TensorRows) -> Array:
        shared_fields = rows.broadcast([self._keeps_form(shared) for shared in rows.shared_fields])
        return shared_fields & self._descs.mask(rows.desc) & self._loops.mask(rows.loop)

    def apply(self, batch: Batch) -> Batch:
        if not self.active:
            return batch
        if not self.matched:
            self._take_stock(batch)
        tensors, messages = batch.tensors.take(self._passing(batch.tensors)), batch.messages
        kept = [self._keeps_any(shared, shared.type, shared.type == "assert") for shared in messages.shared_fields]
        if not all(kept):
            messages = messages.take(np.flatnonzero(np.array(kept)[messages.shared_index]))
        others = [(order, record) for order, record in batch.others if self._keeps_other(record)]
        # Heads and asserts that merely come along do not show that a filter matched.
        counted = Timestamp if self._asks_fields else Timestamp | Head
        self.matched |= bool(
            len(tensors)
            or (len(messages) and not self._asks_fields)
            or any(isinstance(record, counted) for _, record in others)
        )
        return Batch(tensors, messages, others)

    def no_match(self) -> str:
        """For a selection that matched nothing: the values that its filters could have had."""
        parts = []
        for name in _FILTERS:
            if words_of(getattr(self, name)):
                values = self._seen[name] - {None, ABSENT}
                spell: Any = {
                    "core": core_list,
                    **dict.fromkeys(("launch", "desc", "loop"), number_list),
                }.get(name)
                listing = spell(values) if spell else ", ".join(sorted(values)[:20])
                parts.append(f"{name.replace('_', ' ')} {listing}" if values else f"no {name.replace('_', ' ')}")
        return f"the filters match nothing; the input has {'; '.join(parts)}"

    def _keeps_place(self, record: Located) -> bool:
        return not self._nothing and self.wants_core(record.core) and self._launches.allows(record.launch)

    def _keeps_any(self, record: Located, kind: str, comes_along: bool) -> bool:
        return self._keeps_place(record) and self.wants_type(kind) and (comes_along or not self._asks_fields)

    def _keeps_form(self, shared: Tensor) -> bool:
        return (
            self._keeps_any(shared, "tensor", True)
            and (not self._data_types or shared.data_type.lower() in self._data_types)
            and (not self._positions or (shared.position or "").lower() in self._positions)
            and self._wants_label(shared.label)
        )

    def _keeps_other(self, record: Other) -> bool:
        if isinstance(record, Notice):
            return record.type == "problem" or record.core is None or self._keeps_place(record)
        if isinstance(record, Timestamp):
            return self._keeps_any(record, "timestamp", not self._asks_tensors and self._descs.allows(record.desc))
        return self._keeps_any(record, "head", True)

    def _remember(self, name: str, values: Iterable[Any]) -> None:
        if len(self._seen[name]) < _MOST_REMEMBERED:
            self._seen[name].update(values)

    def _take_stock(self, batch: Batch) -> None:
        rows: TensorRows = batch.tensors
        records = [
            *rows.shared_fields,
            *batch.messages.shared_fields,
            *(r for _, r in batch.others if not isinstance(r, Notice)),
        ]
        for name in ("launch", "type", "data_type", "position", "label"):
            self._remember(name, (getattr(record, name, None) for record in records))
        self._remember("desc", [*rows.desc.tolist(), *(r.desc for r in records if isinstance(r, Timestamp))])
        self._remember("loop", rows.loop.tolist())
