from typing import Any

import click

from dumpview.cli import options, status
from dumpview.cli.command import Command
from dumpview.messages import Text


@click.command(cls=Command)
@options.paths
@options.output_format("table", "json", "csv")
@options.OUTPUT.option(
    "--each", is_flag=True, help=Text("List every interval of every core, instead of a summary across the cores.")
)
@options.trace_output(required=False)
@options.reading
@options.INPUT.option(
    "--clock-mhz",
    type=click.FloatRange(1e-3, 1e6),
    metavar="NUMBER",
    help=Text("Give the frequency of the cycle counter in MHz. The default is 50 on A2 and A3, and 1000 on the 950."),
)
def timeline(
    paths: tuple[str, ...], output_format: str, each: bool, output: str | None, force: bool, **given: Any
) -> int:
    """Show how many cycles passed between the kernel's time stamps.

    Examples:
      dumpview timeline dump.bin
      dumpview timeline out/ --chip 950 -o trace.json
    """
    from dumpview.api.timeline import timeline_of
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.io.writing import new_file
    from dumpview.output.terminal import Terminal
    from dumpview.render import timeline as render

    listener = ConsoleListener()
    result, mhz = timeline_of(source_of(paths, given), filters_of(given), listener, clock_mhz=given["clock_mhz"])
    if output:
        with new_file(output, force) as path:
            render.write_trace(path, result, mhz)
        status.print_message("note", Text("wrote {path}; open it in Perfetto", path=output))
    if output_format == "table":
        render.print_tables(Terminal(), result, mhz, each)
    elif output_format == "json":
        render.print_json(Terminal(), result, mhz)
    else:
        render.print_csv(Terminal(), result, mhz)
    return listener.status
