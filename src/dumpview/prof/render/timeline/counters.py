"""The layers that are curves."""

from dumpview.output import trace
from dumpview.prof.analysis.profile import Device
from dumpview.prof.formats.device import NO_DIE
from dumpview.prof.render.timeline.layout import Layout
from dumpview.prof.render.timeline.text import Events
from dumpview.prof.sampling.registry import LAYERS, Sampled


def frequencies(layout: Layout, device: Device) -> Events:
    for time, mhz, die in device.frequencies:
        name = "AI Core Freq" if die == NO_DIE else f"AI Core Freq Die {die}"
        yield trace.counter((layout.layer("AI Core Freq", 15, device.number), 0), name, layout.time(time), {"MHz": mhz})


def samples(layout: Layout, sampled: Sampled) -> Events:
    if sampled.samples and (layer := LAYERS[sampled.layer].timeline):
        pid = layout.layer(layer.title, layer.number, sampled.folder.device)
        for sample in sampled.samples:
            time = layout.time(sample.time)
            for counter, series in layer.counters(sample).items():
                yield trace.counter((pid, layer.thread(sample)), counter, time, series)
