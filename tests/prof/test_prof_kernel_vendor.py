"""`prof kernel` against the facts that are known of real profiles."""

import json
import shutil
from statistics import fmean

import pytest

from dumpview.prof.formats.opprof import find_launches
from dumpview.prof.formats.opprof.launch import Launch, Reading
from dumpview.prof.formats.opprof.visualize import read_blocks
from helpers import SHARED, needs_shared, run

pytestmark = needs_shared
REAL = SHARED / "data/opprof"


def judged(path):
    done = run("prof", "kernel", path, "-f", "json")
    assert (done.status, done.err) == (0, "")
    (launch,) = done.json
    return launch


def times(launch, start):
    return [core["time_us"] for core in launch["cores"] if core["unit"].startswith(start)]


def refuse(level, text):
    pytest.fail(text)


def test_mixed_gemv():
    launch = judged(REAL / "910b-mix-gemv")
    assert (launch["op_type"], launch["block_dim"], launch["mix_block_dim"]) == ("mix", 20, 40)
    assert (launch["chip"], launch["clock_mhz"], round(launch["duration_us"], 2)) == ("Ascend910B3", None, 494.24)
    vector = times(launch, "vector")
    assert [round(time, 2) for time in (min(vector), max(vector), max(times(launch, "cube")))] == [2.77, 490.17, 5.27]
    assert round(launch["spread"]["vector"], 3) == 0.994
    copying = [core["pipes"]["aiv_mte2"] * core["time_us"] for core in launch["cores"] if core["side"] == "vector"]
    assert round(fmean(copying) / 494, 3) == 0.252
    assert launch["bound"] == "aiv_mte2"
    assert [finding["level"] for finding in launch["findings"][:2]] == ["severe", "fine"]


def test_the_tables_and_visualize_data_agree(tmp_path):
    (folder,) = (REAL / "910b-mix-gemv").iterdir()
    for table in folder.glob("*.csv"):
        shutil.copy(table, tmp_path)
    tables, packed = judged(tmp_path), judged(folder / "visualize_data.bin")
    for key in ("name", "op_type", "block_dim", "device", "bound"):
        assert packed[key] == tables[key], key
    for key in ("duration_us", "spread", "overhead_us"):
        assert packed[key] == pytest.approx(tables[key], rel=1e-5), key
    assert packed["conflict_share"] == pytest.approx(tables["conflict_share"], rel=1e-3)
    for ours, theirs in zip(packed["cores"], tables["cores"], strict=True):
        assert ours["pipes"] == pytest.approx(theirs["pipes"], abs=1e-4)


def test_vector_add():
    launch = judged(REAL / "vector-add")
    assert (launch["op_type"], launch["block_dim"], launch["clock_mhz"]) == ("vector", 8, 1650)
    vector = times(launch, "vector")
    assert [round(time, 2) for time in (launch["duration_us"], min(vector), max(vector))] == [1.8, 0.88, 1.1]
    assert launch["spread"] == {"cube": None, "vector": pytest.approx(0.197, abs=5e-4)}
    for pipe, mean in {"mte2": 0.381, "scalar": 0.332, "mte3": 0.162, "vec": 0.067}.items():
        assert round(fmean(core["pipes"][f"aiv_{pipe}"] for core in launch["cores"]), 3) == mean
    assert (launch["bound"], round(launch["conflict_share"], 3), launch["findings"][0]["level"]) == (
        None,
        0.024,
        "fine",
    )


def test_matmul():
    launch = judged(REAL / "910b-matmul-bin/visualize_data.bin")
    assert (launch["chip"], launch["block_dim"], launch["mix_block_dim"]) == ("Ascend910B4", 2, 4)
    assert round(launch["duration_us"], 2) == 300.07
    assert [{round(time) for time in times(launch, unit)} for unit in ("vector0", "vector1")] == [{133}, {248}]
    assert "core1 vector1 took more time than other core." in [advice["text"] for advice in launch["advice"]]


@pytest.mark.parametrize(
    ("name", "types"), [("910b-mix-gemv", [5, 6, 7, 8, 9]), ("910b-matmul-bin", [5, 6, 7, 8, 9, 12])]
)
def test_blocks(name, types):
    (path,) = (REAL / name).rglob("visualize_data.bin")
    assert [block.type for block in read_blocks(path, Reading(Launch(path=""), refuse))] == types


def test_simulated_gemv():
    folder = REAL / "910b-simulator-gemv"
    (read,) = find_launches(folder, refuse)
    assert [sum(row.core == core for row in read.instructions) for core in ("0.vector0", "1.vector0")] == [930, 345]
    launch = judged(folder)
    assert (launch["work"][0]["name"], launch["work"][0]["cycles"]) == ("MOV_OUT_TO_UB", 40970)
    assert launch["cores"][2]["time_us"] == pytest.approx(7.746 - 6.419, abs=1e-3)
    # The only trace is that of a core with almost no work, which says nothing of the kernel.
    assert (launch["duration_us"], launch["bound"], launch["spread"]["vector"]) == (None, None, None)
    assert "built without -g" in run("prof", "kernel", folder).out

    (trace,) = folder.rglob("trace.json")
    events = [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
    misses = sum(event["name"].startswith("0x") for event in events)
    assert judged(trace)["cores"][0]["instructions"] == 522 - misses
