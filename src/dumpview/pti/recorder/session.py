"""Python's share in the one subscription of this process, which subscription.c keeps."""

import atexit
import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from dumpview.model.errors import RecordingError
from dumpview.pti.recorder import results
from dumpview.pti.recorder.plan import LIBRARY, Plan, RecordOptions, encoded, make_folder, make_plan, tried_out

Warn = Callable[[str], None]
_RECORDED_ALREADY = "this process, or the one that it was forked from, is being recorded already"


class _Shared:
    """What the sessions of this process have in common."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.native: ctypes.CDLL | None = None
        self.sessions = 0
        self.recording = False


_shared = _Shared()
if sys.platform == "linux":
    os.register_at_fork(after_in_child=lambda: setattr(_shared, "lock", threading.RLock()))


def _text(function: Any) -> str:
    function.restype = ctypes.c_char_p
    return os.fsdecode(function() or b"")


class Subscription:
    """What it enables stays on until it ends, and for longer if another session has enabled it too."""

    def __init__(self, native: ctypes.CDLL) -> None:
        self.native, self.pid = native, os.getpid()
        self._mspti = ctypes.CDLL(_text(native.dumpview_library), ctypes.RTLD_GLOBAL)
        self._kinds: list[int] = []
        self._callbacks: list[tuple[int, int]] = []

    def call(self, name: str, *arguments: Any) -> None:
        """One of msPTI's functions. They are looked up late, as older versions lack some."""
        if not hasattr(self._mspti, name):
            raise RecordingError(f"this version of msPTI has no {name}")
        results.check(name, getattr(self._mspti, name)(*arguments))

    def enable_kinds(self, kinds: Iterable[int]) -> list[str]:
        """Gives a warning for those that msPTI refuses, and raises if it refuses all."""
        found = {kind: self.native.dumpview_use_kind(kind, 1) for kind in set(kinds)}
        self._kinds += [kind for kind, result in found.items() if not result]
        if found and all(found.values()):
            raise RecordingError("; ".join(results.refusals(found)))
        return results.refusals(found)

    def enable_callback(self, domain: int, id_: int) -> None:
        results.check("msptiEnableCallback", self.native.dumpview_use_callback(domain, id_, 1))
        self._callbacks.append((domain, id_))

    def flush(self) -> None:
        self.native.dumpview_flush()

    def create_file(self) -> Path:
        failure, path = self.native.dumpview_create_file(), _text(self.native.dumpview_path)
        if failure:
            raise RecordingError(f"{path}: {os.strerror(failure)}")
        return Path(path)

    def leave(self) -> None:
        """The last records are handed over first."""
        if os.getpid() != self.pid:
            return
        with _shared.lock:
            _shared.sessions -= 1
            self.native.dumpview_leave()
            for kind in self._kinds:
                self.native.dumpview_use_kind(kind, 0)
            for domain, id_ in self._callbacks:
                self.native.dumpview_use_callback(domain, id_, 0)


def _preloaded() -> ctypes.CDLL | None:
    if sys.platform != "linux":
        return None
    process = ctypes.CDLL(None)
    return process if hasattr(process, "dumpview_preloaded") and process.dumpview_preloaded() else None


def _running() -> ctypes.CDLL | None:
    """The recorder, if it has subscribed."""
    native = _preloaded() or (_shared.native if _shared.sessions else None)
    if native and native.dumpview_forked():
        raise RecordingError(_RECORDED_ALREADY)
    return native


def _tried_out_here(plan: Plan, warn: Warn) -> Plan:
    plan = tried_out(plan, os.environ, warn)
    if LIBRARY not in os.environ.get("LD_PRELOAD", ""):
        warn(f"before CANN 9.1, kernels are missing unless Python starts with LD_PRELOAD={plan.library}")
    return plan


def _loaded(plan: Plan) -> ctypes.CDLL:
    """Neither library is ever unloaded."""
    ctypes.CDLL(plan.library, ctypes.RTLD_GLOBAL)
    if not _shared.native:
        _shared.native = ctypes.CDLL(plan.recorder)
        atexit.register(_shared.native.dumpview_finish)
    _shared.native.dumpview_plan(encoded(plan).encode())
    return _shared.native


def _check(native: ctypes.CDLL, result: int) -> None:
    results.check(_text(native.dumpview_failed_call), result)


def _join(native: ctypes.CDLL) -> Subscription:
    session = Subscription(native)
    _check(native, native.dumpview_join())
    _shared.sessions += 1
    return session


@contextmanager
def joined(library: str | os.PathLike[str] | None = None, *, warn: Warn = lambda text: None) -> Iterator[Subscription]:
    """The subscription that the process has, or else a new one, which lasts while anyone holds it and has no file."""
    with _shared.lock:
        native = _running()
        if not native:
            plan = make_plan(RecordOptions(library=os.fspath(library or "")))
            native = _loaded(_tried_out_here(replace(plan, kinds=[]), warn))
        session = _join(native)
    try:
        yield session
    finally:
        session.leave()


def _begin(options: RecordOptions, warn: Warn) -> Subscription:
    running = _running()
    if _shared.recording:
        raise RecordingError(_RECORDED_ALREADY)
    if running:
        options = replace(options, library=_text(running.dumpview_library))
    plan = _tried_out_here(make_plan(options), warn)
    make_folder(plan)
    session = _join(_loaded(plan))
    try:
        _check(session.native, session.native.dumpview_begin_recording())
        session.create_file()
    except BaseException:
        session.leave()
        session.native.dumpview_end_recording()
        raise
    _shared.recording = True
    return session


def _end(session: Subscription, warn: Warn) -> None:
    with _shared.lock:
        _shared.recording = False
        try:
            session.leave()
        finally:
            failure = session.native.dumpview_end_recording()
    if failure:
        raise RecordingError(f"{_text(session.native.dumpview_path)}: {os.strerror(failure)}; the recording ends early")
    if silence := _text(session.native.dumpview_silence):
        warn(silence)


@contextmanager
def recording(options: RecordOptions, warn: Warn) -> Iterator[Subscription]:
    """A new recording of this process, or the one that `pti record` is making."""
    if _preloaded() and (native := _running()):
        yield Subscription(native)
        return
    with _shared.lock:
        session = _begin(options, warn)
    try:
        yield session
    finally:
        if os.getpid() == session.pid:
            _end(session, warn)
