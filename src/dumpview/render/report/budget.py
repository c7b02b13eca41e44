"""How the room in a report is shared among its parts. Nothing is left out while there is room for it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from dumpview.render.report.packing import size_of

T = TypeVar("T")
MOST_BYTES = 23_000_000  # of the data, which leaves room for the page below 25 MB
SMALL_TENSOR = 4096  # cells, of which an overview would save nothing
_SHARE_OF_CHECKPOINTS, _SHARE_OF_VALUES = 0.9, 0.4  # the second is the part of the first that values can claim
_SHARE_OF_WRONG_TILES = 0.85


class Need(NamedTuple):
    """Bytes of the file that a tensor's values would take."""

    whole: int
    wrong_tiles: int


def fair_shares(wishes: Sequence[int], total: int) -> list[int]:
    """Small wishes are met, and the large ones share the rest equally."""
    shares, total = [0] * len(wishes), max(total, 0)
    for served, at in enumerate(sorted(range(len(wishes)), key=wishes.__getitem__)):
        shares[at] = min(wishes[at], total // (len(wishes) - served))
        total -= shares[at]
    return shares


def has_room(outlines: int, values: int, room: int) -> bool:
    """Return whether another checkpoint fits beside those that need so many bytes for their outlines and values."""
    return outlines + min(values, room * _SHARE_OF_VALUES) < room * _SHARE_OF_CHECKPOINTS


def rooms_for(needs: Sequence[Need], total: int, *, first_wrong: int | None) -> list[int]:
    """Return the bytes for each tensor. Wrong tiles come first, and of these the first checkpoint's."""
    for_wrong = int(total * _SHARE_OF_WRONG_TILES)
    rooms = [min(need.wrong_tiles, for_wrong // 2) if at == first_wrong else 0 for at, need in enumerate(needs)]
    for wishes, most in (([need.wrong_tiles for need in needs], for_wrong), ([need.whole for need in needs], total)):
        more = fair_shares([wish - had for wish, had in zip(wishes, rooms, strict=True)], most - sum(rooms))
        rooms = [had + added for had, added in zip(rooms, more, strict=True)]
    return rooms


def fitted(build: Callable[[float], T], data: T, room: int) -> T:
    """`data` is `build(1)`. Return what `build` gives for a share that fits the room, or else the least it gives."""
    share, size = 1.0, size_of(data)
    while size > room:
        share *= 0.97 * max(room, 0) / size
        if size_of(smaller := build(share)) >= size:
            break
        data, size = smaller, size_of(smaller)
    return data


def thinned(count: int, most: int, wanted: Iterable[int]) -> Iterator[tuple[range, bool]]:
    """Yield stretches of `count` items, and whether each is kept: `most` at the two ends, and the rising `wanted`."""
    start, stop = (most // 2, count - (most - most // 2)) if count > most else (count, count)
    yield range(start), True
    for at in (at for at in wanted if start <= at < stop):
        if at > start:
            yield range(start, at), False
        yield range(at, start := at + 1), True
    if stop > start:
        yield range(start, stop), False
    yield range(stop, count), True
