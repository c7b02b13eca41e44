"""Tensors as text: a header line, and the values in a flat list or in the brackets of a shape."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.model.records import Tensor
from dumpview.numtext.numbers import COMMA, Piece, ValueFormat, format_tensors
from dumpview.output.terminal import Terminal
from dumpview.render.parse import brackets
from dumpview.render.parse.descriptions import tensor_line_template
from dumpview.render.parse.pieces import TensorTemplates, fill_tensors, in_row_order
from dumpview.render.parse.uniform import format_uniform

MAX_FILLERS = 1 << 16  # dashes for one tensor whose shape is larger than its data
_FILLER_ALLOWANCE = 1 << 24  # for all tensors, plus some for each value that is really there
_FILLERS_PER_VALUE = 512
_NON_FINITE = re.compile(rb"-?(?:nan|inf)")


class _Template(NamedTuple):
    text: bytes
    nested_count: int | None = None  # how many values go inside a shape's brackets; None for a flat list of all


class TensorLayout(NamedTuple):
    """How the tensors of one batch will be printed."""

    rows: TensorRows
    templates: TensorTemplates
    nested: Array  # for each row, whether its values stand in the brackets of its shape
    shown_count: Ints  # a shape that is too small hides the values beyond it

    @property
    def is_uniform(self) -> bool:
        """Whether all values are shown, and all in the same way."""
        return bool((self.nested.all() or not self.nested.any()) and (self.shown_count == self.rows.count).all())


class TensorFormatter:
    def __init__(self, terminal: Terminal, *, cann: bool, floats: str) -> None:
        self._terminal = terminal
        self._cann = cann
        self._flat_format = ValueFormat(floats, find_breaks=brackets.wrap_breaks if cann else None)
        self._nested_format = ValueFormat(floats, separator=COMMA, find_breaks=brackets.shape_breaks)
        self._filler_allowance = _FILLER_ALLOWANCE

    def layout(self, rows: TensorRows) -> TensorLayout:
        # Only with a shape does the template depend on a tensor's size.
        shaped = rows.broadcast([shared.shape is not None for shared in rows.shared_fields])
        sizes = (np.where(shaped, rows.count, 0), np.where(shaped, rows.dump_size, 0))
        first_rows, template_index = group_rows(rows.shared_index, *sizes)
        templates = [
            self._template(
                rows.shared_of(row), count=int(rows.count[row]), dump_size=int(rows.dump_size[row]), uses=uses
            )
            for row, uses in zip(first_rows.tolist(), np.bincount(template_index).tolist(), strict=True)
        ]
        nested = np.array([template.nested_count is not None for template in templates], bool)[template_index]
        nested_count = ints([template.nested_count or 0 for template in templates])[template_index]
        texts = [template.text for template in templates]
        return TensorLayout(
            rows=rows,
            templates=TensorTemplates(texts, of_row=template_index, columns=(rows.desc, rows.addr, rows.dump_size)),
            nested=nested,
            shown_count=np.where(nested, nested_count, rows.count),
        )

    def format_together(self, layout: TensorLayout) -> Iterator[bytes | memoryview]:
        """The text of all tensors of a uniform batch and layout, without colour."""
        return format_uniform(layout.templates, layout.rows, self._value_format(layout.nested[0]))

    def format_apart(self, layout: TensorLayout) -> list[Piece]:
        """One piece for each tensor."""
        if not len(layout.rows):
            return []
        rows = replace(layout.rows, count=layout.shown_count)
        parts = []
        for data_type, typed in rows.by_data_type():
            for group in rows_by_group(layout.nested[typed]):
                chosen = typed[group]
                bodies = format_tensors(rows.take(chosen), data_type, self._value_format(layout.nested[chosen[0]]))
                if self._terminal.colour:
                    bodies = list(map(self._highlighted, bodies))
                parts.append((chosen, bodies))
        return fill_tensors(layout.templates, rows, in_row_order(len(rows), parts))

    def _value_format(self, nested: bool) -> ValueFormat:
        return self._nested_format if nested else self._flat_format

    def _highlighted(self, body: Piece) -> Piece:
        return self._highlight_non_finite(body) if isinstance(body, bytes) else map(self._highlight_non_finite, body)

    def _highlight_non_finite(self, text: bytes) -> bytes:
        if b"n" not in text:
            return text
        return _NON_FINITE.sub(self._terminal.styled(r"\g<0>", "bold red reverse").encode(), text)

    def _template(self, shared: Tensor, *, count: int, dump_size: int, uses: int) -> _Template:
        header = self._terminal.styled(tensor_line_template(shared, self._cann), "cyan").encode() + b"\n"
        flat_list = b"[%b]\n" if shared.complete or self._cann else b"[%b, ...]\n"
        if not shared.shape:
            return _Template(header + flat_list)
        size = math.prod(shared.shape)
        missing = max(size - count, 0)
        self._filler_allowance += _FILLERS_PER_VALUE * count * uses
        too_many_fillers = missing > MAX_FILLERS or missing * uses > self._filler_allowance
        # The values of an unknown type are bytes, but its shape counts elements.
        if size <= 0 or too_many_fillers or shared.data_type not in dtypes.KNOWN:
            return _Template(header + _shape_line(shared.shape, dump_size) + flat_list)
        if size != dump_size:
            header += _shape_line(shared.shape, dump_size)
        self._filler_allowance -= missing * uses
        dashes = brackets.fillers(shared.shape, count) if missing else b""
        depth = len(shared.shape)
        return _Template(header + b"[" * depth + b"%b" + dashes + b"]" * depth + b"\n", nested_count=min(count, size))


def _shape_line(shape: tuple[int, ...], dump_size: int) -> bytes:
    line = f"shape is {list(shape)}, dumpSize is {dump_size}"
    if dump_size < math.prod(shape):
        line += ", data is not enough"
    elif dump_size > math.prod(shape):
        line += ", dumpSize is greater than shapeSize"
    return f"{line}.\n".encode()
