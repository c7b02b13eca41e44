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
    paths: tuple[str, ...], output_format: str, each: bool, output: str | None, force: bool, **chosen: Any
) -> int:
    """Show where the cycles went, from the kernel's time stamps.

    The counter runs at 50 MHz on A2 and A3, and at 1000 MHz with --chip 950. Input and filters are as for parse.

    \b
    Examples:
      dumpview timeline dump.bin
      dumpview timeline out/ --chip 950 -o trace.json
    """
    from dumpview.analysis.timeline import Timeline
    from dumpview.api.source import Reading
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.io.writing import new_file
    from dumpview.model.chips import chip_named
    from dumpview.model.errors import InputError
    from dumpview.model.names import counted
    from dumpview.output.terminal import Terminal
    from dumpview.render import timeline as render

    source, listener = source_of(paths, chosen), ConsoleListener()
    reading = Reading(source, filters_of(chosen), listener, must_match=True)
    found = Timeline(reading)
    if not found.runs:
        raise InputError(f"no interval: the input has {counted(found.stamps, 'time stamp')}, and a core needs two")
    mhz = chosen["clock_mhz"] or (chip_named(chosen["chip"]) or found.chip).counter_mhz
    if not (chosen["clock_mhz"] or chosen["chip"]):
        status.print_message("note", f"{mhz} MHz is a guess; --chip or --clock-mhz sets the counter's rate")
    if found.backwards:
        status.print_message(
            "warning", f"the counter runs backwards in {counted(found.backwards, 'place')}; those are left out"
        )
    if output:
        with new_file(output, force) as path:
            render.write_trace(path, found, mhz)
        status.print_message("note", f"wrote {output}; open it in Perfetto")
    if output_format == "table":
        render.print_tables(Terminal(), found, mhz, each)
    else:
        (render.print_json if output_format == "json" else render.print_csv)(Terminal(), found, mhz)
    return listener.status
