"""The work on one capture, and running it in this process or in others. It is the same on a cluster."""

import gc
import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from dumpview.model.errors import DumpviewError
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.analysis.steps import IterationId
from dumpview.prof.api.inputs import Reader
from dumpview.prof.formats.capture import Capture
from dumpview.prof.formats.notices import Notice, Notices
from dumpview.prof.formats.packed import CapturePath, open_folder

_OLD_PROCESSOR = "Missing required CPU features"  # Polars warns so when it is imported, and then dies of SIGILL


class Member(NamedTuple):
    """A capture in an archive, which another process must open for itself."""

    archive: Path
    inside: Path


class Job(NamedTuple):
    number: int
    location: CapturePath | Member
    shown_path: str  # as the user knows it; a worker's is absolute
    name: str
    iteration: IterationId | None
    use: Callable[[Any], Any]  # takes what `read` gives, or else the `Profile` of a raw capture
    read: Reader | None = None


class Result(NamedTuple):
    number: int  # the job's
    notices: list[Notice]
    value: Any = None

    @property
    def failed(self) -> bool:
        return any(notice.level == "error" for notice in self.notices)


class Death(NamedTuple):
    """The worker died with this job."""

    job: Job
    cause: str


Outcomes = Generator[Result | Death, None, None]


def failure(job: Job, why: str) -> Result:
    return Result(job.number, [Notice("error", job.shown_path, why)])


def with_retries(run: Callable[[Iterator[Job], bool], Outcomes], jobs: Iterator[Job]) -> Generator[Result, None, None]:
    """Try a job whose worker died once more, alone: it may have been the others that took the memory."""
    for alone in (False, True):
        again = []
        with closing(run(jobs, alone)) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, Result):
                    yield outcome
                elif alone:
                    yield failure(*outcome)
                else:
                    again.append(outcome.job)
        jobs = iter(again)


def _with_path_replaced(text: str, old: str, new: str) -> str:
    if new == os.curdir:
        text = text.replace(old + os.sep, "")
    return text.replace(old, new)


@lru_cache(maxsize=1)
def _open_archive(archive: Path, modified: int) -> CapturePath:
    return open_folder(str(archive)).top


def _open(location: CapturePath | Member) -> CapturePath:
    if not isinstance(location, Member):
        return location
    return _open_archive(location.archive, location.archive.stat().st_mtime_ns) / str(location.inside)


def _explain(error: BaseException, path: str) -> str:
    if isinstance(error, DumpviewError):
        return str(error) if path in str(error) else f"{path}: {error}"
    if isinstance(error, MemoryError):
        return f"{path}: out of memory"
    if isinstance(error, RuntimeWarning) and str(error).startswith(_OLD_PROCESSOR):
        cause = "this processor lacks AVX2 or another feature that the usual build of Polars needs"
        return f"{path}: {cause}; run: pip install -U 'polars[rtcompat]'"
    if isinstance(error, OSError):
        return f"{path}: {error}"
    if os.environ.get("DUMPVIEW_DEBUG"):
        raise error
    return f"{path}: a bug in dumpview: {error!r}. Set DUMPVIEW_DEBUG=1 to see where, and please report it"


def run_job(job: Job) -> Result:
    """Whatever goes wrong comes back as a message."""
    location = job.location
    path = str(location.archive / location.inside if isinstance(location, Member) else location)
    notices, value = Notices(), None
    warnings.filterwarnings("error", _OLD_PROCESSOR, RuntimeWarning)  # Polars is imported only inside a job
    try:
        if job.read:
            value = job.use(job.read(_open(location), notices.report))
        else:
            profile = Profile(Capture(_open(location), job.name), job.iteration)
            notices = profile.capture.notices
            value = job.use(profile)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        notices.report("error", None, _explain(error, path))
    shown = [Notice(one.level, None, _with_path_replaced(one.text, path, job.shown_path)) for one in notices]
    return Result(job.number, shown, value)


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


def run_in_processes(most: int, jobs: Iterator[Job], alone: bool) -> Outcomes:
    count = 1 if alone else most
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
                yield result or Death(worker.job, worker.cause_of_death())
    finally:
        for worker in workers:
            worker.stop()
