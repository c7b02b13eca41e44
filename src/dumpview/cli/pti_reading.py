"""What the `pti` commands that read activity share."""

from typing import TYPE_CHECKING

import click

from dumpview.cli import options, status

if TYPE_CHECKING:
    from dumpview.pti.analysis.activity import Activity

KINDS = (
    "Kinds: marker, kernel, api, hccl, memory, memset, memcpy, external_correlation, communication, acl_api, "
    "node_api, runtime_api."
)
_FILTERS = {
    "kind": f"{KINDS} Also: callback.",
    "name": "Names that fit a glob, such as 'aclnn*'.",
    "device": "Devices: 0, or 0..3.",
    "stream": "Streams, likewise.",
    "domain": "Markers and callbacks whose domain fits a glob.",
    "external-id": "What was launched under these ids: 7, 0..9 or custom1:7.",
}
reading_options = options.stacked(
    click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH..."),
    click.option(
        "--strings", multiple=True, type=click.Path(), metavar="FILE", help="Raw buffers' texts, as JSON by address."
    ),
    *(click.option(f"--{name}", multiple=True, metavar="LIST", help=text) for name, text in _FILTERS.items()),
)


def read_activity(paths: tuple[str, ...], strings: tuple[str, ...], **filters: tuple[str, ...]) -> "Activity":
    from dumpview.pti import api

    activity = api.read(paths, strings=strings, filters=filters)
    if reason := activity.why_empty():
        status.print_message("note", reason)
    return activity


def print_notices(activity: "Activity") -> int:
    """Returns the exit status."""
    printer = status.NoticePrinter("dumpview pti parse")
    for notice in activity.notices:
        printer.print_message(notice.type, f"{notice.place}: {notice.message}")
    printer.finish()
    for process in activity.processes:
        for summary in process.passed_over:
            status.print_message("note", summary)
    return printer.status
