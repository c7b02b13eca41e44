from typing import Any

import click

from dumpview.cli import options


@click.command()
@options.paths
@options.output_format("table", "json", "csv")
@click.option(
    "--by",
    type=options.choice(("core", "desc", "tensor")),
    default="core",
    help="A row per core and desc (default), per desc across cores, or per tensor.",
)
@options.reading
def stats(paths: tuple[str, ...], output_format: str, by: str, **given: Any) -> int:
    """Summarise a dump per core and checkpoint.

    Range, mean and deviation are those of the finite values. Input and filters are as for parse.

    \b
    Examples:
      dumpview stats dump.bin --core AIV-0
      dumpview stats dump.bin --by desc
      dumpview stats dump.bin -f json | jq '.tensors[] | select(.nan > 0)'
    """
    from dumpview.api.stats import stats_of
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.output.terminal import Terminal
    from dumpview.render import stats as render

    listener = ConsoleListener(streams=by == "tensor")
    result = stats_of(source_of(paths, given), filters_of(given), listener, by=by)
    printers = {"table": render.print_tables, "json": render.print_json, "csv": render.print_csv}
    printers[output_format](Terminal(), result)
    return listener.status
