from typing import Any

import click

from dumpview.cli import options
from dumpview.cli.pti_reading import print_notices, read_activity, reading_options

_LONGEST_INTERVAL = 86_400


@click.command()
@options.output_format("table", "json")
@options.top
@click.option("--follow", is_flag=True, help="Keep up with growing recordings, until all have ended or Ctrl-C.")
@click.option("--interval", type=float, metavar="SECONDS", help="How often --follow looks. Default: 1.")
@reading_options
def stats(output_format: str, top: int, follow: bool, interval: float | None, **given: Any) -> int:
    """Add up the time by kernel, call, collective, marker range and external id.

    A call that was entered and never left comes first. Input and filters are as for pti parse. JSON has every row.

    \b
    Examples:
      dumpview pti stats run/
      dumpview pti stats run/ --follow
      dumpview pti stats run/ --external-id 10..19 -f json
    """
    from dumpview.output.terminal import Terminal
    from dumpview.pti.render.stats import print_stats

    if interval is not None and not follow:
        raise click.UsageError("--interval goes with --follow")
    if interval is not None and not 0 < interval <= _LONGEST_INTERVAL:
        raise click.UsageError(f"--interval must be above 0, and at most {_LONGEST_INTERVAL}")
    if follow:
        from dumpview.cli.pti_follow import Follower

        paths, strings = given.pop("paths"), given.pop("strings")
        return Follower(paths, strings=strings, filters=given, output_format=output_format, top=top).run(interval or 1)
    activity = read_activity(**given)
    print_stats(Terminal(), activity.statistics(streamed=True), output_format, top)
    return print_notices(activity)
