import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import interrupts, options, status
from dumpview.cli.command import Group
from dumpview.cli.help import Heading
from dumpview.messages import Text
from dumpview.output.progress import CAPTURES, Task, progress_line

if TYPE_CHECKING:
    from dumpview.prof.api import Batching, Outcome


_SELECTING = Heading(Text("What to include"))
_WORKERS = Heading(Text("Parallel work"))

_skip = _SELECTING.option(
    "--skip",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help=Text("Leave out the first N launches of each operator, as warm-up."),
)
_names = _SELECTING.option(
    "--name",
    "names",
    metavar="GLOB",
    multiple=True,
    help=Text("Keep operators whose name or type matches a pattern, such as 'MatMul*'. You can repeat this option."),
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
        raise click.BadParameter(Text("{text!r} is neither a number of processes nor auto", text=text))
    return int(text)


def _worker_options(command: Callable[..., int]) -> Callable[..., int]:
    jobs = _WORKERS.option(
        "-j",
        "--jobs",
        metavar="N",
        callback=_job_count,
        help=Text("Process N captures at the same time. auto means one for each CPU core. The default is 1."),
    )
    scheduler = _WORKERS.option(
        "--scheduler",
        metavar="ADDRESS",
        help=Text(
            "Process the captures on a Dask cluster, such as tcp://127.0.0.1:8786. Its workers must see the same files."
        ),
    )
    return jobs(scheduler(command))


def _batching(jobs: int | None, scheduler: str | None) -> "Batching":
    from dumpview.prof.api import Batching

    if scheduler is not None and jobs is not None:
        raise click.UsageError(Text("--jobs uses this machine and --scheduler a cluster; give one of them"))
    if scheduler == "":
        raise click.UsageError(Text("--scheduler needs an address, such as tcp://127.0.0.1:8786"))
    return Batching(_report, _show_progress, 1 if jobs is None else jobs, scheduler)


@click.group(cls=Group)
def prof() -> None:
    """Read the performance data that msprof collects.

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
@options.OUTPUT.option(
    "--by",
    type=options.choice(("type", "shape", "step")),
    multiple=True,
    help=Text("Show a row for each operator type, input shape or step. You can repeat this option."),
)
@_worker_options
def summary(folders: tuple[str, ...], output_format: str, top: int, by: tuple[str, ...], **given: Any) -> int:
    """Show where a run spent its time. This writes no files.

    The summary has the operators that took the most time, the pipe that limits each of them (if one does), the idle
    time of the device, and the slowest host calls. With several ranks, it names the rank that the others wait for.

    DIR is a PROF_* folder, an export of msprof or PyTorch, or a folder that contains some of them.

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
@options.top
@_SELECTING.option(
    "--name",
    "names",
    metavar="GLOB",
    multiple=True,
    help=Text("Keep kernels whose name matches a pattern, such as 'Add*'. You can repeat this option."),
)
def kernel(paths: tuple[str, ...], output_format: str, names: tuple[str, ...], top: int) -> int:
    """Explain why a kernel is slow, from the output of `msprof op`.

    The result says whether the work is spread evenly over the cores, which pipe limits the kernel, and how much time
    the launch and bank conflicts take. For the simulator, it lists the instructions and source lines that cost the
    most.

    PATH is an OPPROF_* folder, a folder or archive that contains some, one of their CSV files, or a
    visualize_data.bin.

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
        raise click.BadParameter(Text("{text!r} is not a percentage, such as 5%", text=text))
    number = float(text.removesuffix("%"))
    if 0 < number < 1 and not text.endswith("%"):
        raise click.BadParameter(
            Text(
                "{text} could mean {large:g}% or {small:g}%; write one of those",
                text=text,
                large=100 * number,
                small=number,
            )
        )
    return number / 100


def _renamed(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    for text in texts:
        if not re.fullmatch(r"[^=]+=[^=]+", text):
            raise click.BadParameter(Text("{text!r} is not two names, such as add_v1=add_v2", text=text))
    renamed = dict(text.split("=") for text in texts)
    if len(set(renamed.values())) < len(set(texts)):
        raise click.BadParameter(Text("each name can be in only one pair"))
    return renamed


@prof.command()
@click.argument("before", type=click.Path())
@click.argument("after", type=click.Path())
@options.output_format("table", "json")
@options.top
@options.VERDICT.option(
    "--fail-above",
    metavar="PERCENT",
    callback=_share,
    help=Text(
        "With 5%, the exit status is 1 if something became more than 5% slower, or if the data cannot rule that out."
    ),
)
@_skip
@_names
@_SELECTING.option(
    "--pair",
    metavar="OLD=NEW",
    multiple=True,
    callback=_renamed,
    help=Text("Compare an operator that was renamed, such as add_v1=add_v2. You can repeat this option."),
)
def diff(before: str, after: str, fail_above: float | None, output_format: str, **given: Any) -> int:
    """Show whether a run became faster or slower, and which operators caused the change.

    BEFORE and AFTER are anything that `prof summary` or `prof kernel` reads. The exit status is 2 if nothing could be
    compared.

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
        message = Text(
            "no operator is on both sides with the same name and shapes; if one was renamed, give --pair OLD=NEW"
        )
        status.print_message("error", message)
        return status.UNUSABLE
    if comparison.damaged:
        return status.DAMAGED
    return status.FOUND if comparison.regressions or comparison.unproven else status.DONE


@prof.command()
@click.argument("folders", metavar="[DIR]...", type=click.Path(), nargs=-1)
@_SELECTING.option(
    "--output",
    type=click.Path(),
    metavar="DIR",
    multiple=True,
    help=Text("Read the captures in this folder. As in msprof, this option names the input, so use it instead of DIR."),
)
@_SELECTING.option(
    "--reports",
    type=click.Path(),
    metavar="FILE",
    help=Text("Keep only the layers of the timeline that this JSON file switches on."),
)
@_SELECTING.option(
    "--model-id",
    type=click.IntRange(0),
    metavar="N",
    help=Text("Keep only one iteration of this model. Choose the iteration with --iteration-id."),
)
@_SELECTING.option(
    "--iteration-id",
    type=click.IntRange(0),
    metavar="N",
    help=Text("Keep only this iteration of the model that --model-id names. The first is 1."),
)
@options.OUTPUT.option(
    "--into", type=click.Path(), metavar="DIR", help=Text("Write into this folder, instead of into each capture.")
)
@options.OUTPUT.option(
    "--type",
    "kind",
    type=options.choice(("text", "db", "parquet")),
    default="text",
    help=Text("text writes tables and timelines, db writes an SQLite database, and parquet writes Parquet tables."),
)
@options.OUTPUT.option(
    "--summary-format",
    type=options.choice(("csv", "json")),
    default="csv",
    help=Text("Write the summary tables in this format."),
)
@options.OUTPUT.option(
    "--clear",
    type=options.choice(("on", "off")),
    default="off",
    help=Text("on removes the sqlite/ folders that the vendor's exporter leaves in a capture."),
)
@options.OUTPUT.option(
    "--relative-time/--absolute-time",
    default=True,
    help=Text(
        "By default, timelines count from the start of the capture, which Perfetto needs. "
        "With --absolute-time they count from 1970."
    ),
)
@_worker_options
@click.option("--export", type=options.choice(["on"]), hidden=True, expose_value=False)
def export(folders: tuple[str, ...], output: tuple[str, ...], into: str | None, kind: str, **given: Any) -> int:
    """Export captures as `msprof --export=on` does, with the same options.

    DIR is a PROF_* folder, or a folder that contains some. For Parquet, the input can also be op_summary_*.csv,
    kernel_details.csv or a database.

    Raw data and earlier exports are never changed. The exit status is 3 if part of a capture is missing.

    Examples:
      dumpview prof export --output=captures/
      dumpview prof export captures/ --type=db --into results/
      dumpview prof export run1/ run2/ --type=parquet --into tables/ --jobs 8
    """
    from dumpview.prof import api

    if bool(folders) == bool(output) or not all(folders + output):
        raise click.UsageError(Text("name the captures either as DIR or as --output=DIR; --into says where to write"))
    model, number = given["model_id"], given["iteration_id"]
    if (model is None) != (number is None):
        raise click.UsageError(Text("--model-id and --iteration-id must be given together"))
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
