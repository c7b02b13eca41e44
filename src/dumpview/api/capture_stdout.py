"""Recording all that a process writes to its standard output, while the console still shows it."""

import ctypes
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import cache
from threading import Thread
from typing import IO, Any

from dumpview.api import capture_relay

_LINE_BUFFERED, _BUFFER_SIZE = 1, 1 << 16  # C's _IOLBF; bytes


@contextmanager
def recording_stdout(record: IO[bytes]) -> Iterator[None]:
    """`record` is an unbuffered file that is open for appending."""
    _flush()
    with _relayed(record) as catch_up:

        def add(text: str) -> None:
            catch_up()
            record.write(text.encode("utf-8", "backslashreplace"))

        prints = _Prints(sys.stdout, add)
        try:
            with redirect_stdout(prints if sys.stdout else None):  # type: ignore[type-var]
                yield
        finally:
            prints.is_recording = False  # a logging handler may keep it


@contextmanager
def _relayed(record: IO[bytes]) -> Iterator[Callable[[], None]]:
    """Lead descriptor 1 through the relay. Gives a function that waits until the relay has passed on everything."""
    control, theirs = socket.socketpair()

    def catch_up() -> None:
        _flush()
        control.sendall(b".")
        control.recv(1)

    with control, ExitStack() as undo:
        control.settimeout(None)  # whatever default the program has set
        with theirs:
            given = record.fileno(), theirs.fileno()
            command = [sys.executable, "-I", "-S", capture_relay.__file__, *map(str, given)]
            # In its own session, it is spared by Ctrl-C.
            relay = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=given, start_new_session=True)
        Thread(target=relay.wait, daemon=True).start()  # it lives as long as any child that has the pipe
        assert relay.stdin is not None
        with relay.stdin:
            catch_up()
            console = os.dup(1)
            os.dup2(relay.stdin.fileno(), 1)
        undo.callback(control.shutdown, socket.SHUT_WR)  # a forked child may have the socket too
        undo.callback(os.close, console)
        undo.callback(os.dup2, console, 1)
        undo.callback(catch_up)
        yield catch_up


class _Prints:
    """Stands in for `sys.stdout`, which under pytest and in a notebook does not write to descriptor 1."""

    def __init__(self, stream: IO[str], add: Callable[[str], None]) -> None:
        self._stream, self._add = stream, add
        self.is_recording, self._is_relayed = True, False
        with suppress(AttributeError, OSError, ValueError):
            self._is_relayed = stream.fileno() == 1

    def write(self, text: str) -> int:
        if self.is_recording and not self._is_relayed:
            self._add(text)
        count = self._stream.write(text)
        if self._is_relayed:
            self._stream.flush()  # to keep its place among the lines from C
        return count

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _flush() -> None:
    if sys.__stdout__ and not sys.__stdout__.closed:
        sys.__stdout__.flush()
    libc, stdout = _c_stdout()
    libc.fflush(stdout)


@cache
def _c_stdout() -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    """C's `stdout`, which from now on writes each line at once: `abort` discards what is still in the buffer."""
    libc = ctypes.CDLL(None)
    stdout = ctypes.c_void_p.in_dll(libc, "__stdoutp" if sys.platform == "darwin" else "stdout")
    libc.fflush(stdout)
    # A stream that is in use changes its mode fully only with a new buffer, and that must outlive Python.
    libc.malloc.restype, size = ctypes.c_void_p, ctypes.c_size_t(_BUFFER_SIZE)
    libc.setvbuf(stdout, ctypes.c_void_p(libc.malloc(size)), _LINE_BUFFERED, size)
    return libc, stdout
