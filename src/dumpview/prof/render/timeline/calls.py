"""The layer of the host's API calls."""

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.prof.analysis.calls import NO_CALL, Api
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats import codes
from dumpview.prof.render.timeline.launches import COPY, EVENT_CALLS, arrow_ends
from dumpview.prof.render.timeline.layout import Layout
from dumpview.prof.render.timeline.text import Events, digits, inner_texts, members, values


def _name(api: Api) -> str:
    return f"{'AscendCL' if api.level == codes.ACL else api.level_name.title()}@{api.name}"


def _args(api: Api) -> dict[str, str]:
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


def events(layout: Layout) -> Events:
    calls, launching = layout.profile.calls, _launching(layout.profile)
    names, shared_args = values(map(_name, calls.apis)), inner_texts(map(_args, calls.apis))
    for own in calls.pieces():
        pid = layout.layer("CANN", 7, None)
        layout.rows(pid, own.thread, "Thread {}".format)
        thread = digits(own.thread)
        args = {"Thread Id": thread, **members(shared_args[own.api]), "connection_id": own.connection}
        yield layout.spans((pid, thread), names[own.api], own.start, own.end, args)
        rows = np.flatnonzero(launching[own.connection])
        yield arrow_ends((pid, own.thread[rows]), own.connection[rows], layout.times(own.start[rows]), head=False)
