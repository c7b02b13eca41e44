"""Running a job for each capture, wherever, and telling the results in the order of the captures."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from dumpview.io.paths import File
from dumpview.model.errors import DumpviewError
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.analysis.steps import IterationId
from dumpview.prof.api import processes
from dumpview.prof.api.inputs import Found, Inputs
from dumpview.prof.api.jobs import Job, Member, Result
from dumpview.prof.api.messages import LOSSES, Folding, Message, Report
from dumpview.prof.formats.packed import PackedPath

Progress = Callable[[int, int], None]  # called with how many captures are done, and how many there are


class Workers(NamedTuple):
    jobs: int = 1  # processes on this machine; 0 is one for each core
    scheduler: str | None = None  # the address of a Dask cluster, to be used instead


class Outcome(NamedTuple):
    all_failed: bool
    damaged: bool  # a capture failed, or part of one is missing


class Done(NamedTuple):
    capture: Found
    value: Any


class Work:
    """What is done with each capture. The methods run in this process, and a `DumpviewError` fails that capture."""

    iteration: IterationId | None = None

    def prepare(self, capture: Found) -> Callable[[Profile], Any]:
        """The part for a worker, which may run more than once. It and its value must be picklable."""
        raise NotImplementedError

    def finish(self, capture: Found, result: Result) -> Result:
        """Called once for each capture that was prepared, failed or not."""
        return result


def _is_pipe(capture: Found) -> bool:
    if not isinstance(capture.top, PackedPath):
        return False
    return not File(str(capture.top), in_folder=False).can_reopen


def _for_another_process(capture: Found) -> Path | Member:
    if isinstance(capture.path, Path):
        return capture.path.absolute()
    return Member(Path(str(capture.top)).absolute(), capture.below_top)


class Batch:
    def __init__(self, inputs: Inputs, work: Work, report: Report, progress: Progress | None) -> None:
        self.done: list[Done] = []  # the captures that did not fail, in their order
        self._captures, self._work, self._report, self._progress = inputs.captures, work, report, progress
        self._folding = Folding(report, len(inputs.captures))
        self._damaged = bool(inputs.faults)
        self._waiting: dict[int, Result] = {}  # for those before them
        self._told = 0
        for fault in inputs.faults:
            report(*fault)
        for note in inputs.notes:
            report("note", note)

    def run(self, workers: Workers) -> Outcome:
        """One capture that fails does not stop the others."""
        if self._captures:
            self._show_progress()
            with ExitStack() as stack:
                for result in stack.enter_context(closing(self._start(workers, stack))):
                    self._collect(self._finished(result))
            self._folding.finish()
        return Outcome(all_failed=not self.done, damaged=self._damaged)

    def _start(self, workers: Workers, stack: ExitStack) -> Generator[Result, None, None]:
        count = min(workers.jobs or processes.usable_cores(), len(self._captures))
        if count == 1 and not workers.scheduler:
            return processes.run_here(self._jobs(here=True))
        if any(map(_is_pipe, self._captures)):
            self._report("warning", "no other process can read an archive from a pipe, so this one does all the work")
            return processes.run_here(self._jobs(here=True))
        if not workers.scheduler:
            return processes.run_in_processes(self._jobs(here=False), count)
        from dumpview.prof.api.cluster import connect

        tops = sorted({os.path.join(os.getcwd(), str(capture.top)) for capture in self._captures})
        return stack.enter_context(connect(workers.scheduler, tops)).run(self._jobs(here=False))

    def _jobs(self, *, here: bool) -> Iterator[Job]:
        for number, capture in enumerate(self._captures):
            try:
                use = self._work.prepare(capture)
            except DumpviewError as error:
                self._collect(Result(number, [Message("error", f"{capture.path}: {error}")]))
                continue
            yield Job(
                number=number,
                location=capture.path if here else _for_another_process(capture),
                shown_path=str(capture.path),
                name=capture.name,
                iteration=self._work.iteration,
                use=use,
                read=capture.read,
            )

    def _finished(self, result: Result) -> Result:
        capture = self._captures[result.number]
        try:
            return self._work.finish(capture, result)
        except DumpviewError as error:
            return Result(result.number, [*result.messages, Message("error", f"{capture.path}: {error}")])

    def _collect(self, result: Result) -> None:
        self._waiting[result.number] = result
        while self._told in self._waiting:
            self._tell(self._captures[self._told], self._waiting.pop(self._told))
            self._told += 1
        self._show_progress()

    def _tell(self, capture: Found, result: Result) -> None:
        for message in result.messages:
            self._folding.add(message, str(capture.path), capture.name)
            self._damaged |= message.level in LOSSES
        if not result.failed:
            self.done.append(Done(capture, result.value))

    def _show_progress(self) -> None:
        if self._progress:
            self._progress(self._told + len(self._waiting), len(self._captures))
