"""How large a tensor's values typically are, which sets absolute tolerances."""

import numpy as np

from dumpview.model.dtypes import Array

_MOST_SAMPLED = 1 << 18
_MUCH = 0.1  # of a tensor; one value that makes up more is a mask or a filler
_VARIED = 8  # different values


def even_places(count: int, most: int) -> Array:
    """`most` of `count` indices, from all over. A fixed step could stay in one column of a matrix."""
    jitter = np.arange(most) * 0.6180339887498949 % 1
    return ((np.arange(most) + jitter) * (count / most)).astype(np.int64).clip(max=count - 1)


def even_sample(values: Array, most: int) -> Array:
    """All the values, or `most` of them from all over."""
    return values if len(values) <= most else values[even_places(len(values), most)]


def typical_size(numbers: Array) -> float:
    """The median size of the finite values that are not zero, without masks such as -65504. 0 if there are none."""
    sample = even_sample(numbers, _MOST_SAMPLED).astype("f8")
    sample = sample[np.isfinite(sample) & (sample != 0)]
    if not len(sample):
        return 0.0
    sample.sort()
    run_length = sample.searchsorted(sample, "right") - sample.searchsorted(sample)
    ordinary = sample[run_length <= _MUCH * len(sample)]
    if np.count_nonzero(ordinary[1:] != ordinary[:-1]) + 1 >= _VARIED:
        sample = ordinary
    sizes = np.sort(np.abs(sample))  # `np.median` takes several times as long for the many small tensors of an export
    return float(sizes[(len(sizes) - 1) // 2] / 2 + sizes[len(sizes) // 2] / 2)
