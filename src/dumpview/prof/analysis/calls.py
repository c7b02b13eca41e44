"""The host's API calls, and which of them encloses a record."""

from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, group_rows, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.formats.names import Names

NO_CALL = -1


class Api(NamedTuple):
    """What calls have in common."""

    level: int
    name: str
    mode: str
    item: str

    @property
    def level_name(self) -> str:
        return codes.name_in(codes.LEVELS, self.level)


def _api(names: Names, level: int, type_: int, item: int) -> Api:
    name, text = names.of_type(level, type_), str(item) if level == codes.MODEL else names.of_hash(item)
    mode = codes.name_in(codes.ACL_FAMILIES, type_ >> 16) if level == codes.ACL else name
    return Api(level, text if level == codes.COMMUNICATION else name, mode, text)


def _call_records(host: Folder) -> Array:
    """Two successive events of one kind make a call."""
    records = host.records("api_event.data", schemas.Api)
    records = records[records["begin"] != 0]
    events = np.flatnonzero(records["end"] == schemas.EVENT)
    events = events[np.argsort(records["begin"][events], kind="stable")]
    kinds = group_rows(*(records[name][events] for name in ("level", "type", "thread", "request", "item")))[1]
    unpaired = 0
    for some in rows_by_group(kinds):
        records["end"][events[some[:-1:2]]] = records["begin"][events[some[1::2]]]
        unpaired += len(some) % 2
    if unpaired:
        host.report("warning", host.path, f"calls left out because they never ended: {unpaired:,}")
    return records[records["end"] != schemas.EVENT]


class Calls:
    """Columns. A call's row number is its connection id."""

    def __init__(self, host: Folder | None, names: Names) -> None:
        records = _call_records(host) if host else np.empty(0, schemas.Api.dtype)
        firsts, self.api = group_rows(records["level"], records["type"], records["item"])
        self.apis = [_api(names, *key) for key in records[["level", "type", "item"]][firsts].tolist()]
        self.level, self.thread, self.item = ints(records["level"]), ints(records["thread"]), records["item"].copy()
        self._begin, self._end = records["begin"].copy(), records["end"].copy()
        self.start, self.end = (host.clock.host(stamps) if host else ints() for stamps in (self._begin, self._end))
        self._nesting: dict[int | None, dict[int, tuple[Ints, Ints]]] = {}
        self.shown = np.ones(len(records), bool)
        if host and (early := self.end < host.begin).any():
            loading = np.append(self.named("ModelLoad"), False)
            self.shown = ~early | loading[:-1] | loading[self.enclosing(self.thread, self._end, codes.MODEL)]
            if dropped := np.count_nonzero(~self.shown):
                host.report("note", host.path, f"calls left out because they ended before the capture: {dropped:,}")

    def __len__(self) -> int:
        return len(self.api)

    def api_of(self, call: int) -> Api:
        return self.apis[self.api[call]]

    def named(self, *names: str) -> Array:
        return np.array([api.name in names for api in self.apis], bool)[self.api]

    def _nesting_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """One thread's calls by begin, and for each the place of the nearest earlier one that outlasts it."""
        rows = rows[np.lexsort((~self._end[rows], self._begin[rows]))]
        ends, outer, stack = self._end[rows].tolist(), [], list[int]()
        for place, end in enumerate(ends):
            while stack and ends[stack[-1]] <= end:
                stack.pop()
            outer.append(stack[-1] if stack else NO_CALL)
            stack.append(place)
        return rows, ints(outer)

    def enclosing(self, threads: Array, stamps: Array, level: int | None = None) -> Ints:
        """The innermost call, of one level or of any, with begin < stamp <= end on the same thread."""
        if level not in self._nesting:
            rows = np.arange(len(self)) if level is None else np.flatnonzero(self.level == level)
            by_thread = (rows[some] for some in rows_by_group(self.thread[rows]))
            self._nesting[level] = {int(self.thread[some[0]]): self._nesting_of(some) for some in by_thread}
        found = np.full(len(stamps), NO_CALL)
        for asked in rows_by_group(threads):
            if nest := self._nesting[level].get(int(threads[asked[0]])):
                rows, outer = nest
                place = self._begin[rows].searchsorted(stamps[asked]) - 1
                while len(asked := asked[place >= 0]):
                    place = place[place >= 0]
                    inside = self._end[rows[place]] >= stamps[asked]
                    found[asked[inside]] = rows[place[inside]]
                    asked, place = asked[~inside], outer[place[~inside]]
        return found
