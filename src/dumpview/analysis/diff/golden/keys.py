"""Which tensors a golden is for, as far as its key, its size or the filters tell without a search."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from operator import attrgetter

import numpy as np

from dumpview.analysis.select import Selection
from dumpview.formats.golden.golden import Golden
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, ints
from dumpview.model.dtypes import Array
from dumpview.model.names import TENSOR_KEY
from dumpview.model.ranges import Choice
from dumpview.tensors.collect import numbered
from dumpview.tensors.labels import Labels

Key = str | None  # None is that of a golden that is a single array
_DESC_KEY = re.compile(r"(?:desc|index)?[-_ ]?(0x[0-9a-f]{1,15}|[0-9]{1,18})")
_TILES_TRIED, _START_BYTES = 64, 16
_OPERATOR_LABEL = re.compile(r"(input|output|buffer)\.[0-9]+")


def desc_in(key: str) -> int | None:
    match = _DESC_KEY.fullmatch(key.lower())
    return int(match[1], 16 if "x" in match[1] else 10) if match else None


class Keys:
    def __init__(self, rows: TensorRows, labels: Labels) -> None:
        self._rows, self._labels = rows, labels
        self._by_desc = np.argsort(rows.desc, kind="stable")
        self._descs = rows.desc[self._by_desc]
        self._by_label = {label: some for label, some in rows.grouped_by(lambda shared: shared.label) if label}
        self._labels_of: dict[str, list[str]] = defaultdict(list)  # by a key in lower case
        for name in {*self._by_label, *labels.by_name}:
            label = labels.by_name.get(name)
            self._labels_of[(label.golden if label and label.golden else name).lower()].append(name)

    def named_by(self, key: Key) -> list[Ints]:
        """The rows of each checkpoint that this key is for."""
        if key is None:
            return []
        names = sorted(self._labels_of.get(key.lower(), ()))
        exact = [name for name in names if name == key or self._golden_of(name)]
        if labelled := [self._by_label[name] for name in exact or names if name in self._by_label]:
            return labelled
        if (desc := desc_in(key)) is None:
            return []
        rows = self._by_desc[self._descs.searchsorted(desc) : self._descs.searchsorted(desc, "right")]
        return [rows] if len(rows) else []

    def _golden_of(self, name: str) -> str | None:
        return self._labels.by_name[name].golden if name in self._labels.by_name else None

    def names_a_checkpoint(self, key: Key) -> bool:
        """Whether the key is for some desc or label, so that it is a finding if that was never dumped."""
        if key is None:
            return False
        of_an_operator = _OPERATOR_LABEL.fullmatch(key) and any(map(_OPERATOR_LABEL.fullmatch, self._by_label))
        return bool(
            desc_in(key) is not None or TENSOR_KEY.match(key) or key.lower() in self._labels_of or of_an_operator
        )

    def labels_of(self, key: str) -> list[str]:
        return sorted(self._labels_of.get(key.lower(), ()))


def is_raw_golden(golden: Golden, rows: TensorRows, chosen: Array) -> bool:
    """Whether a file that looks like something else holds the numbers of a checkpoint all the same."""
    data = golden.tensors[None].data
    types = [golden.forced or dtypes.named(shared.data_type) for shared in rows.shared_fields]
    sizes = rows.count * rows.broadcast([data_type.itemsize for data_type in types])
    launch = numbered(rows, attrgetter("source", "launch"))
    for some, checkpoint in product((np.ones_like(chosen), chosen), (rows.desc, numbered(rows, attrgetter("label")))):
        if len(data) in np.bincount(group_rows(launch[some], checkpoint[some])[1], sizes[some]):
            return True
    return _holds_starts_of_tiles(bytes(data), rows.take(chosen))


def _holds_starts_of_tiles(data: bytes, rows: TensorRows) -> bool:
    """Padding and sampling change the size, but not the first values of a tile."""
    for row in np.unique(ints(np.linspace(0, len(rows) - 1, min(len(rows), _TILES_TRIED)))).tolist():
        tensor = rows.record(row)
        data_type = dtypes.named(tensor.data_type)
        start = data_type.to_bytes(tensor._raw[:_START_BYTES])[:_START_BYTES]
        varied = len(set(start)) > _START_BYTES // 2
        if varied and len(data) % data_type.itemsize == 0 and start in data:
            return True
    return False


def with_their_checkpoints(rows: TensorRows, chosen: Array, filters: Mapping[str, Choice]) -> Array:
    """Return the chosen tiles with those that decide where they lie: other cores and loops, and their label's descs."""
    picked = rows.take(chosen).shared_in_use()
    needed = Selection(**{name: filters[name] for name in ("launch", "position", "label") if name in filters}).mask(
        rows
    )
    if "data_type" in filters:
        types = {shared.data_type for shared in picked}
        needed &= rows.broadcast([shared.data_type in types for shared in rows.shared_fields])
    if "desc" in filters:
        labels = {shared.label for shared in picked} - {None}
        same_label = rows.broadcast([shared.label in labels for shared in rows.shared_fields])
        needed &= same_label | Selection(desc=filters["desc"]).mask(rows)
    return needed
