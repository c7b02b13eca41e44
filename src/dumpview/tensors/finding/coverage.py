"""Whether the holes that tiles leave are those of a sample: the user dumped the start of each tile."""

import numpy as np

from dumpview.model.columns import Ints
from dumpview.tensors.finding.neighbours import most_common
from dumpview.tensors.finding.sides import Target, Tiles
from dumpview.tensors.tiling import Coverage, Tiling

SAMPLE_SHARE = 8  # a tile of a sample is at most this part of the pitch


def could_be_a_sample(tiles: Tiles, target: Target) -> bool:
    """By their sizes, with room for short tails."""
    return bool(tiles.counts.sum() * SAMPLE_SHARE <= 1.25 * target.size)


def is_sample(tiles: Tiles, target: Target, tiling: Tiling) -> bool:
    """Two or more tiles at a regular pitch, each at most an eighth of it; or such a grid of blocks."""
    placed = np.flatnonzero(tiling.placed)
    starts, first = np.unique(tiling.starts[placed], return_index=True)
    if len(starts) < 2 or tiles.counts.sum() == target.size:  # tiles that add up to the golden are meant to fill it
        return False
    sizes = np.minimum(tiling.valid[placed].prod(axis=1), tiling.counts[placed])
    if np.median(sizes) * SAMPLE_SHARE > _pitch(starts, target.size):
        return _is_grid(starts, target) and np.median(sizes) * len(starts) * SAMPLE_SHARE <= target.size
    ends_its_core = (tiles.turn == tiles.per_core[tiles.core] - 1)[placed[first]]
    return _is_regular(starts, target.size, ends_its_core) or _is_grid(starts, target)


def _pitch(starts: Ints, size: int) -> int:
    return int(most_common(np.diff(starts) if len(starts) > 2 else np.diff(starts, append=size))[0])


def _is_regular(starts: Ints, size: int, ends_its_core: np.ndarray | None = None) -> bool:
    """A tail is shorter than the pitch. Where a core has just one tile, an uneven split makes some a little longer."""
    gaps = np.diff(starts, append=size)
    if (gaps[:-1] == gaps[0]).all() and gaps[-1] + starts[0] <= gaps[0]:
        return True
    if starts[0]:
        return False
    if ends_its_core is not None and ends_its_core.all():
        return bool(
            len(np.unique(gaps[:-1])) <= 2 and (np.diff(gaps[:-1]) <= 0).all() and gaps.max() < 2 * gaps[:-1].min()
        )
    inner = gaps if ends_its_core is None else gaps[~ends_its_core]
    return bool(gaps.max() <= (most_common(inner)[0] if len(np.unique(inner)) > 1 else inner[0]) or _repeats(gaps))


def _repeats(gaps: Ints) -> bool:
    """Whether a short pattern of gaps comes again and again, as when each row ends in a tail."""
    periods = (period for period in range(2, min(len(gaps) // 2, 64) + 1) if not len(gaps) % period)
    return any((gaps[period:] == gaps[:-period]).all() and (np.diff(gaps[:period]) <= 0).all() for period in periods)


def _is_grid(starts: Ints, target: Target) -> bool:
    """Whether the starts are every combination of some regular places along each axis of the golden."""
    if not target.shape or len(target.shape) < 2:
        return False
    along = [np.unique(axis) for axis in np.unravel_index(starts, target.shape)]
    if np.prod([len(axis) for axis in along]) != len(starts):
        return False
    regular = (
        axis[0] == 0 and (len(axis) == 1 or _is_regular(axis, size))
        for axis, size in zip(along, target.shape, strict=True)
    )
    # One place along the first axis is no pitch: all the later batches or rows may be work that was not done.
    first_long = next(len(axis) for axis, size in zip(along, target.shape, strict=True) if size > 1)
    return all(regular) and first_long > 1


def is_whole_or_sample(tiles: Tiles, target: Target, tiling: Tiling) -> bool:
    """For a tiling whose padding is known."""
    return not Coverage.of(tiling, target.size).uncovered or is_sample(tiles, target, tiling)
