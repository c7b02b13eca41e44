from typing import Any

import click

from dumpview.cli import options
from dumpview.cli.pti_reading import print_notices, read_activity, reading_options


@click.command()
@options.output_format("text", "table", "json", "jsonl")
@reading_options
def parse(output_format: str, **given: Any) -> int:
    """Print the activity records.

    A PATH is a recording, a raw buffer file, a folder of them, or - for standard input. The raw buffers of one folder
    count as one process.

    \b
    Examples:
      dumpview pti parse run/ --kind kernel --name '*Matmul*'
      dumpview pti parse buffers/ --strings strings.json -f jsonl
    """
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal
    from dumpview.pti.render.open_calls import warn_of_open_calls
    from dumpview.pti.render.records import print_records

    activity = read_activity(**given)
    warn_of_open_calls(activity)
    with until_the_pipe_closes():
        print_records(Terminal(), activity, output_format)
    return print_notices(activity)
