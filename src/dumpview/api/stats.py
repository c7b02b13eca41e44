"""`stats`: what is in a dump, per core and checkpoint?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from dumpview.analysis.select import Filtered
from dumpview.analysis.stats.rows import Stats
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.tensors.padding import Padding

if TYPE_CHECKING:
    from dumpview.analysis.stats.overview import Overview


def stats_of(source: Source, filters: Filters, listener: Listener, *, by: str) -> Stats:
    """The input is read by the result's `tensors()`."""
    return Stats(_batches(source, filters, listener), by)


def overview_of(source: Source, filters: Filters, listener: Listener) -> "Overview":
    from dumpview.analysis.stats.overview import overview  # the plain rows start sooner without it

    return overview(_batches(source, filters, listener))


def _batches(source: Source, filters: Filters, listener: Listener) -> Iterator[Filtered]:
    padding = Padding(source.labels, partial(listener.say, "warning"))

    def without_padding(batch: Filtered) -> Filtered:
        return replace(batch, kept=replace(batch.kept, tensors=padding.leave_out(batch.kept.tensors)))

    return map(without_padding, Reading(source, filters, listener).before_and_after())
