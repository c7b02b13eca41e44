import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import interrupts, options, status
from dumpview.output.progress import CAPTURES, Task, progress_line

if TYPE_CHECKING:
    from dumpview.prof.api import Batching, Outcome


_skip = click.option(
    "--skip", type=click.IntRange(0), default=0, metavar="N", help="Leave out each operator's first N launches."
)
_names = click.option(
    "--name", "names", metavar="GLOB", multiple=True, help="Only operators of this name or type; can be repeated."
)


def _exit_status(outcome: "Outcome") -> int:
    if not outcome.done:
        return status.UNUSABLE
    return status.DAMAGED if outcome.damaged else status.DONE


def _stop_if_interrupted() -> None:
    if interrupts.received:  # a library has turned it into the failure of one capture
        raise KeyboardInterrupt


def _report(level: str, text: str) -> None:
    _stop_if_interrupted()
    status.print_message(level, text)


def _show_progress(done: int, total: int) -> None:
    _stop_if_interrupted()
    if total > 1:
        progress_line.task = Task(CAPTURES, done, total)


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


def _batching(jobs: int | None, scheduler: str | None) -> "Batching":
    from dumpview.prof.api import Batching

    if scheduler is not None and jobs is not None:
        raise click.UsageError("--jobs uses this machine and --scheduler a cluster; give one of them")
    if scheduler == "":
        raise click.UsageError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    return Batching(_report, _show_progress, 1 if jobs is None else jobs, scheduler)


@click.group()
def prof() -> None:
    """Read msprof's output: summary, diff, kernel, export.

    \b
    Examples:
      dumpview prof summary PROF_000001_20260115093000123_ABCDEF
      dumpview prof diff before/ after/
      dumpview prof kernel OPPROF_20260115093000_ABCDEFGHIJKLMNOP
      dumpview prof export --output=captures/ --type=db
    """


@prof.command()
@click.argument("folders", metavar="DIR...", type=click.Path(), nargs=-1, required=True)
@options.output_format("table", "json")
@options.top
@_skip
@_names
@click.option(
    "--by",
    type=options.choice(("type", "shape", "step")),
    multiple=True,
    help="A row for each operator type, input shape or step.",
)
@_worker_options
def summary(folders: tuple[str, ...], output_format: str, top: int, by: tuple[str, ...], **given: Any) -> int:
    """Say where the time went, and write nothing.

    The operators that took most time, the pipe that bounds each if one does, how long the device was idle, and
    the slowest host calls. Of several ranks, it names the one that the others wait for.
    DIR is a PROF_* folder, an export of msprof or PyTorch, or a folder with some
    below it.

    \b
    Examples:
      dumpview prof summary captures/
      dumpview prof summary captures/ --skip 5 --name 'MatMul*' --by shape
      dumpview prof summary captures/ -f json | jq '.[0].devices[0].idle_share'
    """
    from dumpview.output.terminal import Terminal
    from dumpview.prof import api
    from dumpview.prof.render.overview import print_overviews, unmatched_note

    choice = api.Choice(skip=given["skip"], names=given["names"], by_shape="shape" in by)
    view = api.View(choice, by_step="step" in by, by_type="type" in by)
    overviews, outcome = api.summarise(folders, top, view, _batching(given["jobs"], given["scheduler"]))
    if note := unmatched_note(overviews, view.choice):
        status.print_message("note", note)
    print_overviews(Terminal(), overviews, output_format, top, view)
    return _exit_status(outcome)


@prof.command()
@click.argument("paths", metavar="PATH...", type=options.PATH, nargs=-1, required=True)
@options.output_format("table", "json")
@click.option("--name", "names", metavar="GLOB", multiple=True, help="Only kernels whose name fits, such as 'Add*'.")
@options.top
def kernel(paths: tuple[str, ...], output_format: str, names: tuple[str, ...], top: int) -> int:
    """Say why one kernel is slow, from what `msprof op` wrote.

    Whether it fills the chip's cores evenly, which pipe bounds it, and what the launch and bank conflicts cost. For
    the simulator, the costliest instructions and source lines. PATH is an OPPROF_* folder, a folder or archive with
    some below it, one of their CSV files, or a visualize_data.bin.

    \b
    Examples:
      dumpview prof kernel OPPROF_20260115093000_ABCDEFGHIJKLMNOP
      dumpview prof kernel profiles/ --name 'Add*' -f json | jq '.[].bound'
    """
    from dumpview.output.terminal import Terminal
    from dumpview.prof import api
    from dumpview.prof.render.kernel import print_verdicts

    verdicts, damaged = api.judge_kernels(paths, names, _report)
    if not verdicts:
        return status.UNUSABLE
    print_verdicts(Terminal(), verdicts, output_format, top)
    return status.DAMAGED if damaged else status.DONE


def _share(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)%?", text):
        raise click.BadParameter(f"{text!r} is not a percentage, such as 5%")
    number = float(text.removesuffix("%"))
    if 0 < number < 1 and not text.endswith("%"):
        raise click.BadParameter(f"{text} could mean {100 * number:g}% or {number:g}%; write one of those")
    return number / 100


def _renamed(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    for text in texts:
        if not re.fullmatch(r"[^=]+=[^=]+", text):
            raise click.BadParameter(f"{text!r} is not two names, such as add_v1=add_v2")
    renamed = dict(text.split("=") for text in texts)
    if len(set(renamed.values())) < len(set(texts)):
        raise click.BadParameter("a name can have only one partner")
    return renamed


@prof.command()
@click.argument("before", type=click.Path())
@click.argument("after", type=click.Path())
@click.option(
    "--fail-above", metavar="5%", callback=_share, help="Exit 1 unless it shows that nothing is this much slower."
)
@click.option("--pair", metavar="OLD=NEW", multiple=True, callback=_renamed, help="Compare a renamed operator.")
@_skip
@_names
@options.top
@options.output_format("table", "json")
def diff(before: str, after: str, fail_above: float | None, output_format: str, **given: Any) -> int:
    """Say whether a run became faster or slower, and which operators caused it.

    BEFORE and AFTER are anything that `summary` or `kernel` reads. Exit status 2 means that nothing was compared.

    \b
    Examples:
      dumpview prof diff before/ after/ --skip 5
      dumpview prof diff before/ after/ --name 'MatMul*' --fail-above 5%
    """
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal
    from dumpview.prof import api
    from dumpview.prof.render.changes import doubt, print_comparison

    choice = api.Choice(skip=given["skip"], names=given["names"], by_shape=True, in_order=True)
    comparison = api.compare_runs(before, after, choice, given["pair"], fail_above, _report)
    if output_format == "json" and comparison.unproven:
        status.print_message("warning", doubt(comparison))
    with until_the_pipe_closes():
        print_comparison(Terminal(), comparison, output_format, given["top"])
    if comparison.verdict == api.NOT_COMPARED:
        cure = "if one was renamed, give --pair OLD=NEW"
        status.print_message("error", f"no operator is on both sides with the same name and shapes; {cure}")
        return status.UNUSABLE
    if comparison.damaged:
        return status.DAMAGED
    return status.FOUND if comparison.regressions or comparison.unproven else status.DONE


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
@click.option(
    "--relative-time/--absolute-time",
    default=True,
    help="Timelines count from the capture's start, which Perfetto needs, or from 1970. Default: from the start.",
)
@_worker_options
@click.option("--export", type=options.choice(["on"]), hidden=True, expose_value=False)
def export(folders: tuple[str, ...], output: tuple[str, ...], into: str | None, kind: str, **given: Any) -> int:
    """Do what `msprof --export=on` does, with its flags.

    Parquet is also written from op_summary_*.csv, kernel_details.csv or a database. Raw data and earlier exports are
    never changed. Exit status 3 means that part of a capture is missing.

    \b
    Examples:
      dumpview prof export --output=captures/
      dumpview prof export captures/ --type=db --into results/
      dumpview prof export run1/ run2/ --type=parquet --into tables/ --jobs 8
    """
    from dumpview.prof import api

    if bool(folders) == bool(output) or not all(folders + output):
        raise click.UsageError("name the captures either as DIR or as --output=DIR; --into says where to write")
    model, number = given["model_id"], given["iteration_id"]
    if (model is None) != (number is None):
        raise click.UsageError("--model-id and --iteration-id must be given together")
    export_options = api.ExportOptions(
        into=into,
        type=kind,
        relative_time=given["relative_time"],
        reports=given["reports"],
        iteration=None if model is None else api.IterationId(model, number),
        summary_format=given["summary_format"],
        clear=given["clear"] == "on",
    )
    return _exit_status(api.export(folders or output, export_options, _batching(given["jobs"], given["scheduler"])))
