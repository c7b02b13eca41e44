from typing import Any

import click

from dumpview.cli import golden_options, options, status
from dumpview.cli.command import Command
from dumpview.messages import Text

_AGAINST = {
    "core": Text("Compare with these cores of ACTUAL, such as AIV-0."),
    "desc": Text("Compare with these descs of ACTUAL, as in --desc 200 --against-desc 100."),
    "loop": Text("Compare with these loops of ACTUAL. For example, 0 compares each later loop with the first."),
    "launch": Text("Compare with these launches of ACTUAL."),
}


@click.command(cls=Command)
@click.argument("actual", type=options.PATH, required=False)
@click.argument("expected", type=options.PATH, nargs=-1)
@options.output_format("text", "json")
@options.OUTPUT.option(
    "--worst", type=click.IntRange(1), metavar="N", help=Text("List the N largest errors and where they are.")
)
@options.OUTPUT.option(
    "--save-labels",
    type=click.Path(),
    metavar="FILE",
    help=Text(
        "Save the goldens and tile places that were found as a labels file. Later runs can read it with --labels."
    ),
)
@options.force
@options.stacked(
    *(
        golden_options.COMPARING.option(
            f"--against-{name}", multiple=True, metavar="LIST", help=text, shell_complete=options.completer(name)
        )
        for name, text in _AGAINST.items()
    )
)
@golden_options.golden_type
@golden_options.tolerance
@golden_options.TOLERANCE.option(
    "--share",
    type=float,
    default=0,
    metavar="NUMBER",
    help=Text(
        "With 1e-3, one value in 1000 of each checkpoint may be outside the tolerance. "
        "A wrong NaN or infinity always fails."
    ),
)
@golden_options.TOLERANCE.option(
    "--standard",
    type=options.choice(["cann", "contest"]),
    help=Text(
        "Use a precision standard as the tolerance. cann limits the mean and the largest relative error. "
        "contest is the rule of the operator contests."
    ),
)
@options.VERDICT.option(
    "--coverage",
    type=options.choice(("full", "regular", "any")),
    default="regular",
    help=Text(
        "Say how much of a golden the dump must cover. full requires all of it. regular also accepts a regular "
        "sample, such as the first 32 values of every tile. any accepts every gap."
    ),
)
@options.allow
@golden_options.placing
@options.viewing
@options.reading
@options.binary
def diff(actual: str | None, expected: tuple[str, ...], output_format: str, worst: int | None, **given: Any) -> int:
    """Find the first place where a dump differs from the expected values.

    ACTUAL is a dump, a log or a file of arrays. EXPECTED is another dump or log, or goldens: .npy, raw .bin, .npz,
    .safetensors or .pt files, or a folder of them.

    With three or more runs of one kernel, each tile is compared with the values that most runs have. This can reveal a
    race. Without EXPECTED, use an option such as --against-core to compare two parts of ACTUAL.

    The exit status is 0 for EQUAL, and 1 for DIFFERENT, CANNOT TELL, INCOMPLETE and FAILED.

    Examples:
      dumpview diff dump.bin golden.npz
      dumpview diff dump.bin golden.bin --desc 300 --golden-type float32
      dumpview diff output.bin golden.bin --as float16
      dumpview diff dump.bin golden.npz --worst 10
      dumpview diff bad.log good.log
      dumpview diff run1.log run2.log run3.log
      dumpview diff dump.bin --desc 200 --against-desc 100
    """
    from dumpview.api import diffing
    from dumpview.cli.reading import ConsoleListener, source_of
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal
    from dumpview.render import diff as render

    diff_options = golden_options.diff_options_of(given)
    listener = ConsoleListener()
    with listener.results_report_overflow(output_format != "json"):
        result = diffing.diff(source_of([actual] if actual else [], given), expected, diff_options, listener)
    with until_the_pipe_closes():
        (render.print_json if output_format == "json" else render.print_report)(Terminal(), result, worst=worst)
    return listener.status or (status.DONE if result.equal else status.FOUND)
