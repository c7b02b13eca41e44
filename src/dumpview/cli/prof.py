from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import options, status

if TYPE_CHECKING:
    from dumpview.prof.api import Outcome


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


@prof.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(), required=False)
@click.option("--output", type=click.Path(), metavar="DIR", help="A PROF_* folder, or the parent of several.")
@click.option("--into", type=click.Path(), metavar="DIR", help="Write here, and not into the capture.")
@click.option(
    "--type", "kind", type=options.choice(("text", "db")), default="text", show_default=True, help="What to write."
)
@click.option("--reports", type=click.Path(), metavar="FILE", help="A JSON file that picks the timeline's layers.")
@click.option("--model-id", type=click.IntRange(0), metavar="N", help="With --iteration-id: keep only that iteration.")
@click.option("--iteration-id", type=click.IntRange(0), metavar="N", help="Counts from 1.")
@click.option(
    "--summary-format", type=options.choice(("csv", "json")), default="csv", show_default=True, help="Of the tables."
)
@click.option("--clear", type=options.choice(("on", "off")), default="off", help="Remove the vendor's sqlite/ folders.")
@click.option("--export", type=options.choice(["on"]), hidden=True, expose_value=False)
def export(folder: str | None, output: str | None, into: str | None, kind: str, **given: Any) -> int:
    """Do what `msprof --export=on` does, with its flags.

    Raw data and earlier exports are never changed. Exit status 3 means that part of a capture is missing.

    \b
    Examples:
      dumpview prof export --output=captures/
      dumpview prof export captures/ --type=db --into results/
    """
    from dumpview.prof import api
    from dumpview.prof.analysis.steps import IterationId

    if not (source := folder or output) or (folder and output):
        raise click.UsageError("name the capture once, as DIR or as --output=DIR; --into says where to write")
    model, number = given["model_id"], given["iteration_id"]
    if (model is None) != (number is None):
        raise click.UsageError("--model-id and --iteration-id must be given together")
    export_options = api.ExportOptions(
        into=into,
        database=kind == "db",
        reports=given["reports"],
        iteration=None if model is None else IterationId(model, number),
        summary_format=given["summary_format"],
        clear=given["clear"] == "on",
    )
    return _exit_status(api.export(source, export_options, status.print_message))


@prof.command()
@click.argument("folder", metavar="DIR", type=click.Path())
@options.output_format("table", "json")
@options.top
def summary(folder: str, output_format: str, top: int) -> int:
    """Say where the time went, and write nothing.

    The operators that took most time, the pipe that bounds each, how long the device was idle, and the slowest host
    calls. DIR is a PROF_* folder, or the parent of several.

    \b
    Examples:
      dumpview prof summary captures/
      dumpview prof summary captures/ -f json | jq '.[0].devices[0].idle_share'
    """
    from dumpview.output.terminal import Terminal
    from dumpview.prof import api
    from dumpview.prof.render.overview import print_overviews

    overviews, outcome = api.summarise(folder, top, status.print_message)
    print_overviews(Terminal(), overviews, output_format)
    return _exit_status(outcome)
