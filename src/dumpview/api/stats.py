"""`stats`: what is in a dump, per core and checkpoint?"""

from dumpview.analysis.stats.rows import Stats
from dumpview.api.source import Filters, Listener, Reading, Source


def stats_of(source: Source, filters: Filters, listener: Listener, *, by: str) -> Stats:
    """The input is read while the result's `tensors()` is iterated over."""
    return Stats(Reading(source, filters, listener).before_and_after(), by)
