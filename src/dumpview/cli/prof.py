from typing import Any

import click

from dumpview.cli import options
from dumpview.cli.prof_batch import Console, chosen_workers, exit_status, worker_options
from dumpview.cli.prof_diff import diff
from dumpview.cli.prof_kernel import kernel
from dumpview.cli.prof_summary import summary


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


prof.add_command(summary)
prof.add_command(kernel)
prof.add_command(diff)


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
@worker_options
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
    workers = chosen_workers(given["jobs"], given["scheduler"])
    with Console() as console:
        outcome = api.export(
            folders or output, export_options, console.report, workers=workers, progress=console.progress
        )
    return exit_status(outcome)
