"""Running jobs on a Dask cluster that shares the files."""

import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from dumpview.model.errors import DumpviewError
from dumpview.model.names import short_list
from dumpview.model.version import VERSION
from dumpview.prof.api.jobs import Death, Job, Outcomes, Result, failure, run_job

CONNECT_SECONDS = 10.0  # for the scheduler to answer, and again for its first worker to appear
RESTART_SECONDS = 60.0  # for a worker to come back once all have gone


class ClusterError(DumpviewError):
    """The cluster cannot do the work."""


def _remote_function() -> Callable[..., Any]:
    """A nested function travels as code, so the scheduler needs no dumpview, and a worker can say that it has none."""

    def check_and_run(version: str, paths: Sequence[str], pickled_call: bytes | None = None) -> Any:
        """Gives what is wrong with this worker as text, or else the result of the call."""
        import gc
        import os
        import pickle

        try:
            import dumpview
        except ImportError:
            return "has no dumpview installed"
        if (theirs := getattr(dumpview, "__version__", "of no known version")) != version:
            return f"has dumpview {theirs}, and this is {version}"
        if unseen := [path for path in paths if not os.path.exists(path)]:
            return f"cannot see {unseen[0]}; the cluster must share the files, under the same paths"
        if pickled_call is None:
            return None
        from distributed import get_worker

        os.environ.setdefault("POLARS_MAX_THREADS", str(get_worker().state.nthreads))
        function, job = pickle.loads(pickled_call)
        result = function(job)
        gc.collect()
        return result

    return check_and_run


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs tracebacks for what we report in a line."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        logging.disable(before)


def _check_workers(client: Any, address: str, paths: Sequence[str]) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except Exception:  # the kind of timeout differs with the version of Python
        raise ClusterError(f"{address}: the cluster has no workers; `dask worker {address}` starts one") from None
    answers = client.run(_remote_function(), VERSION, paths, on_error="ignore")
    if unfit := sorted(worker for worker, fault in answers.items() if fault):
        others = f" (also unfit: {short_list(unfit[1:], most=3)})" if unfit[1:] else ""
        raise ClusterError(f"{address}: the worker {unfit[0]} {answers[unfit[0]]}{others}")


@contextmanager
def connect(address: str, paths: Sequence[str]) -> Iterator["Cluster"]:
    """`paths` are what every worker must see."""
    try:
        from distributed import Client
    except ImportError:
        raise ClusterError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    with _quiet():
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:  # each transport has its own, for a bad address too
            raise ClusterError(f"{address}: no Dask scheduler answers there ({error})") from None
        try:
            _check_workers(client, address, paths)
            yield Cluster(client)
        finally:
            with suppress(Exception):
                client.close(timeout=CONNECT_SECONDS)  # which drops the jobs that have not begun


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._threads = 0
        self._counted_at = float("-inf")
        self._staffed_at = time.monotonic()
        self._breakdown: str | None = None

    def run(self, jobs: Iterator[Job], alone: bool) -> Outcomes:
        """Dask moves the jobs of a dead worker to another, but gives up on all that were near several deaths."""
        running: dict[Any, Job] = {}
        finished: SimpleQueue[Any] = SimpleQueue()
        while self._is_alive():
            most = 1 if alone else 2 * self._threads + 1
            for job in islice(jobs, max(most - len(running), 0)):
                try:
                    running[self._submit(job, finished.put)] = job
                except Exception as error:  # the client has just lost its scheduler
                    yield failure(job, f"it could not be sent to the cluster ({error})")
                    yield from (failure(rest, "not done, because the scheduler has gone") for rest in jobs)
            if not running:
                return
            with suppress(Empty):
                future = finished.get(timeout=1)
                if outcome := self._outcome(future, running[future], finished.put):
                    del running[future]
                    future.release()
                    yield outcome
        for job in chain(running.values(), jobs):
            yield failure(job, f"not done, because {self._breakdown}")

    def _submit(self, job: Job, when_done: Callable[[Any], None]) -> Any:
        call = pickle.dumps((run_job, job))
        future = self._client.submit(_remote_function(), VERSION, [], call, key=f"dumpview-{uuid4().hex}")
        future.add_done_callback(when_done)
        return future

    def _outcome(self, future: Any, job: Job, when_done: Callable[[Any], None]) -> Result | Death | None:
        """None if the result went down with its worker, and is being made anew."""
        from distributed import KilledWorker, TimeoutError

        try:
            answer = future.result(timeout=CONNECT_SECONDS)
        except TimeoutError:
            future.add_done_callback(when_done)
            return None
        except KilledWorker:
            return Death(job, "each worker that took it died, as happens when memory runs out")
        except CancelledError:
            return failure(job, "not done, because the scheduler has dropped it or has gone")
        except Exception as error:
            return failure(job, f"it failed on the cluster: {error!r}")
        return failure(job, f"the worker that took it {answer}") if isinstance(answer, str) else answer

    def _is_alive(self) -> bool:
        """Dask itself would wait for ever for a worker to join."""
        now = time.monotonic()
        if self._breakdown is None and now - self._counted_at >= 1:
            self._counted_at = now
            try:
                self._threads = sum(self._client.nthreads().values())
            except Exception:  # which one depends on how far the client has come in shutting down
                self._breakdown = "the scheduler has gone"
                return False
            if self._threads:
                self._staffed_at = now
            elif now - self._staffed_at > RESTART_SECONDS:
                self._breakdown = "the cluster has no workers left"
        return self._breakdown is None
