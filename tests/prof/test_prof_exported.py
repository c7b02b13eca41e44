"""`prof summary` on what was exported from a capture: folders, lone tables and databases."""

import csv
import gzip
import io
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import profbuild
from dumpview.prof.api import Batching
from dumpview.prof.api.runs import for_each_run
from helpers import run, shared_cases

OUTPUT = "mindstudio_profiler_output"
HEADER = [
    *("Device_id", "Stream ID", "Op Name", "OP Type", "Task Type", "Task Start Time(us)", "Task Duration(us)"),
    *("Task Wait Time(us)", "Input Shapes", "aiv_time(us)", "aiv_vec_ratio", "cube_utilization(%)"),
]
# 3,500.75 us of work, with gaps of 100 and 200 us.
ROWS = [
    ["0", "2", "加法", "Add", "MIX_AIV", "1784171285754948.052\t", "1000.5", "0", '"64,128"', "999.5", "0.9", "0"],
    ["0", "2", "Sum", "Sum", "AI_VECTOR_CORE", "1784171285756048.552\t", "500.25", "100", '"8;8"', "499", "0.25", "0"],
    ["0", "2", "加法", "Add", "MIX_AIV", "1784171285756748.802\t", "2000", "200", '"64,128"', "1999", "0.9", "0"],
]
DURATIONS = {"加法": [1_000_500, 2_000_000], "Sum": [500_250]}


def as_csv(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **({"lineterminator": "\n"} | dialect)).writerows([header, *rows])
    return text.getvalue()


def changed(columns, change):
    return [
        [change(cell) if title in columns else cell for title, cell in zip(HEADER, row, strict=True)] for row in ROWS
    ]


def read(*paths):
    """The runs, what was said, and the outcome."""
    said = []
    outcome = for_each_run(list(map(str, paths)), lambda one: one, Batching(lambda *message: said.append(message)))
    return [one for _, one in outcome.done], "\n".join(f"{level}: {text}" for level, text in said), outcome


def read_text(tmp_path, content):
    (tmp_path / "sent").write_bytes(content if isinstance(content, bytes) else content.encode())
    (one,), said, outcome = read(tmp_path / "sent")
    return one.devices[0], said, outcome


def durations(device):
    found = {}
    for piece in device.launches():
        for kind, duration in zip(piece.kind, piece.duration, strict=True):
            found.setdefault(device.kinds[kind].name, []).append(duration)
    return found


def summary(*arguments):
    done = run("prof", "summary", *arguments, "-f", "json", "--top", "99")
    assert done.status == 0, done.err
    return done.json


def assert_alike(found, expected, without=()):
    if isinstance(expected, dict):
        for key in expected.keys() - {"capture", "read_from", *without}:
            assert_alike(found[key], expected[key], without)
    elif isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_alike(one, other, without)
    else:
        assert found == (pytest.approx(expected, rel=1e-4, abs=0.003) if isinstance(expected, float) else expected)


def operator_times(overview):
    devices = overview["devices"]
    keys = ("name", "engine", "count", "total_us", "max_us", "bound")
    return [[{key: row[key] for key in keys} for row in device["operators"]] for device in devices]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A rank's raw capture, and a folder with only its exports."""
    top = tmp_path_factory.mktemp("exported")
    raw = profbuild.write_training(top / "raw", 4, jitter=0.1, rank=profbuild.Rank(3, slowness=1.5, slowest=2))
    assert run("prof", "export", raw, "--into", top / "sent" / "PROF_1").status == 0
    return raw, top / "sent" / "PROF_1"


def test_our_exports_give_the_summary_of_their_capture(exported):
    raw, folder = exported
    (expected,), (found,) = summary(raw), summary(folder)
    assert_alike(found, expected)
    for lone in (folder / OUTPUT, *folder.glob("*.db"), *folder.glob("*/op_summary*")):
        (found,) = summary(lone)
        assert_alike(operator_times(found), operator_times(expected))
        assert found["devices"][0]["idle_us"] == pytest.approx(expected["devices"][0]["idle_us"], abs=0.05)
        assert_alike(found["calls"], expected["calls"])


def test_a_database_gives_each_execution_its_own_counters_and_leaves_nothing(exported):
    raw, folder = exported
    before = sorted(folder.rglob("*"))
    (expected, found), _, _ = read(raw, *folder.glob("*.db"))
    assert (found.rank, sorted(folder.rglob("*"))) == (3, before)
    assert np.array_equal(found.devices[0].waits, expected.devices[0].waits)
    own, theirs = next(found.devices[0].launches()), next(expected.devices[0].launches())
    for name, shares in theirs.pipes.items():
        assert own.pipes[name][np.isin(own.start, theirs.start)] == pytest.approx(shares, nan_ok=True)


@pytest.mark.parametrize("folder", shared_cases("prof/*/expected"))
def test_the_vendors_exports_give_the_summary_of_their_capture(folder):
    (expected,) = summary(folder.parent / "raw")
    for path in (folder / OUTPUT, *folder.glob(f"{OUTPUT}/op_summary*"), *folder.glob("*.db")):
        (found,) = summary(path)
        assert_alike(operator_times(found), operator_times(expected))
        assert_alike(found["calls"], expected["calls"])
        for key in ("span_us", "computing_us", "communication_us", "idle_us"):
            assert found["devices"][0][key] == pytest.approx(expected["devices"][0][key], abs=0.3)  # 1 ns a launch


def test_raw_data_wins_until_it_is_emptied(exported, tmp_path):
    capture = Path(shutil.copytree(exported[0], tmp_path / "deep" / "PROF_1"))
    shutil.copytree(exported[1], capture, dirs_exist_ok=True)
    shutil.copytree(exported[1], tmp_path / "results")
    runs, said, _ = read(tmp_path)
    assert [one.read_from for one in runs] == ["a raw capture"] and "counts once" in said
    for file in capture.glob("*/data/*"):
        file.unlink()
    (one,), said, _ = read(capture)
    assert one.read_from.startswith("op_summary_") and not said


@pytest.mark.long
def test_archives_and_other_processes(exported, tmp_path):
    (database,) = exported[1].glob("*.db")
    (tmp_path / "renamed.gz").write_bytes(gzip.compress(database.read_bytes()))
    archive = shutil.make_archive(tmp_path / "sent", "zip", exported[1])
    (expected,) = summary(exported[0])
    found = summary(archive, tmp_path / "renamed.gz", "--jobs", "2")
    assert_alike(list(map(operator_times, found)), [operator_times(expected)] * 2)


def test_a_cut_table_gives_way_to_the_database(exported, tmp_path):
    folder = Path(shutil.copytree(exported[1], tmp_path / "PROF_1"))
    (table,) = folder.glob("*/op_summary*")
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:6]))
    (one,), said, outcome = read(folder)
    assert one.read_from.startswith("msprof_") and "is read instead" in said and not outcome.damaged
    _, said, outcome = read(table)
    assert "after its last row" in said and outcome.damaged


def test_databases_that_cannot_be_read(exported, tmp_path):
    (database,) = exported[1].glob("*.db")
    (tmp_path / "cut.db").write_bytes(database.read_bytes()[:20_000])
    with closing(sqlite3.connect(tmp_path / "msprof_1.db")) as connection:
        connection.execute("CREATE TABLE people (name)")
    for name, words in {"cut.db": "it has 20,000 of its", "msprof_1.db": "not msprof's"}.items():
        done = run("prof", "summary", tmp_path / name)
        assert done.status == 2 and words in done.err


def test_the_older_schema_has_no_device_for_a_collective(exported, tmp_path):
    older = shutil.copy(*exported[1].glob("*.db"), tmp_path)
    with closing(sqlite3.connect(older)) as connection:
        connection.executescript(
            "CREATE TABLE older AS SELECT opName, startNs, endNs, opId FROM COMMUNICATION_OP;"
            "DROP TABLE COMMUNICATION_OP; ALTER TABLE older RENAME TO COMMUNICATION_OP"
        )
    assert_alike(operator_times(summary(older)[0]), operator_times(summary(exported[0])[0]))


NUMBERS = HEADER[6:8] + HEADER[9:]
COMMAS = changed(NUMBERS, lambda cell: cell.replace(".", ","))
SAVED = {
    "as it is": as_csv(),
    "BOM and CRLF": as_csv(lineterminator="\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": as_csv(delimiter="\t").encode("utf-16"),
    "GBK": as_csv().encode("gbk"),
    "decimal commas": "sep=;\n" + as_csv(COMMAS, delimiter=";"),
    "quoted commas": as_csv(COMMAS, quoting=csv.QUOTE_ALL),
    "thousands": as_csv(changed(HEADER[6:8], lambda cell: f"{float(cell):,.2f}")),
    "percent": as_csv(changed(["aiv_vec_ratio"], lambda cell: f"{float(cell):.1%}")),
    "sorted": as_csv(ROWS[::-1]),
    "totals": "My run\n\n" + as_csv([*ROWS, ["", "", "Total", "", "", "", "3500.75"], [""] * 12]),
    "empty columns": as_csv([[*row, "", ""] for row in ROWS], [*HEADER, "", ""]),
    "no last line end": as_csv().rstrip(),
    "no unit": as_csv().replace("Start Time(us)", "Start Time"),
    "PyTorch": as_csv().replace("Op Name,OP Type,Task Type", "Name,Type,Accelerator Core").replace("Task ", ""),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_a_spreadsheet_saves_it(tmp_path, form):
    device, said, outcome = read_text(tmp_path, SAVED[form])
    (piece,) = device.launches()
    assert durations(device) == DURATIONS and not outcome.damaged and "warning" not in said
    assert (piece.start - 1784171285754948052).tolist() == [0, 1_100_500, 1_800_750]
    assert piece.pipes["aiv_vec"] == pytest.approx([0.9, 0.25, 0.9])
    assert {kind.shapes for kind in device.kinds} == {"64,128", "8;8"}


@pytest.mark.parametrize(
    ("rows", "step", "words"),
    [
        (changed(HEADER[5:6], lambda cell: f"{round(float(cell), -1):.0f}"), 10_000, "idle time is rough"),
        (changed(HEADER[5:6], lambda cell: f"{float(cell):.5E}"), None, "rounded the start times"),
        (changed(HEADER[5:6], lambda cell: "########"), None, "does not tell when"),
        ([ROWS[0], ROWS[2]], None, "rows are missing in 1 place"),
    ],
)
def test_idle_time_is_never_invented(tmp_path, rows, step, words):
    device, said, outcome = read_text(tmp_path, as_csv(rows))
    assert words in said and not outcome.damaged and durations(device)["加法"] == DURATIONS["加法"]
    assert (None if next(device.launches()).start is None else device.time_step) == step


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("500.25", "soon", "its duration is no number"),
        ("500.25", "-500", "its duration is no number"),
        ("500.25", "500,25", "it has more cells"),
        (",499,0.25,0", "", "it has fewer cells"),
        ("Sum,Sum", '"Sum,Sum', "a quote is not closed"),
        ("1784171285756048.552", "x", "its start is no time"),
    ],
)
def test_a_bad_row_costs_only_itself(tmp_path, old, new, words):
    device, said, outcome = read_text(tmp_path, as_csv().replace(old, new))
    assert f"line 3: {words}" in said and outcome.damaged and durations(device) == {"加法": DURATIONS["加法"]}


def test_three_decimals_after_a_comma_are_no_thousands(tmp_path):
    rows = changed(["Task Duration(us)"], lambda cell: f"{float(cell) / 10:.3f}".replace(".", ","))
    device, said, _ = read_text(tmp_path, as_csv(rows))
    assert durations(device)["Sum"] == [50_025] and "taken as the decimal mark" in said


def test_a_cut_row_is_noticed(tmp_path):
    device, said, outcome = read_text(tmp_path, as_csv()[:-5])
    assert "line 4: the file is cut" in said and outcome.damaged and durations(device)["加法"] == [1_000_500]


def test_odd_names_shapes_and_columns(tmp_path):
    text = as_csv().replace("Sum,Sum", '"\'=two\nlines",Sum').replace('"""8;8"""', "1.28E+08")
    device, said, _ = read_text(tmp_path, text.replace("aiv_vec_ratio", "vec_exe_ratio"))
    assert (device.kinds[1].name, device.kinds[1].shapes) == ("=two\nlines", None) and "numbers of shapes" in said
    assert list(next(device.launches()).pipes) == ["vec"]


def test_slices_and_earlier_exports_count_once(tmp_path):
    (tmp_path / OUTPUT).mkdir()
    other_device = [["1", *row[1:]] for row in ROWS]
    files = {"slice_0_20260102000000": ROWS, "slice_1_20260102000007": other_device, "20260101000000": ROWS[:1]}
    for name, rows in files.items():
        (tmp_path / OUTPUT / f"op_summary_{name}.csv").write_text(as_csv(rows), "utf-8")
    (one,), said, _ = read(tmp_path)
    assert [(device.number, durations(device)) for device in one.devices] == [(0, DURATIONS), (1, DURATIONS)]
    assert not said


def test_tables_of_different_runs_in_one_folder_stay_apart(tmp_path):
    (tmp_path / "after.csv").write_text(as_csv().replace(",2000,", ",1500,"), "utf-8")
    (tmp_path / "before.csv").write_text(as_csv(), "utf-8")
    assert [one.read_from for one in read(tmp_path)[0]] == ["after.csv", "before.csv"]
