"""The notes of `check` on single tensors and messages: things that are often a bug, but can be meant."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dumpview.analysis.check.findings import Copies, Finding, finding_at
from dumpview.model import dtypes
from dumpview.model.batch import NO_VALUES, MessageRows, TensorRows
from dumpview.model.columns import group_rows
from dumpview.model.dtypes import Array
from dumpview.model.names import counted, short_list
from dumpview.model.records import Message, Tensor
from dumpview.model.specifiers import CALL_PREFIX, unsupported_in
from dumpview.tensors.shapes import format_shape

_Checkpoint = tuple[str, int, str | None]  # source, desc and label
_SUPPORTED = "The runtime knows only %d %i %u %x %X (also with l or ll) and %f %F %p %s, with no width or precision."
_LEFT = (
    "It prints any other as written and takes no argument for it, "
    "so later conversions in that message got the wrong arguments."
)
_CUT = (
    "A message with a block prefix ends one character after such a %, "
    "so its later conversions are lost; in other logs they get the wrong arguments."
)
_ADVICE = "Write plain %f (six decimals) for a float and %d for an integer, or use DumpTensor."
_LONGEST_EXAMPLE = 80


class Hints:
    def __init__(self) -> None:
        self._remarks: dict[tuple[_Checkpoint, str, str], Copies[Tensor]] = {}  # also by kind and text
        # The first tensor with each type and position. Of the very first, which no note names, the shared fields do.
        self._usages: dict[_Checkpoint, dict[tuple[str, str | None], Tensor]] = defaultdict(dict)

    def add(self, rows: TensorRows, all_zero: Array) -> None:
        shaped = rows.broadcast([shared.shape is not None for shared in rows.shared_fields])
        firsts, group = group_rows(rows.shared_index, rows.desc, all_zero, np.where(shaped, rows.dump_size, 0))
        columns = (firsts, np.bincount(group), rows.shared_index[firsts], rows.desc[firsts], rows.dump_size[firsts])
        for row, count, index, desc, size in zip(*(column.tolist() for column in columns), strict=True):
            shared = rows.shared_fields[index]
            checkpoint = (shared.source, desc, shared.label)
            for kind, text in _remarks(shared, size, all_zero[row]):
                if (checkpoint, kind, text) not in self._remarks:
                    self._remarks[checkpoint, kind, text] = Copies(replace(rows.record(row), _raw=NO_VALUES))
                self._remarks[checkpoint, kind, text].add(shared, count)
            usages = self._usages[checkpoint]
            if shared.desc is not None and (usage := (shared.data_type, shared.position)) not in usages:
                usages[usage] = replace(rows.record(row), _raw=NO_VALUES) if usages else shared

    def findings(self) -> Iterator[Finding]:
        for (_, kind, text), copies in self._remarks.items():
            how_often = f" ({counted(copies.count, 'tensor')}{copies.on_cores})" if copies.count > 1 else ""
            yield copies.at_first(kind, text + how_often)
        for usages in self._usages.values():
            if len(usages) > 1:
                _, second, *_ = usages.values()
                names = [f"{data_type} at {position}" if position else data_type for data_type, position in usages]
                listed = short_list(names, most=4, separator=" and also ")
                text = f"this desc is {listed}; two dump calls may share it"
                yield finding_at(second, "desc_changes", text)


def _remarks(tensor: Tensor, dump_size: int, all_zero: bool) -> Iterator[tuple[str, str]]:
    """Yield the kind and the text of each note."""
    if tensor.position == "UB" and (tensor.core or "").startswith("AIC"):
        yield "ub_on_cube", "a cube core has no UB, so this dump shows nothing; dump it on a vector core"
    elif all_zero:
        yield "all_zero", "all values are zero"
    if tensor.shape and tensor.data_type in dtypes.KNOWN and (size := math.prod(tensor.shape)) != dump_size:
        text = f"the shape {format_shape(tensor.shape)} has {counted(size, 'element')}"
        yield "shape_mismatch", f"{text}, but {dump_size:,} were dumped"


class PrintfFormats:
    """The formats that the runtime does not support. All of them make one note."""

    def __init__(self) -> None:
        self._copies: Copies[Message] | None = None
        self._specifiers: Counter[str] = Counter()
        self._effects: set[str] = set()

    def add(self, messages: MessageRows) -> None:
        # A binary dump keeps the arguments, and its reader formats them as C would.
        if all(shared.line is None for shared in messages.shared_fields) or "%" not in "".join(messages.texts):
            return
        for row, text in enumerate(messages.texts):
            if specifiers := unsupported_in(text):
                self._copies = self._copies or Copies(messages.record(row))
                self._copies.add(messages.shared_fields[messages.shared_index[row]])
                self._specifiers.update(specifiers)
                self._effects.add(_CUT if CALL_PREFIX.match(text) else _LEFT)

    def findings(self) -> Iterator[Finding]:
        if not (copies := self._copies):
            return
        specifiers = [specifier for specifier, _ in self._specifiers.most_common()]
        seen = (
            f"printf left {short_list(specifiers)} unformatted in {counted(copies.count, 'message')}{copies.on_cores}, "
            f'first at {copies.first.place}: "{copies.first.text.strip()[:_LONGEST_EXAMPLE]}".'
        )
        text = " ".join([seen, _SUPPORTED, *sorted(self._effects), _ADVICE])
        yield copies.at_first("printf_format", text, specifiers=specifiers)
