"""The rows of the Parquet tables for a run that was read from CSV or a database."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from dumpview.prof.formats.codes import NA
from dumpview.prof.formats.details import Detailed
from dumpview.prof.render.frames import Fact, by_kind
from dumpview.prof.render.parquet_tables import StepFinder, element_bytes
from dumpview.prof.runs import COMMUNICATION, DeviceRun

_FACTS = {
    "name": Fact(pl.String, lambda kind: kind.name),
    "op_type": Fact(pl.String, lambda kind: kind.type),
    "engine": Fact(pl.String, lambda kind: None if kind.engine == NA else kind.engine),
    "input_shapes": Fact(pl.String, lambda kind: kind.shapes),
    "input_data_types": Fact(pl.String, lambda kind: kind.data_types),
}


def _launches(device: DeviceRun) -> Iterator[pl.DataFrame]:
    kinds = by_kind(device.kinds, **_FACTS)
    for piece in device.launches():
        figures = {f"{pipe if '_' in pipe else f'aic_{pipe}'}_ratio": share for pipe, share in piece.pipes.items()}
        figures |= {f"{side}_total_time_ns": time for side, time in piece.core_times.items()}
        yield (
            kinds[piece.kind]
            .hstack([pl.Series(name, values, nan_to_null=True) for name, values in figures.items()])
            .with_columns(
                start_ns=pl.lit(None, pl.Int64) if piece.start is None else pl.Series(piece.start),
                duration_ns=pl.Series(np.rint(piece.duration).astype(np.int64)),
            )
            .with_columns(end_ns=pl.col("start_ns") + pl.col("duration_ns"))
        )


def _details(export: Detailed, table: str, device: DeviceRun | None) -> Iterator[pl.DataFrame]:
    for name, frame in export.tables:
        if name != table:
            continue
        if device and device.number is not None and "device" in frame:
            yield frame.filter(pl.col("device").fill_null(device.number) == device.number)
        elif not device or len(export.run.devices) == 1 or table != "tasks":
            yield frame


def _filled(frame: pl.DataFrame, details: Iterator[pl.DataFrame], keys: list[str]) -> pl.DataFrame:
    """Rows that the keys cannot tell apart get no details, as these might be another row's."""
    for more in details:
        if set(keys) <= set(more.columns):
            shared = [name for name in more.columns if name in frame and name not in keys]
            frame = frame.join(more.unique(keys, keep="none"), on=keys, how="left", maintain_order="left")
            frame = frame.with_columns(pl.coalesce(name, f"{name}_right") for name in shared)
            frame = frame.drop(f"{name}_right" for name in shared)
    return frame


def _with_steps(frame: pl.DataFrame, device: DeviceRun) -> pl.DataFrame:
    if device.steps is None or frame["start_ns"].has_nulls():
        return frame
    return frame.with_columns(**StepFinder(device.steps).at(frame["start_ns"].to_numpy()))


def _with_sizes(frame: pl.DataFrame) -> pl.DataFrame:
    if "data_type" not in frame:
        return frame
    sizes = {name: element_bytes(name) for name in frame["data_type"].drop_nulls().unique()}
    size = pl.col("data_type").replace_strict(sizes, default=None, return_dtype=pl.Int64)
    return frame.with_columns(size_bytes=pl.col("element_count") * size)


def of_device(export: Detailed, device: DeviceRun) -> dict[str, list[pl.DataFrame]]:
    """By table."""
    tables = {"operators": [], "communication": [], "tasks": list(_details(export, "tasks", device))[:1]}
    if pieces := list(_launches(device)):
        launches, is_collective = pl.concat(pieces), pl.col("engine").eq_missing(COMMUNICATION)
        operators = launches.filter(~is_collective)
        tables["operators"] = [_filled(operators, _details(export, "operators", device), ["start_ns", "name"])]
        collectives = launches.filter(is_collective).drop("name")  # a run names a collective by its type
        named = (
            frame.join(operators, on=["start_ns", "name"], how="anti")  # op_summary lists both
            for frame in _details(export, "communication", device)
            if "name" in frame
        )
        collectives = _filled(collectives, named, ["start_ns"])
        tables["communication"] = [_with_sizes(collectives)]
    return {table: [_with_steps(frame, device) for frame in frames] for table, frames in tables.items()}


def calls(export: Detailed) -> list[pl.DataFrame]:
    return list(_details(export, "calls", None))
