import click

from dumpview.cli.pti_parse import parse
from dumpview.cli.pti_record import record
from dumpview.cli.pti_stats import stats
from dumpview.cli.pti_timeline import timeline


@click.group()
def pti() -> None:
    """Record and read msPTI activity.

    \b
    Examples:
      dumpview pti record -o run/ -- python train.py
      dumpview pti stats run/
      dumpview pti timeline run/ -o trace.json
    """


pti.add_command(parse)
pti.add_command(stats)
pti.add_command(timeline)
pti.add_command(record)
