from typing import Any

import click

from dumpview.cli import status
from dumpview.cli.pti_reading import KINDS


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    required=True,
    metavar="DIR",
    help="It gets a file for each process that opens a device.",
)
@click.option("--kind", "kinds", multiple=True, metavar="LIST", help=f"{KINDS} Default: all.")
@click.option(
    "--callbacks",
    multiple=True,
    metavar="LIST",
    help="Also record the enter and exit of these calls: runtime, hccl, or functions such as aclrtMalloc.",
)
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
    """Run a program and record its activity, and its children's (experimental).

    The program can be in any language, but must be linked dynamically. Its output and exit status pass through. This
    needs CANN, and a C compiler on first use. It has not run on an NPU.

    \b
    Examples:
      dumpview pti record -o run/ -- python train.py
      dumpview pti record -o run/ --callbacks runtime,hccl -- ./my_test
    """
    from dumpview.pti import api

    api.record_command(command, status.print_message, folder=output, **given)
