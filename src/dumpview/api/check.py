"""`check`: is anything obviously wrong?"""

from collections.abc import Iterable, Sequence
from functools import partial

from dumpview.analysis.check.allowed import Allowed
from dumpview.analysis.check.checker import Checker
from dumpview.analysis.check.findings import Checked
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.model.errors import InputError
from dumpview.model.records import Fault
from dumpview.tensors.padding import Padding


def check_dump(
    source: Source,
    filters: Filters,
    listener: Listener,
    *,
    allow: str | Sequence[str] = (),
    judged: Iterable[int | str] = (),
) -> Checked:
    """`judged` are the descs and labels whose values a golden has judged, NaN and infinity included."""
    allowed = Allowed(allow)
    for checkpoint in judged:
        allowed.add_non_finite_of(checkpoint)
    reading = Reading(source, filters, listener, order_within_core=True, must_match=True)
    checker = Checker(allowed, Padding(source.labels, partial(listener.say, "warning")))
    crashed = False
    try:
        for batch in reading.before_and_after():
            crashed |= any(isinstance(one, Fault) and one.severity == "error" for _, one in batch.whole.others)
            checker.add(batch)
    except InputError as error:
        # Filters that match nothing are an error, unless a crash explains why.
        if not crashed or reading.selection.matched or not reading.selection.active:
            raise
        listener.say("note", str(error))
    return checker.checked()
