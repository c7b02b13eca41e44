from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import interrupts, options, status
from dumpview.cli.progress import CAPTURES, ProgressBar

if TYPE_CHECKING:
    from dumpview.prof.api import Outcome, Workers


@click.group()
def prof() -> None:
    """Export or summarise msprof captures.

    \b
    Examples:
      dumpview prof summary PROF_000001_20260115093000123_ABCDEF
      dumpview prof export --output=captures/ --type=db
    """


def _exit_status(outcome: "Outcome") -> int:
    if outcome.all_failed:
        return status.UNUSABLE
    return status.DAMAGED if outcome.damaged else status.DONE


class _Console:
    """Messages on standard error, with a bar below them that moves even while one capture takes long."""

    def __enter__(self) -> "_Console":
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


def _worker_options(command: Callable[..., int]) -> Callable[..., int]:
    jobs = click.option(
        "--jobs", "-j", metavar="N", callback=_job_count, help="Work on N captures at once; auto is one for each core."
    )
    scheduler = click.option(
        "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, which shares the files."
    )
    return jobs(scheduler(command))


def _workers(jobs: int | None, scheduler: str | None) -> "Workers":
    from dumpview.prof.api import Workers

    if scheduler is not None and jobs is not None:
        raise click.UsageError("--jobs uses this machine and --scheduler a cluster; give one of them")
    if scheduler == "":
        raise click.UsageError("--scheduler needs an address, such as tcp://HOST:8786")
    return Workers(jobs=1 if jobs is None else jobs, scheduler=scheduler)


@prof.command()
@click.argument("folders", metavar="[DIR]...", type=click.Path(), nargs=-1)
@click.option(
    "--output", type=click.Path(), metavar="DIR", multiple=True, help="A PROF_* folder, or a folder with some below it."
)
@click.option("--into", type=click.Path(), metavar="DIR", help="Write here, and not into the capture.")
@click.option(
    "--type",
    "kind",
    type=options.choice(("text", "db", "parquet")),
    default="text",
    show_default=True,
    help="What to write.",
)
@click.option("--reports", type=click.Path(), metavar="FILE", help="A JSON file that picks the timeline's layers.")
@click.option("--model-id", type=click.IntRange(0), metavar="N", help="With --iteration-id: keep only that iteration.")
@click.option("--iteration-id", type=click.IntRange(0), metavar="N", help="Counts from 1.")
@click.option(
    "--summary-format", type=options.choice(("csv", "json")), default="csv", show_default=True, help="Of the tables."
)
@click.option("--clear", type=options.choice(("on", "off")), default="off", help="Remove the vendor's sqlite/ folders.")
@click.option("--relative-time", is_flag=True, help="Timelines count from the capture's start, which suits Perfetto.")
@_worker_options
@click.option("--export", type=options.choice(["on"]), hidden=True, expose_value=False)
def export(folders: tuple[str, ...], output: tuple[str, ...], into: str | None, kind: str, **given: Any) -> int:
    """Do what `msprof --export=on` does, with its flags.

    Raw data and earlier exports are never changed. Exit status 3 means that part of a capture is missing.

    \b
    Examples:
      dumpview prof export --output=captures/
      dumpview prof export captures/ --type=db --into results/
      dumpview prof export run1/ run2/ --type=parquet --into tables/ --jobs 8
    """
    from dumpview.prof import api
    from dumpview.prof.analysis.steps import IterationId

    if bool(folders) == bool(output) or not all(folders + output):
        raise click.UsageError("name the captures either as DIR or as --output=DIR; --into says where to write")
    model, number = given["model_id"], given["iteration_id"]
    if (model is None) != (number is None):
        raise click.UsageError("--model-id and --iteration-id must be given together")
    export_options = api.ExportOptions(
        into=into,
        database=kind == "db",
        parquet=kind == "parquet",
        relative_time=given["relative_time"],
        reports=given["reports"],
        iteration=None if model is None else IterationId(model, number),
        summary_format=given["summary_format"],
        clear=given["clear"] == "on",
    )
    workers = _workers(given["jobs"], given["scheduler"])
    with _Console() as console:
        outcome = api.export(
            folders or output, export_options, console.report, workers=workers, progress=console.progress
        )
    return _exit_status(outcome)


@prof.command()
@click.argument("folders", metavar="DIR...", type=click.Path(), nargs=-1, required=True)
@options.output_format("table", "json")
@options.top
@_worker_options
def summary(folders: tuple[str, ...], output_format: str, top: int, jobs: int | None, scheduler: str | None) -> int:
    """Say where the time went, and write nothing.

    The operators that took most time, the pipe that bounds each, how long the device was idle, and the slowest host
    calls. DIR is a PROF_* folder, or a folder with some below it.

    \b
    Examples:
      dumpview prof summary captures/
      dumpview prof summary captures/ -f json | jq '.[0].devices[0].idle_share'
    """
    from dumpview.output.terminal import Terminal
    from dumpview.prof import api
    from dumpview.prof.render.overview import print_overviews

    workers = _workers(jobs, scheduler)
    with _Console() as console:
        overviews, outcome = api.summarise(folders, top, console.report, workers=workers, progress=console.progress)
    print_overviews(Terminal(), overviews, output_format)
    return _exit_status(outcome)
