"""The ways in which several layers are stored: as records, as lines of numbers, or as blocks of lines."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dumpview.io.layout import Layout
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.prof.formats.folder import Folder, integer
from dumpview.prof.sampling.samples import Samples, joined

_YEAR_2001 = 10**18


def from_records(records: Array, time: Ints, *names: str) -> Samples:
    """It copies the named fields, so that the records need not be kept."""
    return Samples(time, **{name: records[name].copy() for name in names})


def versioned_pieces(folder: Folder, kind: str, first: Layout, second: Layout) -> Iterator[tuple[Array, Ints]]:
    """Records and their times, of a stream that has a second layout in version 2.0."""
    if folder.info.text("version") != "2.0":
        for records in folder.pieces(kind, first):
            yield records, folder.clock.since_start(records["stamp"])
        return
    for records in folder.pieces(kind, second):
        stamps = records["epoch"]  # the unit of npu_mem's is not on record, but its size tells
        yield records, np.where(stamps > _YEAR_2001, stamps, folder.clock.since_start(stamps))


def soc_samples(folder: Folder, layout: Layout, record_type: int, *names: str) -> Samples:
    """In time order."""
    pieces = folder.pieces("stars_soc_profile.data", layout)
    wanted = (records[records["head"] & 63 == record_type] for records in pieces)
    return joined(from_records(some, folder.clock.device(some["stamp"]), *names) for some in wanted).in_time_order()


def from_rows(rows: Iterable[tuple[Any, ...]], to_time: Callable[[Array], Ints], /, **types: str) -> Samples:
    """Each row has a stamp, and then a value of each of the NumPy types."""
    table = np.fromiter(rows, np.dtype([("stamp", "i8"), *types.items()]))
    return Samples(to_time(table["stamp"]), **{name: table[name] for name in types})


def stamped_lines(folder: Folder, kind: str, names: Sequence[str], defaults: Sequence[int] = ()) -> Samples:
    """A device's lines of `<ns>: <numbers>`, perhaps below a title. The last numbers may have defaults."""

    def parse(line: str) -> tuple[int, ...] | None:
        if not line.lstrip()[0].isdigit():
            return None
        numbers = (*map(integer, line.replace(":", " ").split()), *defaults)
        if len(numbers) <= len(names):
            raise ValueError(line)
        return numbers[: 1 + len(names)]

    return from_rows(folder.lines(kind, parse), folder.clock.device_monotonic, **dict.fromkeys(names, "i8"))


class Block(NamedTuple):
    stamp: int  # the host's monotonic ns
    entries: list[Any]


def blocks(folder: Folder, kind: str, parse: Callable[[str], Any], opener: str = "time") -> Iterator[Block]:
    """A line with the time, and what `parse` makes of the lines below it."""
    block: Block | None = None

    def add(line: str) -> Block | None:
        """The block that this line ends."""
        nonlocal block
        if line.split()[0] == opener:
            ended, block = block, Block(integer(line.split()[1]), [])
            return ended
        if (entry := parse(line)) is not None:
            if block is None:
                raise ValueError(line)
            block.entries.append(entry)
        return None

    yield from folder.lines(kind, add)
    if block is not None:
        yield block


def finite(text: str) -> float:
    if not math.isfinite(number := float(text)) or abs(number) > 1e18:
        raise ValueError(text)
    return number
