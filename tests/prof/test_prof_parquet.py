"""The Parquet tables, against the builder's known values and the vendor's CSV."""

import csv
import shutil
from decimal import Decimal

import polars as pl
import pytest

from dumpview.prof.analysis import metrics
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats.capture import Capture
from dumpview.prof.render import parquet
from dumpview.prof.render.parquet import export_parquet
from dumpview.prof.render.parquet_tables import SCHEMAS
from helpers import SAMPLES, SHARED, needs_shared, run, shared_cases
from profbuild import ALL_REDUCE_US, BEGIN_US, LAYER, CaptureBuilder, Rank, training


def read(folder, table):
    return pl.read_parquet(folder / table, hive_partitioning=True).sort("start_ns", maintain_order=True)


@pytest.fixture
def profile(tmp_path):
    return Profile(Capture(training(2, rank=Rank(3)).write(tmp_path / "PROF_1")))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_known_values(profile, out):
    export_parquet(profile, out, "one")
    operators, calls = read(out, "operators"), read(out, "calls")
    assert operators.select("name", "op_type", "engine", "duration_ns", "step", "rank", "device").rows() == [
        (name, op_type, engine, us * 1000, step, 3, 0) for step in (1, 2) for name, op_type, engine, us, _ in LAYER
    ]
    first = operators.row(0, named=True)
    assert (first["start_ns"], first["input_shapes"]) == ((BEGIN_US + 120) * 1000, "128,256;256,256")
    assert (first["context_id"], first["aic_l0a_read_bw"], first["hf32_eligible"]) == (None, None, False)
    assert (first["aic_total_time_ns"], first["aic_mac_ratio"]) == pytest.approx((119_000, 0.8))
    assert first["cube_utilization_percent"] == pytest.approx(100 * 119 / 120, abs=1e-9)
    launches = operators.join(calls, on="connection_id").select("name", "item", "duration_ns_right", "device_right")
    assert sorted(launches.rows()) == sorted((name, name, 4000, -1) for name, *_ in LAYER * 2)
    sizes = read(out, "communication").select("duration_ns", "element_count", "size_bytes", "transferred_bytes", "step")
    assert sizes.rows() == [(ALL_REDUCE_US * 1000, 1 << 19, 1 << 20, 4 << 19, step) for step in (1, 2)]
    assert len(read(out, "tasks")) == 2 * (4 + 10)


def test_captures_with_and_without_rows_read_as_one(profile, out, tmp_path):
    export_parquet(Profile(Capture(CaptureBuilder().write(tmp_path / "PROF_0"))), out, "empty")
    assert all(read(out, table).shape == (0, len(schema) + 2) for table, schema in SCHEMAS.items())
    name = "../a=b/50% *名"
    export_parquet(profile, out, name)
    assert {path.name for path in out.iterdir()} == SCHEMAS.keys()
    assert read(out, "operators")["capture"].to_list() == [name] * 8


def test_every_metric_has_a_column():
    endings = {"pipe": ("_time_ns", "_ratio"), "ratio": ("_ratio",)}
    for group in (*metrics._PIPES.values(), *metrics._GROUPS_910B.values()):
        names = {metric.name + ending for metric in group for ending in endings.get(metric.kind, ("",))}
        assert {f"{side}_{name}" for side in ("aic", "aiv") for name in names} <= SCHEMAS["operators"].keys()


def test_a_capture_is_never_written_twice(profile, out):
    assert export(out, profile.capture.path).status == 0
    done = export(out, profile.capture.path)
    assert done.status == 2 and "capture=PROF_1: it is already there" in done.err
    assert len(read(out, "operators")) == 8


def test_a_rival_that_finishes_first_keeps_its_partition(profile, out, monkeypatch):
    rival, write = out / "calls/capture=PROF_1/theirs", parquet._write_file

    def write_after_rival(path, frame):
        rival.parent.mkdir(parents=True, exist_ok=True)
        rival.touch()
        write(path, frame)

    monkeypatch.setattr(parquet, "_write_file", write_after_rival)
    done = export(out, profile.capture.path)
    assert done.status == 2 and "already there" in done.err
    assert [path for path in out.rglob("*") if path.is_file()] == [rival]


def vendor_rows(raw, name):
    (path,) = raw.parent.glob(f"expected/mindstudio_profiler_output/{name}_2*.csv")
    with path.open(newline="") as file:
        return [{k: None if v in ("N/A", "NULL") else v for k, v in row.items()} for row in csv.DictReader(file)]


@pytest.mark.long_after(2)
@pytest.mark.parametrize("raw", shared_cases("prof/*/raw"))
def test_against_the_vendor(raw, out):
    export_parquet(Profile(Capture(next(raw.glob("PROF_*"), raw))), out, "one")
    theirs = [row for row in vendor_rows(raw, "op_summary") if row["Task Type"] != "COMMUNICATION"]
    for ours, row in zip(read(out, "operators").to_dicts(), theirs, strict=True):
        assert (ours["name"], ours["op_type"], ours["task_id"]) == (row["Op Name"], row["OP Type"], int(row["Task ID"]))
        assert abs(ours["start_ns"] - Decimal(row["Task Start Time(us)"]) * 1000) <= 1
        assert abs(ours["duration_ns"] - Decimal(row["Task Duration(us)"]) * 1000) <= 1
        for title, cell in row.items():
            if title.startswith(("aic_", "aiv_")) and cell is not None:
                name = title.replace("aiv_time", "aiv_total_time").replace("(us)", "_ns")
                assert ours[name] / (1000 if name.endswith("_ns") else 1) == pytest.approx(float(cell), abs=0.0011)
    assert len(read(out, "tasks")) == len(vendor_rows(raw, "task_time"))
    assert len(read(out, "calls")) == sum(int(row["Count"]) for row in vendor_rows(raw, "api_statistic"))


def export(out, *paths):
    return run("prof", "export", *paths, "--type=parquet", "--into", out)


def assert_alike(ours, theirs, columns):
    """The vendor's CSV rounds to three decimals."""
    for name in columns:
        limit = 1 if name.endswith("_ns") else 0.0011
        for one, other in zip(ours[name], theirs[name], strict=True):
            assert one == other or abs(one - other) <= limit, name


@pytest.mark.long_after(1)
@pytest.mark.parametrize("raw", shared_cases("prof/*/raw"))
def test_the_vendors_exports_give_what_the_raw_capture_gives(raw, tmp_path):
    expected = raw.parent / "expected"
    (table,), (database,) = expected.glob("mindstudio*/op_summary*.csv"), expected.glob("*.db")
    for name, path in {"raw": raw, "csv": table, "db": database}.items():
        assert export(tmp_path / name, path).status == 0

    def compare(form, table, columns):
        both = (read(tmp_path / name, table).sort("start_ns", "end_ns") for name in (form, "raw"))
        assert_alike(*both, ["start_ns", "end_ns", "duration_ns", "device", *columns.split()])

    common = "name op_type engine model_id stream_id task_id context_id op_state block_num mix_block_num hf32_eligible"
    common += " input_shapes input_formats output_shapes output_data_types aic_mac_ratio aiv_total_time_ns"
    compare("csv", "operators", f"{common} step aic_total_cycles aic_mac_time_ns aiv_icache_miss_rate")
    compare("csv", "tasks", "kernel_name engine stream_id task_id step")
    compare("csv", "communication", "name op_type model_id step")
    compare("db", "operators", common)
    compare("db", "calls", "name level thread_id")
    compare("db", "communication", "name op_type group_name algorithm data_type rank_count element_count size_bytes")
    launches = [
        read(tmp_path / name, "operators").join(read(tmp_path / name, "calls"), on="connection_id")
        for name in ("db", "raw")
    ]
    assert sorted(launches[0]["start_ns_right"]) == sorted(launches[1]["start_ns_right"])


@needs_shared
def test_pytorchs_files(out):
    table = SHARED / "data/profiles/torch-steps/ASCEND_PROFILER_OUTPUT/kernel_details.csv"
    done = export(out, table, SHARED / "data/profiles/level0-db/ascend_pytorch_profiler_0.db")
    assert done.status == 0 and "no list of tasks or calls" in done.err
    rows = list(csv.DictReader(table.read_text().splitlines()))
    found = pl.concat(
        [read(out, name).select("capture", "name", "duration_ns") for name in ("operators", "communication")]
    )
    assert sorted(found.filter(capture=table.name).drop("capture").rows()) == sorted(
        (row["Name"], int(Decimal(row["Duration(us)"]) * 1000)) for row in rows
    )
    assert 70_000 in read(out, "communication")["duration_ns"]


def test_a_damaged_table_keeps_its_good_rows_and_guesses_no_detail(out, put):
    lines = ["Op Name;OP Type;Task Type;Task ID;Task Start Time(us);Task Duration(us)"]
    lines += ["a;Add;AI_CORE;1;10,5;2,25", "b;Add;AI_CORE;2;20,5;oops", "c;Add;AI_CORE;3;30;1", "c;Add;AI_CORE;4;30;1"]
    done = export(out, put("\n".join(lines) + "\n", "sent.csv"))
    assert done.status == 3 and done.err.count("line 3") == 1
    assert read(out, "operators").select("name", "task_id", "start_ns", "end_ns", "device").rows() == [
        ("a", 1, 10_500, 12_750, -1),
        *[("c", None, 30_000, 31_000, -1)] * 2,
    ]


def test_a_table_without_starts_keeps_its_durations(out, put):
    assert export(out, put("Op Name,OP Type,Task Type,Task Duration(us)\na,Add,AI_CORE,2.5\n", "t.csv")).status == 0
    assert read(out, "operators").select("name", "start_ns", "duration_ns").rows() == [("a", None, 2500)]


@pytest.mark.parametrize("jobs", ["1", pytest.param("2", marks=pytest.mark.long)])
def test_a_run_counts_once_in_however_many_forms_it_was_sent(out, tmp_path, jobs):
    sent = tmp_path / "sent"
    run("prof", "export", SAMPLES / "prof", "--into", sent / "exported")
    for path in [*sent.rglob("op_summary*.csv"), *sent.rglob("*.db")]:
        shutil.copy(path, sent)
    archive = shutil.make_archive(tmp_path / "sent", "zip", sent)
    assert export(out, archive, "--jobs", jobs).status == 0
    assert read(out, "operators")["duration_ns"].sum() == 630_000 and len(read(out, "calls")) > 0


def test_what_needs_a_raw_capture_says_so(out, put):
    table = put("Op Name,OP Type,Task Type,Task Duration(us)\na,Add,AI_CORE,2.5\n", "t.csv")
    done = run("prof", "export", table, "--into", out)
    assert done.status == 2 and "--type=parquet" in done.err
    done = export(out, table, "--model-id=1", "--iteration-id=1")
    assert done.status == 2 and "needs a raw capture" in done.err and not out.exists()
