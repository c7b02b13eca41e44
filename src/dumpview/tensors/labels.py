"""`--labels FILE`: names for descs, each perhaps with a shape and a layout."""

import re
import sys
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.batch import Batch, TensorRows
from dumpview.model.columns import Ints, group_rows, ints
from dumpview.model.errors import OptionError
from dumpview.model.ranges import Ranges
from dumpview.model.records import Other, Timestamp
from dumpview.tensors.shapes import Shape, parse_layout, parse_shape

_EXAMPLE = 'write `copy_in = 100`, `tiles = "200..299"`, or a table `[scores]` with desc, shape and layout'


class Label(NamedTuple):
    name: str
    descs: Ranges
    shape: Shape | None
    layout: str | None


def _label(name: str, entry: Any) -> Label:
    entry = entry if isinstance(entry, dict) else {"desc": entry}
    if not re.fullmatch(r"[^\s,\[\]%{}]{1,100}", name) or not name.isprintable():
        raise OptionError("a name takes up to 100 characters, and no space, comma, bracket or %")
    if unknown := entry.keys() - {"desc", "shape", "layout"}:
        raise OptionError(f"the key {min(unknown)!r} is unknown; {_EXAMPLE}")
    try:
        descs = Ranges.parse(entry.get("desc"), "desc")
    except OptionError as error:
        raise OptionError(f"{error}; {_EXAMPLE}") from None
    if not descs:
        raise OptionError(f"it has no desc; {_EXAMPLE}")
    return Label(name, descs, parse_shape(entry.get("shape")), parse_layout(entry.get("layout")))


def _load(path: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    from dumpview.io.text import decode_file

    try:
        with open(path, "rb") as file:
            return dict(tomllib.loads(decode_file(file.read())))
    except OSError as error:
        raise OptionError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise OptionError(f"{path}: this is no TOML ({error}); {_EXAMPLE}") from None


class Labels:
    def __init__(self, path: str | None = None) -> None:
        self.by_name: dict[str, Label] = {}
        for name, entry in (_load(path) if path else {}).items():
            try:
                self.by_name[name] = _label(name, entry)
            except OptionError as error:
                raise OptionError(f"{path}: label {name!r}: {error}") from None
        spans = sorted((*span, label.name) for label in self.by_name.values() for span in label.descs.spans)
        for (_, last, one), (first, _, other) in pairwise(spans):
            if first <= last:
                raise OptionError(f"{path}: desc {first} is named twice, as {one} and as {other}")
        self._firsts, self._lasts = (ints([span[end] for span in spans]) for end in (0, 1))
        self._names = [name for *_, name in spans]

    def _spans_of(self, descs: Ints) -> Ints:
        """-1 where a desc has no name."""
        span = np.searchsorted(self._firsts, descs, "right") - 1
        return np.where(descs <= self._lasts[span], span, -1)

    def apply(self, batch: Batch) -> Batch:
        if not self.by_name:
            return batch
        others = [(order, self._named(record)) for order, record in batch.others]
        return Batch(self._tensors(batch.tensors), batch.messages, others)

    def _named(self, record: Other) -> Other:
        if isinstance(record, Timestamp) and record.desc < 1 << 63 and (span := self._spans_of(ints(record.desc))) >= 0:
            return replace(record, name=self._names[span])
        return record

    def _tensors(self, rows: TensorRows) -> TensorRows:
        spans = self._spans_of(rows.desc)
        firsts, shared = group_rows(rows.shared_index, spans)
        shared_fields = [
            rows.shared_fields[number] if span < 0 else replace(rows.shared_fields[number], label=self._names[span])
            for number, span in zip(rows.shared_index[firsts].tolist(), spans[firsts].tolist(), strict=True)
        ]
        return replace(rows, shared_fields=shared_fields, shared_index=shared)
