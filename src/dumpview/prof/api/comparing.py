"""`prof diff`: read both sides, say what makes them hard to compare, and compare them."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from dumpview.model.errors import DumpviewError, OptionError
from dumpview.model.names import counted, short_list
from dumpview.prof.analysis.changes import Comparison, compare
from dumpview.prof.analysis.changes.operators import has_shapes, match
from dumpview.prof.analysis.changes.whole import Whole, whole_of
from dumpview.prof.analysis.timings import Choice, Timing, timings
from dumpview.prof.api.batch import Batching
from dumpview.prof.api.runs import for_each_run
from dumpview.prof.formats.notices import Report
from dumpview.prof.runs import MSPROF, MSPROF_OP, SIMULATOR, Run


class _Side(NamedTuple):
    timings: list[Timing]
    wholes: list[Whole]  # one for each device
    chips: set[str]
    profilers: set[str]
    unfinished: int  # kernels
    damaged: bool = False


def _side_of(run: Run, choice: Choice) -> _Side:
    every = [(device, timings(device, choice._replace(names=()))) for device in run.devices]
    return _Side(
        timings=[one for _, own in every for one in own if choice.takes(one.operator.name, one.operator.type)],
        wholes=[whole_of(device, own, choice.skip) for device, own in every if own],
        chips={device.chip for device in run.devices if device.chip},
        profilers={run.profiler},
        unfinished=sum(task.is_kernel for device in run.devices for task in device.unfinished),
    )


def _read(path: str, choice: Choice, report: Report) -> _Side:
    done, damaged = for_each_run([path], partial(_side_of, choice=choice), Batching(report), kernel_profiles=True)
    if not done:
        raise DumpviewError(f"{path}: nothing could be read, so nothing was compared")
    runs = [run for _, run in done]
    chosen = [timing for run in runs for timing in run.timings]
    if not chosen:
        cause = "no operator fits --name; `dumpview prof summary` lists them" if choice.names else "no operator ran"
        raise DumpviewError(f"{path}: {cause}")
    left = [timing for timing in chosen if len(timing.durations)]
    if not left:
        raise DumpviewError(f"{path}: --skip {choice.skip} leaves no launch")
    kept = [timing for timing in left if timing.durations.any()]
    if not kept:
        raise DumpviewError(f"{path}: no launch has a time, so the profiled run failed")
    if len(left) < len(chosen):
        lost = counted(len(chosen) - len(left), "operator")
        report("warning", f"{path}: --skip leaves no launch of {lost}; the other side's may show as new or gone")
    if unfinished := sum(run.unfinished for run in runs):
        report("problem", f"{path}: {counted(unfinished, 'kernel')} never ended; see `dumpview prof summary`")
    return _Side(
        timings=kept,
        wholes=[whole for run in runs for whole in run.wholes],
        chips={chip for run in runs for chip in run.chips},
        profilers={profiler for run in runs for profiler in run.profilers},
        unfinished=unfinished,
        damaged=damaged or unfinished > 0,
    )


def _warn_if_unlike(before: _Side, after: _Side, report: Report) -> None:
    for what, old, new in (("chip", before.chips, after.chips), ("profiler", before.profilers, after.profilers)):
        if old and new and len(old | new) > 1:
            sides = " against ".join(" and ".join(sorted(side)) for side in (old, new))
            report("warning", f"the {what} differs ({sides}), so a change need not come from the code")
    if not (has_shapes(before.timings) and has_shapes(after.timings)):
        report("note", "shapes are not recorded on both sides, so operators are matched by name alone")


def _check_names(path: str, side: _Side, wanted: set[str]) -> None:
    names = {timing.name for timing in side.timings}
    if missing := wanted - names:
        raise OptionError(f"--pair: {path} has no operator {min(missing)}; there are {short_list(sorted(names))}")


def compare_runs(
    before: str, after: str, choice: Choice, renamed: Mapping[str, str], threshold: float | None, report: Report
) -> Comparison:
    old, new = _read(before, choice, report), _read(after, choice, report)
    _check_names(before, old, set(renamed))
    _check_names(after, new, set(renamed.values()))
    _warn_if_unlike(old, new, report)
    profilers = old.profilers | new.profilers
    comparison = compare(
        match(old.timings, new.timings, renamed),
        (old.wholes, new.wholes) if profilers == {MSPROF} else None,
        threshold,
        warmed_up=profilers in ({MSPROF_OP}, {SIMULATOR}),
        only_operators=bool(choice.names),
    )
    return comparison._replace(damaged=old.damaged or new.damaged)
