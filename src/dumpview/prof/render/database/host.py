"""The host's calls, and the user's marks."""

import numpy as np

from dumpview.prof.analysis.marks import Mark
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.render.database.writer import KEY, Table, Writer

_CALLS = Table(f"CANN_API(startNs, endNs, type, globalTid, connectionId {KEY}, name*)")
_MARKS = Table(
    "MSTX_EVENTS(startNs, endNs, eventType, rangeId, category, message*, globalTid, endGlobalTid, domainId*, "
    "connectionId)"
)


def write_calls(writer: Writer, profile: Profile) -> None:
    levels = profile.calls.of_apis(lambda api: api.level, np.int64)
    names = writer.text_ids(api.name for api in profile.calls.apis)
    for calls in profile.calls.pieces():
        writer.add_columns(
            _CALLS,
            startNs=calls.start,
            endNs=calls.end,
            type=levels[calls.api],
            globalTid=profile.pid << 32 | calls.thread,
            connectionId=calls.connection,
            name=names[calls.api],
        )


def _mark_row(mark: Mark, pid: int) -> tuple[int | str, ...]:
    thread = pid << 32 | mark.info["tid"]
    category = NO_ID if mark.domain else mark.info["category"]
    event = mark.info["event"]
    return mark.start, mark.end, event, NO_ID, category, mark.text, thread, thread, mark.domain, mark.connection


def write_marks(writer: Writer, profile: Profile) -> None:
    writer.add_rows(_MARKS, (_mark_row(mark, profile.pid) for mark in profile.marks))
