from typing import Any

import click

from dumpview.cli import options
from dumpview.cli.command import Command
from dumpview.messages import Text


@click.command(cls=Command)
@options.paths
@options.output_format(
    "text",
    "cann",
    "json",
    "jsonl",
    "table",
    help=Text(
        "text is the layout in the vendor's manual, and cann is exactly what the runtime prints. "
        "jsonl has one JSON object on each line."
    ),
)
@options.OUTPUT.option(
    "-H", "--with-core", is_flag=True, help=Text("Start every line with the name of its core, which helps with grep.")
)
@options.OUTPUT.option(
    "--floats",
    type=options.choice(("fixed", "exact", "hex")),
    default="fixed",
    help=Text("fixed prints six decimals. exact prints enough digits to lose nothing. hex prints the stored bits."),
)
@options.OUTPUT.option(
    "--op-type",
    metavar="NAME",
    help=Text("Show this name as opType. A binary dump does not store the operator's name."),
)
@options.reading
@options.binary
@options.INPUT.option(
    "--follow",
    is_flag=True,
    help=Text("Keep reading a log or a folder of ring files as it grows, until you press Ctrl-C."),
)
def parse(paths: tuple[str, ...], output_format: str, with_core: bool, floats: str, **given: Any) -> int:
    """Print the tensors, printf messages and other records of a dump.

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
