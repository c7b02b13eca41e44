"""What rewritten code calls. These methods run once for each expression, so the usual cases come first."""

import os
import sys
from contextlib import suppress
from threading import get_ident
from typing import Any, TypeVar

from dumpview.model.steps import Step
from dumpview.tracing.recorder import Expression, Recorder
from dumpview.tracing.values import IGNORED, kind_of, unobserved

_Value = TypeVar("_Value")
_SCALARS_AT_ONCE = 4096  # enough that storing them costs little for each
_recorder: Recorder | None = None


def report_to(recorder: Recorder | None) -> Recorder | None:
    """Send all values to this recorder from now on, and return the previous one."""
    global _recorder
    previous, _recorder = _recorder, recorder
    return previous


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: report_to(None))


class Site(Expression):
    """It is a constant of the rewritten code, so it needs no name in any scope."""

    def __init__(self, step: Step, callee: str | None = None, whole_name: str | None = None) -> None:
        super().__init__(step, callee, whole_name)
        self.at = self  # Python would evaluate `constant[0]` when it compiles, but not `constant.at[0]`
        self._targets: dict[int, Any] = {}  # by thread, while a statement runs
        self._indices: dict[int, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """joblib and Dask send code to other processes, where nothing is recorded."""
        return Site, (self.step,)

    def see(self, value: _Value) -> _Value:
        """`a + b` becomes `site.see(a + b)`."""
        if type(value) is self.scalar_type:
            self.scalars.append(value)
            if len(self.scalars) >= _SCALARS_AT_ONCE and _recorder:
                _recorder.safely(_recorder.store_scalars, self)
        elif _recorder and (type(value) not in IGNORED or _recorder.parts):
            _recorder.safely(_recorder.record, self, value, sys._getframe(1))
        return value

    def see_changed(self, value: _Value) -> _Value:
        """This is for `a += b`, `a.add_(b)` and `np.add(a, b, out=a)`, whose value is the changed part."""
        if type(value) is self.scalar_type:
            return self.see(value)
        if _recorder and type(value) not in IGNORED:
            _recorder.safely(_recorder.record_change, self, value, value, sys._getframe(1))
        return value

    def target(self, value: _Value) -> _Value:
        """`a[i] *= x` becomes `site.target(a)[site.at[i]] *= x`, and then `site.item_changed()`."""
        self._targets[get_ident()] = value
        return value

    def __getitem__(self, index: _Value) -> _Value:
        self._indices[get_ident()] = index
        return index

    def item_changed(self) -> None:
        thread = get_ident()
        target, index = self._targets.pop(thread, None), self._indices.pop(thread, None)
        if not _recorder:
            return
        if self.scalar_type and _recorder.changed_again(self, target) and type(target[index]) is self.scalar_type:
            self.see(target[index])
        elif type(target) in (dict, list) or kind_of(target) in ("array", "tensor"):
            with suppress(Exception):  # in `a[a] = 9`, the index has changed too
                with unobserved(target):
                    part = target[index]
                whole = part if type(target) in (dict, list) else target
                if type(part) not in IGNORED:
                    _recorder.safely(_recorder.record_change, self, part, whole, sys._getframe(1))

    def target_changed(self, attribute: str | None = None) -> None:
        """This follows `a.sort()`, or `a.total += x` with the attribute's name."""
        value = self._targets.pop(get_ident(), None)
        if attribute and kind_of(value) not in ("array", "tensor"):
            with suppress(AttributeError):  # a property is not run a second time
                own = object.__getattribute__(value, "__dict__")
                value = own.get(attribute, own.get("_buffers", {}).get(attribute))
        if _recorder and type(value) not in IGNORED:
            _recorder.safely(_recorder.record_change, self, value, value, sys._getframe(1))

    def release(self, value: _Value) -> _Value:
        """NumPy refuses `a.resize()` while we refer to `a`."""
        if _recorder:
            _recorder.safely(_recorder.store_changed, [id(value)])
        return value

    def __enter__(self) -> None:
        """A loop begins."""
        if _recorder:
            _recorder.loops.append(self)

    def __exit__(self, *exception: object) -> None:
        if _recorder and self in _recorder.loops:
            _recorder.loops.remove(self)
            if not _recorder.loops:
                _recorder.safely(_recorder.store_changed)
