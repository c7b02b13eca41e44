"""The commands of `pti`."""

from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import options, status
from dumpview.cli.command import Group
from dumpview.cli.help import Heading
from dumpview.messages import Text
from dumpview.model.errors import InputError

if TYPE_CHECKING:
    from dumpview.pti.analysis.activity import Activity

_LONGEST_INTERVAL = 86_400
_RECORDING = Heading(Text("Recording"))
_FILTERING = Heading(Text("Activity filters"), Text("Separate the values of a LIST with commas, or repeat the option."))
_INPUT = Heading(
    Text("Activity input"),
    Text(
        "PATH is a recording, a raw buffer file, a folder of them, or - for standard input. "
        "The raw buffers in one folder count as one process."
    ),
)
_KINDS = (
    "marker, kernel, api, hccl, memory, memset, memcpy, external_correlation, communication, acl_api, "
    "node_api, runtime_api"
)
_FILTERS = {
    "kind": Text("Keep these kinds of record: {kinds}.", kinds=f"{_KINDS}, callback"),
    "name": Text("Keep records whose name matches a pattern, such as 'aclnn*'."),
    "device": Text("Keep these devices, such as 0 or 0..3."),
    "stream": Text("Keep these streams, such as 2 or 2..5."),
    "domain": Text("Keep markers and callbacks whose domain matches a pattern, such as 'train*'."),
    "external-id": Text("Keep what was launched under these external ids, such as 7, 0..9 or custom1:7."),
}
_reading_options = options.stacked(
    click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH..."),
    *(_FILTERING.option(f"--{name}", multiple=True, metavar="LIST", help=text) for name, text in _FILTERS.items()),
    _INPUT.option(
        "--strings",
        multiple=True,
        type=click.Path(),
        metavar="FILE",
        help=Text("Read the names in raw buffers from this JSON file, which maps addresses to strings."),
    ),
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


@click.group(cls=Group)
def pti() -> None:
    """Record and read msPTI activity, such as kernels, API calls and communication.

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
@_reading_options
@_INPUT.option(
    "--follow",
    is_flag=True,
    help=Text("Keep reading recordings as they grow, until all have ended or you press Ctrl-C."),
)
@_INPUT.option(
    "--interval",
    type=float,
    metavar="SECONDS",
    help=Text("With --follow, wait this long between two updates. The default is 1."),
)
def stats(output_format: str, top: int, follow: bool, interval: float | None, **given: Any) -> int:
    """Add up the time of each kernel, call, collective operation, marker range and external id.

    Calls that started and never returned are listed first. JSON has every row, even with --top.

    Examples:
      dumpview pti stats run/
      dumpview pti stats run/ --follow
      dumpview pti stats run/ --external-id 10..19 -f json
    """
    from dumpview.output.terminal import Terminal
    from dumpview.pti.render.stats import print_stats

    if interval is not None and not follow:
        raise click.UsageError(Text("--interval goes with --follow"))
    if interval is not None and not 0 < interval <= _LONGEST_INTERVAL:
        raise click.UsageError(Text("--interval must be above 0, and at most {most}", most=_LONGEST_INTERVAL))
    if follow:
        return _follow(output_format, top, interval or 1, **given)
    activity = _read_activity(**given)
    print_stats(Terminal(), activity.statistics(streamed=True), output_format, top)
    return _print_notices(activity)


@pti.command()
@options.trace_output(required=True)
@_reading_options
def timeline(output: str, force: bool, **given: Any) -> int:
    """Write a timeline of host threads, device streams and marker ranges.

    Several processes are written into one timeline.

    Examples:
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
        raise InputError(Text("there is nothing to draw"))
    with new_file(output, force) as path:
        write_trace(path, spans)
    status.print_message("note", Text("wrote {path}; open it in Perfetto", path=output))
    return exit_status


@pti.command(context_settings={"allow_interspersed_args": False})
@options.OUTPUT.option(
    "-o",
    "--output",
    type=click.Path(),
    required=True,
    metavar="DIR",
    help=Text("Write into this folder, with one file for each process that opens a device."),
)
@_RECORDING.option(
    "--kind",
    "kinds",
    multiple=True,
    metavar="LIST",
    help=Text("Record only these kinds: {kinds}. By default, all are recorded.", kinds=_KINDS),
)
@_RECORDING.option(
    "--callbacks",
    multiple=True,
    metavar="LIST",
    help=Text("Also record when these calls start and return: runtime, hccl, or single functions such as aclrtMalloc."),
)
@_RECORDING.option(
    "--disable-domain",
    "disabled_domains",
    multiple=True,
    metavar="NAME",
    help=Text("Leave out the markers of this domain."),
)
@_RECORDING.option(
    "--library",
    type=click.Path(),
    metavar="FILE",
    help=Text("Load this libmspti.so. By default, dumpview looks for it in $ASCEND_HOME_PATH."),
)
@_RECORDING.option(
    "--flush-ms",
    type=click.IntRange(1, 10**9),
    default=1000,
    metavar="N",
    help=Text("Write the records to disk every N milliseconds. If the program is killed, newer records are lost."),
)
@_RECORDING.option(
    "--buffer-kib",
    type=click.IntRange(1, 1 << 20),
    default=8192,
    metavar="N",
    help=Text("Give msPTI buffers of N KiB each."),
)
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def record(output: str, command: tuple[str, ...], **given: Any) -> int:
    """Run a program, and record its activity and that of its child processes (experimental).

    The program can be written in any language, but must be linked dynamically. Its output and exit status stay the
    same. Recording needs CANN, and a C compiler on first use. It has not been tested on an NPU.

    Examples:
      dumpview pti record -o run/ -- python train.py
      dumpview pti record -o run/ --callbacks runtime,hccl -- ./my_test
    """
    from dumpview.pti import api

    api.record_command(command, status.print_message, folder=output, **given)
