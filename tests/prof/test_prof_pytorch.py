"""`prof summary` on what PyTorch's profiler writes."""

import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest

import profbuild
from helpers import SHARED, needs_shared, run

CASES = SHARED / "data/profiles"
EPOCH_US = 1_800_000_000_000_000
# The step, the name, the engine, and the start and the duration in us. `warm` ran before the first step.
LAUNCHES = [
    ("", "warm", "AI_CORE", 1000, 10),
    (7, "mm", "AI_CORE", 1100, 50),
    (7, "hcom_allReduce__5_0_1", "HCCL", 1160, 40),
    (8, "mm", "AI_CORE", 1230, 60),
    (8, "hcom_allReduce__5_1_1", "HCCL", 1300, 100),
]
STEPS = [(7, 100, 50, 40, 10), (8, 170, 60, 100, 10)]


def device_of(path, *options):
    done = run("prof", "summary", path, "-f", "json", "--by", "step", *options)
    assert done.status == 0, done.err
    return done.json[0]["devices"][0]


def steps(device):
    keys = ("step", "duration_us", "computing_us", "communication_us", "idle_us")
    return [tuple(step[key] for key in keys) for step in device["steps"]]


def write_table(folder, launches=LAUNCHES, origin=EPOCH_US, title="Step Id"):
    folder.mkdir(parents=True, exist_ok=True)
    rows = [f"{step},{name},N/A,{engine},{origin + at:.3f}\t,{us:.3f}\n" for step, name, engine, at, us in launches]
    path = folder / "kernel_details.csv"
    path.write_text(f"{title},Name,Type,Accelerator Core,Start Time(us),Duration(us)\n" + "".join(rows))
    return path


def write_database(folder, *, described=True):
    """`LAUNCHES` at level 0, after a copy. Each collective waits 15 us on its main stream, and 30 us on another."""
    texts = ["N/A", "KERNEL_AICORE", "MEMCPY_ASYNC", "FFTS_PLUS", "Notify_Wait", "NOTIFY_WAIT", "Memcpy"]
    texts += [name for _, name, *_ in LAUNCHES]
    tables = {
        "TASK(startNs, endNs, deviceId, connectionId, globalTaskId, taskType, streamId)": (tasks := []),
        "COMPUTE_TASK_INFO(name, globalTaskId, taskType, opType, inputShapes, inputDataTypes)": (operators := []),
        "COMMUNICATION_OP(opName, startNs, endNs, connectionId, opId, opType)": (collectives := []),
        "COMMUNICATION_TASK_INFO(globalTaskId, taskType, planeId)": (transfers := []),
        "STRING_IDS(id INTEGER PRIMARY KEY, value)": list(enumerate(texts)),
    }

    def span(start, us):
        return (EPOCH_US + start) * 1000, (EPOCH_US + start + us) * 1000

    def task(start, us, connection, type_, stream):
        tasks.append((*span(start, us), 3, connection, len(tasks), texts.index(type_), stream))
        return len(tasks) - 1

    task(0, 500, 99, "MEMCPY_ASYNC", 2)
    for connection, (_, name, engine, start, us) in enumerate(LAUNCHES):
        if engine == "AI_CORE":
            operators.append((texts.index(name), task(start, us, connection, "KERNEL_AICORE", 2), 0, 0, 0, 0))
            continue
        collectives.append((texts.index(name), *span(start, us), connection, connection, 0))
        for plane, at, length, type_ in [
            (0, 0, 15, "Notify_Wait"),
            (1, 5, 30, "Notify_Wait"),
            (0, 15, us - 15, "Memcpy"),
        ]:
            if described:
                transfers.append((task(start + at, length, connection, "FFTS_PLUS", 4), texts.index(type_), plane))
            else:
                task(start + at, length, connection, type_.upper().replace("CPY", "CPY_ASYNC"), 4 + plane)
    tables["STEP_TIME(id, startNs, endNs)"] = [(7, *span(1050, 160)), (8, *span(1120, 400)), (9, *span(2000, 9))]
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path := folder / "ascend_pytorch_profiler_0.db")) as connection, connection:
        for table, rows in tables.items():
            if rows:
                connection.execute(f"CREATE TABLE {table}")
                name, places = table.partition("(")[0], ", ".join("?" * len(rows[0]))
                connection.executemany(f"INSERT INTO {name} VALUES ({places})", rows)
    return path


@pytest.mark.parametrize("write", [write_table, write_database])
def test_a_table_and_a_database_give_the_same_steps_and_idle_time(tmp_path, write):
    device = device_of(write(tmp_path))
    assert steps(device) == STEPS
    assert (device["span_us"], device["idle_us"]) == (400, 90 + 10 + 30 + 10)
    assert [one["total_us"] for one in device["operators"] if one["name"] == "hcom_allReduce_"] == [140]


def test_a_collective_is_known_by_its_name_if_the_engine_is_not(tmp_path):
    launches = [(step, name, "N/A", at, us) for step, name, _, at, us in LAUNCHES]
    assert steps(device_of(write_table(tmp_path, launches))) == STEPS


@pytest.mark.parametrize("described", [True, False])
def test_waiting_at_level_0_is_that_of_the_main_stream(tmp_path, described):
    device = device_of(write_database(tmp_path, described=described))
    assert (device["waiting_us"], [step["waiting_us"] for step in device["steps"]]) == (30, [15, 15])


def test_the_database_gives_a_table_its_steps_and_waits(tmp_path):
    write_table(tmp_path / "ASCEND_PROFILER_OUTPUT", title="Other")
    write_database(tmp_path / "ASCEND_PROFILER_OUTPUT")
    device = device_of(tmp_path)
    assert (steps(device), device["waiting_us"], device["device"]) == (STEPS, 30, 3)


def test_a_capture_takes_the_steps_of_the_export_beside_it(tmp_path):
    builder = profbuild.CaptureBuilder()
    for task, start in enumerate((100, 200, 300), 1):
        builder.launch("mm", "MatMul", "AI_CORE", 10 * task, task)
        builder.ran(start, start + 50, task)
    capture = builder.write(tmp_path / "rank_ascend_pt/PROF_1")
    origin, output = device_of(capture)["start_us"], tmp_path / "rank_ascend_pt/ASCEND_PROFILER_OUTPUT"
    launches = [(step, "mm", "AI_CORE", at, 50) for step, at in [(3, 0), (3, 100), (4, 200)]]
    write_table(output, launches, origin + 1e6)
    assert steps(device_of(tmp_path)) == []
    write_table(output, launches, origin)
    expected = [pytest.approx(step, abs=0.3) for step in [(3, 150, 100, 0, 50), (4, 50, 50, 0, 0)]]
    assert steps(device_of(tmp_path)) == steps(device_of(shutil.make_archive(tmp_path / "a", "zip", output.parent)))
    assert steps(device_of(tmp_path)) == expected
    assert run("prof", "export", capture).status == 0
    for folder in capture.glob("*/data"):
        shutil.rmtree(folder)
    assert steps(device_of(tmp_path)) == expected


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        (b"warm", b"w\xffrm", 3, "a text in it is damaged"),
        (b"Notify_", b"N\xfftify_", 3, "a text in it is damaged"),
        (b"CREATE TABLE TASK", b"CREATE T\xffBLE TASK", 2, "damaged"),
    ],
)
def test_a_bad_byte_in_a_database_is_damage(tmp_path, old, new, status, words):
    path = write_database(tmp_path)
    path.write_bytes(path.read_bytes().replace(old, new))
    done = run("prof", "summary", path, env={"DUMPVIEW_DEBUG": None})
    assert done.status == status and words in done.err and "bug" not in done.err
    assert ("w\\xffrm" in done.out) == (old == b"warm")


@needs_shared
def test_the_shared_steps():
    device = device_of(CASES / "torch-steps")
    assert [(step["step"], step["unusual"]) for step in device["steps"]] == [(n, n == 9) for n in range(5, 13)]
    assert device["steps"][4]["computing_us"] == pytest.approx(19.916 + 301.753)
    device = device_of(CASES / "level0-db")
    totals = {one["name"]: one["total_us"] for one in device["operators"]}
    assert totals == {"hcom_allReduce_": 70, "hcom_allGather_": 30, "scale": 10}
    assert steps(device) == [(4, 124, 10, 100, 14)]


def test_without_types_the_names_stay(tmp_path):
    out = run("prof", "summary", write_table(tmp_path), "--by", "type").out
    assert "\nwarm " in out and "level 0 has no types" in out


@needs_shared
def test_numbered_names_lead_with_their_type():
    table = pl.read_csv(CASES / "numbered-names/kernel_details.csv")
    total = table.filter(Type="Conv2D")["Duration(us)"].sum()
    first = device_of(CASES / "numbered-names", "--by", "type")["operators"][0]
    assert (first["name"], first["count"], round(first["share"], 2)) == ("Conv2D", 30, 0.71)
    assert first["total_us"] == pytest.approx(total)
    assert run("prof", "summary", CASES / "numbered-names").out.splitlines()[6].startswith("Conv2D ")


@needs_shared
def test_pipeline_stages_get_the_table_of_ranks():
    found = run("prof", "summary", CASES / "pipeline-ranks", "-f", "json").json
    devices = [one["devices"][0] for one in found]
    rows = [(round(one["computing_us"] / 1000), one["collectives"], one["slow"]) for one in devices]
    assert rows == [(8, 12, False)] * 2 + [(16, 16, True)] * 2
    out = run("prof", "summary", CASES / "pipeline-ranks").out
    assert "stages of a pipeline" in out and "do not look like" not in out
