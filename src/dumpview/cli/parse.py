from typing import Any

import click

from dumpview.cli import options


@click.command()
@options.paths
@options.output_format("text", "cann", "json", "jsonl", "table")
@click.option("-H", "--with-core", is_flag=True, help="Put the core in front of every line, for grep.")
@click.option(
    "--floats",
    type=options.choice(("fixed", "exact", "hex")),
    default="fixed",
    help="fixed: six decimals (default); exact: every digit that counts; hex: the bit pattern.",
)
@click.option("--op-type", metavar="NAME", help="The operator's name, which a binary dump lacks.")
@click.option("--follow", is_flag=True, help="Go on reading a log or a folder of ring files as it grows, until Ctrl-C.")
@options.reading
@options.binary
def parse(paths: tuple[str, ...], output_format: str, with_core: bool, floats: str, **given: Any) -> int:
    """Print what the kernel printed.

    A PATH is a binary dump, a console log, an operator dump, dumpview's own output, a folder of them, or - for
    standard input. With none: standard input if something is piped in,
    else ./dump.bin. A LIST takes commas, and its option can repeat.

    \b
    Examples:
      dumpview parse dump.bin --core AIV-0..3 --desc 5
      ./run_op | dumpview parse -H | grep nan
      dumpview parse dump.bin -f jsonl | jq -c 'select(.type == "assert")'
    """
    from dumpview.api.source import Reading
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.output.streams import results_are_unread
    from dumpview.output.terminal import Terminal
    from dumpview.render.parse.json_records import JsonPrinter
    from dumpview.render.parse.text import TextPrinter

    source, listener = source_of(paths, given), ConsoleListener()
    reading, terminal = Reading(source, filters_of(given), listener), Terminal()
    if output_format == "table":
        from dumpview.render.parse.record_table import print_records

        with listener.results_report_overflow(terminal.interactive):
            print_records(terminal, reading, floats, source.live)
        return listener.status
    printer: JsonPrinter | TextPrinter
    if output_format in ("json", "jsonl"):
        printer = JsonPrinter(terminal, as_array=output_format == "json")
    else:
        heads = reading.selection.wants_type("head")
        printer = TextPrinter(terminal, output_format == "cann", floats, with_core, heads, given["op_type"])
    try:
        for batch in reading:
            if not results_are_unread():
                printer.print(batch)
                terminal.flush()
            listener.stop_if_unread()
    except KeyboardInterrupt:
        printer.finish()  # the way to end --follow, so the JSON array must close
        raise
    printer.finish()
    return listener.status
