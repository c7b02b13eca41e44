"""The columns of an export that a `Run` has no use for, under the names that they have in the Parquet tables."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import polars as pl

from dumpview.formats import other_content
from dumpview.formats.other_content import column_key
from dumpview.model.errors import InputError
from dumpview.prof.formats import codes
from dumpview.prof.formats.exported import cells
from dumpview.prof.formats.exported.database import Database, open_database
from dumpview.prof.formats.exported.finding import OUTPUT_FOLDERS, exports_of, sibling, slices_of
from dumpview.prof.formats.exported.reading import read_export
from dumpview.prof.formats.exported.sheets import Sheet
from dumpview.prof.formats.notices import FileReport, ignore
from dumpview.prof.formats.packed import CapturePath, as_file
from dumpview.prof.formats.spreadsheet import decimal_mark
from dumpview.prof.runs import Run

_TEXTS = {"name", "kernel_name", "engine", "op_state", "hf32_eligible", *codes.TENSOR_COLUMNS}
# By the key of a column's title. Other columns have the same key as their name here.
_TITLES = {
    "deviceid": "device",
    "opname": "name",
    "kerneltype": "engine",
    "blockdim": "block_num",
    "mixblockdim": "mix_block_num",
    "aicoretimeus": "aic_total_time_ns",
    "aivtimeus": "aiv_total_time_ns",
    "cubeutilization": "cube_utilization_percent",
    "tasktimeus": "duration_ns",
    **dict.fromkeys(("taskstarttimeus", "starttimeus", "taskstartus"), "start_ns"),
}
_SPAN = {"startNs": "start_ns", "endNs": "end_ns", "connectionId": "connection_id"}


class Detailed(NamedTuple):
    run: Run
    tables: list[tuple[str, pl.DataFrame]]  # each with the Parquet table that it adds to, and the best first


def _name_of(key: str, names: Mapping[str, str]) -> str | None:
    """The figures of a chip with one kind of core count as the cube side's."""
    plain = key.removesuffix("gbs").replace("timeus", "timens").replace("exe", "")
    return _TITLES.get(key) or names.get(plain) or names.get(f"aic{plain}")


def _parsed(column: pl.Series) -> pl.Series:
    if column.name in _TEXTS:
        return column.replace({cell: cells.text(cell).strip('"') for cell in column.unique() if cell})
    if column.name == "start_ns":
        return pl.Series(column.name, cells.times(column))
    values = pl.Series(column.name, cells.numbers(column, decimal_mark(cells.sample(column))), nan_to_null=True)
    return (values * 1000).round() if column.name.endswith("_ns") else values


def _from_table(path: CapturePath, names: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    def pick(keys: list[str]) -> dict[str, int] | None:
        places = {name: place for place, key in enumerate(keys) if (name := _name_of(key, names))}
        return places if "start_ns" in places else None

    for part in slices_of(path):
        for piece in Sheet(part, pick, ignore).pieces():  # reading the run has reported any damage
            yield pl.DataFrame([_parsed(column) for column in piece.drop("line")])


def _frame(database: Database, table: str, numbers: Mapping[str, str], **texts: str) -> pl.DataFrame:
    """Both mappings lead from the database's column to ours."""
    names = {**numbers, **texts}
    frame = pl.DataFrame(dict(zip(names.values(), database.integers(table, list(names)), strict=True)))
    for name in texts.values():
        found = {id_: database.text(id_).strip('"') for id_ in frame[name].unique()}
        frame = frame.with_columns(pl.col(name).replace_strict(found, default=None, return_dtype=pl.String))
    return frame.with_columns(pl.col(*numbers.values()).replace(-1, None))


def _named(name: str, names: Mapping[int, str]) -> pl.Expr:
    return pl.col(name).replace_strict(names, default=pl.col(name).cast(pl.String), return_dtype=pl.String)


def _from_database(database: Database) -> Iterator[tuple[str, pl.DataFrame]]:
    ids = {"streamId": "stream_id", "taskId": "task_id", "contextId": "context_id", "modelId": "model_id"}
    tasks = _frame(database, "TASK", {**_SPAN, **ids, "deviceId": "device", "globalTaskId": "id"}, taskType="task_type")
    described = _frame(
        database,
        "COMPUTE_TASK_INFO",
        {"globalTaskId": "id", "blockNum": "block_num", "mixBlockNum": "mix_block_num", "blockDim": "blocks"},
        name="name",
        opState="op_state",
        hf32Eligible="hf32_eligible",
        inputFormats="input_formats",
        outputShapes="output_shapes",
        outputDataTypes="output_data_types",
        outputFormats="output_formats",
    ).with_columns(pl.coalesce("block_num", "blocks"))  # the older name, which now means something else
    yield "operators", tasks.join(described.unique("id"), on="id")
    yield "tasks", tasks.filter(pl.col("task_type").ne_missing("MsTx"))
    calls = _frame(database, "CANN_API", {**_SPAN, "type": "level", "globalTid": "thread_id"}, name="name")
    yield "calls", calls.with_columns(_named("level", codes.LEVELS), pl.col("thread_id") % (1 << 32))
    sizes = {"count": "element_count", "dataType": "data_type", "rankSize": "rank_count"}
    texts = {"opName": "name", "groupName": "group_name", "algType": "algorithm"}
    collectives = _frame(database, "COMMUNICATION_OP", {**_SPAN, **sizes, "deviceId": "device"}, **texts)
    yield "communication", collectives.with_columns(_named("data_type", codes.HCCL_DATA_TYPES))


def _cleaned(frame: pl.DataFrame) -> pl.DataFrame:
    """With nulls for what is unknown, and without rows whose times make no sense."""
    ids = [pl.col(name).replace(codes.NO_ID, None) for name in ("model_id", "context_id") if name in frame]
    frame = frame.with_columns(pl.col(pl.String).replace(cells.NO_VALUE, None), *ids).filter(pl.col("start_ns") >= 0)
    if "hf32_eligible" in frame:
        frame = frame.with_columns(pl.col("hf32_eligible") == "YES")
    if "block_num" in frame:  # level 0 has zeros for both
        blocks = [name for name in ("block_num", "mix_block_num") if name in frame]
        frame = frame.with_columns(pl.when(pl.col("block_num") > 0).then(name).alias(name) for name in blocks)
    if "duration_ns" in frame:
        frame = frame.with_columns(end_ns=pl.col("start_ns") + pl.col("duration_ns").cast(pl.Int64))
    if "end_ns" in frame:
        frame = frame.with_columns(duration_ns=pl.col("end_ns") - pl.col("start_ns")).filter(pl.col("duration_ns") >= 0)
    return frame


def read_detailed(path: CapturePath, report: FileReport, *, columns: list[str]) -> Detailed:
    """`path` is as for `read_export`, and `columns` are the names of the wanted columns."""
    run, names = read_export(path, report), {column_key(name): name for name in columns}
    files = exports_of(path).files if path.is_dir() else [path]
    databases = [file for file in files if other_content.kind_of_file(as_file(file)) == other_content.DATABASE]
    main = next((file for file in files if run.read_from.startswith(file.name)), files[0])
    tables: list[tuple[str, pl.DataFrame]] = []

    def add(file: CapturePath, read: Callable[[CapturePath], list[tuple[str, pl.DataFrame]]]) -> None:
        try:
            tables.extend((table, _cleaned(frame)) for table, frame in read(file) if frame.height)
        except InputError as error:
            report("warning", file, f"{str(error).removeprefix(f'{file}: ')}; the columns that it adds are null")

    def of_table(file: CapturePath, *wanted: str) -> list[tuple[str, pl.DataFrame]]:
        pieces = list(_from_table(file, names))
        return [(table, pl.concat(pieces, how="diagonal")) for table in wanted if pieces]

    def of_database(file: CapturePath) -> list[tuple[str, pl.DataFrame]]:
        with open_database(file, ignore) as database:
            return list(_from_database(database))

    if main not in databases:
        add(main, lambda file: of_table(file, "operators", "communication"))
        if tasks := sibling(main, "task_time", of_one_capture=path.is_dir() or main.parent.name in OUTPUT_FOLDERS):
            add(tasks, lambda file: of_table(file, "tasks"))
    for file in [main] if main in databases else databases[:1]:
        add(file, of_database)
    return Detailed(run, tables)
