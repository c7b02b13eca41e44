import click

from dumpview.cli import status
from dumpview.tracing import DEFAULT_BUDGET_MIB


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("-o", "--output", type=click.Path(), default="steps.npz", metavar="FILE", help="Default: steps.npz.")
@click.option(
    "--budget", type=float, metavar="MIB", help=f"Keep at most this much of values. Default: {DEFAULT_BUDGET_MIB}."
)
@click.option("--force", is_flag=True, help="Replace the output, even if it is no earlier trace.")
@click.argument("command", nargs=-1, required=True, type=click.Path(), metavar="SCRIPT [ARGS]...")
def trace(command: tuple[str, ...], output: str, budget: float | None, force: bool) -> int:
    """Run a reference script, and save every array that it computes as a golden.

    Use it in place of `python SCRIPT ARGS`. The script's output, files and exit status stay the same. Everything after
    SCRIPT belongs to the script. The trace holds the lines of the script that computed the arrays.

    \b
    Examples:
      dumpview trace -o steps.npz scripts/gen_data.py
      dumpview diff run.log output/golden.bin steps.npz
    """
    from dumpview.api.tracing import trace_script

    return trace_script(command, output, budget, force, status.print_message)
