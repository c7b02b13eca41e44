"""Whole records out of a stream whose slices may be cut, or deleted from the front."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dumpview.io.layout import Layout
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.prof.formats.packed import CapturePath
from dumpview.prof.formats.schemas import MAGICS

Report = Callable[[str, CapturePath, str], None]  # a level, the file, and what is the matter
_PROBED = 16  # records that decide where the first one starts


class Slice(NamedTuple):
    number: int
    path: CapturePath
    data: bytes


def _magic_of(layout: Layout) -> str | None:
    return next((name for name in MAGICS if name in layout.names), None)


def _first_record_offset(data: bytes, layout: Layout, expected: int) -> int:
    """Where the first whole record starts: as expected, unless the magic numbers say otherwise."""
    if not (magic := _magic_of(layout)):
        return expected

    def hits(skipped: int) -> int:
        probed = data[skipped : skipped + _PROBED * layout.size]
        return int((np.frombuffer(probed, layout.dtype, len(probed) // layout.size)[magic] == MAGICS[magic]).sum())

    if len(data) < expected + layout.size:
        return expected
    return expected if 2 * hits(expected) > _PROBED else max([expected, *range(layout.size)], key=hits)


def _stretches(slices: list[Slice], layout: Layout) -> Iterator[tuple[int, list[Slice]]]:
    """Slices that continue each other, with the bytes to drop in front of them."""
    stretch: list[Slice] = []
    skipped = size = 0
    for number, piece in enumerate(slices):
        rest = (skipped - size) % layout.size
        if stretch and (
            piece.number != stretch[-1].number + 1 or _first_record_offset(piece.data, layout, rest) != rest
        ):
            yield skipped, stretch
            stretch = []
        if not stretch:
            surplus = sum(len(later.data) for later in slices[number:]) % layout.size
            skipped, size = _first_record_offset(piece.data, layout, surplus if piece.number else 0), 0
        stretch.append(piece)
        size += len(piece.data)
    yield skipped, stretch


def _locate(stretch: list[Slice], offset: int) -> tuple[CapturePath, int]:
    for piece in stretch[:-1]:
        if offset < len(piece.data):
            return piece.path, offset
        offset -= len(piece.data)
    return stretch[-1].path, offset


def whole_records(slices: list[Slice], layout: Layout, report: Report) -> Iterator[Array]:
    for skipped, stretch in _stretches(slices, layout):
        data = b"".join(piece.data for piece in stretch)[skipped:]
        if skipped and not (stretch[0] is slices[0] and stretch[0].number):
            report(
                "problem",
                stretch[0].path,
                f"offset 0: its first {counted(skipped, 'byte')} are the rest of a lost record",
            )
        elif skipped and not _magic_of(layout):
            doubt = "if the stream is cut at its end instead, its values are wrong"
            report(
                "warning",
                stretch[0].path,
                f"its first {counted(skipped, 'byte')} are taken for a lost record's; {doubt}",
            )
        if cut := len(data) % layout.size:
            path, offset = _locate(stretch, skipped + len(data) - cut)
            report(
                "problem", path, f"offset {offset}: cut after {cut} of a record's {layout.size} bytes; that one is lost"
            )
        records = np.frombuffer(data, layout.dtype, len(data) // layout.size)
        if (magic := _magic_of(layout)) and not (valid := records[magic] == MAGICS[magic]).all():
            blank = ~np.frombuffer(data, "u1", records.nbytes).reshape(len(records), -1).any(axis=1)
            if len(bad := np.flatnonzero(~valid & ~blank)):
                path, offset = _locate(stretch, skipped + int(bad[0]) * layout.size)
                report(
                    "problem", path, f"offset {offset}: a wrong magic number; {counted(len(bad), 'record')} left out"
                )
            records = records.view(f"V{layout.size}")[valid].view(layout.dtype)
        yield records
