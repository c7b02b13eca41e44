"""The program's entry: the commands, and how every failure ends."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from dumpview import __version__
from dumpview.cli import status
from dumpview.model.errors import DumpviewError

_COMMANDS = ("parse", "stats", "check", "diff", "show", "timeline", "export", "prof", "pti")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = getattr(import_module(f"dumpview.cli.{cmd_name}"), cmd_name)
            return command
        if os.path.exists(cmd_name) and not ctx.resilient_parsing:
            ctx.fail(f"No such command {cmd_name!r}. To print that input: dumpview parse {cmd_name}")
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            code = super().invoke(ctx)
            sys.stdout.flush()
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (Exception, KeyboardInterrupt) as error:
            code = _explain(error)
        ctx.exit(code or status.DONE)


def _explain(error: BaseException) -> int:
    status.flush_output()
    if isinstance(error, BrokenPipeError):
        return status.DONE
    if isinstance(error, KeyboardInterrupt):
        return status.INTERRUPTED
    if isinstance(error, DumpviewError):
        message = str(error)
    elif isinstance(error, OSError):
        message = f"{error.filename or 'cannot write the output'}: {error.strerror or error}"
    elif isinstance(error, MemoryError):
        message = "out of memory"
    elif os.environ.get("DUMPVIEW_DEBUG"):
        raise error
    else:
        message = f"a bug in dumpview: {error!r}. Set DUMPVIEW_DEBUG=1 to see where, and please report it"
    with suppress(OSError):
        status.print_message("error", message)
    return status.UNUSABLE


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="dumpview")
def cli() -> None:
    """Read Ascend C kernel dumps, with no CANN install.

    \b
    Examples:
      dumpview parse dump.bin
      dumpview stats --core AIV-0
      dumpview diff dump.bin golden.npz
      dumpview parse dump.bin -f jsonl | jq 'select(.desc == 5).values'

    \b
    Exit status: 0 done; 1 check or diff found something; 2 wrong usage or
    unreadable input; 3 damaged input, of which the rest was still read.
    """


def main() -> NoReturn:
    # Records come and go by the million but form no cycles, so the collector need hardly look.
    gc.set_threshold(200_000)
    # Freeing one large block, never touched, makes glibc keep its heap instead of paging it in anew for each slot.
    bytes(24 << 20)
    # NumPy's BLAS would start a spinning thread per core, for nothing. A recorded program keeps its environment.
    if sys.argv[1:3] != ["pti", "record"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        cli.main(prog_name="dumpview")
    finally:
        gc.freeze()  # spares a last sweep over everything that NumPy imported
