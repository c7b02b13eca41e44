"""Decide which step each value belongs to, and put it into the store."""

import sys
import threading
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count
from types import FrameType
from typing import Any

from dumpview.model.steps import Step
from dumpview.tracing.snapshots import SHOWN_NAMES, Snapshot, Snapshots
from dumpview.tracing.store import Series, Shape
from dumpview.tracing.values import IGNORED, kind_of, owner_of, type_name

_MOST_ITEMS = 16  # a longer tuple or list is a collection of earlier steps, not the results of one call
_MOST_CALLERS = 4  # this tells the uses of a helper apart, and a recursion still gives few steps
_MOST_HELD = 64  # arrays that one loop changes in turn
_Callers = tuple[Any, ...]


@dataclass(eq=False)
class Expression:
    """One expression or statement of the user's code."""

    step: Step
    callee: str | None = None  # for a call, the last word of what is called
    whole_name: str | None = None  # for a change in place, the variable that is changed
    scalar_type: type | None = None  # scalars of this type wait in `scalars`
    scalars: list[Any] = field(default_factory=list)


@dataclass
class _Changed:
    """An array that a loop changes. It is copied once, after the last change."""

    array: Any
    shape: Shape
    named: bool  # whether the statement names this array, and not a view of it
    callers: _Callers
    site: Expression
    at: int


class Recorder(Snapshots):
    def __init__(self, folder: str, budget: int) -> None:
        super().__init__(folder, budget)
        self.loops: list[Expression] = []  # those that are running
        self._clock = count()
        self._thread = threading.get_ident()
        self._scalars: dict[Expression, Series] = {}
        self._changed: dict[int, _Changed] = {}  # by the id of the array
        self._has_changed: set[Hashable] = set()
        self._opener: Any = None

    def open_torch_calls(self) -> None:
        if not self._opener and threading.get_ident() == self._thread:
            from dumpview.tracing.fused import Opener

            self._opener = Opener.started(self)

    def finish(self) -> None:
        if self._opener:
            self._opener.stop()
        for site in list(self._scalars):
            self.safely(self.store_scalars, site)
            site.scalar_type = None
        self.safely(self.store_changed)
        self.store.make_room()

    def record(self, site: Expression, value: Any, frame: FrameType) -> None:
        kind, parts = kind_of(value), self.parts.pop(id(frame), [])
        if site.callee and kind:
            for number, (inside, operation, snapshot) in enumerate(parts):
                role = number, operation
                self._add(site, self._callers(frame), role, snapshot, inside=inside or site.callee, operation=operation)
        if kind == "several":
            for number, item in enumerate(value if len(value) <= _MOST_ITEMS else ()):
                if type(item) not in IGNORED and kind_of(item) in ("array", "tensor"):
                    self._add(site, self._callers(frame), number, item, name=None)
        elif kind == "scalar" and not site.scalar_type and (data_type := type_name(value.dtype)):
            self._scalars[site] = self._series(site, (), "scalars", data_type, {})
            site.scalars, site.scalar_type = [value], type(value)
        elif kind:
            self._add(site, self._callers(frame), None, value)
        if kind == "tensor":
            self.open_torch_calls()

    def store_scalars(self, site: Expression) -> None:
        scalars, site.scalars = site.scalars, []
        if scalars:
            series, array = self._scalars[site], sys.modules["numpy"].array(scalars, site.scalar_type)
            series.changed_at = next(self._clock)
            self.store.add(series, (), array.tobytes(), len(scalars))

    def record_change(self, site: Expression, part: Any, target: Any, frame: FrameType) -> None:
        """Record the part now, and the whole array when the loop has ended."""
        self.record(site, part, frame)
        kind = kind_of(target)
        if kind not in ("array", "tensor"):
            return
        array, callers = owner_of(target, kind), self._callers(frame)
        if not self.changed_again(site, array):
            # An array that only we refer to has its final value. The second reference is the argument's.
            unused = [key for key, changed in self._changed.items() if sys.getrefcount(changed.array) <= 2]
            self.store_changed([*unused, *list(self._changed)[:-_MOST_HELD]])
            named = array.nbytes == target.nbytes
            shape = tuple((target if named and array.ndim == 1 else array).shape)  # as in `zeros(6).reshape(2, 3)`
            self._changed[id(array)] = _Changed(array, shape, named, callers, site, next(self._clock))
        # A statement that runs again is in a loop too, such as a comprehension or a pool of threads.
        if not self.loops and (site, callers) not in self._has_changed:
            self._has_changed.add((site, callers))
            self.store_changed([id(array)], role="first whole")

    def changed_again(self, site: Expression, array: Any) -> bool:
        if changed := self._changed.get(id(array)):
            changed.site, changed.at = site, next(self._clock)
        return changed is not None

    def store_changed(self, keys: Iterable[int] | None = None, role: str = "whole") -> None:
        for key in list(self._changed) if keys is None else keys:
            if (changed := self._changed.pop(key, None)) and (snapshot := self.snapshot(changed.array)):
                name = changed.site.whole_name if changed.named else None
                series = self._add(changed.site, changed.callers, role, snapshot._replace(shape=changed.shape))
                if series:
                    series.step = series.step._replace(order=changed.at, name=name)

    def _callers(self, frame: FrameType) -> _Callers:
        """Return the places in the user's files from which this frame was called, the nearest first."""
        callers: list[Any] = []
        caller = frame.f_back if frame is not self.top else None
        while caller and caller is not self.top and len(callers) < _MOST_CALLERS:
            # Python may run one call at two offsets, so the line is all that is certain.
            if file := SHOWN_NAMES.get(caller.f_code.co_filename):
                callers.append((file, caller.f_lineno))
            caller = caller.f_back
        return tuple(callers)

    def _series(self, site: Expression, callers: _Callers, role: Hashable, data_type: str, fields: Any) -> Series:
        key = site, callers, role, data_type
        if key not in self.store.series:
            places = (f"{file}:{line}" for file, line in callers)
            called_from = next((place for place in places if place != site.step.location), None)
            step = site.step._replace(order=next(self._clock), called_from=called_from, **fields)
            self.store.series[key] = Series(step._replace(name=None) if step.inside else step, data_type)
        return self.store.series[key]

    def _add(self, site: Expression, callers: _Callers, role: Hashable, value: Any, **fields: Any) -> Series | None:
        """`value` is an array or a snapshot. `role` tells apart the arrays that one site gives at a time."""
        is_copied = type(value) is Snapshot
        known = self.store.series.get((site, callers, role, value.data_type if is_copied else type_name(value.dtype)))
        if (known and known.left_out) or not (snapshot := value if is_copied else self.snapshot(value)):
            return None
        series = known or self._series(site, callers, role, snapshot.data_type, fields)
        series.changed_at = next(self._clock)
        if snapshot.piece is None:
            series.leave_out()
        else:
            self.store.add(series, snapshot.shape, snapshot.piece)
        return series
