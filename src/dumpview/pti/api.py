"""Recording from inside a program."""

import ctypes
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dumpview.model.errors import OptionError, RecordingError

FLUSH_MS, BUFFER_KIB = 1000, 8192


@contextmanager
def _translated(module: Any) -> Iterator[None]:
    try:
        yield
    except module.SessionError as error:
        raise RecordingError(str(error)) from None


def _stack(kind: str) -> int:
    from dumpview.pti.analysis.select import parse_external_kind

    return parse_external_kind(str(kind))


class Recording:
    """What `record` gives. msPTI shares each stack of external ids among all threads."""

    def __init__(self, module: Any) -> None:
        self._module, self._library = module, module.active.library
        self.path = Path(module.active.path)

    def _call(self, name: str, *arguments: Any) -> None:
        with _translated(self._module):
            self._library.call(name, *arguments)

    def push_external_id(self, number: int, kind: str = "custom0") -> None:
        """What is launched from now on belongs to this id. `kind` is custom0, custom1 or custom2."""
        if not 0 <= number < 1 << 64:
            raise OptionError(f"external id: {number} does not fit 64 unsigned bits")
        self._call("msptiActivityPushExternalCorrelationId", _stack(kind), ctypes.c_uint64(number))

    def pop_external_id(self, kind: str = "custom0") -> int:
        last = ctypes.c_uint64()
        self._call("msptiActivityPopExternalCorrelationId", _stack(kind), ctypes.byref(last))
        return last.value

    @contextmanager
    def external_id(self, number: int, kind: str = "custom0") -> Iterator[None]:
        self.push_external_id(number, kind)
        try:
            yield
        finally:
            self.pop_external_id(kind)

    def enable_domain(self, name: str) -> None:
        self._call("msptiActivityEnableMarkerDomain", name.encode())

    def disable_domain(self, name: str) -> None:
        self._call("msptiActivityDisableMarkerDomain", name.encode())


@contextmanager
def record(
    folder: str | os.PathLike[str],
    *,
    kinds: str | Iterable[str | int] | None = None,
    library: str | os.PathLike[str] | None = None,
    flush_ms: int = FLUSH_MS,
) -> Iterator[Recording]:
    """Record this process into a new file in `folder`. Experimental: it has not run on an NPU.

    Synchronise the device before the block ends. Under `dumpview pti record`, this joins that recording instead.
    """
    from dumpview.pti.analysis.select import parse_kinds
    from dumpview.pti.recorder import plan, session

    outer = sys.modules.get(session.MODULE, session)
    if outer is not session and outer.active and outer.active.pid == os.getpid():
        yield Recording(outer)
        return
    if outer.active or session.active:
        raise RecordingError("this process, or the one that it was forked from, is being recorded already")
    if flush_ms < 1:
        raise OptionError("flush_ms must be 1 or more")
    planned = plan.make_plan(os.fspath(folder), parse_kinds(kinds), os.fspath(library or ""), flush_ms, BUFFER_KIB)
    doubts = plan.try_out(planned, dict(os.environ))
    if plan.LIBRARY not in os.environ.get("LD_PRELOAD", ""):
        doubts.append(f"before CANN 9.1, kernels are missing unless Python starts with LD_PRELOAD={planned['library']}")
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=3)
    plan.recordings_in(planned)
    with _translated(session):
        (running := session.Session(planned)).start()
    try:
        yield Recording(session)
    finally:
        with _translated(session):
            running.stop()
