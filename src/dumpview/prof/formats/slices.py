"""Whole records or lines out of a stream whose slices may be cut, or deleted from the front."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from dumpview.io.layout import Layout
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.prof.formats.notices import FileReport
from dumpview.prof.formats.packed import CapturePath
from dumpview.prof.formats.schemas import MAGICS

PIECE = 4 << 20  # bytes that are read at a time
_PROBED = 16  # records that decide where the first one starts


class Slice(NamedTuple):
    number: int
    path: CapturePath
    size: int


class _Place(NamedTuple):
    path: CapturePath
    offset: int


class _Joined:
    """Slices that are read as one file."""

    def __init__(self, slices: list[Slice], report: FileReport) -> None:
        self._slices, self._report = slices, report
        *self._starts, self.size = accumulate((part.size for part in slices), initial=0)

    def _index_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def locate(self, offset: int) -> _Place:
        index = self._index_at(offset)
        return _Place(self._slices[index].path, offset - self._starts[index])

    def read(self, start: int, count: int) -> Array:
        """Fewer bytes at the end, and where a slice fails."""
        data, filled = np.empty(max(0, min(count, self.size - start)), np.uint8), 0
        while filled < len(data):
            path, offset = self.locate(start + filled)
            wanted = data[filled : self._end_of_slice(start + filled) - start]
            try:
                with path.open("rb") as file:
                    file.seek(offset)
                    got = file.readinto(wanted.data)
                cause = "it shrank while it was read"
            except OSError as error:
                got, cause = 0, str(error.strerror)
            filled += got
            if got < len(wanted):
                self._report("problem", path, f"offset {offset + got}: {cause}, so the rest of its records are lost")
                break
        return data[:filled]

    def _end_of_slice(self, offset: int) -> int:
        index = self._index_at(offset)
        return self._starts[index] + self._slices[index].size

    def pieces(self, start: int, unit: int) -> Iterator[tuple[int, Array]]:
        """Each has whole units of so many bytes, and comes with its offset."""
        while count := min(max(PIECE // unit, 1), max(self.size - start, 0) // unit) * unit:
            data = self.read(start, count)
            yield start, data[: len(data) - len(data) % unit]
            if len(data) < count:  # go on with the first unit after the slice that failed
                count = -((start - self._end_of_slice(start + len(data))) // unit) * unit
            start += count


def _magic_of(layout: Layout) -> str | None:
    return next((name for name in MAGICS if name in layout.names), None)


def _first_record_offset(part: Slice, layout: Layout, expected: int, report: FileReport) -> int:
    """Where the first whole record starts: as expected, unless the magic numbers say otherwise."""
    if not (magic := _magic_of(layout)) or part.size < expected + layout.size:
        return expected
    data = _Joined([part], report).read(0, (_PROBED + 1) * layout.size).tobytes()

    def hits(skipped: int) -> int:
        probed = data[skipped : skipped + _PROBED * layout.size]
        return int((np.frombuffer(probed, layout.dtype, len(probed) // layout.size)[magic] == MAGICS[magic]).sum())

    return expected if 2 * hits(expected) > _PROBED else max([expected, *range(layout.size)], key=hits)


def _stretches(slices: list[Slice], layout: Layout, report: FileReport) -> Iterator[tuple[int, list[Slice]]]:
    """Slices that continue each other, with the bytes to drop in front of them."""
    stretch: list[Slice] = []
    skipped = size = 0
    left = sum(part.size for part in slices)
    for part in slices:
        rest = (skipped - size) % layout.size
        if stretch and (
            part.number != stretch[-1].number + 1 or _first_record_offset(part, layout, rest, report) != rest
        ):
            yield skipped, stretch
            stretch = []
        if not stretch:
            skipped, size = _first_record_offset(part, layout, left % layout.size if part.number else 0, report), 0
        stretch.append(part)
        size += part.size
        left -= part.size
    if stretch:
        yield skipped, stretch


def _valid_records(joined: _Joined, skipped: int, layout: Layout, report: FileReport) -> Iterator[Array]:
    """Without those of a wrong magic number. Records of zeros are padding, and no loss."""
    magic, first_bad, bad_count = _magic_of(layout), None, 0
    for start, data in joined.pieces(skipped, layout.size):
        records = data.view(layout.dtype)
        if magic and not (valid := records[magic] == MAGICS[magic]).all():
            rows = data.reshape(len(records), layout.size)
            bad = np.flatnonzero(~valid & rows.any(axis=1))
            if len(bad) and not first_bad:
                first_bad = joined.locate(start + int(bad[0]) * layout.size)
            bad_count += len(bad)
            records = rows[valid].reshape(-1).view(layout.dtype)
        if len(records):
            yield records
    if first_bad:
        lost = counted(bad_count, "record")
        report("problem", first_bad.path, f"offset {first_bad.offset}: a wrong magic number; {lost} left out")


def whole_records(slices: list[Slice], layout: Layout, report: FileReport) -> Iterator[Array]:
    """In pieces, of which none is empty."""
    for skipped, stretch in _stretches(slices, layout, report):
        joined, first = _Joined(stretch, report), stretch[0]
        dropped = f"its first {counted(skipped, 'byte')}"
        if skipped and not (first is slices[0] and first.number):
            report("problem", first.path, f"offset 0: {dropped} are the rest of a lost record")
        elif skipped and not _magic_of(layout):
            doubt = "if the stream is cut at its end instead, its values are wrong"
            report("warning", first.path, f"{dropped} are taken for a lost record's; {doubt}")
        if cut := max(joined.size - skipped, 0) % layout.size:
            path, offset = joined.locate(joined.size - cut)
            report(
                "problem", path, f"offset {offset}: cut after {cut} of a record's {layout.size} bytes; that one is lost"
            )
        yield from _valid_records(joined, skipped, layout, report)


def text_lines(slices: list[Slice], report: FileReport) -> Iterator[str]:
    """Without their ends."""
    unended = bytearray()
    for _, data in _Joined(slices, report).pieces(0, 1):
        ended, newline, rest = data.tobytes().rpartition(b"\n")
        if newline:
            yield from (unended + ended).decode(errors="backslashreplace").split("\n")
            unended.clear()
        unended += rest
    if (last := unended.decode(errors="backslashreplace")).strip():
        report("warning", slices[-1].path, "its last line has no end, and so may be cut short")
        yield last
