"""Tensors as text: a header line, and the values in a flat list or in the brackets of a shape."""

import math
from typing import NamedTuple

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import group_rows, ints
from dumpview.model.records import Tensor
from dumpview.numtext.rows import Rows
from dumpview.numtext.templates import Breaks, Template, value_format
from dumpview.output.terminal import Terminal
from dumpview.render.parse import brackets
from dumpview.render.parse.descriptions import tensor_line_template

MAX_FILLERS = 1 << 16  # dashes for one tensor whose shape is larger than its data
_FILLER_ALLOWANCE = 1 << 24  # for all tensors, plus some for each value that is really there
_FILLERS_PER_VALUE = 512


class _Layout(NamedTuple):
    opening: bytes
    closing: bytes
    breaks: Breaks
    hidden: int = 0  # the values beyond a shape that is too small


class TensorFormatter:
    def __init__(self, terminal: Terminal, *, cann: bool, floats: str) -> None:
        self._terminal = terminal
        self._cann = cann
        self._floats = floats
        self._non_finite_marks = terminal.styled("|", "bold red reverse").encode().split(b"|")
        self._filler_allowance = _FILLER_ALLOWANCE

    def rows(self, tensors: TensorRows) -> Rows:
        # Only with a shape does the template depend on a tensor's size.
        shaped = tensors.broadcast([shared.shape is not None for shared in tensors.shared_fields])
        sizes = (np.where(shaped, tensors.count, 0), np.where(shaped, tensors.dump_size, 0))
        first_rows, index = group_rows(tensors.shared_index, *sizes)
        templates, hidden = [], []
        for row, uses in zip(first_rows.tolist(), np.bincount(index).tolist(), strict=True):
            shared = tensors.shared_of(row)
            layout = self._layout(
                shared, count=int(tensors.count[row]), dump_size=int(tensors.dump_size[row]), uses=uses
            )
            values = value_format(dtypes.named(shared.data_type), self._floats, *self._non_finite_marks)
            templates.append(Template(layout.opening, layout.closing, tensors.data, values, layout.breaks))
            hidden.append(layout.hidden)
        return Rows.of(
            templates,
            index,
            start=tensors.start,
            count=tensors.count - ints(hidden)[index],
            fields=(tensors.desc, tensors.addr, tensors.dump_size),
        )

    def _layout(self, shared: Tensor, *, count: int, dump_size: int, uses: int) -> _Layout:
        header = self._terminal.styled(tensor_line_template(shared, self._cann), "cyan").encode() + b"\n"
        if not shared.shape:
            return self._flat_list(header, shared)
        size = math.prod(shared.shape)
        missing = max(size - count, 0)
        self._filler_allowance += _FILLERS_PER_VALUE * count * uses
        too_many_fillers = missing > MAX_FILLERS or missing * uses > self._filler_allowance
        # The values of an unknown type are bytes, but its shape counts elements.
        if size <= 0 or too_many_fillers or shared.data_type not in dtypes.KNOWN:
            return self._flat_list(header + _shape_line(shared.shape, dump_size), shared)
        if size != dump_size:
            header += _shape_line(shared.shape, dump_size)
        self._filler_allowance -= missing * uses
        dashes = brackets.fillers(shared.shape, count) if missing else b""
        depth = len(shared.shape)
        return _Layout(
            opening=header + b"[" * depth,
            closing=dashes + b"]" * depth + b"\n",
            breaks=brackets.nested(shared.shape),
            hidden=max(count - size, 0),
        )

    def _flat_list(self, header: bytes, shared: Tensor) -> _Layout:
        return _Layout(
            opening=header + b"[",
            closing=b"]\n" if shared.complete or self._cann else b", ...]\n",
            breaks=brackets.WRAPPED if self._cann else brackets.ONE_LINE,
        )


def _shape_line(shape: tuple[int, ...], dump_size: int) -> bytes:
    line = f"shape is {list(shape)}, dumpSize is {dump_size}"
    if dump_size < math.prod(shape):
        line += ", data is not enough"
    elif dump_size > math.prod(shape):
        line += ", dumpSize is greater than shapeSize"
    return f"{line}.\n".encode()
