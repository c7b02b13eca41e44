"""The commands of `pti`."""

from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import options, status
from dumpview.model.errors import InputError

if TYPE_CHECKING:
    from dumpview.pti.analysis.activity import Activity

_LONGEST_INTERVAL = 86_400
_KINDS = (
    "Kinds: marker, kernel, api, hccl, memory, memset, memcpy, external_correlation, communication, acl_api, "
    "node_api, runtime_api."
)
_FILTERS = {
    "kind": f"{_KINDS} Also: callback.",
    "name": "Names that fit a glob, such as 'aclnn*'.",
    "device": "Devices: 0, or 0..3.",
    "stream": "Streams, likewise.",
    "domain": "Markers and callbacks whose domain fits a glob.",
    "external-id": "What was launched under these ids: 7, 0..9 or custom1:7.",
}
_reading_options = options.stacked(
    click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH..."),
    click.option(
        "--strings", multiple=True, type=click.Path(), metavar="FILE", help="Raw buffers' texts, as JSON by address."
    ),
    *(click.option(f"--{name}", multiple=True, metavar="LIST", help=text) for name, text in _FILTERS.items()),
)


def _read_activity(paths: tuple[str, ...], strings: tuple[str, ...], **filters: tuple[str, ...]) -> "Activity":
    from dumpview.pti import api

    activity = api.read(paths, strings=strings, filters=filters)
    if reason := activity.why_empty():
        status.print_message("note", reason)
    return activity


def _print_notices(activity: "Activity") -> int:
    """Returns the exit status."""
    printer = status.NoticePrinter("dumpview pti parse")
    for notice in activity.notices:
        printer.print_message(notice.type, f"{notice.place}: {notice.message}")
    printer.finish()
    for process in activity.processes:
        for summary in process.passed_over:
            status.print_message("note", summary)
    return printer.status


def _follow(
    output_format: str, top: int, interval: float, paths: tuple[str, ...], strings: tuple[str, ...], **filters: Any
) -> int:
    from dumpview.pti.following import Follower, reader_has_gone

    follower = Follower(paths, filters, output_format, top, status.print_message)
    try:
        follower.watch(interval)
    except KeyboardInterrupt:
        if activity := follower.finish(strings):
            _print_notices(activity)
        return status.INTERRUPTED
    if reader_has_gone():
        return status.DAMAGED if follower.problems else status.DONE
    activity = follower.finish(strings)
    return _print_notices(activity) if activity else status.UNUSABLE


@click.group()
def pti() -> None:
    """Record and read msPTI activity.

    \b
    Examples:
      dumpview pti record -o run/ -- python train.py
      dumpview pti stats run/
      dumpview pti timeline run/ -o trace.json
    """


@pti.command()
@options.output_format("text", "table", "json", "jsonl")
@_reading_options
def parse(output_format: str, **given: Any) -> int:
    """Print the activity records.

    A PATH is a recording, a raw buffer file, a folder of them, or - for standard input. The raw buffers of one folder
    count as one process.

    \b
    Examples:
      dumpview pti parse run/ --kind kernel --name '*Matmul*'
      dumpview pti parse buffers/ --strings strings.json -f jsonl
    """
    from dumpview.output.streams import until_the_pipe_closes
    from dumpview.output.terminal import Terminal
    from dumpview.pti.render.open_calls import warn_of_open_calls
    from dumpview.pti.render.records import print_records

    activity = _read_activity(**given)
    warn_of_open_calls(activity)
    with until_the_pipe_closes():
        print_records(Terminal(), activity, output_format)
    return _print_notices(activity)


@pti.command()
@options.output_format("table", "json")
@options.top
@click.option("--follow", is_flag=True, help="Keep up with growing recordings, until all have ended or Ctrl-C.")
@click.option("--interval", type=float, metavar="SECONDS", help="How often --follow looks. Default: 1.")
@_reading_options
def stats(output_format: str, top: int, follow: bool, interval: float | None, **given: Any) -> int:
    """Add up the time by kernel, call, collective, marker range and external id.

    A call that was entered and never left comes first. Input and filters are as for pti parse. JSON has every row.

    \b
    Examples:
      dumpview pti stats run/
      dumpview pti stats run/ --follow
      dumpview pti stats run/ --external-id 10..19 -f json
    """
    from dumpview.output.terminal import Terminal
    from dumpview.pti.render.stats import print_stats

    if interval is not None and not follow:
        raise click.UsageError("--interval goes with --follow")
    if interval is not None and not 0 < interval <= _LONGEST_INTERVAL:
        raise click.UsageError(f"--interval must be above 0, and at most {_LONGEST_INTERVAL}")
    if follow:
        return _follow(output_format, top, interval or 1, **given)
    activity = _read_activity(**given)
    print_stats(Terminal(), activity.statistics(streamed=True), output_format, top)
    return _print_notices(activity)


@pti.command()
@options.trace_output(required=True)
@_reading_options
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

    activity = _read_activity(**given)
    warn_of_open_calls(activity)
    spans = list(activity.spans())
    exit_status = _print_notices(activity)
    if not spans:
        raise InputError("there is nothing to draw")
    with new_file(output, force) as path:
        write_trace(path, spans)
    status.print_message("note", f"wrote {output}; open it in Perfetto")
    return exit_status


@pti.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    required=True,
    metavar="DIR",
    help="It gets a file for each process that opens a device.",
)
@click.option("--kind", "kinds", multiple=True, metavar="LIST", help=f"{_KINDS} Default: all.")
@click.option(
    "--callbacks",
    multiple=True,
    metavar="LIST",
    help="Also record the enter and exit of these calls: runtime, hccl, or functions such as aclrtMalloc.",
)
@click.option(
    "--disable-domain", "disabled_domains", multiple=True, metavar="NAME", help="Leave out the markers of this domain."
)
@click.option("--library", type=click.Path(), metavar="FILE", help="libmspti.so. Default: below $ASCEND_HOME_PATH.")
@click.option(
    "--flush-ms",
    type=click.IntRange(1, 10**9),
    default=1000,
    metavar="N",
    help="How often records are written out. Default: 1000.",
)
@click.option(
    "--buffer-kib",
    type=click.IntRange(1, 1 << 20),
    default=8192,
    metavar="N",
    help="Each buffer's size. Default: 8192.",
)
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def record(output: str, command: tuple[str, ...], **given: Any) -> int:
    """Run a program and record its activity, and its children's (experimental).

    The program can be in any language, but must be linked dynamically. Its output and exit status pass through. This
    needs CANN, and a C compiler on first use. It has not run on an NPU.

    \b
    Examples:
      dumpview pti record -o run/ -- python train.py
      dumpview pti record -o run/ --callbacks runtime,hccl -- ./my_test
    """
    from dumpview.pti import api

    api.record_command(command, status.print_message, folder=output, **given)
