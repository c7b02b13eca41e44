"""What identifies a task, in one integer: its stream and id, its context, and its batch.

Task ids have 16 bits, and a task's batch counts how often its stream's ids have wrapped. On the 950 they have 32 bits,
and take the place of the stream, which it does not log. A model that runs again repeats its keys.
"""

from collections import Counter

import numpy as np

from dumpview.model.columns import ints, rows_by_group, take
from dumpview.model.dtypes import Array
from dumpview.model.joins import piecewise, rows_where
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.formats.device import NO_STREAM, Columns
from dumpview.prof.formats.folder import Folder

_FIRST_DRIVER_WITH_BATCHES = 467473
_DESTROYED = 65535
_BATCH_BITS = 15
_BATCH = (1 << _BATCH_BITS) - 1
_CONTEXT = (1 << 32) - 1 - _BATCH  # one more than the id, and 0 for none
_LAST_CONTEXT = 1 << 16  # which no device logs


def has_long_ids(folder: Folder) -> bool:
    return folder.chip.family == "950"


def keys_of(folder: Folder, columns: Columns) -> Array:
    """From the columns stream, task and perhaps context. The batch is 0."""
    ids = ints(columns["task"]) if has_long_ids(folder) else ints(columns["stream"]) << 16 | columns["task"]
    return with_context(ids << 32, columns.get("context", NO_ID))


def with_context(keys: Array, contexts: Array | int) -> Array:
    stored = np.where(np.equal(contexts, NO_ID), 0, np.minimum(ints(contexts), _LAST_CONTEXT) + 1)
    return keys & ~_CONTEXT | stored << _BATCH_BITS


def without_batch(keys: Array) -> Array:
    return keys & ~_BATCH


def streams_of(keys: Array, long_ids: bool = False) -> Array:
    return np.full(len(keys), NO_STREAM, np.uint16) if long_ids else (keys >> 48).astype(np.uint16)


def ids_of(keys: Array, long_ids: bool = False) -> Array:
    return keys >> 32 & (0xFFFFFFFF if long_ids else 0xFFFF)


def contexts_of(keys: Array) -> Array:
    return np.where(keys & _CONTEXT, ((keys & _CONTEXT) >> _BATCH_BITS) - 1, NO_ID)


def batches_of(keys: Array) -> Array:
    return keys & _BATCH


def _has_batches(folder: Folder) -> bool:
    return not has_long_ids(folder) and folder.info.integer("drvVersion") >= _FIRST_DRIVER_WITH_BATCHES


def wraps(folder: Folder, flips: Columns) -> dict[int, int]:
    """By stream."""
    return Counter(flips["stream"][flips["flip"] != _DESTROYED].tolist()) if _has_batches(folder) else {}


def add_batches(folder: Folder, keys: Array, stamps: Array, flips: Columns, among: Array | bool = True) -> None:
    """Changes the keys, or those `among` which the flips count."""
    if not _has_batches(folder) or not len(flips["stream"]):
        return
    streams = piecewise(streams_of, keys)
    for some in rows_by_group(flips["stream"]):
        rows = rows_where((streams == flips["stream"][some[0]]) & among)
        rows = rows[np.argsort(stamps[rows], kind="stable")]
        own = take(flips, some[np.argsort(flips["stamp"][some], kind="stable")])
        firsts = [0]
        for first, task, flip in zip(stamps[rows].searchsorted(own["stamp"]), own["task"], own["flip"], strict=True):
            # The flip is itself a task, and a few may slip in between the wrap and it.
            while flip != _DESTROYED and first > firsts[-1] and ids_of(keys[rows[first - 1]]) < task:
                first -= 1
            firsts.append(first)
        for batch, batch_rows in enumerate(np.split(rows, firsts[1:])):
            keys[batch_rows] |= batch & _BATCH
