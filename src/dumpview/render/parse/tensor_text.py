"""Tensors as text: a header line, and the values in a flat list or in the brackets of a shape."""

import math
from functools import lru_cache
from itertools import accumulate
from operator import mul

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import group_rows, ints
from dumpview.model.records import Tensor
from dumpview.model.rounding import decimals_of
from dumpview.numtext.rows import Rows
from dumpview.numtext.templates import SKIP, Breaks, Template, periods_of, value_format
from dumpview.output.terminal import Terminal
from dumpview.render.parse.descriptions import printable
from dumpview.tensors.padding import valid_shape

MAX_FILLERS = 1 << 16  # dashes for one tensor whose shape is larger than its data
_FILLER_ALLOWANCE = 1 << 24  # for all tensors, plus some for each value that is really there
_FILLERS_PER_VALUE = 512
_ONE_LINE = Breaks(b", ")
_WRAPPED = Breaks(b", ", line_break=b", \n", periods=periods_of([30]), phase=1)  # the first line has one value more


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
        first_rows, index = group_rows(tensors.shared_index, shaped * tensors.count, shaped * tensors.dump_size)
        templates, hidden = [], []
        for row, uses in zip(first_rows.tolist(), np.bincount(index).tolist(), strict=True):
            shared, count = tensors.shared_of(row), int(tensors.count[row])
            template, shown = self._layout(shared, count=count, dump_size=int(tensors.dump_size[row]), uses=uses)
            values = value_format(dtypes.named(shared.data_type), self._floats, *self._non_finite_marks)
            templates.append(template._replace(data=tensors.data, values=values))
            hidden.append(count - shown)
        fields = (tensors.desc, tensors.addr, tensors.dump_size)
        return Rows.of(templates, index, start=tensors.start, count=tensors.count - ints(hidden)[index], fields=fields)

    def _layout(self, shared: Tensor, *, count: int, dump_size: int, uses: int) -> tuple[Template, int]:
        """What stands around the values, and how many of them are shown. A shape that is too small hides some."""
        header = self._terminal.styled(_header_template(shared, self._cann), "cyan").encode() + b"\n"
        if not shared.shape:
            return self._flat_list(header, shared), count
        size, depth = math.prod(shared.shape), len(shared.shape)
        missing = max(size - count, 0)
        self._filler_allowance += _FILLERS_PER_VALUE * count * uses
        too_many_fillers = missing > MAX_FILLERS or missing * uses > self._filler_allowance
        # The values of an unknown type are bytes, but its shape counts elements.
        if size <= 0 or too_many_fillers or shared.data_type not in dtypes.KNOWN:
            return self._flat_list(header + _shape_line(shared.shape, dump_size), shared), count
        if size != dump_size:
            header += _shape_line(shared.shape, dump_size)
        self._filler_allowance -= missing * uses
        closing = (_fillers(shared.shape, count) if missing else b"") + b"]" * depth + b"\n"
        breaks = Breaks(b",", line_break=b",\n", periods=periods_of(_periods(shared.shape)), brackets=True)
        return Template(header + b"[" * depth, closing, breaks=breaks), min(count, size)

    def _flat_list(self, header: bytes, shared: Tensor) -> Template:
        closing = b"]\n" if shared.complete or self._cann else b", ...]\n"
        return Template(header + b"[", closing, breaks=_WRAPPED if self._cann else _ONE_LINE)


def _header_template(shared: Tensor, cann: bool) -> str:
    """Takes the desc, the address and the size."""
    line, address = "DumpTensor: ", "addr=%x, "
    if cann and shared.physical_core is not None:  # a ring has no head, so each tensor names its block
        core_type, _, block = (shared.core or "").partition("-")
        line, address = f"[{_literal(core_type)} Block {_literal(block)}] {line}", "addr=0x%x, "
    line += SKIP.decode() if shared.desc is None else "desc=%d, "
    if (label := shared._given_label) and (shared.desc is None or not cann):
        line += f"label={_literal(label)}, "
    line += SKIP.decode() if shared.addr is None else address
    fields = {"data_type": shared.data_type, "position": shared.position}
    if not cann:
        fields |= {key: dict(shared.details).get(key) for key in ("format", "argument")}
        fields["valid_shape"] = "x".join(map(str, valid_shape(shared) or ()))
        if (decimals := decimals_of(shared.rounding)) in range(6):  # the values below will show six
            fields["decimals"] = str(decimals)
    return line + "".join(f"{key}={_literal(str(value))}, " for key, value in fields.items() if value) + "dump_size=%d"


def _literal(name: str) -> str:
    return printable(name).replace("%", "%%")


def _shape_line(shape: tuple[int, ...], dump_size: int) -> bytes:
    line = f"shape is {list(shape)}, dumpSize is {dump_size}"
    if dump_size < math.prod(shape):
        line += ", data is not enough"
    elif dump_size > math.prod(shape):
        line += ", dumpSize is greater than shapeSize"
    return f"{line}.\n".encode()


def _periods(shape: tuple[int, ...]) -> list[int]:
    """How many values each inner level of brackets holds, innermost first."""
    return list(accumulate(shape[:0:-1], mul))


@lru_cache(maxsize=16)
def _fillers(shape: tuple[int, ...], present: int) -> bytes:
    """A dash for each element of the shape after the first `present`."""
    missing = np.arange(max(present, 1), math.prod(shape))
    depths = sum((missing % period == 0 for period in _periods(shape)), np.zeros_like(missing))
    dashes = [b",-"] + [b"]" * depth + b",\n" + b"[" * depth + b"-" for depth in range(1, len(shape))]
    return (b"" if present else b"-") + b"".join([dashes[depth] for depth in depths.tolist()])
