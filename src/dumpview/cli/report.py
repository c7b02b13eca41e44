from typing import Any

import click

from dumpview.cli import options, status
from dumpview.cli.diff import diff
from dumpview.cli.steps import rule

_ONLY_FOR_THE_TERMINAL = ("output_format", "worst")


@click.command()
@click.argument("actual", type=options.PATH, required=False, metavar="INPUT")
@click.argument("expected", type=options.PATH, nargs=-1, metavar="[GOLDEN]...")
@click.option(
    "-o", "--output", type=click.Path(), default="report.html", show_default=True, metavar="FILE", help="The page."
)
@click.option("--full", is_flag=True, help="Keep every value and message, even above 25 MB.")
@click.option("--steps", is_flag=True, help="Judge by the rules of dumpview steps, in place of a golden.")
@rule
def report(actual: str | None, expected: tuple[str, ...], output: str, full: bool, **given: Any) -> int:
    """Write one HTML file to look around in, or to send to a colleague.

    It holds what diff and check say, each tensor as actual, expected and error, the messages and the time stamps.
    INPUT and GOLDEN are as for diff; with no GOLDEN it shows the values. The exit status is 0 whatever the verdict.

    \b
    Examples:
      dumpview report dump.bin golden.npz -o report.html
      ./run_op | dumpview report - -o run.html
    """
    from dumpview.api.report import Request, write_report
    from dumpview.cli.golden_options import diff_options_of
    from dumpview.cli.reading import ConsoleListener, source_of
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal, escape_controls

    diff_options = diff_options_of(given)
    source = source_of([actual] if actual else [], given)
    rules = given["rules"] if given["steps"] or given["rules"] else None
    request = Request(source=source, others=expected, options=diff_options, full=full, rules=rules)
    written = write_report(request, output, ConsoleListener())
    if written.reduced:
        status.print_message("note", "to stay small, the report leaves some detail out; --full keeps everything")
    with until_the_pipe_closes():
        Terminal().line(f"{written.verdict}: wrote {escape_controls(click.format_filename(output))}")
    return status.DAMAGED if written.damaged else status.DONE


# The very options of `diff`, so that the two commands cannot drift apart.
report.params += [
    one for one in diff.params if isinstance(one, click.Option) and one.name not in _ONLY_FOR_THE_TERMINAL
]
