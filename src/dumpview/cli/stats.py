from typing import Any

import click

from dumpview.cli import options


@click.command()
@options.paths
@options.output_format("table", "json", "csv")
@click.option(
    "--by",
    type=options.choice(("core", "desc", "tensor")),
    help="A row per core and desc (default in a pipe), per desc across cores, or per tensor.",
)
@click.option(
    "--overview",
    is_flag=True,
    help="A row per checkpoint, its outliers and where its extremes are (default on a terminal).",
)
@options.reading
def stats(paths: tuple[str, ...], output_format: str, by: str | None, overview: bool, **given: Any) -> int:
    """Summarise a dump per core and checkpoint.

    Range, mean and deviation are those of the finite values. Input and filters are as for parse.

    \b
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
        raise click.UsageError("--overview is a table of its own, so it goes with neither --by nor -f json or csv")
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
