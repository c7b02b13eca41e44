"""The fast path: tensors that stand in a log just as they were printed, read many at a time.

`OpenTensor` is the parser, and gives the same records for these. Any tensor that is in doubt is left to it.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dumpview.formats.log.missing import tensor_bytes
from dumpview.formats.log.values import rounding_of, without_brackets
from dumpview.model import dtypes
from dumpview.model.batch import NO_VALUES, TensorRows
from dumpview.model.columns import Ints, group_rows, ints, ranks_within, rows_by_group, starts_of
from dumpview.model.dtypes import Array
from dumpview.model.records import EXACT, SIX_DECIMALS, SIX_DIGITS, Tensor
from dumpview.numtext import loops
from dumpview.numtext.parsing import parse_numbers, parse_spans
from dumpview.numtext.reference.parsing import TENSOR_FIELDS

_FOUND = np.dtype([(name, np.int64) for name in TENSOR_FIELDS])
_BLOCK_PREFIX = re.compile(r"\[(AI[VC]) Block (0|[1-9]\d{0,8})\] ", re.ASCII)


class _SharedFields(NamedTuple):
    core: str | None  # if the header's prefix names it
    data_type: str
    position: str
    shape: tuple[int, ...] | None
    rounding: str


_IN_DOUBT = _SharedFields(None, "", "", None, EXACT)  # a header that is left to the parser


def _usual_fields(prefix: str, names: str) -> _SharedFields:
    """Those of a flat tensor with this header, as the runtime prints it today."""
    name, _, position = names.partition(", position=")
    block = _BLOCK_PREFIX.fullmatch(prefix)
    if name not in dtypes.KNOWN or (prefix and not block):
        return _IN_DOUBT
    rounding = SIX_DECIMALS if dtypes.KNOWN[name].kind == "float" else EXACT
    return _SharedFields(f"{block[1]}-{block[2]}" if block else None, name, position, None, rounding)


def _slices(text: str, starts: Ints, ends: Ints) -> list[str]:
    return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


class _Candidates:
    """The tensors that look whole, before their values are read."""

    def __init__(self, text: str) -> None:
        self._flat_text = text.encode("ascii", "replace")  # a byte for each character, so offsets hold for both
        self.found = found = np.frombuffer(loops.find_tensors(self._flat_text), _FOUND)
        is_first = found["like"] == np.arange(len(found))
        firsts = found.compress(is_first)
        prefixes = _slices(text, firsts["start"], firsts["marker"])
        headers = list(zip(prefixes, _slices(text, firsts["names"], firsts["names_end"]), strict=True))
        self.shared = [_usual_fields(*header) for header in dict.fromkeys(headers)]
        self.shared_index = numbered(headers)[is_first.cumsum()[found["like"]] - 1]
        self.sizes = found["dump_size"].copy()
        self._spans = np.stack([found["opening"] + 1, found["end"] - len("]\n")], axis=1)
        self._is_sound = np.array([one is not _IN_DOUBT for one in self.shared], bool)[self.shared_index]
        usual_decimals = ints([6 if one.rounding == SIX_DECIMALS else 0 for one in self.shared])
        is_usual = (found["rank"] == 1) & (self.sizes >= 0) & (found["decimals"] == usual_decimals[self.shared_index])
        self._flatten(text, np.flatnonzero(self._is_sound & ~is_usual))

    def _flatten(self, text: str, rows: Ints) -> None:
        """Settle the shape and rounding of unusual tensors, and put their values without brackets after the text."""
        parts, size = [self._flat_text], len(self._flat_text)
        numbers: dict[tuple[int, tuple[int, ...] | None, str], int] = {}
        printed = _slices(text, self.found["opening"][rows], self.found["end"][rows] - 1)
        for row, index, dump_size, bracketed in zip(
            rows.tolist(), self.shared_index[rows].tolist(), self.sizes[rows].tolist(), printed, strict=True
        ):
            usual = self.shared[index]
            values, shape, damage = without_brackets(bracketed)
            rounding = rounding_of(values, dtypes.KNOWN[usual.data_type], has_dump_size=dump_size >= 0)
            if damage or (dump_size >= 0 and rounding == SIX_DIGITS):
                self._is_sound[row] = False
                continue
            if dump_size < 0:
                self.sizes[row] = values.count(",") + 1
            if (index, shape, rounding) not in numbers:
                numbers[index, shape, rounding] = len(self.shared)
                self.shared.append(usual._replace(shape=shape, rounding=rounding))
            self.shared_index[row] = numbers[index, shape, rounding]
            self._spans[row] = size, size + len(values)
            parts.append(values.encode("ascii", "replace") + b"]")
            size += len(values) + 1
        self._flat_text = b"".join(parts)

    def read(self) -> Iterator[tuple[Ints, Ints, Array]]:
        """Rows of one type, how many values each gave, and those values end to end."""
        sound = np.flatnonzero(self._is_sound)
        sound = sound[np.argsort(self._spans[sound, 0], kind="stable")]
        type_numbers = numbered([one.data_type for one in self.shared])
        for group in rows_by_group(type_numbers[self.shared_index[sound]]):
            rows = sound[group]
            data_type = dtypes.KNOWN[self.shared[self.shared_index[rows[0]]].data_type]
            raw, counts = parse_spans(self._flat_text, self._spans[rows], data_type)
            yield rows, counts, raw
            for row in rows[counts == 0].tolist():
                raw, wrong = parse_numbers(self._flat_text[slice(*self._spans[row])].decode(), data_type)
                if wrong is None:
                    yield ints([row]), ints([len(raw)]), raw


class CleanTensors:
    """All clean tensors in a text of whole lines, a row each, and the other lines. Both are in the text's order."""

    def __init__(self, text: str, breaks: Ints) -> None:
        """No tensor goes across one of the offsets in `breaks`."""
        candidates = _Candidates(text)
        counts, byte_counts, data_starts = np.zeros((3, len(candidates.found)), np.int64)
        parts, size = [], 0
        for rows, given, raw in candidates.read():
            counts[rows], byte_counts[rows] = given, given * raw.itemsize
            data_starts[rows] = size + starts_of(byte_counts[rows])
            parts.append(raw.tobytes())
            size += raw.nbytes
        found = candidates.found
        is_unbroken = breaks.searchsorted(found["start"], "right") == breaks.searchsorted(found["end"])
        clean = np.flatnonzero((counts == candidates.sizes) & (counts > 0) & is_unbroken)
        self._data, self._data_starts, self._sizes = b"".join(parts), data_starts[clean], counts[clean]
        self._shared, self._shared_index = candidates.shared, candidates.shared_index[clean]
        self._found = found = candidates.found.take(clean)
        per_byte = ints([dtypes.named(one.data_type).values_per_byte for one in self._shared])[self._shared_index]
        has_shape = ints([one.shape is not None for one in self._shared])[self._shared_index]
        totals = byte_counts[clean], tensor_bytes(-(-byte_counts[clean] // per_byte)), has_shape
        self._totals_before = np.stack([np.append(0, column.cumsum()) for column in totals], axis=1)
        gap_starts, gap_ends = np.append(0, found["end"]), np.append(found["start"], len(text))
        has_gap = gap_starts < gap_ends
        gaps = _slices(text, gap_starts[has_gap], gap_ends[has_gap])
        self._gaps_before = has_gap.cumsum()
        self.other_text = "".join(gaps)
        self.gap_sizes = np.zeros(len(has_gap), np.int64)  # in lines: before each row, and after the last
        self.gap_sizes[has_gap] = [gap.count("\n") for gap in gaps]
        self.others_before = self.gap_sizes.cumsum()
        self.row_after_other = np.repeat(np.arange(len(has_gap)), self.gap_sizes)
        # These three are indices of the text's lines.
        own_lines_before = np.append(0, found["lines"].cumsum())
        self.first_lines = (self.others_before + own_lines_before)[:-1]
        self.last_lines = self.first_lines + found["lines"] - 1
        self.other_lines = np.arange(self.gap_sizes.sum()) + own_lines_before[self.row_after_other]
        self.line_numbers = np.arange(own_lines_before[-1] + len(self.other_lines))  # the caller sets the log's own

    def totals(self, rows: range) -> list[int]:
        """Return the bytes of their values and of their records, how many have a shape, and the gaps between them."""
        totals: list[int] = (self._totals_before[rows.stop] - self._totals_before[rows.start]).tolist()
        return [*totals, self._gaps_before.item(rows.stop - 1) - self._gaps_before.item(rows.start)]

    def columns(self, taken: list["TakenRows"], source: str) -> TensorRows:
        """Return the rows that were taken, without their loops. A row's `order` is the number of its last line."""
        lengths = ints([len(part.rows) for part in taken])
        part_of_row = np.repeat(np.arange(len(taken)), lengths)
        rows = ints([part.rows.start for part in taken])[part_of_row] + ranks_within(lengths)
        contexts = numbered([(part.core, part.launch) for part in taken])[part_of_row]
        firsts, shared_index = group_rows(self._shared_index[rows], contexts)
        sizes = self._sizes[rows]
        return TensorRows(
            shared_fields=[self._shared_record(rows[first], taken[part_of_row[first]], source) for first in firsts],
            data=self._data,
            shared_index=shared_index,
            order=self.line_numbers[self.last_lines[rows]],
            place=self.line_numbers[self.first_lines[rows]],
            desc=self._found["desc"][rows],
            loop=np.zeros_like(rows),
            addr=self._found["addr"][rows],
            dump_size=sizes,
            start=self._data_starts[rows],
            count=sizes,
        )

    def _shared_record(self, row: int, taken: "TakenRows", source: str) -> Tensor:
        shared = self._shared[self._shared_index[row]]
        return Tensor(
            source=source,
            launch=taken.launch,
            core=shared.core or taken.core,
            line=0,
            desc=0,
            addr=0,
            data_type=shared.data_type,
            position=shared.position,
            shape=shared.shape,
            rounding=shared.rounding,
            _raw=NO_VALUES,
        )


class TakenRows(NamedTuple):
    """Consecutive clean tensors, with what only the lines before them can tell."""

    tensors: CleanTensors
    rows: range
    core: str | None
    launch: int


def numbered(keys: list[Any]) -> Ints:
    """Return for each key a number that equal keys share."""
    numbers: dict[Any, int] = {}
    return ints([numbers.setdefault(key, len(numbers)) for key in keys])
