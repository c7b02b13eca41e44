"""`timeline`: where did the cycles go?"""

from dumpview.analysis.timeline import Timeline
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.messages import PERIOD, Text, plural
from dumpview.model.chips import chip_named
from dumpview.model.errors import InputError

_STAMPS_NEED_A_FLAG = Text("A kernel writes them only if it was built with -DASCENDC_TIME_STAMP_ON")


def timeline_of(
    source: Source, filters: Filters, listener: Listener, *, clock_mhz: float | None = None
) -> tuple[Timeline, float]:
    """The intervals, and the rate of their counter in MHz."""
    timeline = Timeline(Reading(source, filters, listener, must_match=True).before_and_after())
    if not timeline.intervals:
        why = plural(
            timeline.stamps,
            "no interval: the input has 1 time stamp, and an interval needs two on the same core",
            "no interval: the input has {count:,} time stamps, and an interval needs two on the same core",
        )
        raise InputError(why if timeline.stamps else why + PERIOD + _STAMPS_NEED_A_FLAG)
    mhz = clock_mhz or (chip_named(source.chip) or timeline.chip).counter_mhz
    if not (clock_mhz or source.chip):
        listener.say("note", Text("{mhz} MHz is a guess; --chip or --clock-mhz sets the counter's rate", mhz=mhz))
    if timeline.backwards:
        text = plural(
            timeline.backwards,
            "the counter runs backwards in 1 place; that interval is left out",
            "the counter runs backwards in {count:,} places; those intervals are left out",
        )
        listener.say("warning", text)
    return timeline, mhz
