import click

from dumpview.cli import options, status
from dumpview.cli.command import Command
from dumpview.messages import Text
from dumpview.tracing import DEFAULT_BUDGET_MIB


@click.command(cls=Command, context_settings={"allow_interspersed_args": False})
@options.OUTPUT.option(
    "-o", "--output", type=click.Path(), default="steps.npz", metavar="FILE", help=Text("Write the trace to this file.")
)
@options.OUTPUT.option(
    "--budget",
    type=float,
    metavar="MIB",
    help=Text(
        "Keep at most this many MiB of values. The default is $DUMPVIEW_TRACE_BUDGET, or else {mib}.",
        mib=DEFAULT_BUDGET_MIB,
    ),
)
@options.OUTPUT.option(
    "--force",
    is_flag=True,
    help=Text("Replace the output file even if it is not a trace. An old trace is always replaced."),
)
@click.argument("command", nargs=-1, required=True, type=options.PATH, metavar="SCRIPT [ARGS]...")
def trace(command: tuple[str, ...], output: str, budget: float | None, force: bool) -> int:
    """Run a Python data script, and save every array that it computes as a golden.

    Use this command in place of `python SCRIPT ARGS`. The script's output, files and exit status stay the same.
    Everything after SCRIPT is passed to the script. The trace also stores the source lines that computed the arrays.

    Examples:
      dumpview trace -o steps.npz scripts/gen_data.py
      dumpview diff run.log output/golden.bin steps.npz
    """
    from dumpview.api.tracing import trace_script

    return trace_script(command, output, budget, force, status.print_message)
