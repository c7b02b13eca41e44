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
@options.reading
def parse(paths: tuple[str, ...], form: str, with_core: bool, floats: str, **chosen: Any) -> int:
    """Print what the kernel printed.

    A PATH is a file, a folder or - for standard input. With none: standard input if something is piped in,
    else ./dump.bin. A LIST takes commas, and its option can repeat.

    \b
    Examples:
      dumpview parse dump.bin --core AIV-0..3 --desc 5
      dumpview parse dump.bin -H | grep nan
      dumpview parse dump.bin -f jsonl | jq -c 'select(.type == "assert")'
    """
    from dumpview.cli.reading import Reading
    from dumpview.render.terminal import Terminal

    reading, terminal = Reading(paths, chosen, streams=True), Terminal()
    if form == "table":
        from dumpview.render.record_table import print_records

        print_records(terminal, reading, floats)
    elif form in ("json", "jsonl"):
        from dumpview.render import json_out
        from dumpview.render.json_records import JsonPrinter

        json_printer = JsonPrinter(as_array=form == "json")
        for batch in reading:
            json_out.write(terminal, json_printer.render(batch))
            terminal.flush()
        terminal.write(json_printer.finish())
    else:
        from dumpview.render.text import TextPrinter

        heads = reading.selection.wants_type("head")
        printer = TextPrinter(terminal, form == "cann", floats, with_core, heads, chosen["op_type"])
        for batch in reading:
            for block in printer.render(batch):
                terminal.write(block)
            terminal.flush()
        terminal.write(printer.finish())
    return reading.status
