"""A timeline file, from the layers that its switches name."""

from collections.abc import Callable, Collection
from itertools import chain
from pathlib import Path

from dumpview.output import trace
from dumpview.prof.analysis.profile import Device
from dumpview.prof.formats.device import NO_DIE
from dumpview.prof.render.timeline.device import collective_events, overlap_events, step_events, task_events
from dumpview.prof.render.timeline.host import call_events, device_marks, host_marks
from dumpview.prof.render.timeline.layout import Layout
from dumpview.prof.render.timeline.text import Events, texts
from dumpview.prof.sampling import LAYERS, Sampled


def _frequencies(layout: Layout, device: Device) -> Events:
    for time, mhz, die in device.frequencies:
        name = "AI Core Freq" if die == NO_DIE else f"AI Core Freq Die {die}"
        yield trace.counter((layout.layer("AI Core Freq", 15, device.number), 0), name, layout.time(time), {"MHz": mhz})


def _samples(layout: Layout, sampled: Sampled) -> Events:
    if sampled.samples and (layer := LAYERS[sampled.layer].timeline):
        pid = layout.layer(layer.title, layer.number, sampled.folder.device)
        for sample in sampled.samples:
            time = layout.time(sample.time)
            for counter, series in layer.counters(sample).items():
                yield trace.counter((pid, layer.thread(sample)), counter, time, series)


_OF_THE_HOST: dict[str, Callable[[Layout], Events]] = {
    "cann": call_events,
    "msproftx": host_marks,
    "device_tx": device_marks,
}
_OF_A_DEVICE: dict[str, Callable[[Layout, Device], Events]] = {
    "ascend": task_events,
    "overlap_analyse": overlap_events,
    "freq": _frequencies,
    "step_trace": step_events,
    "communication": collective_events,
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
            yield from _samples(layout, sampled)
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
