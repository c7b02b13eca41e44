"""The user's marks and ranges, with an arrow to where a device logged them."""

from typing import Any

from dumpview.output import trace
from dumpview.output.trace import Event, Track
from dumpview.prof.analysis.marks import Mark
from dumpview.prof.render.timeline.layout import Layout
from dumpview.prof.render.timeline.text import Events


def _arrow_end(track: Track, mark: Mark, time: str, head: bool) -> Event:
    return trace.arrow_end(track, f"MsTx_{mark.connection}", "MsTx", str(mark.connection), time, head)


def _args(mark: Mark) -> dict[str, Any]:
    if mark.domain:
        return {"event_type": mark.event, "domain": mark.domain}
    return {
        "event_type": mark.event,
        "Category": str(mark.info["category"]),
        "Payload_type": mark.info["payload_type"],
        "Payload_value": mark.info["payload"],
        "Message_type": mark.info["message_type"],
    }


def on_the_host(layout: Layout) -> Events:
    title = layout.profile.capture.main.info.text("pid_name") or "msproftx"
    for mark in layout.profile.marks:
        thread, time = mark.info["tid"], layout.time(mark.start)
        track = layout.row(layout.layer(title, 6, None), thread, f"Thread {thread}")
        yield trace.span(track, mark.text, time, (mark.end - mark.start) / 1000, _args(mark))
        if mark.on_devices:
            yield _arrow_end(track, mark, time, head=False)


def on_devices(layout: Layout) -> Events:
    for mark in layout.profile.marks:
        for logged in mark.on_devices:
            track, time = layout.stream(logged.device, logged.stream), layout.time(logged.start)
            args = {"Physic Stream Id": logged.stream, "Task Id": logged.task}
            yield trace.span(track, mark.text, time, (logged.end - logged.start) / 1000, args)
            yield _arrow_end(track, mark, time, head=True)
