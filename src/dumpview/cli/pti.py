from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import options, status
from dumpview.model.errors import InputError

if TYPE_CHECKING:
    from dumpview.pti.analysis.select import Chosen
    from dumpview.pti.analysis.spans import Spans
    from dumpview.pti.formats.process import Process

Selected = list[tuple["Process", "Chosen"]]
_KINDS = (
    "Kinds: marker, kernel, api, hccl, memory, memset, memcpy, external_correlation, communication, acl_api, "
    "node_api, runtime_api."
)
_FILTERS = {
    "kind": _KINDS,
    "name": "Names that fit a glob, such as 'aclnn*'.",
    "device": "Devices: 0, or 0..3.",
    "stream": "Streams, likewise.",
    "domain": "Markers whose domain fits a glob.",
    "external-id": "What was launched under these ids: 7, 0..9 or custom1:7.",
}
_reading = options.stacked(
    click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH..."),
    click.option(
        "--strings", multiple=True, type=click.Path(), metavar="FILE", help="Raw buffers' texts, as JSON by address."
    ),
    *(click.option(f"--{name}", multiple=True, metavar="LIST", help=text) for name, text in _FILTERS.items()),
)


@click.group()
def pti() -> None:
    """Record and read msPTI activity.

    \b
    Examples:
      dumpview pti record -o run/ -- python train.py
      dumpview pti stats run/
      dumpview pti timeline run/ -o trace.json
    """


def _read(given: dict[str, Any]) -> Selected:
    from dumpview.pti.analysis.select import Selection, no_match
    from dumpview.pti.formats.inputs import read_processes

    selection, processes = Selection(given), read_processes(given["paths"], given["strings"])
    selected = [(process, selection.choose(process)) for process in processes]
    if not any(mask.any() for _, chosen in selected for mask in chosen.values()):
        status.print_message("note", no_match(processes))
    return selected


def _spans(selected: Selected) -> list["Spans"]:
    from dumpview.pti.analysis.spans import spans_of

    return [spans for process, chosen in selected for spans in spans_of(process, chosen)]


def _tell_notices(selected: Selected) -> int:
    printer = status.NoticePrinter("dumpview pti parse")
    for notice in (notice for process, _ in selected for notice in process.notices):
        printer.print_message(notice.type, f"{notice.place}: {notice.message}")
    printer.finish()
    return printer.status


@pti.command()
@options.output_format("text", "table", "json", "jsonl")
@_reading
def parse(output_format: str, **given: Any) -> int:
    """Print the activity records.

    A PATH is a recording, a raw buffer file, a folder of them, or - for standard input. The raw buffers of one folder
    count as one process.

    \b
    Examples:
      dumpview pti parse run/ --kind kernel --name '*Matmul*'
      dumpview pti parse buffers/ --strings strings.json -f jsonl
    """
    from dumpview.output import json_out
    from dumpview.output.terminal import Terminal
    from dumpview.pti.render import records as render

    selected, terminal = _read(given), Terminal()
    found = render.records(selected, for_people=output_format in ("text", "table"))
    if output_format == "text":
        render.print_text(terminal, found, len(selected) > 1)
    elif output_format == "table":
        render.print_records(terminal, found, [process for process, _ in selected])
    else:
        json_out.write(terminal, json_out.document(found) if output_format == "json" else json_out.lines(found))
    return _tell_notices(selected)


@pti.command()
@options.output_format("table", "json")
@options.top
@_reading
def stats(output_format: str, top: int, **given: Any) -> int:
    """Add up the time by kernel, call, collective, marker range and external id.

    Input and filters are as for pti parse. JSON has every row.

    \b
    Examples:
      dumpview pti stats run/
      dumpview pti stats run/ --external-id 10..19 -f json
    """
    from dumpview.output import json_out
    from dumpview.output.terminal import Terminal
    from dumpview.pti.analysis.stats import statistics
    from dumpview.pti.render.stats import print_stats

    found = statistics(_spans(selected := _read(given)))
    if output_format == "json":
        json_out.write(Terminal(), json_out.document(found))
    else:
        print_stats(Terminal(), found, top)
    return _tell_notices(selected)


@pti.command()
@options.trace_output(required=True)
@_reading
def timeline(output: str, force: bool, **given: Any) -> int:
    """Write a trace of host threads, device streams and marker ranges.

    Input and filters are as for pti parse. Several processes go into one trace.

    \b
    Example:
      dumpview pti timeline run/ -o trace.json
    """
    from dumpview.io.writing import new_file
    from dumpview.pti.render.timeline import write_trace

    spans = _spans(selected := _read(given))
    code = _tell_notices(selected)
    if not spans:
        raise InputError("there is nothing to draw")
    with new_file(output, force) as path:
        write_trace(path, spans)
    status.print_message("note", f"wrote {output}; open it in Perfetto")
    return code


@pti.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "-o", "--output", type=click.Path(), required=True, metavar="DIR", help="It gets a file for each process."
)
@click.option("--kind", multiple=True, metavar="LIST", help=f"{_KINDS} Default: all.")
@click.option("--disable-domain", multiple=True, metavar="NAME", help="Leave out the markers of this domain.")
@click.option("--library", type=click.Path(), metavar="FILE", help="libmspti.so. Default: below $ASCEND_HOME_PATH.")
@click.option(
    "--flush-ms",
    type=click.IntRange(1, 10**9),
    default=1000,
    metavar="N",
    help="A kill loses this much. Default: 1000.",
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
    """Run a Python program and record its activity (experimental).

    This has not run on an NPU, only against a stand-in for msPTI. It needs CANN, and a C compiler on first use. The
    program's output and exit status pass through.

    \b
    Example:
      dumpview pti record -o run/ -- python train.py
    """
    from dumpview.model.names import counted
    from dumpview.pti.analysis.select import parse_kinds
    from dumpview.pti.recorder import launch, plan

    settings = (given[name] for name in ("library", "flush_ms", "buffer_kib", "disable_domain"))
    planned = plan.make_plan(output, parse_kinds(given["kind"]), *settings)
    for warning in plan.try_out(planned, launch.preloading(planned)):
        status.print_message("warning", warning)
    if earlier := plan.recordings_in(planned):
        status.print_message(
            "warning", f"{output} already has {counted(len(earlier), 'recording')}; the new ones join them"
        )
    if not any("python" in word.lower() or word.endswith(".py") for word in command):
        status.print_message("note", f"only the Python processes that {command[0]} starts are recorded")
    launch.become(command, planned)
