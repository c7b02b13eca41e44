"""`stats`: what is in a dump, per core and checkpoint?"""

from dataclasses import replace
from functools import partial

from dumpview.analysis.select import Filtered
from dumpview.analysis.stats.rows import Stats
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.tensors.padding import Padding


def stats_of(source: Source, filters: Filters, listener: Listener, *, by: str) -> Stats:
    """The input is read by the result's `tensors()`."""
    padding = Padding(source.labels, partial(listener.say, "warning"))

    def without_padding(batch: Filtered) -> Filtered:
        return replace(batch, kept=replace(batch.kept, tensors=padding.leave_out(batch.kept.tensors).rows))

    return Stats(map(without_padding, Reading(source, filters, listener).before_and_after()), by)
