"""How much it says, in bits, that some values are found at a place in a golden.

For example, a value that one in 1,024 of the golden's values would match gives about 9 bits if it matches. A value
that does not match costs 1 bit. Chance gives a sum of n bits once in 2^n tries.
"""

from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, chunks
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.sides import Target, Tiles
from dumpview.tensors.scale import CANCELLED, HUGE, even_sample, is_number, is_ordinary
from dumpview.tensors.tiling import Tiling

MISMATCH = -1.0  # a wrong tile is taken to have half of its values right
COUNTED_VALUES = 64  # that a whole tile counts for at most, so that a large tile weighs no more than a small one
_LEAST_CHANCE = 2.0**-20
_NEIGHBOURS = 4  # on each side of a value, from which the density of the golden's values is taken
_CONSTANT, _CONSTANT_BITS = 0.75, 4.0  # a value that fills most of a golden tells no place, but it does tell the golden
_PROBES, _FEWEST_PROBES, _MOST_PROBES = 1 << 13, 4, 256  # values that are tried in all, and in one tile
_RATED = 1 << 14  # values; of more, only so many are rated and the others get their mean
_BEST_LIKENESS = 5.0  # bits a value, which is less than an equal value gives
_PARTS = 5  # of the wrong tiles, whose middle correlation counts, so that one wild tile does not hide a likeness
_SMALLEST_MASK = 6e4  # without a distance this large, no mask or infinity is involved
_FITTED = 2  # values that a factor and an offset can always fit


def radii(tiles: Tiles, values: Array, typical: Array | float) -> tuple[Array, Array]:
    """Return how far a golden's value may lie from each of these: for its own type, and for the whole launch."""
    size = np.where(np.isfinite(values), np.abs(values), 0)
    if tiles.data_type.kind != "float":
        return size * 0 + 0.5, size * 0 + max(0.5, tiles.launch.atol)
    least, size = 2 * tiles.print_error + tiles.data_type.smallest_step, size + CANCELLED * typical
    own = tiles.data_type.usual_rtol
    return least + own * size, least + max(own, tiles.launch.rtol) * size + tiles.launch.atol


def distances(values: Array, golden: Array) -> Array:
    """Return how far apart they are. Two masks, two equal infinities and two NaNs are not apart at all."""
    distance = np.abs(values - golden)
    if not distance.max(initial=0) < _SMALLEST_MASK:
        distance[(values == golden) | (np.isnan(values) & np.isnan(golden)) | ((values < -HUGE) & (golden < -HUGE))] = 0
    return distance


def is_near(tiles: Tiles, target: Target, values: Array, places: Ints) -> Array:
    """Return which values match those at these places of the golden."""
    return distances(values, target.values.take(places, mode="clip")) <= radii(tiles, values, target.typical)[1]


class Probes:
    """Some values of tiles, with what each of them is worth if it is found in this golden."""

    def __init__(self, tiles: Tiles, target: Target, values: Array) -> None:
        self.values = values
        self.fine, self.coarse = radii(tiles, values, target.typical)
        self.fine_bits = self.coarse_bits = self._bits(target.sample, self.fine)
        if tiles.launch.atol or tiles.launch.rtol > tiles.data_type.usual_rtol > 0:
            self.coarse_bits = self._bits(target.sample, self.coarse)

    def _bits(self, sample: Array, radius: Array) -> Array:
        values = self.values
        if values.size > _RATED:
            values, radius = (even_sample(column.ravel(), _RATED // 8) for column in (values, radius))
        first, stop = sample.searchsorted(values - radius), sample.searchsorted(values + radius, "right")
        # A narrow range holds none of the sample, or just the value itself, so its chance comes from the density there.
        span = sample.take(stop + _NEIGHBOURS, mode="clip") - sample.take(first - _NEIGHBOURS, mode="clip")
        chance = np.where(stop - first > 1, stop - first, np.fmin(4 * _NEIGHBOURS * radius / span, 1)) / len(sample)
        bits = np.log2(0.5 / np.maximum(chance, _LEAST_CHANCE) + 0.5)
        bits[(chance > _CONSTANT) & is_ordinary(values)] = _CONSTANT_BITS
        if len(sample) <= _NEIGHBOURS:  # so few have no density, but a value can still match in many digits
            bits = np.fmax(bits, np.log2(np.where(is_ordinary(values), np.abs(values), 0) / radius))
        return bits if values is self.values else np.broadcast_to(bits.mean(), self.values.shape)

    def gains(self, golden: Array) -> Array:
        """Return the bits that each value gains, or loses, if these are the golden's values at its place."""
        distance = distances(self.values, golden)
        coarse = np.where(distance <= self.coarse, self.coarse_bits, MISMATCH)
        return coarse if self.fine_bits is self.coarse_bits else np.where(distance <= self.fine, self.fine_bits, coarse)


def correlation(values: Array, golden: Array, used: Array | bool = True) -> tuple[Array, Array]:
    """Along the last axis, return the size of the correlation, and the number of values behind it."""
    used = used & is_number(values) & is_number(golden)
    count = used.sum(axis=-1)
    ours, theirs = (np.where(used, side, 0).astype("f8", copy=False) for side in (values, golden))
    ours, theirs = ((side - side.sum(axis=-1, keepdims=True) / count[..., None]) * used for side in (ours, theirs))
    spread = np.sqrt((ours * ours).sum(axis=-1) * (theirs * theirs).sum(axis=-1))
    return np.where(spread > 0, np.abs((ours * theirs).sum(axis=-1)) / spread, 0), count


def likeness_bits(size: Array, count: Array | int) -> Array:
    """Return what a correlation of this size is worth among so many values."""
    each = -0.5 * np.log2(np.maximum(1 - size**2, 4**-_BEST_LIKENESS))
    return each * np.maximum(count - _FITTED, 0)


class Agreement(NamedTuple):
    """How well tiles agree with a golden at their places. Each array has an entry for each tile."""

    bits: Array  # from the values that match
    share: Array  # of its values that match
    likeness: Array  # bits from the resemblance of all the tiles that do not match
    correlation: float  # of those tiles
    error: float  # the mean distance of those tiles from the golden
    has_non_finite: bool  # among the values of those tiles
    steady_share: float  # of all values, those at positions in a tile at which all tiles match
    fine_share: float  # of all values, those that match within the tolerance of their own type

    @property
    def evidence(self) -> Array:
        return np.maximum(self.bits, self.likeness)

    @property
    def equal(self) -> Array:
        return self.share == 1


def agreement(tiles: Tiles, target: Target, tiling: Tiling, which: Ints | None = None) -> Agreement:
    """`which` says which tile each entry of the tiling is for, if it is not one entry for each tile."""
    bits, share, likeness = np.zeros((3, len(tiling)))
    placed = np.flatnonzero(tiling.placed)
    most = int(np.clip(_PROBES // max(len(placed), 1), _FEWEST_PROBES, _MOST_PROBES))
    unequal, steady, fine = [(np.zeros(0), np.zeros(0))], 0.0, 0.0
    for layout, valid, alike in tiling.take(placed).variants():
        index, offsets = layout.spread_cells(valid, int(tiling.counts[placed[alike[0]]]), most)
        for part in chunks(np.full(len(alike), len(index)), 32 * _PROBES) if len(index) else ():
            some = placed[alike[part]]
            probes = Probes(tiles, target, tiles.values((some if which is None else which[some])[:, None], index))
            golden = target.values.take(tiling.starts[some, None] + offsets, mode="clip")
            gains = probes.gains(golden)
            # A mismatch costs nothing once the tile is found, or calling wrong values padding would pay.
            bits[some] = np.maximum(gains, 0).mean(axis=1) * (gains.sum(axis=1) > 0)
            share[some] = (gains != MISMATCH).mean(axis=1)
            fine += (distances(probes.values, golden) <= probes.fine).mean(axis=1).sum()
            steady += (gains > 0).all(axis=0).mean() * len(some) * (len(some) >= _PARTS)
            wrong = share[some] < 1
            unequal.append((probes.values[wrong].ravel(), golden[wrong].ravel()))
    weights = tiling.sizes * np.minimum(COUNTED_VALUES / np.maximum(tiling.counts, 1), 1) * tiling.placed
    ours, theirs = (even_sample(np.concatenate(side), _PROBES) for side in zip(*unequal, strict=True))
    size, count = correlation(ours, theirs)
    if np.count_nonzero(share[placed] < 1) >= 2 * _PARTS and len(ours) >= _PARTS * COUNTED_VALUES:
        parts = (side[: len(ours) // _PARTS * _PARTS].reshape(_PARTS, -1) for side in (ours, theirs))
        size = np.median(correlation(*parts)[0])
    likeness = weights * (share < 1) * likeness_bits(size, count) / max(count, weights[share < 1].sum(), 1)
    return Agreement(
        bits * weights,
        share,
        likeness,
        float(size),
        float(np.nan_to_num(np.abs(ours - theirs)).sum() / max(len(ours), 1)),
        not np.isfinite(ours).all(),
        steady / max(len(placed), 1),
        fine / max(len(placed), 1),
    )
