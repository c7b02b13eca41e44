from typing import Any

import click

from dumpview.cli import golden_options, options, status

_AGAINST = ("core", "desc", "loop", "launch")


@click.command()
@click.argument("actual", type=options.PATH, required=False)
@click.argument("expected", type=options.PATH, nargs=-1)
@options.output_format("text", "json")
@click.option("--worst", type=click.IntRange(1), metavar="N", help="List the N largest errors, with their places.")
@options.stacked(
    *(
        click.option(
            f"--against-{name}",
            multiple=True,
            metavar="LIST",
            help=f"Compare with this {name} instead.",
            shell_complete=options.completer(name),
        )
        for name in _AGAINST
    )
)
@golden_options.golden_type
@golden_options.tolerance
@click.option(
    "--share", type=float, default=0, help="The share of a checkpoint's values that may be off, such as 1e-3."
)
@click.option(
    "--standard",
    type=options.choice(["cann", "contest"]),
    help="Judge by CANN's mean and largest relative error, or by the rule of the operator contests.",
)
@click.option(
    "--coverage",
    type=options.choice(("full", "regular", "any")),
    default="regular",
    help="Which parts of a golden may go undumped: none, all but a regular sample (the default), or any.",
)
@options.allow
@golden_options.placing
@click.option(
    "--save-labels", type=click.Path(), metavar="FILE", help="Write what was inferred as a labels file, to pin it."
)
@options.force
@options.viewing
@options.reading
@options.binary
def diff(actual: str | None, expected: tuple[str, ...], output_format: str, worst: int | None, **given: Any) -> int:
    """Find where a dump first differs from what it should be.

    EXPECTED is another dump or log, or goldens: .npy, raw .bin, .npz, .safetensors or .pt files, or a folder of them.
    ACTUAL can be such plain arrays too. Three or more dumps are runs that vote on each tile, which finds a race.
    Without EXPECTED, the --against options compare within ACTUAL.
    The exit status is 0 only for EQUAL, and 1 for DIFFERENT, CANNOT TELL, INCOMPLETE and FAILED.

    \b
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
