"""`timeline`: where did the cycles go?"""

from dumpview.analysis.timeline import Timeline
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.model.chips import chip_named
from dumpview.model.errors import InputError
from dumpview.model.names import counted

_STAMPS_NEED_A_FLAG = "A kernel writes them only if it was built with -DASCENDC_TIME_STAMP_ON"


def timeline_of(
    source: Source, filters: Filters, listener: Listener, *, clock_mhz: float | None = None
) -> tuple[Timeline, float]:
    """The intervals, and the rate of their counter in MHz."""
    timeline = Timeline(Reading(source, filters, listener, must_match=True).before_and_after())
    if not timeline.intervals:
        why = f"no interval: the input has {counted(timeline.stamps, 'time stamp')}, and a core needs two"
        raise InputError(why if timeline.stamps else f"{why}. {_STAMPS_NEED_A_FLAG}")
    mhz = clock_mhz or (chip_named(source.chip) or timeline.chip).counter_mhz
    if not (clock_mhz or source.chip):
        listener.say("note", f"{mhz} MHz is a guess; --chip or --clock-mhz sets the counter's rate")
    if timeline.backwards:
        places = counted(timeline.backwards, "place")
        listener.say("warning", f"the counter runs backwards in {places}; those are left out")
    return timeline, mhz
