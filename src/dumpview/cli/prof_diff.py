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


def _renamed(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    for text in texts:
        if not re.fullmatch(r"[^=]+=[^=]+", text):
            raise click.BadParameter(f"{text!r} is not two names, such as add_v1=add_v2")
    renamed = dict(text.split("=") for text in texts)
    if len(set(renamed.values())) < len(set(texts)):
        raise click.BadParameter("a name can have only one partner")
    return renamed


@click.command()
@click.argument("before", type=click.Path())
@click.argument("after", type=click.Path())
@click.option(
    "--fail-above", metavar="5%", callback=_share, help="Exit 1 unless it shows that nothing is this much slower."
)
@click.option("--pair", metavar="OLD=NEW", multiple=True, callback=_renamed, help="Compare a renamed operator.")
@prof_options.skip
@prof_options.names
@options.top
@options.output_format("table", "json")
def diff(before: str, after: str, fail_above: float | None, output_format: str, **given: Any) -> int:
    """Say whether a run became faster or slower, and which operators caused it.

    BEFORE and AFTER are anything that `summary` or `kernel` reads. Exit status 2 means that nothing was compared.

    \b
    Examples:
      dumpview prof diff before/ after/ --skip 5
      dumpview prof diff before/ after/ --name 'MatMul*' --fail-above 5%
    """
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal
    from dumpview.prof.analysis.changes import NOT_COMPARED
    from dumpview.prof.analysis.timings import Choice
    from dumpview.prof.api.comparing import compare_runs
    from dumpview.prof.render.changes import doubt, print_comparison

    choice = Choice(skip=given["skip"], names=given["names"], by_shape=True, in_order=True)
    with Console() as console:
        comparison = compare_runs(before, after, choice, given["pair"], fail_above, console.report)
    if output_format == "json" and comparison.unproven:
        status.print_message("warning", doubt(comparison))
    with until_the_pipe_closes():
        print_comparison(Terminal(), comparison, output_format, given["top"])
    if comparison.verdict == NOT_COMPARED:
        cure = "if one was renamed, give --pair OLD=NEW"
        status.print_message("error", f"no operator is on both sides with the same name and shapes; {cure}")
        return status.UNUSABLE
    if comparison.damaged:
        return status.DAMAGED
    return status.FOUND if comparison.regressions or comparison.unproven else status.DONE
