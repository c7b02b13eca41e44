"""One timeline file, from the layers that its switches name."""

from collections.abc import Callable, Collection
from itertools import chain
from pathlib import Path

from dumpview.prof.analysis.profile import Device
from dumpview.prof.render.timeline import calls, communication, counters, marks, steps, tasks
from dumpview.prof.render.timeline.layout import Layout
from dumpview.prof.render.timeline.text import Events, texts

_OF_THE_HOST: dict[str, Callable[[Layout], Events]] = {
    "cann": calls.events,
    "msproftx": marks.on_the_host,
    "device_tx": marks.on_devices,
}
_OF_A_DEVICE: dict[str, Callable[[Layout, Device], Events]] = {
    "ascend": tasks.events,
    "overlap_analyse": tasks.overlap_events,
    "freq": counters.frequencies,
    "step_trace": steps.events,
    "communication": communication.events,
}


def _events(layout: Layout, switches: Collection[str]) -> Events:
    for switch in switches:
        if switch in _OF_THE_HOST:
            yield from _OF_THE_HOST[switch](layout)
        elif switch in _OF_A_DEVICE:
            for device in layout.profile.devices:
                yield from _OF_A_DEVICE[switch](layout, device)
    for sampled in layout.profile.sampled:
        if sampled.layer in switches:
            yield from counters.samples(layout, sampled)
    yield from layout.metadata()


def write_timeline(path: Path, layout: Layout, switches: Collection[str], even_empty: bool) -> None:
    """A bare array, with an event to a line."""
    pages = chain.from_iterable(map(texts, _events(layout, switches)))
    first = next(pages, b"")
    if first or even_empty:
        with path.open("wb") as file:
            file.write(b"[" + first.removeprefix(b","))
            file.writelines(pages)
            file.write(b"\n]\n")
