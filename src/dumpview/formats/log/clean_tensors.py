"""The fast path: tensors that stand in a log just as they were printed, read many at a time.

`OpenTensor` is the parser, and gives the same records for these. Any tensor that is in doubt is left to it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from dumpview.formats.log.values import rounding_of, without_brackets
from dumpview.model import dtypes
from dumpview.model.batch import NO_VALUES, TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, ints, ranks_within, starts_of
from dumpview.model.records import EXACT, SIX_DECIMALS, SIX_DIGITS, Tensor
from dumpview.numtext.parsing import parse_numbers

_HEADER = re.compile(
    r"(?:\[(AI[VC] Block (?:0|[1-9]\d{0,8}))\] )?DumpTensor: desc=(\d{1,10}), addr=(?:0x)?([0-9a-f]{1,15}), "
    r"data_type=(\w+), position=(\w+)(?:, dump_size=(\d{1,10}))?\n(\[+)(-?\d+(\.\d{6})?, )?",
    re.ASCII,
)
_MAX_JOINED = 4096  # characters; shorter tensors are parsed together, as a call costs more than their values do


class _SharedFields(NamedTuple):
    block: str | None  # `AIV Block 3`, if the header has that prefix
    data_type: str
    position: str
    shape: tuple[int, ...] | None
    rounding: str


# Numbers the distinct `_SharedFields`. Its keys are plain tuples, which are much quicker to build.
_SharedIndex = dict[tuple[Any, ...], int]


@dataclass(slots=True)
class _Found:
    start: int  # in the text
    end: int
    shared_index: int
    data_type: str
    desc: str
    addr: str
    values: str  # without brackets
    size: int


class TakenRows(NamedTuple):
    """Adjacent clean tensors, with what only the lines before them can tell."""

    rows: range
    source: str
    core: str | None
    line: int
    launch: int


def _find_tensors(text: str, shared: _SharedIndex) -> Iterator[_Found]:
    at = 0  # always the start of a line
    while True:
        header = _HEADER.match(text, at)
        if header and (found := _with_values(text, header, shared)):
            yield found
            at = found.end
            continue
        line_end = text.find("\n", at)
        following = text.find("DumpTensor: desc=", line_end) if line_end >= 0 else -1
        if following < 0:
            return
        at = text.rfind("\n", line_end, following) + 1


def _with_values(text: str, header: re.Match[str], shared: _SharedIndex) -> _Found | None:
    block, desc, addr, name, position, dump_size, brackets, first_value, decimals = header.groups()
    data_type = dtypes.KNOWN.get(name)
    start = header.end(7)
    limit = text.find("D", start)  # no value has this letter, and the next header has
    # A search for a single character is much faster, so the newline is checked afterwards.
    close = text.find("]" * len(brackets), start, len(text) if limit < 0 else limit)
    end = close + len(brackets)
    if not data_type or close < 0 or text[end : end + 1] != "\n":
        return None
    values, shape = text[start:close], None
    if dump_size and first_value and brackets == "[" and bool(decimals) == (data_type.kind == "float"):
        rounding = SIX_DECIMALS if decimals else EXACT  # the usual case, which the header's pattern has settled
    else:
        values, shape, flaw = without_brackets(brackets + text[start:end])
        rounding = rounding_of(values, data_type, has_dump_size=bool(dump_size))
        if flaw or (dump_size and rounding == SIX_DIGITS):
            return None
    # A long tensor is parsed alone, which checks its size anyway.
    size = int(dump_size) if dump_size and len(values) > _MAX_JOINED else values.count(",") + 1
    if dump_size and int(dump_size) != size:
        return None
    shared_index = shared.setdefault((block, name, position, shape, rounding), len(shared))
    return _Found(header.start(), end + 1, shared_index, name, desc, addr, values, size)


def _parse_together(tensors: list[_Found]) -> Iterator[tuple[list[_Found], bytes]]:
    """Tensors of one type with their raw values end to end. Those with a word that is no value are left out."""
    raw, wrong = parse_numbers(",".join([one.values for one in tensors]), dtypes.KNOWN[tensors[0].data_type])
    if wrong is None and len(raw) == sum([one.size for one in tensors]):
        yield tensors, raw.tobytes()
    elif len(tensors) > 1:
        for one in tensors:
            yield from _parse_together([one])


def _parsing_groups(tensors: Iterator[_Found]) -> list[list[_Found]]:
    by_type: dict[str, list[_Found]] = defaultdict(list)
    alone = []
    for found in tensors:
        # A `nan`, an `inf` or hex digits would put a whole group on the slow way of `parse_numbers`.
        if len(found.values) > _MAX_JOINED or "n" in found.values or "x" in found.values:
            alone.append([found])
        else:
            by_type[found.data_type].append(found)
    return [*by_type.values(), *alone]


class CleanTensors:
    """All clean tensors in a piece of a log, a row each, in the order of the text."""

    def __init__(self, text: str) -> None:
        shared: _SharedIndex = {}
        parsed = [part for group in _parsing_groups(_find_tensors(text, shared)) for part in _parse_together(group)]
        found = [one for tensors, _ in parsed for one in tensors]
        self._shared = [_SharedFields(*key) for key in shared]
        self._data = b"".join([data for _, data in parsed])
        shared_index, sizes = ints([one.shared_index for one in found]), ints([one.size for one in found])
        byte_counts = sizes * ints([dtypes.KNOWN[one.data_type].itemsize for one in self._shared])[shared_index]
        starts = ints([one.start for one in found])
        order = np.argsort(starts, kind="stable")
        self._found = [found[index] for index in order.tolist()]
        self._shared_index, self._sizes = shared_index[order], sizes[order]
        self._data_starts = starts_of(byte_counts)[order]
        self._bytes_before = [0, *byte_counts[order].cumsum().tolist()]
        self._lines_before = [0, *accumulate([text.count("\n", one.start, one.end) for one in self._found])]
        self.row_at = dict(zip(starts[order].tolist(), range(len(found)), strict=True))

    def adjacent_rows(self, first: int) -> range:
        """This row and those that follow it with nothing in between."""
        found, stop = self._found, first + 1
        while stop < len(found) and found[stop].start == found[stop - 1].end:
            stop += 1
        return range(first, stop)

    def text_between(self, text: str) -> str:
        """All of the text that is no clean tensor."""
        ends = [0, *[one.end for one in self._found]]
        starts = [*self.row_at, len(text)]
        return "".join([text[end:start] for end, start in zip(ends, starts, strict=True) if end < start])

    def end_of(self, rows: range) -> int:
        return self._found[rows[-1]].end

    def line_count(self, rows: range) -> int:
        return self._lines_before[rows.stop] - self._lines_before[rows.start]

    def payload_bytes(self, rows: range) -> int:
        return self._bytes_before[rows.stop] - self._bytes_before[rows.start]

    def record(self, row: int, taken: TakenRows) -> Tensor:
        found = self._found[row]
        tensor = self._shared_record(row, taken)
        tensor.line = taken.line + self.line_count(range(taken.rows.start, row))
        tensor.desc, tensor.addr, tensor.dump_size = int(found.desc), int(found.addr, 16), found.size
        storage = dtypes.KNOWN[found.data_type].storage
        tensor._raw = np.frombuffer(self._data, storage, found.size, self._data_starts[row])
        return tensor

    def columns(self, taken: list[TakenRows], order: Ints) -> TensorRows:
        """The rows that were taken, still without their loops."""
        lengths = ints([len(part.rows) for part in taken])
        part_of_row = np.repeat(np.arange(len(taken)), lengths)
        first_of_part = ints([part.rows.start for part in taken])[part_of_row]
        rows = first_of_part + ranks_within(lengths)
        found = [self._found[row] for row in rows.tolist()]
        contexts = _numbered([(part.core, part.launch) for part in taken])[part_of_row]
        firsts, shared_index = group_rows(self._shared_index[rows], contexts)
        lines_before = ints(self._lines_before)
        lines = ints([part.line for part in taken])[part_of_row] + lines_before[rows] - lines_before[first_of_part]
        sizes = self._sizes[rows]
        return TensorRows(
            shared_fields=[self._shared_record(rows[first], taken[part_of_row[first]]) for first in firsts],
            data=self._data,
            shared_index=shared_index,
            order=order,
            place=lines,
            desc=ints([int(one.desc) for one in found]),
            loop=np.zeros_like(lines),
            addr=ints([int(one.addr, 16) for one in found]),
            dump_size=sizes,
            start=self._data_starts[rows],
            count=sizes,
        )

    def _shared_record(self, row: int, taken: TakenRows) -> Tensor:
        shared = self._shared[self._shared_index[row]]
        return Tensor(
            source=taken.source,
            launch=taken.launch,
            core=shared.block.replace(" Block ", "-") if shared.block else taken.core,
            line=taken.line,
            desc=0,
            addr=0,
            data_type=shared.data_type,
            position=shared.position,
            shape=shared.shape,
            rounding=shared.rounding,
            _raw=NO_VALUES,
        )


def _numbered(keys: list[Any]) -> Ints:
    numbers = index_of_each(keys)
    return ints([numbers[key] for key in keys])
