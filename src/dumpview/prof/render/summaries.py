"""The summary tables, with the vendor's names and columns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from dumpview.prof.analysis.communication import Collective
from dumpview.prof.analysis.profile import Device, Profile
from dumpview.prof.analysis.tasks import Task
from dumpview.prof.analysis.totals import by_api, totals
from dumpview.prof.formats.codes import NA, NONE
from dumpview.prof.render.cells import length, moment
from dumpview.prof.render.layers import LAYERS, InSummary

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


def _model_name(profile: Profile) -> list[str]:
    return [profile.model_names.get(profile.chosen[0]) or NA] if profile.chosen else []


def _operator_rows(profile: Profile, device: Device, titles: list[str]) -> Iterator[Row]:
    columns = {column.title: column.values.round(3) for column in device.pmu}
    # Most cells repeat, and one object for each value saves the time and memory of millions.
    figures = [_shared(columns[title].tolist()) if title in columns else None for title in titles]
    lead, blank = [device.number, *_model_name(profile)], [NA] * len(titles)
    entries: list[Task | Collective] = [*device.operators, *device.collectives]
    before = None
    for one in sorted(entries, key=lambda one: one.start):
        duration = (one.end - one.start) / 1000
        # In doubles, as the vendor subtracts them, so off by up to 0.25 us.
        wait = round(max(one.start / 1000 - before[0] - before[1], 0.0), 3) if before else 0.0
        times, before = (moment(one.start), duration, wait), (one.start / 1000, duration)
        if isinstance(one, Collective):
            ids = [one.first.model, NA, NA, *[0] * bool(profile.chosen)]
            yield [*lead, *ids, one.name, one.type, NA, "COMMUNICATION", *times, 0, *[NA] * 9, *blank]
        elif op := one.operator:
            ids = [one.model, one.key[1], one.stream, *(profile.chosen or ())[1:]]
            details = (op.blocks, op.mix_blocks, op.hf32, *op.tensors, NA if one.key[2] == NONE else one.key[2])
            pmu = blank if (row := one.pmu) is None else [values[row] if values else NA for values in figures]
            yield [*lead, *ids, op.name, op.type, op.state, op.engine, *times, *details, *pmu]


def _shared(values: list[Any]) -> list[Any]:
    same: dict[Any, Any] = {}
    return list(map(same.setdefault, values, values))


def _totals(durations: Iterable[tuple[tuple[Any, ...], float]]) -> Iterator[Row]:
    for key, some, share in totals(durations):
        yield (
            *key,
            len(some),
            *map(length, (sum(some), min(some), sum(some) / len(some), max(some))),
            round(100 * share, 3),
        )


def _operator_totals(profile: Profile, device: Device) -> Iterator[Row]:
    lead, typed = (device.number, *_model_name(profile)), ((task.operator, task) for task in device.operators)
    return _totals(((*lead, op.type, op.engine), task.duration) for op, task in typed if op and op.type != NA)


def _task_row(device: Device, task: Task) -> Row:
    names = (task.host.kernel if task.host and task.host.kernel else NA, task.engine)
    return (
        device.number,
        *names,
        task.stream,
        task.key[1],
        int(task.duration) / 1000,
        moment(task.start),
        moment(task.end),
    )


def _api_rows(profile: Profile) -> Iterator[Row]:
    where = profile.devices[0].number if profile.chosen else "host"
    for name, level, us in by_api(profile.calls):
        mean = round(float(us.mean()), 3)
        figures = (mean, us.min(), us.max(), ((us - mean) ** 2).mean())
        yield where, level, name, round(float(us.sum()), 3), len(us), *(round(float(figure), 3) for figure in figures)


def _step_rows(device: Device, reduces: int) -> Iterator[Row]:
    def between(start: int | None, end: int | None) -> Any:
        return NA if start is None or end is None else length(end - start)

    for one in device.iterations:
        points = (NA if point is None else moment(point) for point in (one.forward, one.backward, one.end))
        spans = ((one.start, one.end), (one.forward, one.backward), (one.backward, one.end), (0, one.data_wait))
        pairs = [cell for start, end in one.reduces for cell in (moment(start), length(end - start))]
        pairs += [NA] * (2 * reduces - len(pairs))
        yield device.number, one.number, *points, *(between(*span) for span in spans), one.model, *pairs


def _mark_rows(profile: Profile) -> Iterator[Row]:
    for mark in profile.marks:
        info = {
            **mark.info,
            **dict.fromkeys(("category", "payload_type", "payload", "message_type") * bool(mark.domain), NA),
        }
        cells = [info["pid"], info["tid"], info["category"], mark.event, info["payload_type"], info["payload"]]
        cells += [moment(mark.start), moment(mark.end), info["message_type"], mark.text, mark.domain or NA]
        rows = [(one.device, *cells, moment(one.start), moment(one.end)) for one in mark.on_devices]
        yield from rows or [("host", *cells, NA, NA)]


def _layer_rows(profile: Profile, name: str, summary: InSummary) -> Iterator[Row]:
    for folder, layer, samples in profile.samples:
        if layer == name and samples:
            yield from (("host" if folder.device is None else folder.device, *row) for row in summary.rows(samples))


def summaries(profile: Profile) -> Iterator[Summary]:
    """Some have no rows."""
    devices, model, infer = profile.devices, *(title * bool(profile.chosen) for title in ("Model Name,", "Infer ID,"))
    titles = list(dict.fromkeys(column.title for device in devices for column in device.pmu if column.title))
    header = ",".join([f"{model}Model ID,Task ID,Stream ID,{infer}{_OPERATOR}", *titles])
    yield Summary("op_summary", header, (row for device in devices for row in _operator_rows(profile, device, titles)))
    rows: Iterable[Row] = (row for device in devices for row in _operator_totals(profile, device))
    yield Summary("op_statistic", f"{model}OP Type,Core Type,{_TOTALS}", rows)
    header = "kernel_name,kernel_type,stream_id,task_id,task_time(us),task_start(us),task_stop(us)"
    yield Summary("task_time", header, (_task_row(device, task) for device in devices for task in device.tasks))
    yield Summary("api_statistic", "Level,API Name,Time(us),Count,Avg(us),Min(us),Max(us),Variance", _api_rows(profile))
    rows = (row for d in devices for row in _totals(((d.number, c.type), c.end - c.start) for c in d.collectives))
    yield Summary("communication_statistic", f"OP Type,{_TOTALS}", rows)
    reduces = max((len(one.reduces) for device in devices for one in device.iterations), default=0)
    header = _STEPS + ",Reduce Start(us),Reduce Duration(us)" * reduces
    yield Summary("step_trace", header, (row for device in devices for row in _step_rows(device, reduces)))
    yield Summary("msprof_tx", _MARKS, _mark_rows(profile))
    for name, layer in LAYERS.items():
        if summary := layer.summary:
            yield Summary(summary.name, summary.header, _layer_rows(profile, name, summary))
