"""`check`: is anything obviously wrong?"""

from collections.abc import Sequence
from functools import partial

from dumpview.analysis.check.allowed import Allowed
from dumpview.analysis.check.checker import check_batches
from dumpview.analysis.check.findings import Verdict
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.tensors.padding import Padding


def check_dump(source: Source, filters: Filters, listener: Listener, *, allow: Sequence[str] = ()) -> Verdict:
    allowed = Allowed(allow)
    reading = Reading(source, filters, listener, order_within_core=True, must_match=True)
    return check_batches(reading.before_and_after(), allowed, Padding(source.labels, partial(listener.say, "warning")))
