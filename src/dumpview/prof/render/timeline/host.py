"""The layers of the host's API calls, and of the user's marks with an arrow to where a device logged them."""

from typing import Any

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.output import trace
from dumpview.output.trace import Event, Track
from dumpview.prof.analysis.calls import NO_CALL, Api
from dumpview.prof.analysis.marks import Mark
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats import codes
from dumpview.prof.render.timeline.layout import COPY, EVENT_CALLS, Layout, arrow_ends
from dumpview.prof.render.timeline.text import Events, digits, inner_texts, members, values


def _name(api: Api) -> str:
    return f"{'AscendCL' if api.level == codes.ACL else api.level_name.title()}@{api.name}"


def _call_args(api: Api) -> dict[str, str]:
    return {
        "Mode": api.mode,
        "level": api.level_name,
        "id": api.name if api.level == codes.ACL else "0",
        "item_id": api.item or "0",
    }


def _launching(profile: Profile) -> Array:
    """A mask by call: those that an arrow leaves."""
    calls = profile.calls
    launching: Array = calls.of_apis(lambda api: api.level == codes.NODE or api.name in EVENT_CALLS, bool)[calls.api]
    for device in profile.devices:
        copying = device.tasks.call[device.tasks.where(lambda kind: kind.type == COPY and not kind.hidden)]
        launching[copying[copying != NO_CALL]] = True
    return launching


def call_events(layout: Layout) -> Events:
    calls, launching = layout.profile.calls, _launching(layout.profile)
    names, shared_args = values(map(_name, calls.apis)), inner_texts(map(_call_args, calls.apis))
    for own in calls.pieces():
        pid = layout.layer("CANN", 7, None)
        layout.rows(pid, own.thread, "Thread {}".format)
        thread = digits(own.thread)
        args = {"Thread Id": thread, **members(shared_args[own.api]), "connection_id": own.connection}
        yield layout.spans((pid, thread), names[own.api], own.start, own.end, args)
        rows = np.flatnonzero(launching[own.connection])
        yield arrow_ends((pid, own.thread[rows]), own.connection[rows], layout.times(own.start[rows]), head=False)


def _arrow_end(track: Track, mark: Mark, time: str, head: bool) -> Event:
    return trace.arrow_end(track, f"MsTx_{mark.connection}", "MsTx", str(mark.connection), time, head)


def _mark_args(mark: Mark) -> dict[str, Any]:
    if mark.domain:
        return {"event_type": mark.event, "domain": mark.domain}
    return {
        "event_type": mark.event,
        "Category": str(mark.info["category"]),
        "Payload_type": mark.info["payload_type"],
        "Payload_value": mark.info["payload"],
        "Message_type": mark.info["message_type"],
    }


def host_marks(layout: Layout) -> Events:
    title = layout.profile.capture.main.info.text("pid_name") or "msproftx"
    for mark in layout.profile.marks:
        thread, time = mark.info["tid"], layout.time(mark.start)
        track = layout.row(layout.layer(title, 6, None), thread, f"Thread {thread}")
        yield trace.span(track, mark.text, time, (mark.end - mark.start) / 1000, _mark_args(mark))
        if mark.on_devices:
            yield _arrow_end(track, mark, time, head=False)


def device_marks(layout: Layout) -> Events:
    for mark in layout.profile.marks:
        for logged in mark.on_devices:
            track, time = layout.stream(logged.device, logged.stream), layout.time(logged.start)
            args = {"Physic Stream Id": logged.stream, "Task Id": logged.task}
            yield trace.span(track, mark.text, time, (logged.end - logged.start) / 1000, args)
            yield _arrow_end(track, mark, time, head=True)
