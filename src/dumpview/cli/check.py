from typing import Any

import click

from dumpview.cli import options, status


@click.command()
@options.paths
@options.output_format("text", "json")
@options.allow
@options.reading
@options.binary
def check(paths: tuple[str, ...], output_format: str, allow: tuple[str, ...], **given: Any) -> int:
    """Say whether anything is obviously wrong.

    Errors, which give exit status 1: assert, non_finite (nan or inf), overflow, fault, and damage (status 3).
    Notes: suspicious, all_zero, ub_on_cube, stopped_early, desc_changes, shape_mismatch, printf_format.
    If part of the run is missing from the input, the verdict is INCOMPLETE, which also gives status 1.
    Input and filters are as for parse.

    \b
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
