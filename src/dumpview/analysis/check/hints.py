"""The notes of `check` on single tensors and messages: things that are often a bug, but can be meant."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dumpview.analysis.check.findings import Copies, Finding, finding_at
from dumpview.messages import PERIOD, Text, joined, plural
from dumpview.model import dtypes
from dumpview.model.batch import NO_VALUES, MessageRows, TensorRows
from dumpview.model.columns import group_rows
from dumpview.model.dtypes import Array
from dumpview.model.names import short_list
from dumpview.model.records import Message, Tensor
from dumpview.model.specifiers import CALL_PREFIX, unsupported_in
from dumpview.tensors.shapes import format_shape

_Checkpoint = tuple[str, int, str | None]  # source, desc and label
_UB_ON_CUBE = Text("a cube core has no UB, so this dump shows nothing; dump the tensor on a vector core")
_ALL_ZERO = Text("all values are zero")
_SUPPORTED = Text(
    "The runtime supports only %d %i %u %x %X (also with l or ll) and %f %F %p %s, with no width or precision"
)
_LEFT = Text(
    "It prints any other conversion as written and uses no argument for it, "
    "so later conversions in that message got the wrong arguments"
)
_CUT = Text(
    "A message with a block prefix ends one character after such a %, "
    "so its later conversions are lost; in other logs they get the wrong arguments"
)
_ADVICE = Text("Write plain %f (six decimals) for a float and %d for an integer, or use DumpTensor.")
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
            if copies.count > 1:
                tensors = plural(copies.count, "1 tensor", "{count:,} tensors")
                text = Text("{finding} ({where})", finding=text, where=copies.on_cores(tensors))
            yield copies.at_first(kind, text)
        for usages in self._usages.values():
            if len(usages) > 1:
                _, second, *_ = usages.values()
                names = [
                    Text("{data_type} at {position}", data_type=data_type, position=position) if position else data_type
                    for data_type, position in usages
                ]
                template = "this desc is dumped as {usages}; two dump calls may use the same desc"
                text = Text(template, usages=short_list(names, most=4, separator=Text(" and as ")))
                yield finding_at(second, "desc_changes", text)


def _remarks(tensor: Tensor, dump_size: int, all_zero: bool) -> Iterator[tuple[str, str]]:
    """Yield the kind and the text of each note."""
    if tensor.position == "UB" and (tensor.core or "").startswith("AIC"):
        yield "ub_on_cube", _UB_ON_CUBE
    elif all_zero:
        yield "all_zero", _ALL_ZERO
    if tensor.shape and tensor.data_type in dtypes.KNOWN and (size := math.prod(tensor.shape)) != dump_size:
        text = plural(
            size,
            "the shape {shape} has 1 element, but {dumped:,} were dumped",
            "the shape {shape} has {count:,} elements, but {dumped:,} were dumped",
            shape=format_shape(tensor.shape),
            dumped=dump_size,
        )
        yield "shape_mismatch", text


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
        seen = Text(
            'printf left {specifiers} unformatted in {messages}, first at {place}: "{example}"',
            specifiers=short_list(specifiers),
            messages=copies.on_cores(plural(copies.count, "1 message", "{count:,} messages")),
            place=copies.first.place,
            example=copies.first.text.strip()[:_LONGEST_EXAMPLE],
        )
        text = joined([seen, _SUPPORTED, *sorted(self._effects), _ADVICE], PERIOD)
        yield copies.at_first("printf_format", text, specifiers=specifiers)
