from typing import Any

import click

from dumpview.cli import golden_options, options, status
from dumpview.cli.command import Command
from dumpview.cli.help import Heading
from dumpview.messages import Text

RULES = Heading(Text("Rules"))
rule = RULES.option(
    "--rule",
    "rules",
    multiple=True,
    metavar="RULE",
    help=Text("Check a rule such as 'd9 = d6 + d8', where d6 means desc 6. You can repeat this option."),
)


@click.command(cls=Command)
@options.paths
@rule
@options.output_format("text", "json")
@golden_options.tolerance
@options.allow
@options.OUTPUT.option(
    "--save-labels",
    type=click.Path(),
    metavar="FILE",
    help=Text("Save the rules as a labels file. Later runs can read it with --labels."),
)
@options.force
@options.viewing
@options.reading
def steps(paths: tuple[str, ...], rules: tuple[str, ...], output_format: str, **given: Any) -> int:
    """Check that each checkpoint can be computed from the earlier ones. This needs no golden.

    The rules come from --rule or from a labels file. Without them, dumpview searches for the rules that most tiles
    follow.

    The exit status is 0 for OK, 1 for any other verdict, and 2 if there is no rule to check.

    Examples:
      dumpview steps run.log --source op_kernel/
      dumpview steps run.log --rule 'd9 = d6 + d8'
      dumpview steps run.log --rule 'd3 = sum(d2.reshape(64, 64), axis=1)'
    """
    from dumpview.api.stepping import data_flow
    from dumpview.cli.reading import ConsoleListener, source_of
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal
    from dumpview.render import steps as render

    listener = ConsoleListener()
    with listener.results_report_overflow(output_format != "json"):
        flow = data_flow(source_of(paths, given), rules, golden_options.diff_options_of(given), listener)
    with until_the_pipe_closes():
        (render.print_json if output_format == "json" else render.print_report)(Terminal(), flow)
    return listener.status or (status.DONE if flow.outcome.verdict.passes else status.FOUND)
