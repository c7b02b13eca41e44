"""A user's functions, called on the enter and the exit of intercepted calls. `recorder/live_hooks.c` says when."""

import ctypes
import os
import signal
import struct
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import count

from dumpview.model.errors import OptionError, RecordingError
from dumpview.pti.formats.schemas import CALLBACK_DOMAINS, SITES
from dumpview.pti.live.delivery import MAX_PENDING, Delivery, check_options
from dumpview.pti.live.queue import allocate, call_for
from dumpview.pti.live.records import Call
from dumpview.pti.recorder.functions import FUNCTIONS, Function, parse_callbacks
from dumpview.pti.recorder.session import joined

CallFunction = Callable[[Call], object]
_WAIT_MS = 1000
# These three are as `Call`, `Python` and `Choice` in the C.
_CALL_NUMBERS = struct.Struct("5Q")
_PYTHON_FUNCTIONS = (
    "Py_IsInitialized",
    "PyGILState_GetThisThreadState",
    "PyInterpreterState_ThreadHead",
    "PyThreadState_Next",
    "PyGILState_Ensure",
    "PyGILState_Release",
    "PyObject_CallFunction",
    "Py_DecRef",
    "PyErr_Fetch",
    "PyErr_Restore",
    "PyErr_Clear",
    "PyErr_ExceptionMatches",
    "PyErr_CheckSignals",
    "Py_AddPendingCall",
)


class _Choice(ctypes.Structure):
    _fields_ = (("ids", ctypes.c_uint64 * 3), ("sites", ctypes.c_uint64), ("left_out", ctypes.c_char_p))


# C knows a hook by its number alone, so a call in flight can never reach an object that is gone.
_open_hooks: dict[int, "Hook"] = {}
_numbers = count()


def _dispatch(number: int, name: bytes, numbers: tuple[int, ...]) -> None:
    if hook := _open_hooks.get(number):
        hook._call_in_place(_call(name.decode(errors="backslashreplace"), numbers, deferred=False))


@cache
def _python_addresses() -> "ctypes.Array[ctypes.c_void_p]":
    python = ctypes.PyDLL(None)  # not ctypes.pythonapi, whose result types others rely on
    python.Py_IncRef(ctypes.py_object(_dispatch))  # C keeps it for ever
    addresses = [ctypes.cast(python[name], ctypes.c_void_p).value for name in _PYTHON_FUNCTIONS]
    addresses += [call_for(ctypes.c_void_p, python.PyInterpreterState_Get), id(RecursionError), id(_dispatch)]
    return (ctypes.c_void_p * len(addresses))(*addresses)


def _call(name: str, numbers: tuple[int, ...], *, deferred: bool) -> Call:
    timestamp, thread, domain, cbid, site = numbers
    return Call(
        name=name,
        domain=CALLBACK_DOMAINS[domain],
        cbid=cbid,
        site=SITES[site],
        threadId=thread,
        timestamp=timestamp,
        deferred=deferred,
    )


def _choice(chosen: Sequence[Function], sites: Sequence[str]) -> _Choice:
    choice = _Choice(sites=sum(1 << SITES.index(site) for site in sites))
    for function in chosen:
        choice.ids[function.domain] |= 1 << function.id
    others = [other for other in FUNCTIONS if other not in chosen and choice.ids[other.domain] >> other.id & 1]
    choice.left_out = "".join(f"{other.name}\0" for other in others).encode()
    return choice


def _came_from_a_signal(error: BaseException) -> bool:
    """Python runs signal handlers wherever the main thread is, and that may be in a hook."""
    if threading.current_thread() is not threading.main_thread():
        return False
    if isinstance(error, KeyboardInterrupt):
        return True
    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in range(1, signal.NSIG)}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


class Hook(Delivery):
    """What `on_calls` gives."""

    _noun, _items = "hook", "enters and exits"

    def __init__(self, native: ctypes.CDLL, functions: dict[str, CallFunction], max_pending: int) -> None:
        super().__init__(native, max_pending)
        self._functions, self._number = functions, next(_numbers)
        self._handle: ctypes.c_void_p | None = None
        self._opened = threading.Event()

    def _open(self, chosen: Sequence[Function]) -> None:
        self._native.dumpview_hooks_use(_python_addresses())
        _open_hooks[self._number] = self
        choice = _choice(chosen, list(self._functions))
        self._start_thread(lambda: self._read_queue(choice))
        self._opened.wait()
        if not self._handle:
            raise MemoryError

    def _read_queue(self, choice: _Choice) -> None:
        try:
            number = ctypes.c_uint64(self._number)
            self._handle = allocate(self._native.dumpview_hook_open, self._queue.handle, number, ctypes.byref(choice))
        finally:
            self._opened.set()
        while (batch := self._queue.read(_WAIT_MS)) is not None:
            for numbers, name in zip(_CALL_NUMBERS.iter_unpack(batch.records), batch.texts, strict=False):
                call = _call(name, numbers, deferred=True)
                if not self._queue.inherited:
                    self._deliver(self._functions[call.site], call)
            self._queue.finish(batch)

    def _call_in_place(self, call: Call) -> None:
        try:
            self._functions[call.site](call)
        except BaseException as error:
            if _came_from_a_signal(error):
                raise
            self._report(error)

    def _finish(self) -> None:
        if self._queue.inherited or not self._thread:
            return
        self._opened.wait()
        if self._handle:
            self._native.dumpview_hook_close(self._handle)
        del _open_hooks[self._number]
        super()._finish()


@contextmanager
def on_calls(
    calls: str | Iterable[str],
    *,
    enter: CallFunction | None = None,
    exit: CallFunction | None = None,
    library: str | os.PathLike[str] | None = None,
    max_pending: int = MAX_PENDING,
) -> Iterator[Hook]:
    """Call `enter` before and `exit` after these calls. Experimental: it has run only against a stand-in for msPTI.

    `calls` are domains or functions, such as "hccl,aclrtMalloc". A call waits for its function only if it comes from
    the program's only Python thread. For any other, the function runs later on a thread of ours.
    """
    functions = {site: function for site, function in (("enter", enter), ("exit", exit)) if function is not None}
    if not functions:
        raise OptionError("on_calls needs a function for enter, for exit, or for both")
    check_options(max_pending, **functions)
    if not (chosen := parse_callbacks(calls)):
        raise OptionError("calls: choose runtime, hccl, or a function such as aclrtMalloc")
    with joined(library) as subscription:
        try:
            for domain, cbid in {(function.domain, function.id) for function in chosen}:
                subscription.enable_callback(domain, cbid)
        except RecordingError as error:
            advice = "start Python with libmspti.so in LD_PRELOAD, or under dumpview pti record"
            raise RecordingError(f"calls cannot be hooked: {error}; {advice}") from None
        hook = Hook(subscription.native, functions, max_pending)
        with hook._finishing():
            hook._open(chosen)
            yield hook
