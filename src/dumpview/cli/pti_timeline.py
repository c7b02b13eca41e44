from typing import Any

import click

from dumpview.cli import options, status
from dumpview.cli.pti_reading import print_notices, read_activity, reading_options
from dumpview.model.errors import InputError


@click.command()
@options.trace_output(required=True)
@reading_options
def timeline(output: str, force: bool, **given: Any) -> int:
    """Write a trace of host threads, device streams and marker ranges.

    Input and filters are as for pti parse. Several processes go into one trace.

    \b
    Example:
      dumpview pti timeline run/ -o trace.json
    """
    from dumpview.io.writing import new_file
    from dumpview.pti.render.open_calls import warn_of_open_calls
    from dumpview.pti.render.timeline import write_trace

    activity = read_activity(**given)
    warn_of_open_calls(activity)
    spans = activity.spans()
    exit_status = print_notices(activity)
    if not spans:
        raise InputError("there is nothing to draw")
    with new_file(output, force) as path:
        write_trace(path, spans)
    status.print_message("note", f"wrote {output}; open it in Perfetto")
    return exit_status
