"""The summary tables, with the vendor's names and columns."""
# mypy: ignore-errors

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.render.cells import duration_cell, time_cell
from dumpview.prof.render.objects import Collective, Device, Profile, Task, by_api, totals
from dumpview.prof.sampling.layer import EpochNs, InSummary
from dumpview.prof.sampling.registry import LAYERS

Row = Sequence[Any]
_OPERATOR = (
    "Op Name,OP Type,OP State,Task Type,Task Start Time(us),Task Duration(us),Task Wait Time(us),Block Num,"
    "Mix Block Num,HF32 Eligible,Input Shapes,Input Data Types,Input Formats,Output Shapes,Output Data Types,"
    "Output Formats,Context ID"
)
_TOTALS = "Count,Total Time(us),Min Time(us),Avg Time(us),Max Time(us),Ratio(%)"
_STEPS = (
    "Iteration ID,FP Start(us),BP End(us),Iteration End(us),Iteration Time(us),FP to BP Time(us),"
    "Iteration Refresh(us),Data Aug Bound(us),Model ID"
)
_MARKS = (
    "pid,tid,category,event_type,payload_type,payload_value,Start_time(us),End_time(us),message_type,message,domain,"
    "Device Start_time(us),Device End_time(us)"
)


class Summary(NamedTuple):
    name: str
    header: str  # after Device_id, with which each row starts
    rows: Iterable[Row]


def _leading_cells(profile: Profile, device: Device) -> tuple[Any, ...]:
    """The export of one iteration also names its model."""
    if profile.iteration:
        return device.number, profile.model_names.get(profile.iteration.model) or NA
    return (device.number,)


def _with_times(device: Device) -> Iterator[tuple[Task | Collective, Row]]:
    """Operators and collectives by their start, with the cells for start, duration and wait."""
    entries: list[Task | Collective] = [*device.operators, *device.collectives]
    last_start, last_duration = math.inf, 0.0  # so that the first has not waited
    for entry in sorted(entries, key=lambda entry: entry.start):
        start, duration = entry.start / 1000, (entry.end - entry.start) / 1000
        # In doubles, as the vendor subtracts them, so off by up to 0.25 us.
        wait = round(max(start - last_start - last_duration, 0.0), 3)
        yield entry, (time_cell(entry.start), duration, wait)
        last_start, last_duration = start, duration


def _operator_rows(profile: Profile, device: Device, titles: list[str]) -> Iterator[Row]:
    columns = {column.title: column.values.round(3) for column in device.pmu}
    # Most cells repeat, and one object for each value saves the time and memory of millions.
    figures = [_shared(columns[title].tolist()) if title in columns else None for title in titles]
    lead, no_pmu = _leading_cells(profile, device), [NA] * len(titles)
    infer_id, collective_infer_id = ([profile.iteration.number], [0]) if profile.iteration else ([], [])
    for entry, times in _with_times(device):
        if isinstance(entry, Collective):
            ids = [entry.first.model, NA, NA, *collective_infer_id]
            yield [*lead, *ids, entry.name, entry.type, NA, "COMMUNICATION", *times, 0, *[NA] * 9, *no_pmu]
        elif op := entry.operator:
            ids = [entry.model, entry.key.task, entry.stream, *infer_id]
            context = NA if entry.key.context == NO_ID else entry.key.context
            details = (op.blocks, op.mix_blocks, op.hf32, *op.inputs, *op.outputs, context)
            pmu = no_pmu if (row := entry.pmu) is None else [values[row] if values else NA for values in figures]
            yield [*lead, *ids, op.name, op.type, op.state, op.engine, *times, *details, *pmu]


def _shared(values: list[Any]) -> list[Any]:
    same: dict[Any, Any] = {}
    return list(map(same.setdefault, values, values))


def _totals(durations: Iterable[tuple[tuple[Any, ...], float]]) -> Iterator[Row]:
    for key, lengths, share in totals(durations):
        yield (
            *key,
            len(lengths),
            *map(duration_cell, (sum(lengths), min(lengths), sum(lengths) / len(lengths), max(lengths))),
            round(100 * share, 3),
        )


def _operator_totals(profile: Profile, device: Device) -> Iterator[Row]:
    lead, typed = _leading_cells(profile, device), ((task.operator, task) for task in device.operators)
    return _totals(((*lead, op.type, op.engine), task.duration) for op, task in typed if op and op.type != NA)


def _task_row(device: Device, task: Task) -> Row:
    names = (task.host.kernel if task.host and task.host.kernel else NA, task.engine)
    return (
        device.number,
        *names,
        task.stream,
        task.key.task,
        int(task.duration) / 1000,
        time_cell(task.start),
        time_cell(task.end),
    )


def _api_rows(profile: Profile) -> Iterator[Row]:
    where = profile.devices[0].number if profile.iteration else "host"
    for name, level, us in by_api(profile.calls):
        mean = round(float(us.mean()), 3)
        figures = (mean, us.min(), us.max(), ((us - mean) ** 2).mean())
        yield where, level, name, round(float(us.sum()), 3), len(us), *(round(float(figure), 3) for figure in figures)


def _step_rows(device: Device, reduces: int) -> Iterator[Row]:
    def between(start: int | None, end: int | None) -> Any:
        return NA if start is None or end is None else duration_cell(end - start)

    for step in device.iterations:
        points = (NA if point is None else time_cell(point) for point in (step.forward, step.backward, step.end))
        spans = ((step.start, step.end), (step.forward, step.backward), (step.backward, step.end), (0, step.data_wait))
        pairs = [cell for start, end in step.reduces for cell in (time_cell(start), duration_cell(end - start))]
        pairs += [NA] * (2 * reduces - len(pairs))
        yield device.number, step.number, *points, *(between(*span) for span in spans), step.model, *pairs


def _mark_rows(profile: Profile) -> Iterator[Row]:
    for mark in profile.marks:
        info = dict(mark.info)
        if mark.domain:
            info.update(category=NA, payload_type=NA, payload=NA, message_type=NA)
        cells = [info["pid"], info["tid"], info["category"], mark.event, info["payload_type"], info["payload"]]
        cells += [time_cell(mark.start), time_cell(mark.end), info["message_type"], mark.text, mark.domain or NA]
        rows = [(one.device, *cells, time_cell(one.start), time_cell(one.end)) for one in mark.on_devices]
        yield from rows or [("host", *cells, NA, NA)]


def _layer_rows(profile: Profile, name: str, summary: InSummary) -> Iterator[Row]:
    for folder, layer, samples in profile.sampled:
        if layer == name and samples:
            for row in summary.rows(samples):
                cells = (time_cell(cell) if isinstance(cell, EpochNs) else cell for cell in row)
                yield "host" if folder.device is None else folder.device, *cells


def _collective_totals(device: Device) -> Iterator[Row]:
    return _totals(((device.number, one.type), one.end - one.start) for one in device.collectives)


def _task_rows(device: Device) -> Iterator[Row]:
    return (_task_row(device, task) for task in device.tasks)


def summaries(profile: Any) -> Iterator[Summary]:
    """Some have no rows."""
    profile = Profile(profile)

    def of_each_device(rows_of: Callable[[Device], Iterable[Row]]) -> Iterator[Row]:
        return chain.from_iterable(map(rows_of, profile.devices))

    model, infer = ("Model Name,", "Infer ID,") if profile.iteration else ("", "")
    titles = list(dict.fromkeys(column.title for device in profile.devices for column in device.pmu if column.title))
    header = ",".join([f"{model}Model ID,Task ID,Stream ID,{infer}{_OPERATOR}", *titles])
    yield Summary("op_summary", header, of_each_device(partial(_operator_rows, profile, titles=titles)))
    header = f"{model}OP Type,Core Type,{_TOTALS}"
    yield Summary("op_statistic", header, of_each_device(partial(_operator_totals, profile)))
    header = "kernel_name,kernel_type,stream_id,task_id,task_time(us),task_start(us),task_stop(us)"
    yield Summary("task_time", header, of_each_device(_task_rows))
    yield Summary("api_statistic", "Level,API Name,Time(us),Count,Avg(us),Min(us),Max(us),Variance", _api_rows(profile))
    yield Summary("communication_statistic", f"OP Type,{_TOTALS}", of_each_device(_collective_totals))
    reduces = max((len(step.reduces) for device in profile.devices for step in device.iterations), default=0)
    header = _STEPS + ",Reduce Start(us),Reduce Duration(us)" * reduces
    yield Summary("step_trace", header, of_each_device(partial(_step_rows, reduces=reduces)))
    yield Summary("msprof_tx", _MARKS, _mark_rows(profile))
    for name, layer in LAYERS.items():
        if summary := layer.summary:
            yield Summary(summary.name, summary.header, _layer_rows(profile, name, summary))
