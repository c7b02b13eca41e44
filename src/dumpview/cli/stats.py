from typing import Any

import click

from dumpview.cli import options
from dumpview.cli.command import Command
from dumpview.messages import Text


@click.command(cls=Command)
@options.paths
@options.output_format("table", "json", "csv")
@options.OUTPUT.option(
    "--by",
    type=options.choice(("core", "desc", "tensor")),
    help=Text(
        "core gives a row for each core and checkpoint, desc joins the cores, and tensor lists every tensor. "
        "core is the default in a pipe, and for JSON and CSV."
    ),
)
@options.OUTPUT.option(
    "--overview",
    is_flag=True,
    help=Text(
        "Show a row for each checkpoint, the outliers, and where the smallest and largest values are. "
        "This is the default on a terminal."
    ),
)
@options.reading
def stats(paths: tuple[str, ...], output_format: str, by: str | None, overview: bool, **given: Any) -> int:
    """Show statistics for each core and checkpoint.

    The minimum, maximum, mean and standard deviation leave out NaN and infinity.

    Examples:
      dumpview stats dump.bin
      dumpview stats dump.bin --by core --desc 5
      dumpview stats dump.bin --by desc
      dumpview stats dump.bin -f json | jq '.tensors[] | select(.nan > 0)'
    """
    from dumpview.api.stats import overview_of, stats_of
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.output.terminal import Terminal
    from dumpview.render import stats as render

    terminal, is_table = Terminal(), output_format == "table"
    if overview and (by or not is_table):
        raise click.UsageError(Text("--overview cannot be used with --by, -f json or -f csv"))
    source, filters, listener = source_of(paths, given), filters_of(given), ConsoleListener()
    is_for_a_person = is_table and terminal.interactive
    with listener.results_report_overflow(is_for_a_person):
        if overview or (is_for_a_person and not by):
            from dumpview.render.stats_overview import print_overview

            print_overview(terminal, overview_of(source, filters, listener))
        else:
            printers = {"table": render.print_tables, "json": render.print_json, "csv": render.print_csv}
            printers[output_format](terminal, stats_of(source, filters, listener, by=by or "core"))
    return listener.status
