"""A script that copies standard input to standard output, and records it for `capture`.

It is a process of its own, so it keeps reading while C code holds the GIL, and it passes on the last words of a
program that aborts. It imports nothing of dumpview, so that it starts quickly.

Its arguments are the descriptors of the record and of a socket. It answers each byte on the socket once it has passed
on all that was written before. When the socket closes, the recording ends. The copying ends with the last writer.
"""

import os
import select
import sys
from contextlib import suppress
from queue import Queue
from threading import Thread

_LARGEST_PIPE = 1 << 20  # bytes; one read of this size empties a pipe


def _show(waiting: Queue[bytes]) -> None:
    """In a thread, since the console can be stalled: a notebook reads it with the GIL of the program that writes."""
    while True:
        data = memoryview(waiting.get())
        with suppress(OSError):  # a console that is closed must not end the recording
            while data:
                select.select([], [1], [])
                data = data[os.write(1, data) :]
        waiting.task_done()


def main(record: int, control: int) -> None:
    waiting: Queue[bytes] = Queue()
    Thread(target=_show, args=[waiting], daemon=True).start()
    watched = [0, control]
    while watched:
        ready = select.select(watched, [], [])[0]
        if 0 in ready:
            waiting.put(data := os.read(0, _LARGEST_PIPE))
            if not data:
                watched.remove(0)
            elif control in watched:
                os.write(record, data)
        if control in ready and not _answer(control, waiting):
            watched.remove(control)
    waiting.join()


def _answer(control: int, waiting: Queue[bytes]) -> bool:
    """Return whether the other side is still there."""
    waiting.join()
    try:
        return bool(os.write(control, os.read(control, 1)))
    except OSError:
        return False


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
