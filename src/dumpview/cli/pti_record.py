from typing import Any

import click

from dumpview.cli import status
from dumpview.cli.pti_reading import KINDS


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "-o", "--output", type=click.Path(), required=True, metavar="DIR", help="It gets a file for each process."
)
@click.option("--kind", "kinds", multiple=True, metavar="LIST", help=f"{KINDS} Default: all.")
@click.option(
    "--disable-domain", "disabled_domains", multiple=True, metavar="NAME", help="Leave out the markers of this domain."
)
@click.option("--library", type=click.Path(), metavar="FILE", help="libmspti.so. Default: below $ASCEND_HOME_PATH.")
@click.option(
    "--flush-ms",
    type=click.IntRange(1, 10**9),
    default=1000,
    metavar="N",
    help="A kill loses this much. Default: 1000.",
)
@click.option(
    "--buffer-kib",
    type=click.IntRange(1, 1 << 20),
    default=8192,
    metavar="N",
    help="Each buffer's size. Default: 8192.",
)
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def record(output: str, command: tuple[str, ...], **given: Any) -> int:
    """Run a Python program and record its activity (experimental).

    This has not run on an NPU, only against a stand-in for msPTI. It needs CANN, and a C compiler on first use. The
    program's output and exit status pass through.

    \b
    Example:
      dumpview pti record -o run/ -- python train.py
    """
    from dumpview.pti import api

    api.record_command(command, status.print_message, folder=output, **given)
