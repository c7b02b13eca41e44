"""The program's entry: the commands, and how every failure ends."""

import errno
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from dumpview.cli import interrupts, status
from dumpview.cli.language import with_language_option
from dumpview.messages import choose_language
from dumpview.model.errors import DumpviewError
from dumpview.model.version import VERSION
from dumpview.output import streams
from dumpview.output.progress import progress_line

_COMMANDS = ("parse", "stats", "check", "diff", "trace", "steps", "show", "timeline", "export", "report", "prof", "pti")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = getattr(import_module(f"dumpview.cli.{cmd_name}"), cmd_name)
            return with_language_option(command)
        if os.path.exists(cmd_name) and not ctx.resilient_parsing:
            ctx.fail(f"No such command {cmd_name!r}. To print that input: dumpview parse {cmd_name}")
        return None

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        choose_language(None)
        try:
            return super().make_context(*args, **kwargs)
        except KeyboardInterrupt:  # click would give status 1, which is a verdict
            raise click.exceptions.Exit(status.INTERRUPTED) from None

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
    with suppress(OSError):
        sys.stdout.flush()
    if isinstance(error, KeyboardInterrupt) or interrupts.received:
        return status.INTERRUPTED
    if isinstance(error, DumpviewError):
        message = str(error)
    elif isinstance(error, OSError) and error.errno == errno.EBADF and sys.__stdout__ is None:
        message = "cannot write the output: standard output is closed"
    elif isinstance(error, OSError):
        message = f"{error.filename or 'cannot write the output'}: {error.strerror or error}"
    elif isinstance(error, MemoryError):
        message = "out of memory"
    elif os.environ.get("DUMPVIEW_DEBUG"):
        raise error
    else:
        message = f"a bug in dumpview: {error!r}. Set DUMPVIEW_DEBUG=1 to see where, and please report it"
    status.print_message("error", message)
    return status.UNUSABLE


def _show_version(ctx: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if not wanted or ctx.resilient_parsing:
        return
    from dumpview import numtext

    if numtext.COMPILED:
        core = "compiled"
    elif numtext.PURE_REQUESTED:
        core = "pure Python, because DUMPVIEW_PURE is set"
    else:
        core = "pure Python, because the compiled one was not built or does not load"
    # Scripts take the last word of the first line.
    click.echo(f"dumpview, version {VERSION}\ncore: {core}")
    ctx.exit()


@with_language_option
@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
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


def _run() -> int | str | None:
    """Returns the exit status once all output has left, that of `--help` too."""
    try:
        try:
            cli.main(prog_name="dumpview")
        except SystemExit as leaving:
            sys.stdout.flush()
            sys.stderr.flush()
            return leaving.code
    except Exception as error:
        return _explain(error)
    finally:
        progress_line.stop()


def main() -> NoReturn:
    # Records come and go by the million but form no cycles, so the collector need hardly look.
    gc.set_threshold(200_000)
    # Freeing one large block, never touched, makes glibc keep its heap instead of paging it in anew for each slot.
    bytes(24 << 20)
    # The user's own program keeps its environment and its terminal.
    runs_a_program = sys.argv[1:3] == ["pti", "record"] or sys.argv[1:2] == ["trace"]
    if not runs_a_program:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's BLAS would start a spinning thread per core
    streams.guard_standard_streams()
    try:
        interrupts.watch()
        if not (runs_a_program or "--follow" in sys.argv or "_DUMPVIEW_COMPLETE" in os.environ):
            streams.start_progress()
        code = _run()
        interrupts.leave_at_once_from_now()
    except KeyboardInterrupt:
        os._exit(status.INTERRUPTED)
    gc.freeze()  # spares a last sweep over everything that NumPy imported
    if interrupts.received:
        sys.exit(status.INTERRUPTED)
    sys.exit(status.UNUSABLE if streams.any_write_failed() else code)
