import gc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from dumpview.cli import options, status
from dumpview.model.errors import DumpviewError

if TYPE_CHECKING:
    from dumpview.prof.analysis.profile import Profile


@click.group()
def prof() -> None:
    """Export or summarise msprof captures.

    \b
    Examples:
      dumpview prof summary PROF_000001_20260115093000123_ABCDEF
      dumpview prof export --output=captures/ --type=db
    """


def _each(folder: str, work: Callable[["Profile"], None], chosen: tuple[int, int] | None = None) -> int:
    """One capture that fails does not stop the others."""
    from pathlib import Path

    from dumpview.prof.analysis.profile import Profile
    from dumpview.prof.formats.capture import Capture, find_captures

    gc.disable()  # millions of objects are made, and all are kept
    paths, failed, damaged = find_captures(Path(folder)), 0, False
    for path in paths:
        try:
            capture = Capture(path)
            profile = Profile(capture, chosen)
            for remark in capture.remarks:
                status.print_message(remark.level, f"{remark.path}: {remark.message}")
                damaged |= remark.level == "problem"
            work(profile)
        except DumpviewError as error:
            status.print_message("error", str(error))
            failed += 1
    gc.enable()
    return status.UNUSABLE if failed == len(paths) else status.DAMAGED if failed or damaged else status.DONE


@prof.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(), required=False)
@click.option("--output", type=click.Path(), metavar="DIR", help="A PROF_* folder, or the parent of several.")
@click.option("--into", type=click.Path(), metavar="DIR", help="Write here, and not into the capture.")
@click.option(
    "--type", "kind", type=options.choice(("text", "db")), default="text", show_default=True, help="What to write."
)
@click.option("--reports", type=click.Path(), metavar="FILE", help="A JSON file that picks the timeline's layers.")
@click.option("--model-id", type=click.IntRange(0), metavar="N", help="With --iteration-id: keep only that iteration.")
@click.option("--iteration-id", type=click.IntRange(0), metavar="N", help="Counts from 1.")
@click.option(
    "--summary-format", type=options.choice(("csv", "json")), default="csv", show_default=True, help="Of the tables."
)
@click.option("--clear", type=options.choice(("on", "off")), default="off", help="Remove the vendor's sqlite/ folders.")
@click.option("--export", type=options.choice(["on"]), hidden=True, expose_value=False)
def export(folder: str | None, output: str | None, into: str | None, kind: str, **chosen: Any) -> int:
    """Do what `msprof --export=on` does, with its flags.

    Raw data and earlier exports are never changed. Exit status 3 means that part of a capture is missing.

    \b
    Examples:
      dumpview prof export --output=captures/
      dumpview prof export captures/ --type=db --into results/
    """
    from pathlib import Path

    from dumpview.prof.formats.reports import read_reports
    from dumpview.prof.render import export as files
    from dumpview.prof.render.timeline import SWITCHES

    if not (source := folder or output) or (folder and output):
        raise click.UsageError("name the capture once, as DIR or as --output=DIR; --into says where to write")
    if (chosen["model_id"] is None) != (chosen["iteration_id"] is None):
        raise click.UsageError("--model-id and --iteration-id must be given together")
    switches = read_reports(chosen["reports"], SWITCHES) if chosen["reports"] is not None else SWITCHES
    if kind == "db" and chosen["reports"]:
        status.print_message("warning", "--reports picks the layers of a timeline, and has no effect on a database")

    def work(profile: "Profile") -> None:
        path = profile.capture.path
        place = Path(into) / path.relative_to(source) if into else path
        try:
            if kind == "db":
                written = files.export_database(profile, place)
            else:
                written = files.export_text(profile, place, switches, chosen["summary_format"])
        except DumpviewError as error:
            raise DumpviewError(f"{error}{'; --into DIR writes elsewhere' * (not into)}") from None
        status.print_message("note", f"wrote {written}")
        if chosen["clear"] == "on":
            files.clear(profile.capture)

    return _each(source, work, None if chosen["model_id"] is None else (chosen["model_id"], chosen["iteration_id"]))


@prof.command()
@click.argument("folder", metavar="DIR", type=click.Path())
@options.output_format("table", "json")
@options.top
def summary(folder: str, output_format: str, top: int) -> int:
    """Say where the time went, and write nothing.

    The operators that took most time, the pipe that bounds each, how long the device was idle, and the slowest host
    calls. DIR is a PROF_* folder, or the parent of several.

    \b
    Examples:
      dumpview prof summary captures/
      dumpview prof summary captures/ -f json | jq '.[0].devices[0].idle_share'
    """
    from dumpview.output import json_out
    from dumpview.output.terminal import Terminal
    from dumpview.prof.analysis.overview import overview
    from dumpview.prof.render.overview import print_overview

    found, terminal = list[Any](), Terminal()
    code = _each(folder, lambda profile: found.append(overview(profile, top)))
    if found and output_format == "json":
        json_out.write(terminal, json_out.document(found))
    for number, one in enumerate(found if output_format == "table" else ()):
        terminal.write(b"\n" * bool(number))
        print_overview(terminal, one)
    return code
