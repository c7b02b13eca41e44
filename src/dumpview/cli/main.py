"""The program's entry: the commands, and how every failure ends."""

import errno
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import pairwise
from typing import Any, NoReturn

import click

from dumpview.cli import interrupts, status
from dumpview.cli.command import GENERAL, Group
from dumpview.cli.usage_errors import print_usage_error
from dumpview.io.os_errors import reason_of
from dumpview.messages import Text, choose_language
from dumpview.model.errors import DumpviewError
from dumpview.model.version import VERSION
from dumpview.output import streams
from dumpview.output.progress import progress_line
from dumpview.output.terminal import Terminal

_COMMANDS = ("parse", "stats", "check", "diff", "trace", "steps", "show", "timeline", "export", "report", "prof", "pti")


class _Commands(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"dumpview.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def unknown_command(self, ctx: click.Context, name: str) -> str:
        if os.path.exists(name):
            return Text("{name!r} is a path, not a command. To print it, run: dumpview parse {name}", name=name)
        return super().unknown_command(ctx, name)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().main(*args, **kwargs)
        finally:
            choose_language(None)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _failures_explained(ctx):
            self.choose_language_in(args, after_arguments=not _runs_a_program(args))
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _failures_explained(ctx):
            code = super().invoke(ctx)
            sys.stdout.flush()
        ctx.exit(code or status.DONE)


def _runs_a_program(args: list[str]) -> bool:
    """The user's own program keeps its arguments, its environment and its terminal."""
    words = [word for before, word in pairwise(["", *args]) if before != "--lang" and not word.startswith("-")]
    return words[:1] == ["trace"] or words[:2] == ["pti", "record"]


@contextmanager
def _failures_explained(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except click.exceptions.Exit:
        raise
    except click.UsageError as error:
        print_usage_error(error, error.ctx or ctx)
        ctx.exit(status.UNUSABLE)
    except (Exception, KeyboardInterrupt) as error:  # for Ctrl-C click would give status 1, which is a verdict
        ctx.exit(_explain(error))


def _explain(error: BaseException) -> int:
    with suppress(OSError):
        sys.stdout.flush()
    if isinstance(error, KeyboardInterrupt) or interrupts.received:
        return status.INTERRUPTED
    if isinstance(error, DumpviewError):
        message = str(error)
    elif isinstance(error, OSError) and error.errno == errno.EBADF and sys.__stdout__ is None:
        message = Text("cannot write the output: standard output is closed")
    elif isinstance(error, OSError) and error.filename:
        message = Text("{path}: {reason}", path=error.filename, reason=reason_of(error))
    elif isinstance(error, OSError):
        message = Text("cannot write the output: {reason}", reason=reason_of(error))
    elif isinstance(error, MemoryError):
        message = Text("out of memory")
    elif os.environ.get("DUMPVIEW_DEBUG"):
        raise error
    else:
        message = Text(
            "a bug in dumpview: {error}. Please report it; DUMPVIEW_DEBUG=1 shows where it is", error=repr(error)
        )
    status.print_message("error", message)
    return status.UNUSABLE


def _show_version(ctx: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if not wanted or ctx.resilient_parsing:
        return
    from dumpview import numtext

    if numtext.COMPILED:
        core = Text("core: compiled")
    elif numtext.PURE_REQUESTED:
        core = Text("core: pure Python, because DUMPVIEW_PURE is set")
    else:
        core = Text("core: pure Python, because the compiled one was not built or does not load")
    terminal = Terminal()
    terminal.line(f"dumpview, version {VERSION}")  # scripts take the last word of this line
    terminal.line(core)
    terminal.flush()
    ctx.exit()


@click.group(cls=_Commands)
@GENERAL.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help=Text("Show the version and exit."),
)
def cli() -> None:
    """Read Ascend C kernel dumps, and find where a kernel first goes wrong. Reading needs no CANN installation.

    A checkpoint is one DumpTensor call in the kernel, known by its desc number. A tile is what one core dumps there in
    one loop. A golden holds the expected values.

    The exit status is 0 on success. It is 1 if check, diff or steps finds something wrong or cannot be sure, 2 for
    wrong usage or unreadable input, and 3 if the input is damaged and only part of it was read.

    Examples:
      dumpview parse dump.bin
      dumpview stats --core AIV-0
      dumpview diff dump.bin golden.npz
      dumpview parse dump.bin -f jsonl | jq 'select(.desc == 5).values'
      dumpview diff --help --lang zh
    """


def _run() -> int | str | None:
    """Returns the exit status once all output has left, that of `--help` too."""
    code: int | str | None
    try:
        try:
            code = cli.main(prog_name="dumpview")
        except SystemExit as leaving:
            code = leaving.code
        sys.stdout.flush()
        sys.stderr.flush()
        return code
    except Exception as error:
        return _explain(error)
    finally:
        progress_line.stop()


def main() -> NoReturn:
    # Records come and go by the million but form no cycles, so the collector need hardly look.
    gc.set_threshold(200_000)
    # Freeing one large block, never touched, makes glibc keep its heap instead of paging it in anew for each slot.
    bytes(24 << 20)
    runs_a_program = _runs_a_program(sys.argv[1:])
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
