"""The PMU's figures, a row for each: most of a database. They go in as one wide row a task, and SQLite splits it."""

import numpy as np

from dumpview.model.columns import group_rows, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.prof.analysis.joins import NO_ROW
from dumpview.prof.analysis.profile import Device
from dumpview.prof.render.database.writer import Table, Writer

_PMU = Table("TASK_PMU_INFO(globalTaskId, name, value NUMERIC)")
_TASKS_AT_A_TIME = 1 << 15


def _write_figures(writer: Writer, task_ids: Array, figures: dict[int, Array]) -> None:
    """`figures` are by the id of their name. Those that are 0 throughout need not be bound."""
    columns = ", ".join(f"figure{place} BLOB" for place in range(len(figures)))  # BLOB converts nothing
    wide = Table(f"temp.figures{len(figures)}(task, {columns})")
    bound, selects = {"task": task_ids}, []
    for column, (name_id, values) in zip(wide.columns[1:], figures.items(), strict=True):
        if values.any():
            bound[column] = values
        selects.append(f"SELECT task, {name_id}, {column if column in bound else 0} FROM {wide.name}")
    writer.add_columns(wide, **bound)
    writer.create(_PMU)
    writer.execute(f"INSERT INTO {_PMU.name} {' UNION ALL '.join(selects)}")
    writer.execute(f"DELETE FROM {wide.name}")


def write_pmu(writer: Writer, device: Device, task_ids: Array) -> None:
    for start in range(0, len(device.tasks), _TASKS_AT_A_TIME):
        rows = start + np.flatnonzero(device.tasks.pmu[start : start + _TASKS_AT_A_TIME] != NO_ROW)
        if not len(rows):
            continue
        columns = {one.name: one.values for one in device.pmu.columns(device.tasks.take(rows)) if one.name}
        figures = {
            writer.text_id(name): values * 1000 if name.endswith("_time") else values  # in ns
            for name, values in columns.items()
        }
        # Most tasks use only the cube cores or only the vector cores, and have zeros for the others.
        sides_used = [values != 0 for name, values in columns.items() if name.endswith("total_cycles")]
        for alike in rows_by_group(group_rows(*sides_used)[1]):
            _write_figures(writer, task_ids[rows[alike]], {name: values[alike] for name, values in figures.items()})
