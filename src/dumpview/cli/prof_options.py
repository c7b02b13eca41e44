"""Which launches count, for `prof summary` and `prof diff`."""

import click

skip = click.option(
    "--skip", type=click.IntRange(0), default=0, metavar="N", help="Leave out each operator's first N launches."
)
names = click.option(
    "--name", "names", metavar="GLOB", multiple=True, help="Only operators of this name or type; can be repeated."
)
