"""Running jobs on this machine."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from types import ModuleType

from dumpview.prof.api.jobs import Job, Result, failure, run_job

_THREADS = "POLARS_MAX_THREADS"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_here(jobs: Iterator[Job]) -> Generator[Result, None, None]:
    for count, job in enumerate(jobs):
        if count:
            gc.collect()  # a capture and its folders refer to each other, and hold large arrays
        yield run_job(job)


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):  # the parent has gone
        for result in run_here(iter(connection.recv, None)):
            connection.send(result)


@contextmanager
def _inherited_settings(threads: int) -> Iterator[None]:
    """A process that starts in here has so many threads, and from its first moment leaves Ctrl-C to its parent."""
    is_ours = _THREADS not in os.environ
    os.environ.setdefault(_THREADS, str(threads))
    if os.name == "posix":
        resource_tracker.ensure_running()  # starting it would unblock the signal
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        if is_ours:
            del os.environ[_THREADS]
        if os.name == "posix":
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def _main_script_hidden() -> Iterator[None]:
    """A new process would run it again, and a launcher with no `if __name__` would then start over."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


class _Worker:
    """A process with one job at a time, so that its death tells which. The standard pools break as a whole."""

    job: Job

    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")  # Polars does not survive a fork
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with theirs, _inherited_settings(threads), _main_script_hidden():
            self._process.start()

    def give(self, job: Job) -> None:
        self.job = job
        with suppress(ConnectionError):  # waiting for the result will show that it has died
            self.connection.send(job)

    def result(self) -> Result | None:
        """None if it has died."""
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self._process.join(timeout=5)
            return None

    def stop(self) -> None:
        """It writes only into scratch folders, which the parent removes."""
        self._process.kill()
        self._process.join()
        self.connection.close()

    def cause_of_death(self) -> str:
        code = self._process.exitcode or 0
        if code >= 0:
            return f"its process ended with status {code}"
        hint = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
        return f"its process was ended by signal {-code}{hint}"


def _run(jobs: Iterator[Job], count: int) -> Generator[Result | _Worker, None, None]:
    """Gives each job's result, or the worker that died of it."""
    threads = max(usable_cores() // count, 1)
    workers: list[_Worker] = []
    try:
        while True:
            while len(workers) < count and (job := next(jobs, None)):
                workers.append(_Worker(threads))
                workers[-1].give(job)
            if not workers:
                return
            ready = wait([worker.connection for worker in workers])
            for worker in [worker for worker in workers if worker.connection in ready]:
                result = worker.result()
                if result and (job := next(jobs, None)):
                    worker.give(job)
                else:
                    worker.stop()
                    workers.remove(worker)
                yield result or worker
    finally:
        for worker in workers:
            worker.stop()


def run_in_processes(jobs: Iterator[Job], count: int) -> Generator[Result, None, None]:
    """A job whose process dies is tried once more, alone: it may have been the others that took the memory."""
    again = []
    with closing(_run(jobs, count)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, Result):
                yield outcome
            else:
                again.append(outcome.job)
    with closing(_run(iter(again), 1)) as outcomes:
        for outcome in outcomes:
            yield outcome if isinstance(outcome, Result) else failure(outcome.job, outcome.cause_of_death())
