"""What the commands of `prof` need to work through many captures."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from dumpview.cli import interrupts, status
from dumpview.cli.progress import CAPTURES, ProgressBar

if TYPE_CHECKING:
    from dumpview.prof.api import Outcome, Workers


def exit_status(outcome: "Outcome") -> int:
    if outcome.all_failed:
        return status.UNUSABLE
    return status.DAMAGED if outcome.damaged else status.DONE


class Console:
    """Messages on standard error, with a bar below them that moves even while one capture takes long."""

    def __enter__(self) -> "Console":
        self._bar = ProgressBar(wanted=True, task="working")
        self._bar.pulse()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.clear()

    def report(self, level: str, text: str) -> None:
        self._stop_if_interrupted()
        self._bar.clear()
        status.print_message(level, text)
        self._bar.pulse()

    def progress(self, done: int, total: int) -> None:
        self._stop_if_interrupted()
        if total == 1:
            return
        if self._bar.task != CAPTURES:
            self._bar.clear()
            self._bar = ProgressBar(wanted=True, task=CAPTURES)
            self._bar.pulse()
        self._bar.move_to(done, total)

    def _stop_if_interrupted(self) -> None:
        if interrupts.received:  # a library has turned it into the failure of one capture
            raise KeyboardInterrupt


def _job_count(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if text == "auto":
        return 0
    if not text.isdecimal():
        raise click.BadParameter(f"{text!r} is neither a number of processes nor auto")
    return int(text)


def worker_options(command: Callable[..., int]) -> Callable[..., int]:
    jobs = click.option(
        "--jobs", "-j", metavar="N", callback=_job_count, help="Work on N captures at once; auto is one for each core."
    )
    scheduler = click.option(
        "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, which shares the files."
    )
    return jobs(scheduler(command))


def chosen_workers(jobs: int | None, scheduler: str | None) -> "Workers":
    from dumpview.prof.api import Workers

    if scheduler is not None and jobs is not None:
        raise click.UsageError("--jobs uses this machine and --scheduler a cluster; give one of them")
    if scheduler == "":
        raise click.UsageError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    return Workers(jobs=1 if jobs is None else jobs, scheduler=scheduler)
