"""How large a tensor's values typically are, which sets absolute tolerances."""

import numpy as np

from dumpview.model.dtypes import Array

_MOST_SAMPLED = 1 << 18
MORE_THAN_A_DUMP = 1 << 25  # values; so many are those of a plain array, which may stay in its file
_RUNS = 256  # in which such an array is sampled, as each place costs a read
HUGE = 1e29  # no result is this large, so a value beyond it is a mask or garbage
CANCELLED = 4  # times the typical value are the terms whose error a small sum is left with
_HUGE_MASK = -9.9e29  # -1e30 and all below it, as any type rounds them
_FAR_OUT = 1000  # times all other values; such a value is a mask too, for example one that was scaled
_MASKS = (-65504, -65536, -1e4, -9984, -1e9, -998244352)  # each as it is written, and as bfloat16 rounds it
HIGHEST_MASK = max(_MASKS)


def even_places(count: int, most: int) -> Array:
    """`most` of `count` indices, from all over. A fixed step could stay in one column of a matrix."""
    if count > MORE_THAN_A_DUMP and most > _RUNS:
        length = -(-most // _RUNS)
        starts = even_places(count // length, _RUNS) * length
        return (starts[:, None] + np.arange(length)).ravel()[:most]
    jitter = np.arange(most) * 0.6180339887498949 % 1
    return ((np.arange(most) + jitter) * (count / most)).astype(np.int64).clip(max=count - 1)


def even_sample(values: Array, most: int) -> Array:
    """All the values, or `most` of them from all over."""
    return values if len(values) <= most else values[even_places(len(values), most)]


def is_mask(values: Array) -> Array:
    """Return which values are those that kernels and scripts put in place of minus infinity."""
    return (values <= _HUGE_MASK) | (np.isin(values, _MASKS) if (values <= HIGHEST_MASK).any() else False)


def is_number(values: Array) -> Array:
    """Return which values are finite and no mask."""
    return (np.abs(values) < HUGE) & (values != _MASKS[0])


def is_ordinary(values: Array) -> Array:
    """Return which values are finite, and neither zero nor a mask."""
    return (values != 0) & (values > _HUGE_MASK) & (values < np.inf) & (values != _MASKS[0])


def typical_size(numbers: Array) -> float:
    """Return the median size of the finite values that are neither zero nor a mask, or 0 if there are none."""
    sample = even_sample(numbers, _MOST_SAMPLED).astype("f8")
    sizes = np.sort(np.abs(sample[is_ordinary(sample) & ~is_mask(sample)]))  # `np.median` is slow on small arrays
    if len(rest := sizes[sizes < sizes[-1:]]) and sizes[-1] > _FAR_OUT * rest[-1]:
        sizes = rest
    return float(sizes[(len(sizes) - 1) // 2] / 2 + sizes[len(sizes) // 2] / 2) if len(sizes) else 0.0
