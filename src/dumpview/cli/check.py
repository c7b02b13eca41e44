from typing import Any

import click

from dumpview.cli import options, status
from dumpview.cli.command import Command


@click.command(cls=Command)
@options.paths
@options.output_format("text", "json")
@options.allow
@options.reading
@options.binary
def check(paths: tuple[str, ...], output_format: str, allow: tuple[str, ...], **given: Any) -> int:
    """Look for obvious errors, such as NaN or a crash. This needs no golden.

    These findings are errors, and give exit status 1: assert, fault (a crash), non_finite (NaN or infinity) and
    overflow (a full dump buffer, or an overflow that an operator dump reports). Damaged input gives status 3.
    If part of the run is missing from the input, the verdict is INCOMPLETE, with status 1.

    These findings are notes, and do not change the exit status: suspicious, all_zero, ub_on_cube, stopped_early,
    desc_changes, shape_mismatch and printf_format.

    Examples:
      dumpview check dump.bin
      dumpview check run.log --binary build --source op_kernel
      ./run_op | dumpview check --allow inf:200
    """
    from dumpview.api.check import check_dump
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal
    from dumpview.render import check as render

    listener = ConsoleListener()
    with listener.results_report_overflow(output_format == "text"):
        checked = check_dump(source_of(paths, given), filters_of(given), listener, allow=allow)
    printers = {"text": render.print_text, "json": render.print_json}
    with until_the_pipe_closes():
        printers[output_format](Terminal(), checked)
    if checked.damaged:
        return status.DAMAGED
    return status.DONE if checked.verdict.passes else status.FOUND
