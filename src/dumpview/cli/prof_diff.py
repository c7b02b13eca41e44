import re
from typing import Any

import click

from dumpview.cli import options, prof_options, status
from dumpview.cli.prof_batch import Console


def _share(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)%?", text):
        raise click.BadParameter(f"{text!r} is not a percentage, such as 5%")
    number = float(text.removesuffix("%"))
    if 0 < number < 1 and not text.endswith("%"):
        raise click.BadParameter(f"{text} could mean {100 * number:g}% or {number:g}%; write one of those")
    return number / 100


@click.command()
@click.argument("before", type=click.Path())
@click.argument("after", type=click.Path())
@click.option("--fail-above", metavar="5%", callback=_share, help="Exit 1 if an operator is slower by more than this.")
@prof_options.skip
@prof_options.names
@options.top
@options.output_format("table", "json")
def diff(before: str, after: str, fail_above: float | None, output_format: str, **given: Any) -> int:
    """Say which operators became faster or slower, beyond noise.

    BEFORE and AFTER are anything that `summary` or `kernel` reads. Exit status 2 means that nothing was compared.

    \b
    Examples:
      dumpview prof diff before/ after/ --skip 5
      dumpview prof diff before/ after/ --name 'MatMul*' --fail-above 5%
    """
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal
    from dumpview.prof.analysis.timings import Choice
    from dumpview.prof.api.comparing import compare_runs
    from dumpview.prof.render.changes import doubts, print_comparison

    choice = Choice(skip=given["skip"], names=given["names"], by_shape=True)
    with Console() as console:
        comparison, damaged = compare_runs(before, after, choice, fail_above, console.report)
    for doubt in doubts(comparison):
        status.print_message("warning", doubt)
    with until_the_pipe_closes():
        print_comparison(Terminal(), comparison, output_format, given["top"])
    if not comparison.matched:
        status.print_message("error", "no operator is on both sides with the same shapes, so nothing was compared")
        return status.UNUSABLE
    if damaged:
        return status.DAMAGED
    return status.FOUND if comparison.regressions else status.DONE
