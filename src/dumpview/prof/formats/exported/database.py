"""msprof_*.db, the vendor's or ours. It is only read, and nothing is left beside it."""

import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from dumpview.formats.other_content import column_key
from dumpview.io.paths import open_stream
from dumpview.io.stream import PIECE
from dumpview.model.columns import group_rows, ranks_in_groups
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError
from dumpview.model.names import counted
from dumpview.prof.formats.codes import LEVELS, NA, NO_ENGINES
from dumpview.prof.formats.exported import rows as launch_rows
from dumpview.prof.formats.exported.rows import NO_DEVICE, NO_STEP, Rows, figure_of, operator_kind
from dumpview.prof.formats.notices import FileReport
from dumpview.prof.formats.packed import CapturePath, as_file
from dumpview.prof.runs import COMMUNICATION, CallTotal, DeviceRun, OperatorKind, Spans, Steps

_PAGE = 1 << 17  # rows
_IS_SOUND = "typeof(startNs) = 'integer' AND typeof(endNs) = 'integer' AND startNs BETWEEN 0 AND endNs"
_IS_TASK = f"{_IS_SOUND} AND typeof(deviceId) = 'integer'"


@contextmanager
def _on_disk(path: CapturePath) -> Iterator[Path]:
    """SQLite needs a file of its own, which one that is packed is not."""
    with ExitStack() as stack:
        stream = stack.enter_context(open_stream(as_file(path)))
        if isinstance(path, Path) and stream.packed_size is None:
            yield path
            return
        copy = Path(stack.enter_context(TemporaryDirectory(prefix="dumpview-"))) / "copy.db"
        with copy.open("wb") as file:
            file.writelines(iter(lambda: stream.read(PIECE), b""))
        yield copy


def _require_whole(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(100)
    page_size, pages = int.from_bytes(head[16:18], "big"), int.from_bytes(head[28:32], "big")
    stated, size = pages * (1 << 16 if page_size == 1 else page_size), path.stat().st_size
    if size < stated and head[24:28] == head[92:96]:  # else the count of pages is out of date
        raise InputError(f"the database is cut: it has {size:,} of its {stated:,} bytes")


@contextmanager
def open_database(path: CapturePath, report: FileReport) -> Iterator["Database"]:
    try:
        with _on_disk(path) as file:
            _require_whole(file)
            if (log := file.with_name(f"{file.name}-wal")).is_file() and log.stat().st_size:
                report("warning", path, f"it is still being written, or was not closed; {log.name} is not read")
            with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
                yield Database(connection, path, report)
    except sqlite3.Error as error:
        raise InputError(f"{path}: the database cannot be read ({error})") from None
    except UnicodeDecodeError:  # SQLite's own message quotes the bad byte
        raise InputError(f"{path}: the database cannot be read (the description of a table is damaged)") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class Database:
    def __init__(self, connection: sqlite3.Connection, path: CapturePath, report: FileReport) -> None:
        self._execute, self._path, self._report = connection.execute, path, report
        connection.text_factory = self._decode
        connection.execute("PRAGMA trusted_schema = OFF")
        self._tables = {name for (name,) in self._execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if "STRING_IDS" not in self._tables or not self._tables & {"TASK", "CANN_API"}:
            raise InputError("it is an SQLite database, but not msprof's: it lacks the tables STRING_IDS and TASK")
        self._texts: dict[Any, str] = {}
        self._codes: dict[OperatorKind, int] = {}

    def _decode(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            self._report("problem", self._path, "a text in it is damaged; its bad bytes are shown as \\xNN")
            return data.decode(errors="backslashreplace")

    def _rows(self, table: str, columns: str, rest: str = "") -> Iterator[Any]:
        """A table exists only if it has rows."""
        return self._execute(f"SELECT {columns} FROM {table} {rest}") if table in self._tables else iter(())

    def _columns(self, table: str) -> set[str]:
        return {name for (name,) in self._execute("SELECT name FROM pragma_table_info(?)", [table])}

    def _integers(self, table: str, columns: list[str], rest: str = "") -> list[Array]:
        listed = ", ".join(f"ifnull(CAST({column} AS INTEGER), -1)" for column in columns)
        values = np.fromiter(chain.from_iterable(self._rows(table, listed, rest)), np.int64)
        return list(values.reshape(-1, len(columns)).T)

    def text(self, id_: Any) -> str:
        if id_ not in self._texts:
            found = self._execute("SELECT value FROM STRING_IDS WHERE id = ?", [id_]).fetchone()
            self._texts[id_] = str(found[0]) if found and found[0] is not None else NA
        return self._texts[id_]

    def _ids_of(self, *texts: str) -> str:
        """For `IN`."""
        found = self._execute(f"SELECT id + 0 FROM STRING_IDS WHERE value IN ({', '.join('?' * len(texts))})", texts)
        return f"({', '.join(str(id_) for (id_,) in found if id_ is not None)})"

    def _code(self, kind: OperatorKind) -> int:
        return self._codes.setdefault(kind, len(self._codes))

    def integers(self, table: str, columns: list[str]) -> list[Array]:
        """-1 for NULL, and for a column that this version lacks."""
        present = self._columns(table)
        return self._integers(table, [column if column in present else "NULL" for column in columns])

    def rank(self) -> int | None:
        ranks = {rank for (rank,) in self._rows("RANK_DEVICE_MAP", "rankId") if isinstance(rank, int) and rank >= 0}
        return min(ranks, default=None)

    def chips(self) -> dict[int, str]:
        return {number: str(name) for number, name in self._rows("NPU_INFO", "id, name") if isinstance(number, int)}

    def calls(self) -> list[CallTotal]:
        levels = {id_: str(name) for id_, name in self._rows("ENUM_API_TYPE", "id, name")} | LEVELS
        figures = "name, type, count(*), total(endNs - startNs), max(endNs - startNs)"
        calls = [
            CallTotal(self.text(name), levels.get(level, str(level)), count, total, most)
            for name, level, count, total, most in self._rows("CANN_API", figures, f"WHERE {_IS_SOUND} GROUP BY 1, 2")
        ]
        return sorted(calls, key=lambda call: (call.name.encode(), call.level))

    def _main_waits(self) -> str | None:
        """A query for the ids of the waits on a collective's main stream. Its other streams only wait for that one."""
        info, waits = self._columns("COMMUNICATION_TASK_INFO"), self._ids_of("Notify_Wait", "NOTIFY_WAIT")
        if info >= {"isMaster", "taskType", "globalTaskId"}:
            return f"SELECT globalTaskId FROM COMMUNICATION_TASK_INFO WHERE isMaster AND taskType IN {waits}"
        if "connectionId" not in self._columns("COMMUNICATION_OP") & self._columns("TASK"):
            return None
        # Level 0 does not mark the main stream. It is the one whose task ends the collective.
        tasks, type_, lane = "TASK", "taskType", "connectionId, deviceId, streamId"
        if info >= {"taskType", "globalTaskId"}:
            tasks, type_ = "COMMUNICATION_TASK_INFO AS info JOIN TASK USING (globalTaskId)", "info.taskType"
            lane += ", planeId" if "planeId" in info else ""
        ends = "(connectionId, endNs) IN (SELECT connectionId, endNs FROM COMMUNICATION_OP)"
        is_main = f"({lane}) IN (SELECT {lane} FROM {tasks} WHERE {ends})"
        return f"SELECT globalTaskId FROM {tasks} WHERE {type_} IN {waits} AND {is_main}"

    def waits(self) -> dict[int, Spans]:
        """By device."""
        if not (ids := self._main_waits()):
            return {}
        rest = f"WHERE {_IS_TASK} AND globalTaskId IN ({ids}) ORDER BY startNs"
        device, start, end = self._integers("TASK", ["deviceId", "startNs", "endNs"], rest)
        return {number: Spans(start[device == number], end[device == number]) for number in self._device_numbers()}

    def _device_numbers(self) -> list[int]:
        with_tasks = {number for (number,) in self._rows("TASK", "DISTINCT deviceId") if isinstance(number, int)}
        return sorted(with_tasks | self.chips().keys())

    def steps(self, device: DeviceRun) -> Steps | None:
        """PyTorch's steps. They overlap when the host runs ahead, and a launch then belongs to the earlier one."""
        number, start, end = self._integers("STEP_TIME", ["id", "startNs", "endNs"], f"WHERE {_IS_SOUND} ORDER BY 2")
        pieces = device.launches() if len(number) else ()
        parts = [{"start": one.start, "duration": one.duration} for one in pieces if one.start is not None]
        if not parts:
            return None
        rows = launch_rows.joined(parts)
        place = np.maximum.accumulate(end).searchsorted(rows["start"], "right").clip(max=len(end) - 1)
        is_inside = (start[place] <= rows["start"]) & (rows["start"] < end[place])
        return launch_rows.steps_of(rows | {"step": np.where(is_inside, number[place], NO_STEP)})

    def _operators(self) -> Rows:
        """With `task`, the globalTaskId, which the executions of one task share. In order of their start."""
        described = ["globalTaskId", "name", "opType", "taskType", "inputShapes", "inputDataTypes"]
        ids, *texts = self._integers("COMPUTE_TASK_INFO", described, "ORDER BY globalTaskId")
        columns = ["globalTaskId", "deviceId", "startNs", "endNs", "taskType"]
        task, device, start, end, type_ = self._integers("TASK", columns, f"WHERE {_IS_TASK} ORDER BY startNs")
        is_operator = np.isin(task, ids)
        rows = {"task": task, "device": device, "start": start, "duration": (end - start).astype(float), "kind": type_}
        launch_rows.keep(rows, is_operator)
        places = ids.searchsorted(rows["task"])
        keys = [column[places] for column in texts] + [rows["kind"]]
        firsts, group = group_rows(*keys)
        kinds = [self._kind(*ids) for ids in zip(*(column[firsts].tolist() for column in keys), strict=True)]
        rows["kind"] = np.array([self._code(kind) for kind in kinds], np.int32)[group]
        self._add_figures(rows)
        launch_rows.keep(rows, np.array([kind.engine not in NO_ENGINES for kind in kinds], bool)[group])
        del rows["task"]
        return rows

    def _kind(self, *ids: int) -> OperatorKind:
        name, type_, engine, shapes, data_types, task_type = map(self.text, ids)
        engine = launch_rows.known(engine) or task_type
        return operator_kind(name, type_=type_, engine=engine, shapes=shapes, data_types=data_types)

    def _add_figures(self, rows: Rows) -> None:
        """TASK_PMU_INFO has a row for each execution and figure, and only their order tells which is whose."""
        if "TASK_PMU_INFO" not in self._tables or not len(rows["task"]):
            return
        texts = self._execute("SELECT id + 0, value FROM STRING_IDS WHERE value LIKE '%ratio%' OR value LIKE '%time'")
        names = {id_: figure for id_, text in texts if (figure := figure_of(column_key(str(text))))}
        order = rows["task"].argsort(kind="stable")
        ids, firsts, executions = np.unique(rows["task"][order], return_index=True, return_counts=True)
        seen: dict[int, Array] = {}
        rest = f"WHERE name IN ({', '.join(map(str, names))}) AND typeof(value) IN ('integer', 'real')"
        cursor = self._execute(
            f"SELECT ifnull(globalTaskId + 0, -1), name + 0, value FROM TASK_PMU_INFO NOT INDEXED {rest}"
        )
        while len(page := np.fromiter(chain.from_iterable(islice(cursor, _PAGE)), float)):
            task, name, value = page.reshape(-1, 3).T
            places = ids.searchsorted(task.astype(np.int64)).clip(max=len(ids) - 1)
            for id_ in np.unique(name).astype(int).tolist():
                if id_ not in seen:
                    seen[id_], rows[names[id_]] = np.zeros(len(ids), np.int32), np.full(len(order), np.nan)
                is_own = (name == id_) & (ids[places] == task)
                own = places[is_own]
                execution = seen[id_][own] + ranks_in_groups(own)
                np.add.at(seen[id_], own, 1)
                fits = execution < executions[own]
                rows[names[id_]][order[firsts[own[fits]] + execution[fits]]] = value[is_own][fits]
        for id_, counts in seen.items():
            if names[id_].startswith("time "):  # it would be held against the duration of another execution
                rows[names[id_]][order[np.repeat(counts != executions, executions)]] = np.nan

    def _collectives(self) -> Rows:
        present = self._columns("COMMUNICATION_OP")
        # At level 0 the type is N/A, and only the name tells it.
        type_or_name = f"CASE WHEN opType NOT IN {self._ids_of(NA, '')} THEN opType ELSE opName END"
        name = type_or_name if "opType" in present else "opName"
        columns = [name, "startNs", "endNs", "deviceId" if "deviceId" in present else "opId"]
        text, start, end, device = self._integers("COMMUNICATION_OP", columns, f"WHERE {_IS_SOUND}")
        if len(device) and "deviceId" not in present:
            device = self._devices_of_collectives(device)
        ids, group = np.unique(text, return_inverse=True)
        names = map(self.text, ids.tolist())
        kinds = (operator_kind(one, type_="", engine=COMMUNICATION, shapes="", data_types="") for one in names)
        kind = np.array(list(map(self._code, kinds)), np.int32)[group]
        return {"device": device, "start": start, "duration": (end - start).astype(float), "kind": kind}

    def _devices_of_collectives(self, ids: Array) -> Array:
        """In the older schema only their tasks name a device."""
        if len(numbers := self._device_numbers()) == 1:
            return np.full(len(ids), numbers[0])
        rest = "JOIN TASK USING (globalTaskId) WHERE typeof(deviceId) = 'integer'"
        devices = dict(self._rows("COMMUNICATION_TASK_INFO", "DISTINCT opId, deviceId", rest))
        return np.array([devices.get(id_, NO_DEVICE) for id_ in ids.tolist()], np.int64)

    def _report_losses(self) -> None:
        deque(self._rows("STRING_IDS", "value"), 0)  # `_decode` sees each, as a search would miss a damaged one
        for table, is_good in {"TASK": _IS_TASK, "COMMUNICATION_OP": _IS_SOUND}.items():
            for count, first in self._rows(table, "count(*), min(rowid)", f"WHERE NOT ({is_good})"):
                if count:
                    lost = f"{counted(count, 'row')} left out"
                    self._report(
                        "problem", self._path, f"{table}, row {first}: its times or device make no sense; {lost}"
                    )
        if "TASK" not in self._tables:
            level = "problem" if "COMPUTE_TASK_INFO" in self._tables else "warning"
            self._report(level, self._path, "it has no table TASK, so nothing that ran on a device is known")
        elif not self._tables & {"COMPUTE_TASK_INFO", "COMMUNICATION_OP"}:
            self._report("warning", self._path, "it has no table COMPUTE_TASK_INFO, so no task is known as an operator")

    def devices(self) -> list[DeviceRun]:
        self._report_losses()
        rows = launch_rows.joined([self._operators(), self._collectives()])
        none = {name: column[:0] for name, column in rows.items()}
        found = dict.fromkeys(self._device_numbers(), none) | launch_rows.by_device(rows)
        chips, waits, devices = self.chips(), self.waits(), []
        for number, own in sorted(found.items()):
            launch_rows.sort_by_start(own)
            device = launch_rows.device_run(number, own, list(self._codes))
            devices.append(replace(device, chip=chips.get(number), waits=waits.get(number), steps=self.steps(device)))
        return devices
