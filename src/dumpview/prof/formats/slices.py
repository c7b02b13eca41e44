"""Whole records out of a stream whose slices may be cut, or deleted from the front."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dumpview.io.layout import Layout
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.prof.formats.schemas import MAGICS

Tell = Callable[[str, Path, str], None]  # a level, the file, and what is the matter
_PROBED = 16  # records that decide where the first one starts


class Slice(NamedTuple):
    number: int
    path: Path
    data: bytes


def _magic_of(layout: Layout) -> str | None:
    return next((name for name in MAGICS if name in layout.names), None)


def _front(data: bytes, layout: Layout, expected: int) -> int:
    """Where the first whole record starts: as expected, unless the magic numbers say otherwise."""
    if not (magic := _magic_of(layout)):
        return expected

    def hits(front: int) -> int:
        probed = data[front : front + _PROBED * layout.size]
        return int((np.frombuffer(probed, layout.dtype, len(probed) // layout.size)[magic] == MAGICS[magic]).sum())

    if len(data) < expected + layout.size:
        return expected
    return expected if 2 * hits(expected) > _PROBED else max([expected, *range(layout.size)], key=hits)


def _runs(slices: list[Slice], layout: Layout) -> Iterator[tuple[int, list[Slice]]]:
    """Slices that continue each other, with the bytes to drop in front of them."""
    run: list[Slice] = []
    front = size = 0
    for number, piece in enumerate(slices):
        rest = (front - size) % layout.size
        if run and (piece.number != run[-1].number + 1 or _front(piece.data, layout, rest) != rest):
            yield front, run
            run = []
        if not run:
            surplus = sum(len(later.data) for later in slices[number:]) % layout.size
            front, size = _front(piece.data, layout, surplus if piece.number else 0), 0
        run.append(piece)
        size += len(piece.data)
    yield front, run


def _place(run: list[Slice], offset: int) -> tuple[Path, int]:
    for piece in run[:-1]:
        if offset < len(piece.data):
            return piece.path, offset
        offset -= len(piece.data)
    return run[-1].path, offset


def whole_records(slices: list[Slice], layout: Layout, tell: Tell) -> Iterator[Array]:
    for front, run in _runs(slices, layout):
        data = b"".join(piece.data for piece in run)[front:]
        if front and not (run[0] is slices[0] and run[0].number):
            tell("problem", run[0].path, f"offset 0: its first {counted(front, 'byte')} are the rest of a lost record")
        elif front and not _magic_of(layout):
            doubt = "if the stream is cut at its end instead, its values are wrong"
            tell("warning", run[0].path, f"its first {counted(front, 'byte')} are taken for a lost record's; {doubt}")
        if cut := len(data) % layout.size:
            path, offset = _place(run, front + len(data) - cut)
            tell(
                "problem", path, f"offset {offset}: cut after {cut} of a record's {layout.size} bytes; that one is lost"
            )
        records = np.frombuffer(data, layout.dtype, len(data) // layout.size)
        if (magic := _magic_of(layout)) and not (sound := records[magic] == MAGICS[magic]).all():
            blank = ~np.frombuffer(data, "u1", records.nbytes).reshape(len(records), -1).any(axis=1)
            if len(bad := np.flatnonzero(~sound & ~blank)):
                path, offset = _place(run, front + int(bad[0]) * layout.size)
                tell("problem", path, f"offset {offset}: a wrong magic number; {counted(len(bad), 'record')} left out")
            records = records.view(f"V{layout.size}")[sound].view(layout.dtype)
        yield records
