"""`prof` on captures built here: its flags, killed runs, and the parts of the format that no shared capture has."""

import csv
import json
import platform
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import profbuild
from dumpview.prof.formats import codes, schemas
from dumpview.prof.render import export as files
from helpers import SAMPLES, SHARED, needs_shared, run
from profbuild import CaptureBuilder, device_stamp, training

(SAMPLE,) = (SAMPLES / "prof").iterdir()
LOG = "device_0/data/stars_soc.data.0.slice_0"
# The spec's switches, with the layer that each draws.
SWITCHES = {
    **dict.fromkeys(("ascend", "step_trace", "device_tx"), "Ascend Hardware"),
    **dict.fromkeys(("hccl", "communication"), "Communication"),
    **{name: name.upper() for name in ("cann", "hccs", "nic", "hbm", "llc", "sio")},
    **{f"{name.lower()}_usage": f"{name} Usage" for name in ("CPU", "Memory", "Network", "Disk")},
    **{"overlap_analyse": "Overlap Analysis", "freq": "AI Core Freq", "msproftx": "demo", "npu_mem": "NPU MEM"},  # noqa: PIE800
    **{"acc_pmu": "Acc PMU", "roce": "RoCE", "pcie": "PCIe", "qos": "QoS", "stars_soc": "Stars Soc Info"},  # noqa: PIE800
    "stars_chip_trans": "Stars Chip Trans",
}


class Export:
    def __init__(self, capture, *options):
        self.done = run("prof", "export", f"--output={capture}", *options)
        self.status, self.err = self.done.status, self.done.err
        self.folder = (options[options.index("--into") + 1] if "--into" in options else capture) / files.TEXT_FOLDER

    def rows(self, name, *columns):
        (path,) = self.folder.glob(f"{name}_2*.csv")
        with path.open(newline="") as file:
            return [tuple(row[column] for column in columns) for row in csv.DictReader(file)]

    def numbers(self, name, *columns):
        return [tuple(map(float, row)) for row in self.rows(name, *columns)]

    @property
    def events(self):
        (path,) = self.folder.glob("msprof_2*.json")
        return json.loads(path.read_text())

    @property
    def layers(self):
        return {event["args"]["name"] for event in self.events if event["name"] == "process_name"}


@pytest.fixture
def capture(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / SAMPLE.name)


@pytest.fixture
def export(tmp_path):
    def built(builder, *options):
        done = Export(builder.write(tmp_path / "PROF_1"), *options)
        assert done.status == 0, done.err
        return done

    return built


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_sample(capture):
    done = Export(capture)
    assert done.status == 0 and (done.folder / "README.txt").is_file()
    assert done.rows("op_summary", "Op Name", "Input Shapes")[0] == ("attention/MatMul", '"128,256;256,256"')
    assert done.rows("op_summary", "Task Start Time(us)")[1] == (f"{profbuild.BEGIN_US + 250}.000\t",)
    assert done.numbers("op_summary", "Task Duration(us)", "Task Wait Time(us)", "aicore_time(us)", "aiv_vec_ratio")[
        :2
    ] == [
        (120, 0, 119, 0),
        (60, 10, 0, 0.75),
    ]


def test_summary_writes_nothing(capture):
    before, done = contents(capture), run("prof", "summary", capture, "-f", "json", "--top", 3)
    ((device,), calls) = done.json[0]["devices"], done.json[0]["calls"]
    assert (device["span_us"], device["idle_us"]) == (3 * 250 - 10, 11 * 10)
    assert [(op["name"], op["total_us"], op["bound"], round(op["busiest_ratio"], 3)) for op in device["operators"]] == [
        ("attention/MatMul", 360, "aic_mac", 0.8),
        ("attention/Softmax", 180, None, 0.75),
        ("residual/Add", 60, "aiv_mte2", 0.9),
    ]
    assert (calls[0]["name"], calls[0]["total_us"]) == ("aclrtSynchronizeStream", 210)
    assert "idle for 110 us of 740 us" in run("prof", "summary", capture).out and contents(capture) == before


def test_parse_points_to_prof():
    done = run("parse", SAMPLES / "prof")
    assert done.status == 2 and "dumpview prof summary" in done.err


def test_clear_and_a_second_export_change_nothing_else(capture, put):
    Export(capture)
    before = contents(capture)
    scratch = put(b"x", f"{capture.name}/host/sqlite/api.db")
    assert run("prof", "export", capture, "--export=on", "--clear=on").status == 0
    after = contents(capture)
    assert not scratch.parent.exists() and before.items() < after.items()


def test_a_database_and_no_folder(capture):
    assert Export(capture, "--type=db").status == 0 and not (capture / files.TEXT_FOLDER).exists()
    with closing(sqlite3.connect(*capture.glob("msprof_*.db"))) as database:
        query = """SELECT value, sum(endNs - startNs) FROM TASK JOIN COMPUTE_TASK_INFO USING (globalTaskId)
            JOIN STRING_IDS ON id = opType GROUP BY value"""
        assert dict(database.execute(query)) == {op: 3000 * us for _, op, _, us, _ in profbuild.LAYER}


def test_several_captures_and_devices(tmp_path):
    builder = CaptureBuilder(devices=(0, 10))
    for device in builder.devices:
        builder.launch(f"op{device}", "Add", "AI_CORE", 100 - 5 * device, task=1, device=device)
        builder.ran(200 - device, 210, task=1, device=device)
    builder.write(tmp_path / "all/PROF_1")
    (tmp_path / "all/PROF_0/host").mkdir(parents=True)
    done = Export(tmp_path / "all", "--into", tmp_path / "out")
    assert done.status == 3 and "PROF_0" in done.err
    done.folder = tmp_path / "out/PROF_1" / files.TEXT_FOLDER
    assert done.rows("op_summary", "Device_id", "Op Name") == [("0", "op0"), ("10", "op10")]
    assert Export(tmp_path / "out").status == 2


@pytest.mark.long_after(3)
@needs_shared
@pytest.mark.parametrize("switch", SWITCHES)
def test_each_switch_draws_its_layer_alone(tmp_path, put, switch):
    reports = put(json.dumps({"json_process": {"ddr": True, "sio": False, switch: True}}), "reports.json")
    (capture,) = (SHARED / "data/prof/synthetic-model/raw").iterdir()
    done = Export(capture, "--into", tmp_path, f"--reports={reports}")
    assert done.layers == {SWITCHES[switch]} and len(done.rows("op_summary")) == 9


@needs_shared
def test_the_vendors_current_reports_file_is_taken(tmp_path):
    done = Export(SAMPLE, "--into", tmp_path, "--reports", SHARED / "data/profiles/vendor-reports/reports.json")
    assert (done.status, done.layers) == (0, {"Ascend Hardware", "CANN"})
    assert "note: " in done.err and "not drawn" in done.err and "os_runtime_api, ccu, biu_perf, ub, block_d" in done.err


def test_a_switch_of_a_later_release_is_only_a_warning(tmp_path, put):
    reports = put('{"json_process": {"cann": true, "low_power": true, "ccu": false, "hbm2": false}}', "reports.json")
    done = Export(SAMPLE, "--into", tmp_path, "--reports", reports)
    assert (done.status, done.layers) == (0, {"CANN"})
    assert "warning: " in done.err and "them: low_power\n" in done.err


@pytest.mark.long_after(1)
@pytest.mark.skipif(platform.machine() != "x86_64", reason="Polars checks only these processors")
@pytest.mark.parametrize("command", ["export", "export --type=parquet", "summary"])
def test_a_processor_without_avx2_gets_an_error_that_names_the_cure(tmp_path, put, command):
    """Polars' own check runs, and only its answer from the processor is replaced."""
    code = """
from importlib.machinery import SourceFileLoader
execute = SourceFileLoader.exec_module
def execute_without_avx2(loader, module):
    execute(loader, module)
    if module.__name__ == "polars._cpu_check":
        flags = module._read_cpu_flags() | {"avx2": False}
        module._read_cpu_flags = lambda: flags
SourceFileLoader.exec_module = execute_without_avx2
from dumpview.__main__ import main
main()"""
    table = put(
        "Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us)\na,Add,AI_CORE,1,2\n", "op_summary.csv"
    )
    rest = [table] if command == "summary" else [SAMPLE, "--into", tmp_path / "out"]
    done = subprocess.run([sys.executable, "-c", code, "prof", *command.split(), *rest], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "pip install -U 'polars[rtcompat]'" in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_manuals_dask_example_stays_on_loopback():
    page = (SAMPLES.parent / "docs/reference/prof-export.md").read_text("utf-8")
    commands = [line for line in page.splitlines() if line.startswith("dask ")]
    assert len(commands) == 2 and "runs whatever code reaches it" in page
    assert all("--host 127.0.0.1" in line and "--dashboard-address 127.0.0.1:" in line for line in commands)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{"json_process": {"acsend": true}}', "'acsend' is unknown; did you mean ascend"),
        ('{"json_process": {"cann": "true"}}', "'cann'"),
        ('{"json_process": {"cann": true,}}', "line 1"),
        ('{"json": {}}', "'json'"),
        ("", "no JSON"),
    ],
)
def test_a_bad_reports_file_exports_nothing(capture, put, text, named):
    done = Export(capture, "--reports", put(text, "reports.json"))
    assert done.status == 2 and named in done.err and "reports.json" in done.err and not done.folder.exists()


def test_one_iteration(capture):
    assert "together" in Export(capture, "--model-id=1").err
    assert "only 1..3" in Export(capture, "--model-id=1", "--iteration-id=4").err
    assert Export(capture, "--model-id=2", "--iteration-id=1").status == 2
    done = Export(capture, "--model-id=1", "--iteration-id=2")
    assert done.numbers("op_summary", "Task ID", "Infer ID") == [(task, 2) for task in range(4, 8)]


def cut(path, start, stop):
    path.write_bytes(path.read_bytes()[start:stop])


def resliced(capture, **parts):
    data = (capture / LOG).read_bytes()
    (capture / LOG).unlink()
    for name, part in parts.items():
        (capture / LOG.replace("slice_0", name)).write_bytes(data[part])


# The log has three starts and then three ends for each of the four operators, 64 bytes each.
HARMS = {
    "no end_info": (lambda c: (c / "host/end_info").unlink(), 3, "end_info", 12),
    "cut slice": (lambda c: cut(c / LOG, 0, -10), 3, "slice_0: offset 1472", 11),
    "cut at a record": (
        lambda c: (cut(c / LOG, 0, -64), (c / f"{LOG}.done").write_text("filesize:1536")),
        3,
        "64 b",
        11,
    ),
    "wrong magic": (lambda c: (c / LOG).write_bytes(b"\1" * 64 + (c / LOG).read_bytes()[64:]), 3, "magic", 11),
    "split": (lambda c: resliced(c, slice_0=slice(100), slice_1=slice(100, None)), 0, "wrote", 12),
    "first slices deleted": (lambda c: resliced(c, slice_9=slice(10, 900), slice_10=slice(900, None)), 0, "gone", 11),
    "middle slice lost": (lambda c: resliced(c, slice_0=slice(70), slice_2=slice(130, None)), 3, "missing", 10),
    "middle slice cut": (lambda c: resliced(c, slice_0=slice(70), slice_1=slice(100, None)), 3, "cut after", 11),
    "no host": (lambda c: shutil.rmtree(c / "host"), 3, "no host folder", 12),
    "no task_track": (lambda c: next(c.glob("host/data/*task_track*")).unlink(), 3, "task_track is missing", 12),
    "no hash_dic": (lambda c: next(c.glob("host/data/*hash_dic*")).unlink(), 3, "hash_dic lacks", 12),
    "cut dictionary": (lambda c: cut(next(c.glob("host/data/*hash_dic*")), 0, -3), 0, "may be cut", 12),
    "unknown kind": (lambda c: (c / "device_0/data/l2_cache.data.0.slice_0").touch(), 0, "l2_cache.data", 12),
}


@pytest.mark.parametrize("harm", HARMS)
def test_what_is_there_is_exported_and_the_rest_is_named(capture, harm):
    spoil, status, words, tasks = HARMS[harm]
    spoil(capture)
    done = Export(capture)
    assert (done.status, len(done.rows("task_time"))) == (status, tasks) and words in done.err


def test_no_device_folder(capture):
    shutil.rmtree(capture / "device_0")
    done = Export(capture)
    assert (
        done.status == 3
        and "no device_N" in done.err
        and ("launch", "12") in done.rows("api_statistic", "API Name", "Count")
    )


@pytest.mark.long_after(5)
@pytest.mark.parametrize("seed", range(40))
def test_mutated_captures(tmp_path, seed):
    models = sorted(SHARED.glob("data/prof/[s9][y5]*/raw/*"))
    chance = random.Random(seed)
    capture = shutil.copytree(chance.choice([SAMPLE, *models]), tmp_path / "PROF_1", copy_function=shutil.copyfile)
    for path in chance.sample(sorted(path for path in contents(capture) if path.suffix != ".done"), 5):
        data = bytearray(path.read_bytes())
        for _ in range(chance.choice((1, 3, 20))):
            at, word = (
                chance.randrange(len(data) + 1),
                chance.choice((b"\xff" * 8, bytes(8), b"9" * 19, b"-", b"\x80", b"\n", b"0")),
            )
            data[at : at + len(word)] = word
        path.write_bytes(data[: chance.choice((None, None, None, len(data) // 2, 0))])
    for command in ("export", "export --type=db", "summary"):
        into = [] if command == "summary" else ["--into", tmp_path / "out"]
        done = run("prof", *command.split(), capture, *into)
        assert done.status in (0, 2, 3) and (done.status == 0 or "problem" in done.err or "error" in done.err)


def test_names_stay_text(export):
    builder = CaptureBuilder()
    builder.launch("=cmd()", "'); DROP TABLE TASK;--", "AI_CORE", 10, task=1)
    builder.ran(20, 30, task=1)
    assert export(builder).rows("op_summary", "Op Name") == [("'=cmd()",)]
    assert export(builder, "--type=db").status == 0


def test_long_tables_are_split(capture, monkeypatch):
    monkeypatch.setattr(files, "MOST_ROWS", 5)
    parts = sorted(Export(capture).folder.glob("op_summary_slice_*"))
    assert [len(part.read_text().splitlines()) for part in parts] == [6, 6, 3]


def test_task_ids_that_wrap(export):
    builder = CaptureBuilder()
    for number, task in enumerate((0, 65535, 0, 2)):
        builder.launch(f"op{number}", "Add", "AI_CORE", 10 * number, task)
        builder.ran(100 + 10 * number, 105 + 10 * number, task)
    builder.flip(25, 127, task=1)  # the second task 0 came just before it
    spans = [event for event in export(builder).events if "Batch Id" in event.get("args", ())]
    assert [(span["name"], span["args"]["Batch Id"]) for span in spans] == [
        ("op0", 0),
        ("op1", 0),
        ("op2", 1),
        ("op3", 1),
    ]


@pytest.mark.parametrize(("a", "b"), [(0x0005, 0x6123), (0x7005, 0x0123), (0x2123, 0x6005)])
def test_the_three_ways_to_pack_stream_and_task(export, a, b):
    builder = CaptureBuilder()
    builder.launch("op", "Op", "AI_CORE", 1, task=0x6123, stream=5)
    builder.ran(10, 20, task=b, stream=a)
    assert export(builder).numbers("op_summary", "Stream ID", "Task ID") == [(5, 0x6123)]


def test_a_mixed_operators_other_side_comes_from_its_blocks(export):
    builder = CaptureBuilder()
    builder.launch("fused", "Fused", "MIX_AIC", 10, task=1, blocks=2, mix=2)
    builder.ran(19, 31, task=1)
    builder.ran(20, 30, task=1, context=0)
    builder.counted(30, 1, 36000, [0] * 8, False, mode=4 << 5, sub_type=6)
    builder.counted(30, 1, [9000] * 4, [4500, *[0] * 7], True, head=41, mode=4 << 5, core=1)
    columns = (
        "Task Duration(us)",
        "Mix Block Num",
        "aicore_time(us)",
        "aiv_total_cycles",
        "aiv_time(us)",
        "aiv_vec_ratio",
    )
    assert export(builder).numbers("op_summary", *columns) == [(10, 4, 10, 36000, 5, 0.5)]


@pytest.mark.parametrize(
    ("platform", "group", "events", "expected"),
    [
        (5, "Memory", "0x31,0x32", {"aic_l1_read_bw(GB/s)": 0.1 * 4096 * 9e8 / 2**33, "aicore_time(us)": 1}),
        (
            5,
            "ArithmeticUtilization",
            "0x49,0x4a",
            {"aic_mac_int8_ratio": 0.2, "aic_cube_fops": 1800 * 8192 + 3600 * 16384},
        ),
        (
            7,
            "PipeUtilization",
            "0x12c,0x49,0x4a,0xc",
            {"mac_exe_ratio": 0.5, "memory_bound": 0.8, "total_cycles": 18000},
        ),
    ],
)
def test_other_pmu_groups_at_a_lowered_frequency(export, platform, group, events, expected):
    builder = CaptureBuilder(platform)
    builder.sample.update(ai_core_metrics=group, ai_core_profiling_events=events)
    builder.launch("op", "Op", "AI_CORE", 10, task=1)
    builder.ran(20, 30, task=1)
    builder.counted(30, 1, 18000, [1800, 3600, 5400, 7200, 0, 0, 0, 0], False)
    slots = np.zeros(55, schemas.Frequencies.dtype["slots"].base)
    slots[:2] = [(device_stamp(5), 900), (device_stamp(50), 1800)]
    builder.on_device("lpmInfoConv.data", schemas.Frequencies, count=2, slots=slots)
    assert export(builder).numbers("op_summary", *expected) == [pytest.approx(tuple(expected.values()), abs=1e-3)]


def test_a_chip_with_the_older_task_log_and_ddr(export):
    builder = CaptureBuilder(platform=4)
    builder.launch("op", "Op", "AI_CORE", 10, task=7)
    builder.on_device("hwts.data", schemas.OldTaskLog, head=[0, 1], task=7, stream=2, stamp=device_stamp([20, 45]))
    builder.on_device(
        "ddr.data", schemas.Ddr, stamp=500_000, count=[1 << 15, 1 << 15, 1 << 17], event=[0, 0, 1], unit=[0, 1, 0]
    )
    done = export(builder)
    assert done.rows("op_summary", "Op Name", "Task Duration(us)") == [("op", "25.0")]
    assert done.numbers("ddr", "Read(MB/s)", "Write(MB/s)") == [(4, 8)] and "DDR" in done.layers


def test_iterations_that_follow_each_other_and_user_steps(export):
    builder = training(1)
    for point, at in ((0, 1000), (4, 1100), (2, 1150), (4, 1300), (1, 1310), (0, 2000), (60000, 3000), (60001, 3500)):
        builder.point(point, at, model=2, index=7)
    rows = export(builder).rows("step_trace", "Model ID", "Iteration ID", "Iteration Time(us)", "Data Aug Bound(us)")
    assert rows[1:] == [
        ("2", "1", "100.0", "N/A"),
        ("2", "2", "200.0", "50.0"),
        (str(codes.NO_ID), "7", "500.0", "N/A"),
    ]


def test_a_copy_has_its_size_and_an_arrow(export):
    builder = CaptureBuilder()
    builder.call(codes.ACL, "aclrtMemcpyAsync", 10, 20)
    builder.queue("MEMCPY_ASYNC", 15, task=1)
    builder.on_host("compact.memcpy_info", schemas.Memcpy, 16, size=50_000, kind=1)
    builder.ran(30, 40, task=1)
    events = export(builder).events
    (args,) = (event["args"] for event in events if event["name"] == "MEMCPY_ASYNC")
    assert (args["size(B)"], args["bandwidth(GB/s)"], args["operation"]) == (50_000, 5, "host to device")
    assert [(event["ph"], event["id"]) for event in events if "id" in event] == [("s", "0"), ("f", "0")]


def test_one_of_two_device_folders_is_missing(tmp_path):
    builder = training(1)
    builder.launch("op", "Op", "AI_CORE", 900, task=1, device=1)
    done = Export(builder.write(tmp_path))
    assert done.status == 3 and "device 1, which has no folder" in done.err


@pytest.mark.parametrize(("first_queued", "names"), [(0, ["op0", "op1", "op2"]), (1, ["op1", "op2"])])
def test_when_one_side_lost_a_wrap_tasks_are_matched_by_time(export, first_queued, names):
    builder = CaptureBuilder()
    for number in range(3):
        if number >= first_queued:
            builder.launch(f"op{number}", "Add", "AI_CORE", 1000 * number, task=5)
        builder.ran(1000 * number + 20, 1000 * number + 21 + number, task=5)
    builder.queue("FLIP_TASK", 1500, 0)
    done = export(builder)
    assert done.rows("op_summary", "Op Name", "Task Duration(us)") == [
        (name, f"{int(name[-1]) + 1}.0") for name in names
    ]
    assert "matched by time" in done.err


def test_an_overflowed_pmu_record_keeps_its_turn(export):
    builder = CaptureBuilder()
    builder.launch("op", "Op", "AI_CORE", 10, task=1)
    builder.ran([20, 40], [30, 50], task=1)
    builder.counted([30, 50], 1, [111, 222], [0] * 8, False, flags=[4, 0])
    assert export(builder).rows("op_summary", "aic_total_cycles") == [("N/A",), ("222",)]


def test_one_iteration_has_the_calls_since_the_one_before(capture):
    calls = dict(Export(capture, "--model-id=1", "--iteration-id=2").rows("api_statistic", "API Name", "Count"))
    # The first iteration ends at 368 us and the second at 618. Of the launches at 100 + 250 * step + 15 * operator,
    # that leaves the second step's last three, which end after 368, and the third step's first two.
    assert calls["launch"] == "5"


def test_communication_counts_only_where_nothing_computes(tmp_path):
    builder = CaptureBuilder()
    builder.launch("op", "Op", "AI_CORE", 10, task=1)
    builder.ran(100, 200, task=1)
    builder.call(codes.NODE, "launch", 20, 30, "hcom_allReduce_")
    builder.call(codes.COMMUNICATION, "master", 22, 28, "Notify_Wait")
    builder.queue("NOTIFY_WAIT", 25, task=1, stream=3)
    builder.ran(150, 230, task=1, stream=3)
    (device,) = run("prof", "summary", builder.write(tmp_path), "-f", "json").json[0]["devices"]
    assert [device[f"{part}_us"] for part in ("computing", "communication", "idle", "span")] == [100, 30, 0, 130]


def test_a_vector_operators_cube_side_has_its_own_block_count(export):
    builder = CaptureBuilder()
    builder.launch("fused", "Fused", "MIX_AIV", 10, task=1, blocks=2, mix=2)
    builder.ran(20, 30, task=1, context=0)
    builder.counted(30, 1, 36000, [0] * 8, True, mode=4 << 5, sub_type=7)
    builder.counted(30, 1, [9000] * 4, [0] * 8, False, head=41, mode=4 << 5, core=0)
    times = export(builder).numbers("op_summary", "aiv_time(us)", "aicore_time(us)")
    assert times == [(36000 / 2 / 1800, 9000 / 1800)]
