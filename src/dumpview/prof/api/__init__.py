"""Where the steps of `prof` are wired together: find the captures, read each, and export or summarise it."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from dumpview.io.signals import HeldSignals
from dumpview.model.errors import OptionError
from dumpview.model.names import counted
from dumpview.prof.analysis.overview import Row, View, overview
from dumpview.prof.api.batch import Batch, Outcome, Progress, Workers
from dumpview.prof.api.exporting import Exporting, ExportOptions, read_for_parquet
from dumpview.prof.api.inputs import Found, Inputs, find_inputs
from dumpview.prof.api.messages import FEW_CAPTURES, Report
from dumpview.prof.api.runs import UsingRuns, each_once
from dumpview.prof.formats.packed import PackedPath
from dumpview.prof.formats.reports import read_reports
from dumpview.prof.render.timeline import SWITCHES
from dumpview.prof.runs import Run

__all__ = ["ExportOptions", "Found", "Outcome", "Report", "Workers", "export", "for_each_run", "summarise"]
T = TypeVar("T")
_THIS_PROCESS = Workers()
_EVERYTHING = View()


def _as_list(paths: str | Sequence[str]) -> list[str]:
    return [paths] if isinstance(paths, str) else list(paths)


def _check(options: ExportOptions, report: Report) -> None:
    if options.parquet and not options.into:
        raise OptionError("--type=parquet gathers all captures in one folder; --into DIR says which")
    if options.database or options.parquet:
        output = "a database" if options.database else "Parquet tables"
        if options.reports:
            report("warning", f"--reports picks the layers of a timeline, and has no effect on {output}")
        if not options.relative_time:
            report("warning", f"--absolute-time is for timelines, and has no effect on {output}")


def _nothing(run: Run) -> None:
    return None


def _for_parquet(paths: list[str], report: Report, workers: Workers) -> Inputs:
    """Exports too. One that may repeat another input is read first, as a run must not be in the tables twice."""
    inputs = find_inputs(paths, exports=True)
    tops = {str(one.top) for one in inputs.captures if one.read and one.path != one.top}
    doubtful = [one for one in inputs.captures if str(one.top) in tops]
    trial = Batch(Inputs(doubtful, []), UsingRuns(_nothing, doubtful), lambda level, text: None, None)
    trial.run(workers)
    repeated = {done.capture.name for done in trial.done} - {one.name for one, _ in each_once(trial.done, report)}
    kept = (one for one in inputs.captures if one.name not in repeated)
    return inputs._replace(captures=[one._replace(read=read_for_parquet) if one.read else one for one in kept])


def export(
    folder: str | Sequence[str],
    options: ExportOptions,
    report: Report,
    *,
    workers: Workers = _THIS_PROCESS,
    progress: Progress | None = None,
) -> Outcome:
    switches = SWITCHES if options.reports is None else read_reports(options.reports, SWITCHES, report)
    _check(options, report)
    paths = _as_list(folder)
    inputs = _for_parquet(paths, report, workers) if options.parquet else find_inputs(paths)
    for capture in inputs.captures:
        if not options.into and isinstance(capture.top, PackedPath):
            raise OptionError(f"{capture.top}: nothing is written into an archive; --into DIR says where to write")
    total = len(inputs.captures)
    work = Exporting(options, tuple(switches), by_name=len(paths) > 1, tell_each=total <= FEW_CAPTURES)
    batch = Batch(inputs, work, report, progress)
    with HeldSignals() as signals, closing(work), signals.interruptible():
        outcome = batch.run(workers)
    if total > FEW_CAPTURES and batch.done:
        place = options.into or "their own folders"
        report("note", f"wrote {len(batch.done):,} of {counted(total, 'capture')} into {place}")
    return outcome


def for_each_run(
    paths: str | Sequence[str],
    use: Callable[[Run], T],
    report: Report,
    *,
    workers: Workers = _THIS_PROCESS,
    progress: Progress | None = None,
    kernel_profiles: bool = False,
) -> tuple[list[tuple[Found, T]], Outcome]:
    """What `use` makes of each run that can be read. It may be called in another process, so it must be picklable."""
    inputs = find_inputs(_as_list(paths), exports=True, kernel_profiles=kernel_profiles)
    batch = Batch(inputs, UsingRuns(use, inputs.captures), report, progress)
    outcome = batch.run(workers)
    return each_once(batch.done, report), outcome


def summarise(
    folder: str | Sequence[str],
    top: int,
    report: Report,
    *,
    workers: Workers = _THIS_PROCESS,
    progress: Progress | None = None,
    view: View = _EVERYTHING,
) -> tuple[list[Row], Outcome]:
    """An overview of each capture that can be read, with its `top` operators and calls."""
    use = partial(overview, top=top, view=view)
    done, outcome = for_each_run(folder, use, report, workers=workers, progress=progress)
    return [row | {"capture": str(found.path)} for found, row in done], outcome
