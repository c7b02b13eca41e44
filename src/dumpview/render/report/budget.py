"""How the room in a report is shared among its tensors."""

from collections.abc import Sequence
from typing import NamedTuple

MOST_BYTES = 23_000_000  # of the data, which leaves room for the page below 25 MB
MOST_CHECKPOINTS = 400
MOST_MESSAGES = 200_000
MOST_INTERVALS = 50_000
MOST_BYTES_OF_MESSAGES = 5_000_000
_FEWEST_BYTES_OF_VALUES = 1_000_000
_SHARE_OF_WRONG_TILES = 0.85


class Need(NamedTuple):
    """Bytes of raw values."""

    whole: int
    wrong_tiles: int


class Room(NamedTuple):
    exact: int
    overview: int

    def holds(self, need: Need) -> bool:
        return self.exact + self.overview >= need.whole


def rooms_for(needs: Sequence[Need], *, used: int, first_wrong: int | None) -> list[Room]:
    """`used` counts the bytes of the rest of the data. Wrong tiles come first, and of these the first checkpoint's."""
    total = max((MOST_BYTES - used) * 3 // 4, _FEWEST_BYTES_OF_VALUES)  # base64 takes a third more
    if sum(need.whole for need in needs) <= total:
        return [Room(need.whole, 0) for need in needs]
    for_wrong = int(total * _SHARE_OF_WRONG_TILES)
    ahead = [min(need.wrong_tiles, for_wrong // 2) if at == first_wrong else 0 for at, need in enumerate(needs)]
    rest = _fair_shares(
        [need.wrong_tiles - had for need, had in zip(needs, ahead, strict=True)], for_wrong - sum(ahead)
    )
    exact = [had + more for had, more in zip(ahead, rest, strict=True)]
    overview = _fair_shares([need.whole - had for need, had in zip(needs, exact, strict=True)], total - sum(exact))
    return list(map(Room, exact, overview))


def _fair_shares(wishes: Sequence[int], total: int) -> list[int]:
    """Small wishes are met, and the large ones share the rest equally."""
    shares = [0] * len(wishes)
    for served, at in enumerate(sorted(range(len(wishes)), key=wishes.__getitem__)):
        shares[at] = min(wishes[at], total // (len(wishes) - served))
        total -= shares[at]
    return shares
