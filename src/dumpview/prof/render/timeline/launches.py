"""The arrows from a call to what it started on a device."""

import numpy as np

from dumpview.model.columns import ints
from dumpview.model.dtypes import Array
from dumpview.output import trace
from dumpview.output.trace import Track
from dumpview.prof.render.timeline.text import Json, Many, digits, replaced, string

EVENT_CALLS = ("aclrtRecordEvent", "aclrtStreamWaitEvent")
COPY = "MEMCPY_ASYNC"
NO_CONNECTION = (1 << 64) - 1  # of a task that the host has no record of


def arrow_ends(track: Track, connections: Array, times: Json, head: bool) -> Many:
    flow = digits(ints(connections) << 32)
    if connections.dtype == np.uint64:
        flow = replaced(flow, connections == np.uint64(NO_CONNECTION), str(NO_CONNECTION << 32))
    return Many(trace.arrow_end(track, string("HostToDevice", flow), "HostToDevice", string(flow), times, head))
