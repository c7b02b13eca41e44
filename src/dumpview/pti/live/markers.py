"""msPTI names only a marker's first record on the host. This gives its name and domain to the others, as they come."""

import time
from collections import OrderedDict
from dataclasses import dataclass, field

from dumpview.pti.formats import schemas
from dumpview.pti.live.records import MarkerRecord, Record

MOST_MARKERS = 50_000  # that are remembered with a name, and as many again without
_PATIENCE = 1.0  # seconds
_RECORDS_BY_FLAG = {1: 1, 2: 2, 8: 2, 16: 4}  # an instant and a range, and both when tied to a stream


@dataclass(slots=True)
class _Named:
    name: str
    domain: str
    records_to_come: int


@dataclass(slots=True)
class _Nameless:
    since: float = field(default_factory=time.monotonic)
    records: list[MarkerRecord] = field(default_factory=list)


class MarkerNames:
    """Buffers arrive in any order, so a record that is ahead of its name is held back for a while."""

    def __init__(self) -> None:
        self._named: OrderedDict[int, _Named] = OrderedDict()
        self._nameless: OrderedDict[int, _Nameless] = OrderedDict()

    def fill_in(self, records: list[Record]) -> list[Record]:
        ready: list[Record] = []
        for record in records:
            if not isinstance(record, MarkerRecord):
                ready.append(record)
            elif record.sourceKind == schemas.HOST and not record.flag & schemas.RANGE_END:
                ready += self._first(record)
            else:
                ready += self._later(record)
        return ready

    def _first(self, record: MarkerRecord) -> list[MarkerRecord]:
        if to_come := _RECORDS_BY_FLAG.get(record.flag, 1) - 1:
            self._named[record.id] = _Named(record.name, record.domain, to_come)
            if len(self._named) > MOST_MARKERS:
                self._named.popitem(last=False)
        ready = [record]
        if held := self._nameless.pop(record.id, None):
            for early in held.records:
                ready += self._later(early)
        return ready

    def _later(self, record: MarkerRecord) -> list[MarkerRecord]:
        if named := self._named.get(record.id):
            named.records_to_come -= 1
            if not named.records_to_come:
                del self._named[record.id]
            return [record._replace(name=named.name, domain=named.domain)]
        self._nameless.setdefault(record.id, _Nameless()).records.append(record)
        return self._release_oldest() if len(self._nameless) > MOST_MARKERS else []

    def _release_oldest(self) -> list[MarkerRecord]:
        _, held = self._nameless.popitem(last=False)
        return held.records

    def give_up(self, *, on_all: bool) -> list[MarkerRecord]:
        """The held records whose name will not come: it was made before the monitor opened, or it was dropped."""
        released, overdue = [], time.monotonic() - _PATIENCE
        while self._nameless and (on_all or next(iter(self._nameless.values())).since < overdue):
            released += self._release_oldest()
        return released
