"""One recording, inside the traced process.

That may be another Python, without dumpview or NumPy, so this file imports nothing of ours and is told all it needs
in a `plan`. Run as a script, it tries the library out, since loading it can abort a process.
"""

from __future__ import annotations

import atexit
import ctypes
import json
import os
import signal
import sys
import threading
import time
from itertools import count
from typing import Any

MODULE = "_dumpview_session"  # its name where `pti record` loaded it
PLAN = "DUMPVIEW_PTI_PLAN"  # the environment variable
ALREADY_SUBSCRIBED, NOT_PRELOADED = 2, 6
_RESULTS = {1: "invalid parameter", 4: "the device is offline", 5: "no external id was pushed"}
_SETTLE = 0.1  # seconds that the last kernels' records need to arrive

active: Session | None = None


class SessionError(Exception):
    pass


class Library:
    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)  # never unloaded

    def function(self, name: str) -> Any:
        """Functions are looked up late, as older versions lack some."""
        if not hasattr(self._library, name):
            raise SessionError(f"this version of msPTI has no {name}")
        return getattr(self._library, name)

    def result(self, name: str, *arguments: Any) -> int:
        return int(self.function(name)(*arguments))

    def call(self, name: str, *arguments: Any) -> None:
        code = self.result(name, *arguments)
        if code == ALREADY_SUBSCRIBED:
            raise SessionError("another profiler has subscribed to msPTI, which takes only one; switch that one off")
        if code:
            raise SessionError(f"{name} failed with result {code} ({_RESULTS.get(code, 'an internal error')})")


class Session:
    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan, self.pid = plan, os.getpid()
        self.library, self._callbacks = Library(plan["library"]), ctypes.CDLL(plan["callbacks"])
        self._handle, self._stopping, self._flushing = ctypes.c_void_p(), threading.Event(), threading.Lock()
        self._timer = threading.Thread(target=self._flush_often, name="dumpview flush", daemon=True)
        self.path = ""
        self.refused: dict[int, int] = {}  # the result for each kind that could not be enabled

    def _create_file(self) -> int:
        for number in count(1):
            stem = f"process_{self.pid}" if number == 1 else f"process_{self.pid}_{number}"
            self.path = os.path.join(self._plan["folder"], stem + self._plan["suffix"])
            if not os.path.lexists(self.path):
                break
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)
        head = bytes.fromhex(self._plan["head"]) + self.pid.to_bytes(4, "little")
        try:
            while head:
                head = head[os.write(descriptor, head) :]
        except OSError:
            os.close(descriptor)
            os.unlink(self.path)
            raise
        return descriptor

    def subscribe(self, descriptor: int | None = None) -> None:
        """Starts to record, into a new file unless one is given."""
        library, callbacks = self.library, self._callbacks
        library.call("msptiSubscribe", ctypes.byref(self._handle), None, None)
        try:
            for domain in self._plan["disabled_domains"]:
                library.call("msptiActivityDisableMarkerDomain", os.fsencode(domain))
            for layout in self._plan["layouts"]:
                callbacks.dumpview_describe(*layout)
            callbacks.dumpview_open(
                self._create_file() if descriptor is None else descriptor, self._plan["buffer_size"]
            )
            library.call("msptiActivityRegisterCallbacks", callbacks.dumpview_request, callbacks.dumpview_complete)
        except (OSError, SessionError) as error:
            library.result("msptiUnsubscribe", self._handle)
            raise SessionError(f"{self.path}: {error.strerror}" if isinstance(error, OSError) else str(error)) from None
        results = {kind: library.result("msptiActivityEnable", kind) for kind in self._plan["kinds"]}
        self.refused = {kind: code for kind, code in results.items() if code}

    def start(self) -> None:
        global active
        # New threads inherit the mask, and must not take signals that the program has blocked for itself.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            self.subscribe()
            self._timer.start()
            self._callbacks.dumpview_flush_when_terminated(self.library.function("msptiActivityFlushAll"))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        active = self
        # A child that is forked during a flush would inherit msPTI's lock, held for ever.
        release = self._flushing.release
        os.register_at_fork(before=self._flushing.acquire, after_in_parent=release, after_in_child=release)
        atexit.register(self._stop_at_exit)

    def _flush_often(self) -> None:
        """msPTI's own timer hands over full buffers only."""
        while not self._stopping.wait(self._plan["flush_seconds"]):
            with self._flushing:
                self.library.result("msptiActivityFlushAll", 0)

    def unsubscribe(self) -> None:
        self.library.result("msptiUnsubscribe", self._handle)
        self.library.result("msptiActivityFlushAll", 0)
        for kind in set(self._plan["kinds"]) - set(self.refused):
            self.library.result("msptiActivityDisable", kind)
        code = self._callbacks.dumpview_close()
        if code:
            raise SessionError(f"{self.path}: {os.strerror(code)}; the recording ends early")

    def stop(self) -> None:
        global active
        if active is self and os.getpid() == self.pid:
            active = None
            self._stopping.set()
            self._timer.join()
            time.sleep(_SETTLE)
            self.unsubscribe()

    def _stop_at_exit(self) -> None:
        try:
            self.stop()
        except SessionError as error:
            print(f"dumpview: error: {error}", file=sys.stderr)


def start_from_environment() -> None:
    """Whatever goes wrong, the user's program still runs."""
    try:
        Session(json.loads(os.environ[PLAN])).start()
    except Exception as error:
        print(f"dumpview: error: process {os.getpid()} is not recorded: {error}", file=sys.stderr)


def _try_out(plan: dict[str, Any]) -> dict[str, Any]:
    try:
        session = Session(plan)
        session.subscribe(os.open(os.devnull, os.O_WRONLY))
        session.unsubscribe()
    except (OSError, SessionError) as error:
        return {"error": str(error)}
    return {"refused": list(session.refused.items())}


if __name__ == "__main__":
    print(f"\n{PLAN}{json.dumps(_try_out(json.loads(sys.argv[1])))}", flush=True)
    os._exit(0)
