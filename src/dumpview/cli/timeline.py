from typing import Any

import click

from dumpview.cli import options, status


@click.command()
@options.paths
@options.output_format("table", "json", "csv")
@click.option("--each", is_flag=True, help="List every interval of every core, not the spread across cores.")
@click.option(
    "--clock-mhz", type=click.FloatRange(1e-3, 1e6), metavar="N", help="The counter's rate. Default: the chip's."
)
@options.trace_output(required=False)
@options.reading
def timeline(
    paths: tuple[str, ...], output_format: str, each: bool, output: str | None, force: bool, **given: Any
) -> int:
    """Show where the cycles went, from the kernel's time stamps.

    The counter runs at 50 MHz on A2 and A3, and at 1000 MHz with --chip 950. Input and filters are as for parse.

    \b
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
        status.print_message("note", f"wrote {output}; open it in Perfetto")
    if output_format == "table":
        render.print_tables(Terminal(), result, mhz, each)
    elif output_format == "json":
        render.print_json(Terminal(), result, mhz)
    else:
        render.print_csv(Terminal(), result, mhz)
    return listener.status
