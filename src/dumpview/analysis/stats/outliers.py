"""Which tensors of a checkpoint are unlike their peers. In doubt, none is: a mark has to be worth following."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from dumpview.model.dtypes import Array

Kind = Literal["nan", "inf", "zeros", "padded_zeros", "larger", "smaller"]
FEWEST_TENSORS = 3
_ENOUGH_VALUES = 16  # fewer can all be zero, or all be alike, by chance
_FEWEST_VALUES = 6  # will do if the peers hold hardly any zero
_ENOUGH_PEERS = 8  # fewer can agree closely by chance
# Scales are logarithms to base 2, so a gap of 2 is a factor of 4.
_LEAST_GAP, _LEAST_GAP_TO_FEW_PEERS = 0.8, 2.0
_GAP_PER_RANGE = 3  # the first tile of a ramp lies up to 2.2 times its peers' range below them
_STANDARD_ERRORS = 8
_NORMAL_SPREAD = 1.85
_RANDOM_BYTES_SPREAD = 10


class Unlike(NamedTuple):
    kind: Kind
    tensors: Array  # their figures
    factor: float | None = None  # their scale over that of their peers


def unlike_their_peers(figures: Array) -> Iterator[Unlike]:
    if len(figures) < FEWEST_TENSORS:
        return
    yield from _non_finite(figures)
    yield from _zeros(figures)
    scaled = figures[np.isfinite(figures["scale"])]
    if len(scaled) > FEWEST_TENSORS:
        yield from _other_scale(scaled[np.argsort(scaled["scale"])], "larger")
        yield from _other_scale(scaled[np.argsort(-scaled["scale"])], "smaller")


def _non_finite(figures: Array) -> Iterator[Unlike]:
    """Padding that was never set holds a scattered NaN among huge values, which says nothing of the kernel."""
    may_be_padding = figures["huge"] | (figures["huge"].mean() > 1 / 4)
    telling = figures["non_finite_run"] | ~may_be_padding
    nan = figures["nan"] & telling
    # Random bytes read as NaN hundreds of times for each infinity.
    inf = figures["inf"] & ~nan & (telling | (figures["nan"] == nan).all())
    if 0 < nan.sum() <= len(figures) / 2:
        yield Unlike("nan", figures[nan])
    if 0 < inf.sum() <= len(figures) / 3:
        yield Unlike("inf", figures[inf])


def _zeros(figures: Array) -> Iterator[Unlike]:
    has_leftovers = (figures["spread"] > _RANDOM_BYTES_SPREAD) | figures["huge"]
    is_padded = figures["opens_with_zeros"] & (figures["non_zero"] <= figures["count"] / 10) & has_leftovers
    is_zeros = (figures["non_zero"] == 0) | is_padded
    zeros, peers = figures[is_zeros], figures[~is_zeros]
    if not 0 < len(zeros) <= len(figures) / 4:
        return
    # An accumulator starts from zero on every core.
    if (zeros["loop"] == 0).all() and len(zeros) == np.count_nonzero(figures["loop"] == 0) > 1:
        return
    usual = np.median(peers["sampled"])
    is_dense = usual >= _ENOUGH_VALUES or usual >= max(0.7 * np.median(peers["count"]), _FEWEST_VALUES)
    zeros = zeros[zeros["count"] >= min(_ENOUGH_VALUES, np.median(peers["count"]))]
    if not is_dense or _are_masks_or_counters(peers):
        return
    if len(pure := zeros[zeros["non_zero"] == 0]):
        yield Unlike("zeros", pure)
    if len(padded := zeros[zeros["non_zero"] > 0]) and not peers["opens_with_zeros"].any():
        yield Unlike("padded_zeros", padded)


def _are_masks_or_counters(peers: Array) -> bool:
    """Whether each holds one value besides zero, and they are not all the same constant other than 1."""
    if np.mean(peers["spread"] > 0) > 1 / 2:
        return False
    return bool(peers["low"].min() != peers["high"].max() or peers["high"].max() == 1)


def _other_scale(ordered: Array, kind: Kind) -> Iterator[Unlike]:
    """The last of `ordered`, if a gap parts them from the others that is wide beside the range of those."""
    distance = np.abs(ordered["scale"] - ordered["scale"][0])
    splits = np.arange(len(ordered) - len(ordered) // 4, len(ordered))
    gaps = distance[splits] - distance[splits - 1]
    least = np.where(splits < _ENOUGH_PEERS, _LEAST_GAP_TO_FEW_PEERS, _LEAST_GAP)
    # The range leaves out a sixth at the other end, where outliers would hide these.
    ranges = distance[splits - 1] - distance[splits // 6]
    wide = splits[gaps >= np.maximum(least, _GAP_PER_RANGE * ranges)]
    if not len(wide):
        return
    peers, apart = ordered[: wide[0]], ordered[wide[0] :]
    usual_scale = np.median(peers["scale"])
    apart = apart[_is_beyond_doubt(apart, peers, usual_scale)]
    if len(apart):
        yield Unlike(kind, apart, 2 ** float(np.median(apart["scale"]) - usual_scale))


def _is_beyond_doubt(apart: Array, peers: Array, usual_scale: Array) -> Array:
    gap = np.abs(apart["scale"] - peers["scale"][-1])
    spread = np.maximum(apart["spread"], np.median(peers["spread"]))
    spread = np.where(apart["sampled"] < _ENOUGH_VALUES, np.maximum(spread, _NORMAL_SPREAD), spread)
    not_by_chance = gap >= _STANDARD_ERRORS * spread / np.sqrt(apart["sampled"])
    # A short tail may have another scale by right, and a padded one has that of its padding after its first values.
    is_full = apart["sampled"] >= 0.75 * np.median(peers["sampled"])
    opening = apart["opening_scale"]
    opens_as_peers = np.abs(opening - usual_scale) < np.abs(opening - apart["scale"])
    is_padded = (apart["spread"] > _RANDOM_BYTES_SPREAD) | (opens_as_peers & (gap > _LEAST_GAP_TO_FEW_PEERS))
    beyond_doubt: Array = not_by_chance & is_full & ~is_padded
    return beyond_doubt
