"""A capture's partitions of the Parquet tables, from raw data or from an export."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats.codes import NA
from dumpview.prof.formats.exported.details import Detailed
from dumpview.prof.render import parquet_tables as tables
from dumpview.prof.render.export import partition_name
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


def _exported_tables(export: Detailed, device: DeviceRun) -> dict[str, list[pl.DataFrame]]:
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


_HOST = -1  # also for a device with no number; a word would make text of that column


def _partitions(read: Profile | Detailed) -> Iterator[tuple[str, int, Iterable[pl.DataFrame]]]:
    """Each is a table, a device and its rows."""
    if isinstance(read, Profile):
        yield "calls", _HOST, tables.calls(read)
        for device in read.devices:
            yield "operators", device.number, tables.operators(device)
            yield "tasks", device.number, tables.tasks(device)
            yield "communication", device.number, tables.communication(device)
        return
    yield "calls", _HOST, _details(read, "calls", None)
    for own in read.run.devices:
        for table, frames in _exported_tables(read, own).items():
            yield table, _HOST if own.number is None else own.number, frames


def _conformed(frame: pl.DataFrame, schema: tables.Schema) -> pl.DataFrame:
    """With every column of the schema. Those that the frame lacks share their nulls."""
    nulls = {dtype: pl.repeat(None, len(frame), dtype=dtype, eager=True) for dtype in set(schema.values())}
    # Only a garbled unsigned number can be too large for its column, and it becomes null.
    present = {name: frame[name].cast(dtype, strict=False) for name, dtype in schema.items() if name in frame}
    return pl.DataFrame({name: present.get(name, nulls[dtype]) for name, dtype in schema.items()})


def _write_file(path: Path, frame: pl.DataFrame) -> None:
    data = io.BytesIO()  # so that a full disk is an OSError of ours, whatever Polars would make of it
    frame.write_parquet(data)
    path.write_bytes(data.getbuffer())


def _write_partition(folder: Path, schema: tables.Schema, frames: Iterable[pl.DataFrame]) -> None:
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames):
        _write_file(folder / f"part-{number}.parquet", _conformed(frame, schema))
    if not any(folder.iterdir()):  # readers need a file to learn the columns from
        _write_file(folder / "part-0.parquet", pl.DataFrame(schema=schema))


def export_parquet(read: Profile | Detailed, folder: Path, capture_name: str) -> None:
    rank = pl.lit(read.capture.rank if isinstance(read, Profile) else read.run.rank)
    own = {table: folder / table / partition_name(capture_name) for table in tables.SCHEMAS}
    for table, device, frames in _partitions(read):
        ranked = (frame.with_columns(rank=rank) for frame in frames)
        _write_partition(own[table] / f"device={device}", tables.SCHEMAS[table], ranked)
    for table, schema in tables.SCHEMAS.items():
        if not own[table].exists():
            _write_partition(own[table] / f"device={_HOST}", schema, [])
