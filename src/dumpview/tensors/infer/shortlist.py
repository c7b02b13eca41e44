"""Choose the few goldens in which a checkpoint is worth a search, at a cost that hardly grows with their number."""

from collections.abc import Iterator, Sequence

import numpy as np

from dumpview.model.columns import Ints, starts_of
from dumpview.model.dtypes import Array
from dumpview.tensors.infer import schedules
from dumpview.tensors.infer.evidence import correlation, distances, likeness_bits, radii
from dumpview.tensors.infer.index import Index
from dumpview.tensors.infer.locate import FEW_ANCHORS, FOUND_BITS, MIN_RUN, SEED_BUDGET, seeds_of
from dumpview.tensors.infer.score import Match
from dumpview.tensors.infer.sides import Target, Tiles
from dumpview.tensors.scale import is_ordinary, typical_size

_SHORTLISTED = 3  # goldens, by each kind of sign
_FAR_BEHIND = 1 / 16  # of the signs for the best golden
_TILES, _VALUES = 16, 4  # that are tried at the places which a schedule gives
_LIKE_A_STEP = 0.9  # as a correlation of a few values; a step counts only if it is closer still
_MATCH_BITS = 6  # about what a matching value is worth


def _best(index: Index, bits: Array, least: float) -> list[Target]:
    least = max(least, bits.max(initial=0) * _FAR_BEHIND)
    return [index.targets[at] for at in np.argsort(-bits, kind="stable")[:_SHORTLISTED].tolist() if bits[at] >= least]


def _for_the_choice(index: Index) -> float:
    """Among many goldens, some agree by chance."""
    return max(float(np.log2(len(index.targets) / _SHORTLISTED)) - 1, 0)


def by_schedule(tiles: Tiles, index: Index, siblings: Sequence[Match]) -> list[Target]:
    """Return the goldens that agree with the first values of some tiles, at the places of the usual schedules."""
    few = tiles.some(_TILES)
    values = tiles.values(few[:, None], np.arange(_VALUES) * (tiles.c0 if tiles.repeats_scalars else 1))
    radius = radii(tiles, values, typical_size(values.ravel()))[1]
    bits, least_likeness = np.zeros(len(index.targets)), _LIKE_A_STEP * index.targets[0].is_optional
    for starts in _starts_in_each(tiles, few, index.sizes[:, None], siblings):
        golden = index.values.take(index.firsts[:, None, None] + starts[..., None] + np.arange(_VALUES), mode="clip")
        matches = (distances(values, golden) <= radius) * np.where(is_ordinary(values), _MATCH_BITS, 1)
        for width in (1, _VALUES):  # a tile may hold only one scalar
            bits = np.maximum(bits, (matches[..., :width] - 0.5).sum(axis=(1, 2)))
            size, count = correlation(values[:, :width].ravel(), golden[..., :width].reshape(len(golden), -1))
            bits = np.maximum(bits, likeness_bits(size * (size >= least_likeness), count))
    return _best(index, bits, min(FOUND_BITS, len(few) * _MATCH_BITS / 2) + _for_the_choice(index))


def _starts_in_each(tiles: Tiles, few: Ints, sizes: Ints, siblings: Sequence[Match]) -> Iterator[Ints]:
    """Yield tables with a row for each golden and a column for each of the few tiles."""
    if tiles.has_addresses:
        yield next(schedules.by_address(tiles, np.full(len(tiles), -1))).starts[few] + 0 * sizes
    for sibling in siblings:
        starts = sibling.tiling.starts[schedules.partners(tiles, sibling.tiles)[few]]
        yield starts * sizes // sibling.target.size
    for number in tiles.sequences.values():
        yield number[few] * -(-sizes // len(tiles))
    yield tiles.core[few] * (sizes // len(tiles.cores)) + tiles.index_in_core[few] * schedules.first_steps(tiles)[-1]
    if np.ptp(tiles.counts):
        yield starts_of(tiles.counts)[few] + 0 * sizes


def by_values(tiles: Tiles, index: Index) -> list[Target]:
    """Return the goldens in which runs of the values of some tiles are found."""
    hits, _ = index.hits(tiles, seeds_of(tiles), anchors=FEW_ANCHORS, budget=SEED_BUDGET, most=1)
    return _best(
        index,
        np.bincount(hits.target, hits.run * (hits.run >= MIN_RUN), len(index.targets)),
        MIN_RUN + 1 + _for_the_choice(index),
    )


def by_likeness(tiles: Tiles, index: Index) -> list[Target]:
    """Return the goldens that the starts of some tiles resemble somewhere."""
    hits = index.resembling_starts(tiles, seeds_of(tiles), 0)
    return _best(index, np.bincount(hits.target, hits.run, len(index.targets)), FOUND_BITS)
