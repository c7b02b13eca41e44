import click

from dumpview.cli import options, status
from dumpview.cli.prof_batch import Console


@click.command()
@click.argument("paths", metavar="PATH...", type=options.PATH, nargs=-1, required=True)
@options.output_format("table", "json")
@click.option("--name", "names", metavar="GLOB", multiple=True, help="Only kernels whose name fits, such as 'Add*'.")
@options.top
def kernel(paths: tuple[str, ...], output_format: str, names: tuple[str, ...], top: int) -> int:
    """Say why one kernel is slow, from what `msprof op` wrote.

    Whether it fills the chip's cores evenly, which pipe bounds it, and what the launch and bank conflicts cost. For
    the simulator, the costliest instructions and source lines. PATH is an OPPROF_* folder, a folder or archive with
    some below it, one of their CSV files, or a visualize_data.bin.

    \b
    Examples:
      dumpview prof kernel OPPROF_20260115093000_ABCDEFGHIJKLMNOP
      dumpview prof kernel profiles/ --name 'Add*' -f json | jq '.[].bound'
    """
    from dumpview.output.terminal import Terminal
    from dumpview.prof.api.kernels import judge_kernels
    from dumpview.prof.render.kernel import print_verdicts

    with Console() as console:
        judged = judge_kernels(paths, names, console.report)
    if not judged.verdicts:
        return status.UNUSABLE
    print_verdicts(Terminal(), judged.verdicts, output_format, top)
    return status.DAMAGED if judged.damaged else status.DONE
