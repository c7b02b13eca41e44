"""Running a job for each capture, wherever, and telling the results in the order of the captures."""

import os
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dumpview.io.paths import File
from dumpview.model.errors import DumpviewError
from dumpview.model.names import counted, short_list
from dumpview.prof.analysis.steps import IterationId
from dumpview.prof.api.inputs import Found, Inputs
from dumpview.prof.api.jobs import Job, Member, Result, run_here, run_in_processes, usable_cores, with_retries
from dumpview.prof.formats.notices import LOSSES, Notice, Report
from dumpview.prof.formats.packed import PackedPath

Progress = Callable[[int, int], None]  # called with how many captures are done, and how many there are
FEW_CAPTURES = 8  # up to here, no message is folded
_NUMBER = re.compile(r"[0-9][0-9,]*")
_DEVICE_NUMBER = re.compile(r"(?<=device_)[0-9]+|(?<=[a-z]\.)[0-9]+")


class Batching(NamedTuple):
    """Where the work is done, and who hears of it."""

    report: Report
    progress: Progress | None = None
    jobs: int = 1  # processes on this machine; 0 is one for each core
    scheduler: str | None = None  # the address of a Dask cluster, to be used instead


class Work(NamedTuple):
    """What is done with each capture. Both functions run in this process, and a `DumpviewError` fails that capture."""

    # It gives the part for a worker, which may run more than once. That and its value must be picklable.
    prepare: Callable[[Found], Callable[[Any], Any]]
    finish: Callable[[Found, Result], None] | None = None  # for each capture that was prepared, failed or not
    iteration: IterationId | None = None


class Outcome(NamedTuple):
    done: list[tuple[Found, Any]]  # the captures that did not fail, in their order, each with its value
    damaged: bool  # a capture failed, or part of one is missing


class _Folding:
    """Passes on the first of each kind of message, and says at the end which other captures had it."""

    def __init__(self, report: Report, capture_count: int) -> None:
        self._report, self._folds = report, capture_count > FEW_CAPTURES
        self._kinds: dict[tuple[str, str], dict[str, str]] = {}  # for each, its first text in each capture

    def add(self, notice: Notice, capture: Found) -> None:
        # A loss keeps its figures, so that one with other figures is shown in full.
        ignored = _DEVICE_NUMBER if notice.level in LOSSES else _NUMBER
        kind = ignored.sub("", notice.text.replace(str(capture.path), "").replace(capture.name, ""))
        texts = self._kinds.setdefault((notice.level, kind), {})
        texts.setdefault(capture.name, notice.text)
        if not self._folds or len(texts) == 1:
            self._report(notice.level, notice.text)

    def finish(self) -> None:
        for (level, _), texts in self._kinds.items():
            first, *names = texts
            if self._folds and names:
                listed = ", ".join(names) if level in LOSSES else short_list(names, most=3)
                self._report(level, f"{texts[first]}; likewise in {counted(len(names), 'more capture')}: {listed}")


def _is_pipe(capture: Found) -> bool:
    return isinstance(capture.top, PackedPath) and not File(str(capture.top), in_folder=False).can_reopen


def _for_another_process(capture: Found) -> Path | Member:
    if isinstance(capture.path, Path):
        return capture.path.absolute()
    return Member(Path(str(capture.top)).absolute(), capture.below_top)


class _Batch:
    def __init__(self, captures: list[Found], work: Work, batching: Batching) -> None:
        self._captures, self._work, self._batching = captures, work, batching
        self._folding = _Folding(batching.report, len(captures))
        self._waiting: dict[int, Result] = {}  # for those before them
        self._told: list[Result] = []

    def run(self) -> list[Result]:
        self._show_progress()
        with ExitStack() as stack:
            for result in stack.enter_context(closing(self._start(stack))):
                self._finish(self._captures[result.number], result)
                self._collect(result)
        self._folding.finish()
        return self._told

    def _start(self, stack: ExitStack) -> Generator[Result, None, None]:
        report, _, jobs, scheduler = self._batching
        count = min(jobs or usable_cores(), len(self._captures))
        if count == 1 and not scheduler:
            return run_here(self._jobs(here=True))
        if any(map(_is_pipe, self._captures)):
            report("warning", "no other process can read an archive from a pipe, so this one does all the work")
            return run_here(self._jobs(here=True))
        if not scheduler:
            return with_retries(partial(run_in_processes, count), self._jobs(here=False))
        from dumpview.prof.api.cluster import connect

        tops = sorted({os.path.join(os.getcwd(), str(capture.top)) for capture in self._captures})
        return with_retries(stack.enter_context(connect(scheduler, tops)).run, self._jobs(here=False))

    def _jobs(self, *, here: bool) -> Iterator[Job]:
        for number, capture in enumerate(self._captures):
            try:
                use = self._work.prepare(capture)
            except DumpviewError as error:
                self._collect(Result(number, [Notice("error", capture.path, str(error))]))
                continue
            location = capture.path if here else _for_another_process(capture)
            yield Job(number, location, str(capture.path), capture.name, self._work.iteration, use, capture.read)

    def _finish(self, capture: Found, result: Result) -> None:
        try:
            if self._work.finish:
                self._work.finish(capture, result)
        except DumpviewError as error:
            result.notices.append(Notice("error", capture.path, str(error)))

    def _collect(self, result: Result) -> None:
        self._waiting[result.number] = result
        while due := self._waiting.pop(len(self._told), None):
            self._told.append(due)
            for notice in due.notices:
                self._folding.add(notice, self._captures[due.number])
        self._show_progress()

    def _show_progress(self) -> None:
        if self._batching.progress:
            self._batching.progress(len(self._told) + len(self._waiting), len(self._captures))


def run_batch(inputs: Inputs, work: Work, batching: Batching) -> Outcome:
    """One capture that fails does not stop the others."""
    for notice in inputs.notices:
        batching.report(notice.level, notice.text)
    results = _Batch(inputs.captures, work, batching).run() if inputs.captures else []
    notices = inputs.notices + [notice for result in results for notice in result.notices]
    done = [(inputs.captures[result.number], result.value) for result in results if not result.failed]
    return Outcome(done, damaged=any(notice.level in LOSSES for notice in notices))
