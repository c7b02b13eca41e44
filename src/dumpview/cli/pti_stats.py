from typing import Any

import click

from dumpview.cli import options
from dumpview.cli.pti_reading import print_notices, read_activity, reading_options


@click.command()
@options.output_format("table", "json")
@options.top
@reading_options
def stats(output_format: str, top: int, **given: Any) -> int:
    """Add up the time by kernel, call, collective, marker range and external id.

    Input and filters are as for pti parse. JSON has every row.

    \b
    Examples:
      dumpview pti stats run/
      dumpview pti stats run/ --external-id 10..19 -f json
    """
    from dumpview.output.terminal import Terminal
    from dumpview.pti.render.stats import print_stats

    activity = read_activity(**given)
    print_stats(Terminal(), activity.statistics(), output_format, top)
    return print_notices(activity)
