from typing import Any

import click

from dumpview.cli import options, status
from dumpview.cli.command import Command
from dumpview.cli.diff import diff
from dumpview.cli.steps import RULES, rule
from dumpview.messages import Text

_ONLY_FOR_THE_TERMINAL = ("output_format", "worst")


@click.command(cls=Command)
@click.argument("actual", type=options.PATH, required=False, metavar="INPUT")
@click.argument("expected", type=options.PATH, nargs=-1, metavar="[GOLDEN]...")
@options.OUTPUT.option(
    "-o",
    "--output",
    type=click.Path(),
    default="report.html",
    metavar="FILE",
    help=Text("Write the report to this file."),
)
@options.OUTPUT.option(
    "--full", is_flag=True, help=Text("Keep every value and message, even if the file becomes larger than 25 MB.")
)
@RULES.option(
    "--steps", is_flag=True, help=Text("Check the dump as `dumpview steps` does, instead of against a golden.")
)
@rule
def report(actual: str | None, expected: tuple[str, ...], output: str, full: bool, **given: Any) -> int:
    """Write one HTML file that you can explore in a browser or send to a colleague.

    The report has the results of diff and check, the actual values, expected values and errors of each tensor, the
    printf messages and the time stamps.

    INPUT and GOLDEN are what diff takes as ACTUAL and EXPECTED. Without GOLDEN, the report shows the dumped values.
    The verdict does not change the exit status.

    Examples:
      dumpview report dump.bin golden.npz -o report.html
      ./run_op | dumpview report - -o run.html
    """
    from dumpview.api.report import Request, write_report
    from dumpview.cli.golden_options import diff_options_of
    from dumpview.cli.reading import ConsoleListener, source_of
    from dumpview.model.verdict import Verdict
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal, escape_controls

    diff_options = diff_options_of(given)
    source = source_of([actual] if actual else [], given)
    rules = given["rules"] if given["steps"] or given["rules"] else None
    request = Request(source=source, others=expected, options=diff_options, full=full, rules=rules)
    written = write_report(request, output, ConsoleListener())
    if written.reduced:
        status.print_message("note", Text("some detail was left out to keep the report small; --full keeps everything"))
    with until_the_pipe_closes():
        line = Text(
            "{verdict}: wrote {path}", verdict=Verdict(written.verdict).word, path=click.format_filename(output)
        )
        Terminal().line(escape_controls(line))
    return status.DAMAGED if written.damaged else status.DONE


# The very options of `diff`, so that the two commands cannot drift apart.
report.params += [
    one for one in diff.params if isinstance(one, click.Option) and one.name not in _ONLY_FOR_THE_TERMINAL
]
