"""The goldens whose key says which tensors they are for: a desc, a label, or a name from `export`."""

import re
from collections import defaultdict
from functools import cached_property

import numpy as np

from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, ints
from dumpview.model.names import TENSOR_KEY, tensor_key
from dumpview.tensors.labels import Labels

Key = str | None  # None is that of a golden that is a single array
_DESC_KEY = re.compile(r"(?:desc|index)?[-_ ]?(0x[0-9a-f]{1,15}|[0-9]{1,18})")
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

    @cached_property
    def _exported(self) -> dict[str, int]:
        return {tensor_key(self._rows.record(row)): row for row in range(len(self._rows))}

    def named_by(self, key: Key) -> list[Ints]:
        """The rows of each checkpoint that this key is for."""
        if key is None:
            return []
        if TENSOR_KEY.match(key) and key in self._exported:
            return [ints([self._exported[key]])]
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
