from typing import Any

import click

from dumpview.cli import options, prof_options, status
from dumpview.cli.prof_batch import Console, chosen_workers, exit_status, worker_options


@click.command()
@click.argument("folders", metavar="DIR...", type=click.Path(), nargs=-1, required=True)
@options.output_format("table", "json")
@options.top
@prof_options.skip
@prof_options.names
@click.option(
    "--by",
    type=options.choice(("type", "shape", "step")),
    multiple=True,
    help="A row for each operator type, input shape or step.",
)
@worker_options
def summary(folders: tuple[str, ...], output_format: str, top: int, by: tuple[str, ...], **given: Any) -> int:
    """Say where the time went, and write nothing.

    The operators that took most time, the pipe that bounds each if one does, how long the device was idle, and
    the slowest host calls. Of several ranks, it names the one that the others wait for.
    DIR is a PROF_* folder, an export of msprof or PyTorch, or a folder with some
    below it.

    \b
    Examples:
      dumpview prof summary captures/
      dumpview prof summary captures/ --skip 5 --name 'MatMul*' --by shape
      dumpview prof summary captures/ -f json | jq '.[0].devices[0].idle_share'
    """
    from dumpview.output.terminal import Terminal
    from dumpview.prof import api
    from dumpview.prof.analysis.overview import View
    from dumpview.prof.analysis.overview.ranks import compare_ranks
    from dumpview.prof.analysis.timings import Choice
    from dumpview.prof.render.overview import print_overviews
    from dumpview.prof.render.overview.operators import unmatched_note

    workers = chosen_workers(given["jobs"], given["scheduler"])
    choice = Choice(skip=given["skip"], names=given["names"], by_shape="shape" in by)
    view = View(choice, by_step="step" in by, by_type="type" in by)
    with Console() as console:
        overviews, outcome = api.summarise(
            folders, top, console.report, workers=workers, progress=console.progress, view=view
        )
    compare_ranks(overviews)
    if note := unmatched_note(overviews, view.choice):
        status.print_message("note", note)
    print_overviews(Terminal(), overviews, output_format, top, view)
    return exit_status(outcome)
