"""Find where tagged records start. Workspaces and ring files share this framing."""

import sys

import numpy as np

from dumpview.formats.device.schemas import RECORD_ALIGNMENT, RecordHead
from dumpview.model.columns import Ints, ints

_LENGTH_AT = RecordHead.offset_of("length")
_FIRST_STRIDE = 96  # records to step through before looking for a pattern


def words_of(data: bytes) -> memoryview:
    """The u32 words of `data`; indexing a memoryview is the fastest way to single ones."""
    whole = memoryview(data)[: len(data) & ~3]
    return whole.cast("I") if sys.byteorder == "little" else np.frombuffer(whole, "<u4").astype("I").data


def walk(data: bytes, start: int, end: int) -> Ints:
    """The offsets of the whole, well-aligned records from `start`, and then where the last one ends."""
    words, parts, at, stride = words_of(data), [], start, _FIRST_STRIDE
    while at + RecordHead.size <= end:
        steps = _step_through(words, at, end, stride)
        guessed = _guess_repeats(data, steps, end)
        parts += [steps[:-1], guessed[:-1]]
        at, stride = int(guessed[-1]), 2 * stride
    bounds = np.concatenate([*parts, ints([at])])
    lengths = RecordHead.gather(data, bounds[:-1])["length"]
    broken = np.flatnonzero((lengths % RECORD_ALIGNMENT != 0) | (bounds[1:] > end))
    return bounds[: broken[0] + 1] if len(broken) else bounds


def _step_through(words: memoryview, start: int, end: int, most: int) -> Ints:
    at, last, step, found = (start + _LENGTH_AT) // 4, end // 4, RecordHead.size // 4, []
    for _ in range(most):
        if at >= last:
            break
        found.append(at)
        at += step + (words[at] >> 2)
    return ints([*found, at]) * 4 - _LENGTH_AT


def _guess_repeats(data: bytes, bounds: Ints, end: int) -> Ints:
    """Kernels loop, so guess that the last record sizes repeat; keep as much of the guess as the data bears out."""
    if len(bounds) > _FIRST_STRIDE:
        sizes = np.diff(bounds[-_FIRST_STRIDE - 1 :])
        size_bytes, width = sizes.tobytes(), sizes.itemsize
        periods = (n for n in range(1, _FIRST_STRIDE // 2) if size_bytes[n * width :] == size_bytes[: -n * width])
        if period := next(periods, 0):
            ahead = np.tile(sizes[-period:], max(end - bounds[-1], 0) // sizes[-period:].sum())
            guess = np.cumsum(np.append(bounds[-1], ahead))
            wrong = np.flatnonzero(RecordHead.gather(data, guess[:-1])["length"] != ahead - RecordHead.size)
            return guess[: wrong[0] + 1] if len(wrong) else guess
    return bounds[-1:]
