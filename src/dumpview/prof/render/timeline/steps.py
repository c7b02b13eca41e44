"""The rows of iterations, one for each model."""

import numpy as np

from dumpview.model.columns import Ints, ints
from dumpview.model.joins import pieces
from dumpview.output import trace
from dumpview.output.trace import Event, Track
from dumpview.prof.analysis.profile import Device
from dumpview.prof.analysis.steps import NO_TIME, Iterations
from dumpview.prof.formats.codes import NA
from dumpview.prof.render.timeline.layout import Layout
from dumpview.prof.render.timeline.text import Events, Json, Many, digits, replaced, string

_FIRST_ROW = 70000
_DATA_WAIT = "Data_aug Bound"


def _track(pid: int, models: Ints) -> Track:
    return pid, _FIRST_ROW + ints(models)


def _phases(layout: Layout, pid: int, steps: Iterations) -> Events:
    points = {"FP Start": steps.forward, "BP End": steps.backward, "Iteration End": steps.end}
    for name, category, starts, ends, shown in (
        ("Iteration", "Iteration Time", steps.start, steps.end, ("FP Start", "BP End", "Iteration End")),
        ("FP_BP Time", "FP_BP Time", steps.forward, steps.backward, ("FP Start", "BP End")),
        ("Iteration Refresh", "Iteration Refresh", steps.backward, steps.end, ("BP End", "Iteration End")),
    ):
        known = (starts != NO_TIME) & (ends != NO_TIME)
        start, end, number = starts[known], ends[known], steps.number[known]
        times = {key: _optional_times(layout, points[key][known]) for key in shown}
        args = {"Iteration ID": number, **times, f"{category}(us)": (end - start) / 1000}
        yield layout.spans(_track(pid, steps.model[known]), string(f"{name} ", number), start, end, args, cat=category)


def _optional_times(layout: Layout, times: Ints) -> Json:
    return replaced(layout.times(times), times == NO_TIME, f'"{NA}"')


def _data_waits(layout: Layout, pid: int, steps: Iterations) -> Events:
    """An arrow from each iteration to the forward pass of the next."""
    steps = steps.take(steps.forward != NO_TIME)
    track = _track(pid, steps.model)
    if layout.is_relative:  # Perfetto takes only a number as an id, which the vendor's is not
        flow = string(steps.model.astype(np.uint64) << np.uint64(10) | np.uint64(pid % (1 << 10)))
    else:
        flow = string(f"{_DATA_WAIT} {pid}_", _FIRST_ROW + ints(steps.model))

    def arrow_ends(numbers: Json, times: Ints) -> Event:
        name = string(f"{_DATA_WAIT} ", numbers)
        return trace.arrow_end(track, name, _DATA_WAIT, flow, layout.times(times), head=False)

    previous = replaced(digits(steps.number - 1), steps.number == 0, "-1")
    yield Many({**arrow_ends(previous, steps.forward), "ph": "t", "args": {"Iteration ID": steps.number}})
    wait = np.where(steps.previous_end == NO_TIME, 0, steps.forward - steps.previous_end)
    departure = np.where(steps.backward == NO_TIME, steps.end, steps.backward) + wait // 2
    yield Many({**arrow_ends(digits(steps.number), departure), "args": {f"{_DATA_WAIT}(us)": wait / 1000}})


def _reduces(layout: Layout, pid: int, steps: Iterations) -> Events:
    for piece in pieces(len(steps.reduces.row)):
        row, start, end = (column[piece] for column in steps.reduces)
        number, serial = steps.number[row], digits(np.arange(piece.start, piece.stop))
        args = {
            "Iteration ID": number,
            string("Reduce Start ", serial): string(start - layout.origin),
            string("Reduce End ", serial): string(end - layout.origin),
        }
        name = string("Reduce_", number, "_", serial)
        yield layout.spans(_track(pid, steps.model[row]), name, start, end, args, cat="Reduce")


def _get_nexts(layout: Layout, pid: int, steps: Iterations) -> Events:
    for piece in pieces(len(steps.get_nexts.row)):
        row, start, end = (column[piece] for column in steps.get_nexts)
        args = {"Iteration ID": steps.number[row]}
        yield layout.spans(_track(pid, steps.model[row]), "GetNext", start, end, args, cat="GetNext Time")


def events(layout: Layout, device: Device) -> Events:
    if not len(steps := device.iterations):
        return
    pid = layout.hardware(device.number)
    for model in np.unique(steps.model).tolist():
        layout.row(pid, _FIRST_ROW + model, f"Step Trace(Model ID:{model})")
    for piece in pieces(len(steps)):
        some = steps.take(piece)
        yield from _phases(layout, pid, some)
        yield from _data_waits(layout, pid, some)
    yield from _reduces(layout, pid, steps)
    yield from _get_nexts(layout, pid, steps)
