"""A capture's partitions of the Parquet tables, which many captures share."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from dumpview.io.signals import HeldSignals
from dumpview.io.writing import OutputError
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats.details import Detailed
from dumpview.prof.render import parquet_exported
from dumpview.prof.render import parquet_tables as tables
from dumpview.prof.render.export import partition_name

_HOST = -1  # also for a device with no number; a word would make text of that column


class _Partition(NamedTuple):
    table: str
    device: int
    frames: Iterable[pl.DataFrame]


def _partitions(profile: Profile) -> Iterator[_Partition]:
    yield _Partition("calls", _HOST, tables.calls(profile))
    of_devices = {"operators": tables.operators, "tasks": tables.tasks, "communication": tables.communication}
    for table, frames_of in of_devices.items():
        for device in profile.devices:
            yield _Partition(table, device.number, frames_of(device))
        if not profile.devices:
            yield _Partition(table, _HOST, [])


def _exported_partitions(export: Detailed) -> Iterator[_Partition]:
    yield _Partition("calls", _HOST, parquet_exported.calls(export))
    for device in export.run.devices:
        for table, frames in parquet_exported.of_device(export, device).items():
            yield _Partition(table, _HOST if device.number is None else device.number, frames)
    if not export.run.devices:
        yield from (_Partition(table, _HOST, []) for table in tables.SCHEMAS if table != "calls")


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


def _write_partition(folder: Path, partition: _Partition, rank: int | None) -> None:
    schema = tables.SCHEMAS[partition.table]
    folder.mkdir(parents=True)
    for number, frame in enumerate(partition.frames):
        ranked = frame.with_columns(rank=pl.lit(rank))
        _write_file(folder / f"part-{number}.parquet", _conformed(ranked, schema))
    if not any(folder.iterdir()):  # readers need a file to learn the columns from
        _write_file(folder / "part-0.parquet", pl.DataFrame(schema=schema))


def _refuse_to_replace(target: Path) -> None:
    if os.path.lexists(target):
        raise OutputError(f"{target}: it is already there, and an export replaces nothing")


def _publish(stage: Path, targets: dict[str, Path]) -> None:
    """All or none. A folder cannot be renamed over one with files, so only one of two rivals gets the first table."""
    moved = []
    try:
        for table, target in targets.items():
            target.parent.mkdir(exist_ok=True)
            try:
                (stage / table).rename(target)
            except OSError:
                _refuse_to_replace(target)
                raise
            moved.append(table)
    except (OSError, OutputError):
        for table in moved:
            targets[table].rename(stage / table)
        raise


def export_parquet(read: Profile | Detailed, directory: Path, capture_name: str) -> list[Path]:
    """Gives the capture's folder in each table."""
    if isinstance(read, Profile):
        partitions, rank = _partitions(read), read.capture.rank
    else:
        partitions, rank = _exported_partitions(read), read.run.rank
    targets = {table: directory / table / partition_name(capture_name) for table in tables.SCHEMAS}
    for target in targets.values():
        _refuse_to_replace(target)
    try:
        with HeldSignals() as signals:
            directory.mkdir(parents=True, exist_ok=True)
            stage = Path(tempfile.mkdtemp(prefix=".dumpview-", dir=directory))
            try:
                with signals.interruptible():
                    for partition in partitions:
                        folder = stage / partition.table / f"device={partition.device}"
                        _write_partition(folder, partition, rank)
                _publish(stage, targets)
            finally:
                shutil.rmtree(stage, ignore_errors=True)
    except OSError as error:
        why = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror or error
        raise OutputError(f"{directory}: cannot write it ({why})") from None
    return list(targets.values())
