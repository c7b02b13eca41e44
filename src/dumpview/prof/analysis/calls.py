"""The host's API calls, and which of them encloses a record."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dumpview.model.columns import Ints, gathered, group_rows, ints, rows_by_group, take
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, Coder, order_by, pieces, piecewise, rows_where, taken
from dumpview.prof.analysis.spill import Spill
from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import Folder, Names

NO_CALL = NO_ROW
_STORED = np.dtype([("thread", "u4"), ("start", "i8"), ("end", "i8")])


class Api(NamedTuple):
    """What calls have in common."""

    level: int
    name: str
    mode: str
    item: str
    item_id: int  # a model's id, or the hash of `item`

    @property
    def level_name(self) -> str:
        return codes.name_in(codes.LEVELS, self.level)


class CallRows(NamedTuple):
    connection: Ints
    api: Array  # an index into `Calls.apis`
    thread: Ints
    start: Ints
    end: Ints


def _api(names: Names, level: int, type_: int, item: int) -> Api:
    name, text = names.of_type(level, type_), str(item) if level == codes.MODEL else names.of_hash(item)
    mode = codes.name_in(codes.ACL_FAMILIES, type_ >> 16) if level == codes.ACL else name
    return Api(level, text if level == codes.COMMUNICATION else name, mode, text, item)


def _call_columns(host: Folder | None, apis: Coder) -> Columns:
    """Two successive events of one kind make a call."""
    requests = []

    def columns_of(records: Array) -> Columns:
        if not records["begin"].all():
            records = records[records["begin"] != 0]
        requests.append(records["request"][records["end"] == schemas.EVENT])
        api = apis.codes(records["level"], records["type"], records["item"])
        return {"api": api, "thread": records["thread"], "begin": records["begin"], "end": records["end"]}

    parts = host.pieces("api_event.data", schemas.Api) if host else [np.empty(0, schemas.Api.dtype)]
    columns = gathered(map(columns_of, parts))
    begin, end = columns["begin"], columns["end"]
    events = np.flatnonzero(end == schemas.EVENT)
    if not host or not len(events):
        return columns
    by_time = np.argsort(begin[events], kind="stable")
    events = events[by_time]
    kinds = group_rows(columns["api"][events], columns["thread"][events], np.concatenate(requests)[by_time])[1]
    unpaired = 0
    for some in rows_by_group(kinds):
        end[events[some[:-1:2]]] = begin[events[some[1::2]]]
        unpaired += len(some) % 2
    if unpaired:
        host.report("warning", host.path, f"calls left out because they never ended: {unpaired:,}")
    return take(columns, end != schemas.EVENT)


class _Nesting(NamedTuple):
    """One thread's calls by their begin."""

    rows: Array
    begins: Ints
    outer: Array  # for each, the place of the nearest earlier one that outlasts it


def _outer_places(ends: Ints) -> Array:
    """Each call tries the one before it, and then that one's candidate, so that the steps grow as they are taken."""
    outer = np.arange(-1, len(ends) - 1, dtype=np.int32)
    reach = ends[0]
    for piece in pieces(len(ends)):
        # No search is needed for a call that outlasts all before it, as most outermost ones do.
        reaches = np.maximum(np.maximum.accumulate(ends[piece]), reach)
        is_outermost, reach = ends[piece] == reaches, reaches[-1]
        outer[piece][is_outermost] = NO_ROW
        unsettled = piece.start + np.flatnonzero(~is_outermost)
        while len(unsettled := unsettled[ends[outer[unsettled]] <= ends[unsettled]]):
            outer[unsettled] = outer[outer[unsettled]]
    return outer


class Calls:
    """Columns. A call's row number is its connection id."""

    def __init__(self, host: Folder | None, names: Names) -> None:
        coder = Coder()
        columns = _call_columns(host, coder)
        self.apis = [_api(names, *key) for key in coder.keys]
        self.api, self._thread, self._begin, self._end = (columns[name] for name in ("api", "thread", "begin", "end"))
        self._time_of: Callable[[Array], Ints] = host.clock.host if host else ints
        self._nesting: dict[int | None, dict[int, _Nesting]] = {}
        self._stored = Spill(_STORED)
        self._shown = np.ones(len(self), bool)
        if host:
            self._hide_early(host)

    def _hide_early(self, host: Folder) -> None:
        early = rows_where(piecewise(lambda end: self._time_of(end) < host.begin, self._end))
        if len(early):
            loading = self.of_apis(lambda api: api.name == "ModelLoad", bool)
            around = self.enclosing(self._thread[early], self._end[early], codes.MODEL)
            self._shown[early] = loading[self.api[early]] | taken(loading, self.api_codes(around), False)
        if dropped := np.count_nonzero(~self._shown):
            host.report("note", host.path, f"calls left out because they ended before the capture: {dropped:,}")

    def __len__(self) -> int:
        return len(self.api)

    def of_apis(self, fact: Callable[[Api], Any], dtype: Any) -> Array:
        """An array by API."""
        return np.array([fact(api) for api in self.apis], dtype)

    def api_codes(self, calls: Array) -> Array:
        """NO_ROW for NO_CALL."""
        return taken(self.api, calls, NO_ROW)

    def starts(self, calls: Array) -> Ints:
        return self._stored.take(calls)["start"].copy()

    def last_end(self, default: int) -> int:
        return max([default, *(int(rows.end.max()) for rows in self.pieces())])

    def keep_within(self, after: int, until: int) -> None:
        for rows in self.pieces():
            self._shown[rows.connection] = (rows.end > after) & (rows.start <= until)

    def pieces(self) -> Iterator[CallRows]:
        """The calls that an export shows."""
        for piece in pieces(len(self)):
            if len(rows := piece.start + np.flatnonzero(self._shown[piece])):
                stored = self._stored.take(rows)
                yield CallRows(rows, self.api[rows], *(stored[name].astype(np.int64) for name in _STORED.names or ()))

    def _nesting_of(self, level: int | None) -> dict[int, _Nesting]:
        rows = rows_where(self.of_apis(lambda api: level in (None, api.level), bool)[self.api])
        by_thread = {}
        for thread in np.unique(self._thread[rows]).tolist():
            own = rows[self._thread[rows] == thread]
            own = own[order_by(self._begin[own], ~self._end[own])]
            by_thread[thread] = _Nesting(own, outer=_outer_places(self._end[own]), begins=self._begin[own])
        return by_thread

    def enclosing(self, threads: Array, stamps: Array, level: int | None = None) -> Array:
        """The innermost call, of one level or of any, with begin < stamp <= end on the same thread."""
        found = np.full(len(stamps), NO_CALL, np.int32)
        if len(stamps) and level not in self._nesting:
            self._nesting[level] = self._nesting_of(level)
        for asked in rows_by_group(threads) if self._nesting.get(level) else ():
            if nest := self._nesting[level].get(int(threads[asked[0]])):
                place = nest.begins.searchsorted(stamps[asked]) - 1
                while len(asked := asked[place >= 0]):
                    place = place[place >= 0]
                    inside = self._end[nest.rows[place]] >= stamps[asked]
                    found[asked[inside]] = nest.rows[place[inside]]
                    asked, place = asked[~inside], nest.outer[place[~inside]]
        return found

    def around(self, records: Array) -> Callable[[int | None], Array]:
        """Given a level, the calls that enclose these records."""
        return partial(self.enclosing, records["thread"].copy(), records["stamp"].copy())

    def store(self) -> None:
        """Until now `enclosing` worked, and from now on `pieces` and `starts` do."""
        self._nesting.clear()
        for piece in pieces(len(self)):
            times = self._time_of(self._begin[piece]), self._time_of(self._end[piece])
            self._stored.append(np.rec.fromarrays([self._thread[piece], *times], _STORED))
        del self._thread, self._begin, self._end
