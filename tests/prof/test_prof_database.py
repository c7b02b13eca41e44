"""The database, on captures built here: pieces, ids across devices, old releases of SQLite, and stopping."""

import re
import sqlite3
import threading
from collections import Counter
from contextlib import closing

import numpy as np
import pytest

from dumpview.model import joins
from dumpview.prof.render import database
from dumpview.prof.render.database.writer import Table, Writer
from helpers import run
from profbuild import CaptureBuilder, Rank, training

TEXTS = re.compile("name|(task|op|alg)Type|(in|out)put.*|.*Name|attrInfo|opState|hf32.*|.*Dim")
NAMED_FIGURES = (
    "SELECT deviceId, op.value, figure.value FROM TASK_PMU_INFO figure JOIN TASK USING (globalTaskId) "
    "JOIN COMPUTE_TASK_INFO info USING (globalTaskId) JOIN STRING_IDS op ON op.id = info.name "
    "JOIN STRING_IDS name ON name.id = figure.name WHERE name.value = ? ORDER BY startNs"
)


def exported(capture, into):
    done = run("prof", "export", capture, "--type=db", "--into", into)
    assert done.status == 0, done.err
    (path,) = into.rglob("msprof_*.db")
    return path


def query(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(statement, values).fetchall()


def contents(path):
    """Each table's rows, with texts in place of their ids."""
    texts, tables = dict(query(path, "SELECT * FROM STRING_IDS")), {}
    for (name,) in query(path, "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'STRING_IDS'"):
        is_text = [TEXTS.fullmatch(column[1]) for column in query(path, f"PRAGMA table_info({name})")]
        tables[name] = Counter(
            tuple(texts.get(value, value) if text else value for value, text in zip(row, is_text, strict=True))
            for row in query(path, f"SELECT * FROM {name}")
        )
    return tables


def test_each_operator_keeps_its_figures_and_its_name(tmp_path):
    capture, odd = CaptureBuilder(devices=(0, 1)), "a'); DROP TABLE TASK; --?"
    launches = [("cube", 0, False), (odd, 0, True), ("other", 1, True), ("cube2", 0, False)]
    for task, (name, device, vector) in enumerate(launches):
        at = 100 * (task + 1)
        capture.launch(name, "Op", "AI_VECTOR_CORE" if vector else "AI_CORE", at, task, device=device)
        capture.ran(at + 10, at + 20, task, device=device)
        capture.counted(at + 20, task, 1000 + task, [250] * 8, vector, device=device)
    path = exported(capture.write(tmp_path / "raw"), tmp_path / "out")
    cube = [(0, "cube", 1000), (0, odd, 0), (1, "other", 0), (0, "cube2", 1003)]
    assert query(path, NAMED_FIGURES, "aic_total_cycles") == cube
    vector = [(0, "cube", 0), (0, odd, 1001), (1, "other", 1002), (0, "cube2", 0)]
    assert query(path, NAMED_FIGURES, "aiv_total_cycles") == vector
    assert [row[2] for row in query(path, NAMED_FIGURES, "aiv_vec_ratio")] == [0, 250 / 1001, 250 / 1002, 0]


def test_small_pieces_change_no_row(tmp_path, monkeypatch):
    capture = training(6, rank=Rank(3)).write(tmp_path / "raw")
    whole = contents(exported(capture, tmp_path / "whole"))
    assert len(whole["COMMUNICATION_OP"]) == 6
    monkeypatch.setattr(joins, "PIECE", 7)
    monkeypatch.setattr(database, "_TASKS_AT_A_TIME", 5)
    assert contents(exported(capture, tmp_path / "pieces")) == whole


@pytest.mark.parametrize("version", [(3, 7, 17), sqlite3.sqlite_version_info])
def test_values_stay_exact_within_the_limits_of_a_release(version, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        if version < (3, 32) and hasattr(connection, "setlimit"):
            connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        writer, numbers = Writer(connection, None), range(5000)
        large, halves = np.array(numbers) + (1 << 62), np.array(numbers) / 2
        writer.add_columns(Table("T(large, same, half NUMERIC)"), large=large, same=-1, half=halves)
        writer.finish()
        rows = connection.execute("SELECT *, typeof(half) FROM T").fetchall()
    assert rows == [((1 << 62) + n, -1, n / 2, "real" if n % 2 else "integer") for n in numbers]


def test_the_rank_comes_from_the_file_beside_a_pytorch_capture(tmp_path):
    capture = training(1).write(tmp_path / "host_1_ascend_pt" / "PROF_1")
    (capture.parent / "profiler_info_5.json").write_text("{}")
    assert query(exported(capture, tmp_path / "out"), "SELECT * FROM RANK_DEVICE_MAP") == [(5, 0)]


def test_a_stop_ends_the_writing_and_leaves_no_file(tmp_path, monkeypatch):
    stop, write = threading.Event(), database.write_database
    monkeypatch.setattr(database, "write_database", lambda path, profile, *_: write(path, profile, stop))
    monkeypatch.setattr(database, "write_pmu", lambda *_: stop.set())
    done = run("prof", "export", training(1).write(tmp_path / "raw"), "--type=db", "--into", tmp_path / "out")
    assert done.status != 0 and "stopped" in done.err
    assert not list((tmp_path / "out").rglob("*.db"))
