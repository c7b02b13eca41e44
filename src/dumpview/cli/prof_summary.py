import click

from dumpview.cli import options
from dumpview.cli.prof_batch import Console, chosen_workers, exit_status, worker_options


@click.command()
@click.argument("folders", metavar="DIR...", type=click.Path(), nargs=-1, required=True)
@options.output_format("table", "json")
@options.top
@worker_options
def summary(folders: tuple[str, ...], output_format: str, top: int, jobs: int | None, scheduler: str | None) -> int:
    """Say where the time went, and write nothing.

    The operators that took most time, the pipe that bounds each, how long the device was idle, and the slowest host
    calls. DIR is a PROF_* folder, or a folder with some below it.

    \b
    Examples:
      dumpview prof summary captures/
      dumpview prof summary captures/ -f json | jq '.[0].devices[0].idle_share'
    """
    from dumpview.output.terminal import Terminal
    from dumpview.prof import api
    from dumpview.prof.render.overview import print_overviews

    workers = chosen_workers(jobs, scheduler)
    with Console() as console:
        overviews, outcome = api.summarise(folders, top, console.report, workers=workers, progress=console.progress)
    print_overviews(Terminal(), overviews, output_format)
    return exit_status(outcome)
