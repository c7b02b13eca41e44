"""Task ids have 16 bits. A task's batch counts how often its stream's ids have wrapped."""

from collections import Counter

import numpy as np

from dumpview.model.columns import Ints, rows_by_group, take
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import Folder

_FIRST_DRIVER_WITH_BATCHES = 467473
_DESTROYED = 65535


def _has_batches(folder: Folder) -> bool:
    return folder.chip.family != "950" and folder.info.integer("drvVersion") >= _FIRST_DRIVER_WITH_BATCHES


def wraps(folder: Folder, flips: Columns) -> dict[int, int]:
    """By stream."""
    return Counter(flips["stream"][flips["flip"] != _DESTROYED].tolist()) if _has_batches(folder) else {}


def batches(folder: Folder, tasks: Columns, flips: Columns) -> Ints:
    """Both have the columns stream, task and stamp."""
    found = np.zeros(len(tasks["stamp"]), np.int64)
    if not _has_batches(folder):
        return found
    by_stream = {int(flips["stream"][some[0]]): take(flips, some) for some in rows_by_group(flips["stream"])}
    for rows in rows_by_group(tasks["stream"]):
        if stream_flips := by_stream.get(int(tasks["stream"][rows[0]])):
            rows = rows[np.argsort(tasks["stamp"][rows], kind="stable")]
            stream_flips = take(stream_flips, np.argsort(stream_flips["stamp"], kind="stable"))
            firsts, ids = [0], tasks["task"][rows].tolist()
            for first, task, flip in zip(
                tasks["stamp"][rows].searchsorted(stream_flips["stamp"]),
                stream_flips["task"],
                stream_flips["flip"],
                strict=True,
            ):
                # The flip is itself a task, and a few may slip in between the wrap and it.
                while flip != _DESTROYED and first > firsts[-1] and ids[first - 1] < task:
                    first -= 1
                firsts.append(first)
            found[rows] = np.searchsorted(firsts[1:], np.arange(len(rows)), "right")
    return found
