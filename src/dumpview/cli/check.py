from typing import Any

import click

from dumpview.cli import options, status


@click.command()
@options.paths
@options.output_format("text", "json")
@click.option(
    "--allow",
    multiple=True,
    metavar="KIND[:DESCS]",
    help="Accept a kind of finding, everywhere or at some descs or labels: inf:100..199, nan, overflow, all_zero ...",
)
@options.reading
def check(paths: tuple[str, ...], output_format: str, allow: tuple[str, ...], **chosen: Any) -> int:
    """Say whether anything is obviously wrong.

    Errors, which give exit status 1: assert, non_finite (nan or inf), overflow, fault, and damage (status 3).
    Notes: all_zero, ub_on_cube, stopped_early, desc_changes, shape_mismatch. Input and filters are as for parse.

    \b
    Examples:
      dumpview check dump.bin
      ./run_op | dumpview check --allow inf:200
    """
    from dumpview.analysis.check.errors import Allowed, Check
    from dumpview.api.source import Reading
    from dumpview.cli.reading import ConsoleListener, filters_of, source_of
    from dumpview.output.terminal import Terminal
    from dumpview.render import check as render

    allowed = Allowed(allow)
    source, listener = source_of(paths, chosen), ConsoleListener()
    reading, checking = (
        Reading(source, filters_of(chosen), listener, order_within_core=True, must_match=True),
        Check(allowed),
    )
    findings = checking.findings(reading)
    with status.reporting_a_verdict():
        if output_format == "json":
            render.print_json(Terminal(), findings)
        else:
            render.print_text(Terminal(), checking, findings)
    if listener.status and not allowed.covers("damage"):
        return listener.status
    return status.FOUND if any(found.severity == "error" for found in findings) else status.DONE
