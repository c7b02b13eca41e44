"""Where the steps of `prof` are wired together: find the captures, read each, and export or summarise it."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dumpview.model.errors import DumpviewError, OptionError
from dumpview.prof.analysis.overview import Row, overview
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.analysis.steps import IterationId
from dumpview.prof.formats.capture import Capture, find_captures
from dumpview.prof.formats.packed import CapturePath, Opened, PackedPath, open_folder
from dumpview.prof.formats.reports import read_reports
from dumpview.prof.render import export as files
from dumpview.prof.render.timeline import SWITCHES

Report = Callable[[str, str], None]  # called with a level and a message, as the work goes on


class Outcome(NamedTuple):
    all_failed: bool
    damaged: bool  # a capture failed, or part of one is missing


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    into: str | None  # None writes into each capture
    database: bool
    reports: str | None  # the file that picks the timeline's layers
    iteration: IterationId | None
    summary_format: str
    clear: bool


def _for_each_profile(
    opened: Opened, use: Callable[[Profile], None], report: Report, iteration: IterationId | None = None
) -> Outcome:
    """One capture that fails does not stop the others."""
    for loss in opened.losses:
        report("problem", loss)
    paths, failures, damaged = find_captures(opened.top), 0, bool(opened.losses)
    gc.disable()  # millions of objects are made, and all are kept
    try:
        for path in paths:
            try:
                profile = Profile(Capture(path), iteration)
                for notice in profile.capture.notices:
                    report(notice.level, f"{notice.path}: {notice.message}")
                    damaged |= notice.level == "problem"
                use(profile)
            except DumpviewError as error:
                report("error", str(error))
                failures += 1
    finally:
        gc.enable()
    return Outcome(all_failed=failures == len(paths), damaged=damaged or failures > 0)


def _write(profile: Profile, top: CapturePath, options: ExportOptions, switches: Sequence[str]) -> Path:
    path = Path(str(profile.capture.path))
    destination = Path(options.into) / path.relative_to(str(top)) if options.into else path
    try:
        if options.database:
            return files.export_database(profile, destination)
        return files.export_text(profile, destination, switches, options.summary_format)
    except DumpviewError as error:
        hint = "" if options.into else "; --into DIR writes elsewhere"
        raise DumpviewError(f"{error}{hint}") from None


def export(folder: str, options: ExportOptions, report: Report) -> Outcome:
    switches = SWITCHES if options.reports is None else read_reports(options.reports, SWITCHES)
    if options.database and options.reports:
        report("warning", "--reports picks the layers of a timeline, and has no effect on a database")
    opened = open_folder(folder)
    if not options.into and isinstance(opened.top, PackedPath):
        raise OptionError(f"{opened.top}: nothing is written into an archive; --into DIR says where to write")

    def export_one(profile: Profile) -> None:
        report("note", f"wrote {_write(profile, opened.top, options, switches)}")
        if options.clear:
            files.clear(profile.capture)

    return _for_each_profile(opened, export_one, report, options.iteration)


def summarise(folder: str, top: int, report: Report) -> tuple[list[Row], Outcome]:
    """An overview of each capture that can be read, with its `top` operators and calls."""
    overviews: list[Row] = []
    outcome = _for_each_profile(open_folder(folder), lambda profile: overviews.append(overview(profile, top)), report)
    return overviews, outcome
