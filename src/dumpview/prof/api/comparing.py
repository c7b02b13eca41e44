"""`prof diff`: read both sides, say what makes them hard to compare, and compare them."""

from functools import partial
from typing import NamedTuple

from dumpview.model.errors import DumpviewError
from dumpview.model.names import counted
from dumpview.prof.analysis.changes import Comparison, compare
from dumpview.prof.analysis.changes.matching import has_shapes, match
from dumpview.prof.analysis.timings import Choice, Timing, timings
from dumpview.prof.api import Report, for_each_run
from dumpview.prof.runs import MSPROF_OP, SIMULATOR, Run


class _Side(NamedTuple):
    timings: list[Timing]
    chips: set[str]
    profilers: set[str]
    unfinished: int  # kernels
    damaged: bool = False


class Compared(NamedTuple):
    comparison: Comparison
    damaged: bool


def _side_of(run: Run, choice: Choice) -> _Side:
    return _Side(
        timings=[timing for device in run.devices for timing in timings(device, choice)],
        chips={device.chip for device in run.devices if device.chip},
        profilers={run.profiler},
        unfinished=sum(task.is_kernel for device in run.devices for task in device.unfinished),
    )


def _read(path: str, choice: Choice, report: Report) -> _Side:
    done, outcome = for_each_run(path, partial(_side_of, choice=choice), report, kernel_profiles=True)
    if outcome.all_failed:
        raise DumpviewError(f"{path}: nothing could be read, so nothing was compared")
    runs = [run for _, run in done]
    chosen = [timing for run in runs for timing in run.timings]
    if not chosen:
        cause = "no operator fits --name; `dumpview prof summary` lists them" if choice.names else "no operator ran"
        raise DumpviewError(f"{path}: {cause}")
    kept = [timing for timing in chosen if len(timing.durations)]
    if not kept:
        raise DumpviewError(f"{path}: --skip {choice.skip} leaves no launch")
    if len(kept) < len(chosen):
        lost = counted(len(chosen) - len(kept), "operator")
        report("warning", f"{path}: --skip leaves no launch of {lost}; the other side's may show as new or gone")
    if unfinished := sum(run.unfinished for run in runs):
        report("problem", f"{path}: {counted(unfinished, 'kernel')} never ended; see `dumpview prof summary`")
    return _Side(
        timings=kept,
        chips={chip for run in runs for chip in run.chips},
        profilers={profiler for run in runs for profiler in run.profilers},
        unfinished=unfinished,
        damaged=outcome.damaged or unfinished > 0,
    )


def _warn_if_unlike(before: _Side, after: _Side, report: Report) -> None:
    for what, old, new in (("chip", before.chips, after.chips), ("profiler", before.profilers, after.profilers)):
        if old and new and len(old | new) > 1:
            sides = " against ".join(" and ".join(sorted(side)) for side in (old, new))
            report("warning", f"the {what} differs ({sides}), so a change need not come from the code")
    if not (has_shapes(before.timings) and has_shapes(after.timings)):
        report("note", "shapes are not recorded on both sides, so operators are matched by name alone")


def compare_runs(before: str, after: str, choice: Choice, threshold: float | None, report: Report) -> Compared:
    old, new = _read(before, choice, report), _read(after, choice, report)
    _warn_if_unlike(old, new, report)
    pairs = match(old.timings, new.timings)
    warmed_up = old.profilers | new.profilers in ({MSPROF_OP}, {SIMULATOR})
    return Compared(compare(pairs, threshold, warmed_up=warmed_up), damaged=old.damaged or new.damaged)
