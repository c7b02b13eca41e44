"""The summaries with a row for each operator, task or iteration, a piece at a time. A null stands for N/A."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW
from dumpview.output.csv_out import FORMULA_START
from dumpview.prof.analysis.profile import Device
from dumpview.prof.analysis.steps import NO_TIME, Iterations
from dumpview.prof.analysis.tasks import Tasks
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.render.frames import Fact, by_kind, collective_name, known_where, tensor_facts

ROWS_AT_A_TIME = 1 << 14
_DECIMALS = pl.Series([f".{ns:03}\t" for ns in range(1000)])  # the tab keeps a spreadsheet from rounding
_OPERATOR_FACTS = {
    "model": Fact(pl.Int64, lambda kind: kind.model),
    "stream": Fact(pl.Int64, lambda kind: kind.stream),
    "name": Fact(pl.String, lambda kind: kind.operator.name),
    "type": Fact(pl.String, lambda kind: kind.operator.type),
    "state": Fact(pl.String, lambda kind: kind.operator.state),
    "engine": Fact(pl.String, lambda kind: kind.operator.engine),
}
_DETAIL_FACTS = {
    "blocks": Fact(pl.Int64, lambda kind: kind.operator.blocks),
    "mix_blocks": Fact(pl.Int64, lambda kind: kind.operator.mix_blocks),
    "hf32": Fact(pl.String, lambda kind: kind.operator.hf32),
    **tensor_facts(str),
}
_COLLECTIVE_FACTS = {
    "model": Fact(pl.Int64, lambda kind: kind.model),
    "name_prefix": Fact(pl.String, lambda kind: kind.name_prefix),
    "type": Fact(pl.String, lambda kind: kind.type),
    "engine": Fact(pl.String, lambda kind: "COMMUNICATION"),
    "blocks": Fact(pl.Int64, lambda kind: 0),
}
_TASK_FACTS = {
    "kernel": Fact(pl.String, lambda kind: kind.host.kernel if kind.host and kind.host.kernel else None),
    "engine": Fact(pl.String, lambda kind: kind.engine),
    "stream": Fact(pl.Int64, lambda kind: kind.stream),
}


def _merged_pieces(first: Ints, second: Ints) -> Iterator[tuple[slice, slice]]:
    """Cuts two sorted columns at the same values. Among equal values, those of the first come first."""
    at_first = at_second = 0
    while at_first < len(first) or at_second < len(second):
        ahead = first[at_first : at_first + ROWS_AT_A_TIME], second[at_second : at_second + ROWS_AT_A_TIME]
        order = np.concatenate(ahead).argsort(kind="stable")[:ROWS_AT_A_TIME]
        of_first = int(np.count_nonzero(order < len(ahead[0])))
        of_second = len(order) - of_first
        yield slice(at_first, at_first + of_first), slice(at_second, at_second + of_second)
        at_first, at_second = at_first + of_first, at_second + of_second


class _Waits:
    """The time since the row before, in doubles as the vendor subtracts them, so off by up to 0.25 us."""

    def __init__(self) -> None:
        self._last_start, self._last_duration = math.inf, 0.0  # so that the first has not waited

    def of(self, start_ns: Array, duration_us: Array) -> Array:
        whole, rest = np.divmod(start_ns, 1000)  # nanoseconds as a double would be rounded twice
        starts, durations = (
            np.append(self._last_start, whole + rest / 1000),
            np.append(self._last_duration, duration_us),
        )
        self._last_start, self._last_duration = starts[-1], durations[-1]
        return np.maximum(np.diff(starts) - durations[:-1], 0.0).round(3)


def _between(start: Ints, end: Ints) -> pl.Series:
    return known_where((start != NO_TIME) & (end != NO_TIME), (end - start) / 1000)


def _side_by_side(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(place): column for place, column in enumerate(columns)})


class LongSummaries:
    """Of one device. For a spreadsheet, text that it would run as a formula gets an apostrophe in front."""

    def __init__(self, device: Device, *, for_spreadsheet: bool) -> None:
        self._device, self._for_spreadsheet = device, for_spreadsheet

    def _guarded(self, frame: pl.DataFrame) -> pl.DataFrame:
        return (
            frame.with_columns(pl.col(pl.String).str.replace(FORMULA_START, "'${1}"))
            if self._for_spreadsheet
            else frame
        )

    def _times(self, ns: Array) -> pl.Series:
        whole, rest = np.divmod(np.abs(ns), 1000)
        cells = known_where(ns != NO_TIME, whole).cast(pl.String) + _DECIMALS.gather(rest)
        if (negative := (ns < 0) & (ns != NO_TIME)).any():
            signed = self._guarded(("-" + cells).to_frame()).to_series()
            return signed.zip_with(pl.Series(negative), cells)
        return cells

    def _executions(self, tasks: Tasks, kinds: pl.DataFrame) -> pl.DataFrame:
        context, counted = tasks.context, tasks.pmu != NO_ROW
        columns = {
            "start": pl.Series(tasks.start),
            "end": pl.Series(tasks.end),
            "task": pl.Series(tasks.id),
            "context": known_where(context != NO_ID, context),
        }
        for column in self._device.pmu.columns(tasks):
            if column.title:
                columns[column.title] = known_where(counted, column.values.round(3))
        return kinds[tasks.kind].hstack(pl.DataFrame(columns))

    def _collectives(self, piece: slice, kinds: pl.DataFrame) -> pl.DataFrame:
        own = self._device.collectives
        columns = {name: getattr(own, name)[piece] for name in ("start", "end", "number", "execution")}
        return kinds[own.kind[piece]].hstack(pl.DataFrame(columns)).with_columns(name=collective_name())

    def _operators_and_collectives(self) -> Iterator[pl.DataFrame]:
        """By their start. No piece is empty."""
        tasks, collectives = self._device.tasks, self._device.collectives
        is_listed = tasks.of_kinds(lambda kind: kind.is_listed, bool)
        listed = [kind if kept else None for kind, kept in zip(tasks.kinds, is_listed, strict=True)]
        operator_kinds = self._guarded(by_kind(listed, **_OPERATOR_FACTS, **_DETAIL_FACTS))
        collective_kinds = self._guarded(by_kind(collectives.kinds, **_COLLECTIVE_FACTS))
        for of_tasks, of_collectives in _merged_pieces(tasks.start, collectives.start):
            rows = of_tasks.start + np.flatnonzero(is_listed[tasks.kind[of_tasks]])
            frame = self._executions(tasks.take(rows), operator_kinds)
            if of_collectives.start < of_collectives.stop:
                both = [frame, self._collectives(of_collectives, collective_kinds)]
                frame = pl.concat(both, how="diagonal").sort("start", maintain_order=True)
            if len(frame):
                yield frame

    def op_summary(
        self, pmu_titles: list[str], model_name: str | None, iteration: int | None
    ) -> Iterator[pl.DataFrame]:
        """The last two arguments are for the export of one iteration."""
        lead, infer_id = [pl.lit(self._device.number).alias("device")], []
        if iteration is not None:
            name = self._guarded(pl.DataFrame({"name": [model_name]}, {"name": pl.String})).item()
            lead.append(pl.lit(name, pl.String).alias("model_name"))
            infer_id.append(pl.when(pl.col("task").is_null()).then(0).otherwise(pl.lit(iteration, pl.UInt64)))
        own_titles = {column.title for column in self._device.pmu.layout}
        figures = [
            pl.col(title) if title in own_titles else pl.lit(None, pl.Int64).alias(title) for title in pmu_titles
        ]
        waits = _Waits()
        for frame in self._operators_and_collectives():
            start = frame["start"].to_numpy()
            duration = (frame["end"].to_numpy() - start) / 1000
            times = {"start": self._times(start), "duration": duration, "wait": waits.of(start, duration)}
            ids: list[Any] = ["model", "task", "stream", *infer_id]
            yield frame.with_columns(pl.DataFrame(times).get_columns()).select(
                *lead, *ids, "name", "type", "state", "engine", *times, *_DETAIL_FACTS, "context", *figures
            )

    def _device_column(self, length: int) -> pl.Series:
        return pl.Series(np.full(length, self._device.number))

    def task_time(self) -> Iterator[pl.DataFrame]:
        kinds = self._guarded(by_kind(self._device.tasks.kinds, **_TASK_FACTS))
        for _, tasks in self._device.tasks.pieces(lambda kind: not kind.hidden):
            ids = [self._device_column(len(tasks)), *kinds[tasks.kind].get_columns(), pl.Series(tasks.id)]
            times = [pl.Series(ints(tasks.duration) / 1000), self._times(tasks.start), self._times(tasks.end)]
            yield _side_by_side(ids + times)

    def _reduce_columns(self, steps: Iterations, most: int) -> Iterator[pl.Series]:
        spans = steps.reduces
        place = np.arange(len(spans.row)) - spans.row.searchsorted(spans.row)
        start, end = np.full((2, most, len(steps)), NO_TIME)
        start[place, spans.row], end[place, spans.row] = spans.start, spans.end
        times, durations = self._times(start.ravel()), _between(start.ravel(), end.ravel())
        for first in range(0, start.size, len(steps)):
            yield times.slice(first, len(steps))
            yield durations.slice(first, len(steps))

    def step_trace(self, most_reduces: int) -> Iterator[pl.DataFrame]:
        at_a_time = max(ROWS_AT_A_TIME // (1 + most_reduces // 8), 1)  # each all-reduce widens the rows
        for first in range(0, len(self._device.iterations), at_a_time):
            steps = self._device.iterations.take(slice(first, first + at_a_time))
            waiting_since = np.where(steps.previous_end == NO_TIME, steps.forward, steps.previous_end)
            yield _side_by_side(
                [
                    self._device_column(len(steps)),
                    pl.Series(steps.number),
                    *map(self._times, (steps.forward, steps.backward, steps.end)),
                    _between(steps.start, steps.end),
                    _between(steps.forward, steps.backward),
                    _between(steps.backward, steps.end),
                    _between(waiting_since, steps.forward),
                    pl.Series(steps.model),
                    *self._reduce_columns(steps, most_reduces),
                ]
            )
