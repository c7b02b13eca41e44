"""A monitor as its user sees it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from dumpview.model.errors import RecordingError
from dumpview.pti.live.delivery import Delivery
from dumpview.pti.live.records import Record

if TYPE_CHECKING:
    from dumpview.pti.live.feed import Feed

RecordFunction = Callable[[Any], object]  # so that it can be typed for the one class of record that it will get


class Monitor:
    """What `monitor` gives. Without a function it is an iterator, which ends once it is closed and has no more."""

    def __init__(self, feed: "Feed", holding: ExitStack, function: RecordFunction | None) -> None:
        self._feed, self._holding, self._function = feed, holding, function
        self._delivery = Delivery("monitor")

    @property
    def dropped(self) -> int:
        """The records that were lost because too many were waiting."""
        return self._feed.queue.dropped + self._delivery.skipped

    @property
    def errors(self) -> int:
        """How often the function raised an exception."""
        return self._delivery.errors

    def close(self) -> None:
        """Stop before the block ends. The records up to now are still delivered."""
        self._feed.close(self._holding)

    def __iter__(self) -> "Monitor":
        return self

    def __next__(self) -> Record:
        if self._function is not None:
            raise RecordingError("this monitor gives its records to a function, so it cannot be iterated")
        if (record := self._feed.next_record()) is None:
            raise StopIteration
        return record

    def _start(self) -> None:
        if (function := self._function) is not None:
            self._delivery.start(lambda: self._deliver(function))

    def _deliver(self, function: RecordFunction) -> None:
        while (record := self._feed.next_record()) is not None:
            self._delivery.call(function, record)

    def _finish(self) -> list[str]:
        """Deliver what is left, and give what there is to warn of."""
        self.close()
        if self._feed.queue.inherited:
            return []
        self._delivery.wait()
        return [*self._delivery.complaints(dropped=self.dropped, what="records"), *self._feed.complaints()]
