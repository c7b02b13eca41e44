"""The columns of the Parquet tables. They are the same for every capture, so that all read as one data set."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from dumpview.model.columns import Ints, ints
from dumpview.model.joins import NO_ROW, pieces, taken
from dumpview.prof.analysis.pmu import Column
from dumpview.prof.analysis.profile import Device, Profile
from dumpview.prof.analysis.steps import Iterations
from dumpview.prof.analysis.tasks import Tasks
from dumpview.prof.formats import codes
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.render.frames import Fact, by_kind, collective_name, known_where, tensor_facts
from dumpview.prof.runs import Steps

Schema = dict[str, type[pl.DataType]]


def _text(of: Callable[[Any], str]) -> Fact:
    return Fact(pl.String, lambda kind: None if (text := of(kind)) in ("", NA) else text)


def _detail(dtype: type[pl.DataType], of: Callable[[Any], Any]) -> Fact:
    """What only the host's record of an operator tells."""
    return Fact(dtype, lambda kind: None if kind.operator.state == NA else of(kind.operator))


def element_bytes(data_type: str) -> int | None:
    bits = re.search("^[A-Z]+([0-9]+)", data_type)
    return int(bits[1]) // 8 if bits else None


_MODEL = Fact(pl.Int64, lambda kind: None if kind.model == NO_ID else kind.model)
_STREAM = Fact(pl.Int64, lambda kind: kind.stream)
_KERNEL = _text(lambda kind: kind.host.kernel if kind.host else NA)
_ELEMENT_BYTES = Fact(pl.Int64, lambda kind: element_bytes(codes.HCCL_DATA_TYPES.get(kind.data_type, "")))
_OPERATOR_FACTS = {
    "name": _text(lambda kind: kind.operator.name),
    "op_type": _text(lambda kind: kind.operator.type),
    "engine": _text(lambda kind: kind.engine),
    "kernel_name": _KERNEL,
    "model_id": _MODEL,
    "stream_id": _STREAM,
    "op_state": _text(lambda kind: kind.operator.state),
    "block_num": _detail(pl.Int64, lambda operator: operator.blocks),
    "mix_block_num": _detail(pl.Int64, lambda operator: operator.mix_blocks),
    "hf32_eligible": _detail(pl.Boolean, lambda operator: operator.hf32 == "YES"),
    **tensor_facts(lambda text: None if text == NA else text.strip('"')),  # a single scalar has an empty shape
}
_TASK_FACTS = {
    "kernel_name": _KERNEL,
    "task_type": _text(lambda kind: kind.type),
    "engine": _text(lambda kind: kind.engine),
    "model_id": _MODEL,
    "stream_id": _STREAM,
}
_CALL_FACTS = {
    "name": _text(lambda api: api.name),
    "level": _text(lambda api: api.level_name),
    "item": _text(lambda api: api.item),
}
_COLLECTIVE_FACTS = {
    "op_type": _text(lambda kind: kind.type),
    "group_name": _text(lambda kind: kind.group),
    "algorithm": _text(lambda kind: kind.algorithm),
    "data_type": _text(lambda kind: codes.name_in(codes.HCCL_DATA_TYPES, kind.data_type)),
    "rank_count": Fact(pl.Int64, lambda kind: kind.ranks or None),
    "model_id": _MODEL,
}
_PIPES = ["vec", "mac", "scalar", "mte1", "mte2", "mte3", "fixpipe"]
_RATIOS = "mac_fp16 mac_int8 vec_fp32 vec_fp16 vec_int32 vec_misc vec_bankgroup_cflt vec_bank_cflt vec_resc_cflt"
_BANDWIDTHS = (
    "ub_{}_bw l1_{}_bw l2_{}_bw main_mem_{}_bw l0a_{}_bw l0b_{}_bw l0c_{}_bw l0c_{}_bw_cube "
    "ub_{}_bw_mte ub_{}_bw_vector ub_{}_bw_scalar"
)
_CACHE_USES = ("write", "r0_read", "r1_read")


def _pmu_schema() -> Schema:
    counts = ["total_cycles", "cube_fops", "vector_fops"]
    counts += [f"{use}_cache_{outcome}" for use in _CACHE_USES for outcome in ("hit", "miss_allocate")]
    figures = [f"{pipe}_time_ns" for pipe in ("total", *_PIPES)]
    figures += [*(f"{name}_ratio" for name in _PIPES + _RATIOS.split()), "icache_miss_rate"]
    figures += [name.format(way) for name in _BANDWIDTHS.split() for way in ("read", "write")]
    of_a_side: Schema = {**dict.fromkeys(counts, pl.Int64), **dict.fromkeys(figures, pl.Float64)}
    of_sides = {f"{side}_{name}": dtype for side in ("aic", "aiv") for name, dtype in of_a_side.items()}
    return {**of_sides, "cube_utilization_percent": pl.Float64, "memory_bound": pl.Float64}


def _schema(facts: dict[str, Fact], *integers: str) -> Schema:
    common = ("start_ns", "end_ns", "duration_ns", "connection_id", "rank")
    return {**{name: fact.dtype for name, fact in facts.items()}, **dict.fromkeys((*integers, *common), pl.Int64)}


_STEP = ("step", "step_model_id")
_SIZES = ("element_count", "size_bytes", "transferred_bytes")
SCHEMAS: dict[str, Schema] = {
    "operators": {**_schema(_OPERATOR_FACTS, "task_id", "context_id", *_STEP), **_pmu_schema()},
    "tasks": _schema(_TASK_FACTS, "task_id", "context_id", *_STEP),
    "calls": _schema(_CALL_FACTS, "thread_id"),
    "communication": {"name": pl.String, **_schema(_COLLECTIVE_FACTS, *_SIZES, *_STEP)},
}


class StepFinder:
    """The user's steps if there are any, or else the models' iterations."""

    def __init__(self, iterations: Iterations | Steps) -> None:
        is_users = iterations.model == NO_ID
        rows = np.flatnonzero(is_users) if is_users.any() else np.arange(len(is_users))
        self._iterations, self._rows = iterations, rows[iterations.start[rows].argsort(kind="stable")]
        self._starts = iterations.start[self._rows]

    def at(self, times: Ints) -> dict[str, pl.Series]:
        """The one that began last, if it still runs."""
        place = self._starts.searchsorted(times, "right") - 1
        row, own = taken(self._rows, place, NO_ROW), self._iterations
        inside, model = (row != NO_ROW) & (times <= taken(own.end, row, 0)), taken(own.model, row, NO_ID)
        return {
            "step": known_where(inside, taken(own.number, row, 0)),
            "step_model_id": known_where(inside & (model != NO_ID), model),
        }


def _span_columns(start: Ints, end: Ints, call: Ints) -> dict[str, Any]:
    connection = known_where(call != NO_ROW, call)
    return {"start_ns": start, "end_ns": end, "duration_ns": end - start, "connection_id": connection}


def _task_frame(tasks: Tasks, kinds: pl.DataFrame, steps: StepFinder) -> pl.DataFrame:
    ids = {"task_id": tasks.id, "context_id": known_where(tasks.context != NO_ID, tasks.context)}
    columns = {**ids, **steps.at(tasks.start), **_span_columns(tasks.start, tasks.end, tasks.call)}
    return kinds[tasks.kind].hstack(pl.DataFrame(columns))


def _pmu_name(column: Column) -> str:
    """The counters of a chip with one kind of core count as the cube side's."""
    if not column.name:
        return str(column.title).replace("(%)", "_percent")
    name = column.name if column.name.startswith(("aic_", "aiv_")) else f"aic_{column.name}"
    return f"{name}_ns" if name.endswith("_time") else name


def _pmu_series(column: Column, tasks: Tasks) -> pl.Series:
    values = column.values * 1000 if column.name.endswith("_time") else column.values
    return known_where(tasks.pmu != NO_ROW, values).alias(_pmu_name(column))


def operators(device: Device) -> Iterator[pl.DataFrame]:
    kinds = by_kind([kind if kind.is_listed else None for kind in device.tasks.kinds], **_OPERATOR_FACTS)
    steps = StepFinder(device.iterations)
    for _, own in device.tasks.pieces(lambda kind: kind.is_listed):
        yield _task_frame(own, kinds, steps).hstack([_pmu_series(column, own) for column in device.pmu.columns(own)])


def tasks(device: Device) -> Iterator[pl.DataFrame]:
    kinds, steps = by_kind(device.tasks.kinds, **_TASK_FACTS), StepFinder(device.iterations)
    for _, own in device.tasks.pieces(lambda kind: not kind.hidden):
        yield _task_frame(own, kinds, steps)


def calls(profile: Profile) -> Iterator[pl.DataFrame]:
    kinds = by_kind(profile.calls.apis, **_CALL_FACTS)
    for rows in profile.calls.pieces():
        columns = {"thread_id": rows.thread, **_span_columns(rows.start, rows.end, rows.connection)}
        yield kinds[rows.api].hstack(pl.DataFrame(columns))


def communication(device: Device) -> Iterator[pl.DataFrame]:
    own, steps = device.collectives, StepFinder(device.iterations)
    parts = {"name_prefix": Fact(pl.String, lambda kind: kind.name_prefix), "bytes": _ELEMENT_BYTES}
    kinds = by_kind(own.kinds, **_COLLECTIVE_FACTS, **parts)
    transferred, is_described = np.zeros(len(own), np.int64), np.zeros(len(own), bool)
    for transfers in own.transfers():
        np.add.at(transferred, transfers.collective, transfers.info["size"])
        is_described[transfers.collective[transfers.tasks.details != NO_ROW]] = True
    has_count = np.array([kind.data_type != codes.UNKNOWN for kind in own.kinds], bool)
    for piece in pieces(len(own)):
        columns = {
            "number": own.number[piece],
            "execution": own.execution[piece],
            "element_count": known_where(has_count[own.kind[piece]], ints(own.count[piece])),
            "transferred_bytes": known_where(is_described[piece], transferred[piece]),
            **steps.at(own.start[piece]),
            **_span_columns(own.start[piece], own.end[piece], own.call[piece]),
        }
        frame = kinds[own.kind[piece]].hstack(pl.DataFrame(columns))
        frame = frame.with_columns(name=collective_name(), size_bytes=pl.col("element_count") * pl.col("bytes"))
        yield frame.drop("number", "execution", *parts)
