"""Finding and reading what `msprof op` writes, also when it is damaged."""

import json
import shutil

import pytest

from dumpview.prof.analysis.kernel.run import run_of_launches
from dumpview.prof.formats.opprof import find_launches
from helpers import SAMPLES, run
from opprofbuild import Core, Executed, Kernel, Simulation, block, write

CORES = [Core(0, "vector0", 8.5, {"mte2": 0.9}), Core(1, "vector0", 17, {"mte2": 0.9})]
FILES = Kernel("add", 18.25, CORES).files()
PIPES = "PipeUtilization.csv"
SIMULATION = Simulation(
    {"core0.veccore0": [Executed("VADD", 16, "VECTOR", 1, 4)], "core0.cubecore0": [Executed("MMAD", 32, "CUBE", 2, 8)]}
)


def kernel(*paths):
    return run("prof", "kernel", *paths, "-f", "json")


def assert_whole(done):
    assert (done.status, done.err) == (0, "")
    (launch,) = done.json
    assert (launch["duration_us"], launch["bound"], launch["spread"]["vector"]) == (18.25, "aiv_mte2", 0.5)


SAVED = {
    "bom and crlf": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "semicolons": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "mac": lambda text: text.replace("\n", "\r").encode(),
    "wide brackets": lambda text: text.replace("(", "\uff08").replace(")", "\uff09").encode(),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "no closing comma": lambda text: text.replace(",\n", "\n").rstrip().encode(),
    "title and N/A": lambda text: ("Results\n\n" + text.replace("NA", "N/A") + "\n").encode(),
    "reordered": lambda text: "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines()).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_saved_by_a_spreadsheet(tmp_path, way):
    assert_whole(kernel(write(tmp_path, {name: SAVED[way](data.decode()) for name, data in FILES.items()})))


def test_archives_lone_files_and_repeated_paths(tmp_path):
    folder = write(tmp_path / "top/OPPROF_1/device0/add/0", FILES)
    (folder / "up").symlink_to(tmp_path)
    assert_whole(kernel(folder / PIPES))
    assert_whole(kernel(*folder.glob("*.csv"), tmp_path / "top"))
    (folder / "up").unlink()
    for kind in ("zip", "gztar"):
        assert_whole(kernel(shutil.make_archive(tmp_path / "packed", kind, tmp_path / "top")))


def test_a_renamed_file_is_known_by_its_header(tmp_path):
    (launch,) = kernel(write(tmp_path, {"before.csv": FILES[PIPES]}) / "before.csv").json
    assert (launch["name"], launch["duration_us"], launch["bound"]) == (None, None, "aiv_mte2")


def test_launches_copied_into_one_folder_stay_apart(tmp_path):
    write(tmp_path, Kernel("a", 20, CORES).files("_20260101") | Kernel("b", 30, CORES).files("_20260102"))
    assert [(launch["name"], launch["duration_us"]) for launch in kernel(tmp_path).json] == [("a", 20), ("b", 30)]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (PIPES, FILES[PIPES][:-30], "line 3: it has"),
        (PIPES, FILES[PIPES].replace(b"15.300000", b"lots"), "line 3: in the column aiv_mte2_time(us), 'lots'"),
        (PIPES, FILES[PIPES].replace(b"15.300000", b"inf"), "line 3: in the column"),
        (PIPES, FILES[PIPES].replace(b"1,vector0", b"0,vector0"), "line 3: block 0 has a second row"),
        (PIPES, b"".join(FILES[PIPES].splitlines(True)[:2]), "it has rows for 1 of the 2 cores"),
        (PIPES, b"", "it is empty"),
        (PIPES, bytes(range(256)), "line 1: there is no header"),
        ("visualize_data.bin", block(13, {}) + block(5, {"name": "add"})[:-4], "byte 16: the file ends 4 bytes"),
        ("visualize_data.bin", block(13, {}) + b"rubbish" * 3, "byte 16: no block starts here"),
        ("visualize_data.bin", block(8, [1]), "byte 0: in the block of type 8"),
    ],
    ids=range(10),
)
def test_damage_is_named_and_the_rest_shown(tmp_path, name, data, message):
    done = kernel(write(tmp_path, FILES | {name: data}))
    assert done.status == 3 and f"{name}: {message}" in done.err
    assert [(launch["duration_us"], launch["damaged"]) for launch in done.json] == [(18.25, True)]


def test_nothing_readable(tmp_path):
    for path in (tmp_path, tmp_path / "absent", write(tmp_path / "bad", {PIPES: b"?"}), SAMPLES / "dump.bin"):
        done = kernel(path)
        assert (done.status, done.out) == (2, "") and str(path) in done.err
    assert kernel(tmp_path / "absent", SAMPLES / "opprof/after").status == 3


def test_the_joint_trace_stands_in_for_the_cores_own(tmp_path):
    tables = {name: data for name, data in SIMULATION.files().items() if name.endswith(".csv")}
    (launch,) = kernel(write(tmp_path, tables)).json
    assert (launch["duration_us"], launch["least_duration_us"], launch["bound"]) == (None, 8, None)
    (launch,) = kernel(write(tmp_path, {"simulator/trace.json": json.dumps(SIMULATION.trace()).encode()})).json
    assert (launch["duration_us"], launch["bound"]) == (9, "aic_mac")


def test_begin_and_end_events_in_a_plain_core_folder(tmp_path):
    events = [
        {"ph": phase, "name": "VADD", "ts": time, "pid": "core0", "tid": "VECTOR"} for phase, time in ("E7", "B2")
    ]
    (launch,) = kernel(write(tmp_path, {"core0/trace.json": json.dumps({"traceEvents": events}).encode()})).json
    assert (launch["duration_us"], launch["busiest_share"]) == (5, 1)


def test_a_cut_trace(tmp_path):
    done = kernel(write(tmp_path, SIMULATION.files() | {"simulator/core0.veccore0/trace.json": b'{"traceEvents":[{'}))
    assert done.status == 3 and "trace.json: this trace is left out" in done.err
    assert done.json[0]["duration_us"] is None and len(done.json[0]["work"]) == 2


def test_the_simulators_visualize_data_alone(tmp_path):
    cores, cost = list(SIMULATION.cores), {"Cycles": [70, 0], "Instructions Executed": [2, 0]}
    data = block(1, "text") + block(2, SIMULATION.trace())
    data += block(3, {"Cores": cores, "Files": [{"Source": "/a.cpp", "Lines": [{"Line": 4, **cost}]}]})
    data += block(
        4, {"Cores": cores, "Instructions": [{"Address": "0x10", "Source": "VADD x", "Pipe": "VECTOR", **cost}]}
    )
    (launch,) = kernel(write(tmp_path, {"sent.bin": data}) / "sent.bin").json
    assert (launch["simulated"], launch["duration_us"], launch["work"][0]["name"]) == (True, 9, "VADD")
    assert launch["own_lines"] == [{"line": "/a.cpp:4", "cores": 1, "calls": 2, "cycles": 70, "time_us": None}]


def run_at(folder):
    return run_of_launches(find_launches(folder, lambda level, text: pytest.fail(text)))


def test_a_run_has_names_that_outlast_a_build(tmp_path):
    names = [f"Add_{'a' * 32}_1_mix_aic", f"Add_{'b' * 32}_1", f"Mul_{'c' * 32}_1", f"Mul_{'c' * 32}_2", "conv_3"]
    for index, name in enumerate(names):
        write(tmp_path / str(index), Kernel(name, 20 + index, CORES, device=index // 4).files())
    first, second = run_at(tmp_path).devices
    assert [kind.name for kind in first.kinds + second.kinds] == ["Add", "Mul_1", "Mul_2", "conv_3"]
    (launches,) = first.launches()
    assert (launches.kind.tolist(), launches.duration.tolist()) == ([0, 0, 1, 2], [20000, 21000, 22000, 23000])
    assert launches.pipes["aiv_mte2"] == pytest.approx(0.9)


def test_a_simulated_run_says_so(tmp_path):
    simulated = run_at(write(tmp_path, SIMULATION.files()))
    (launches,) = simulated.devices[0].launches()
    assert "simulated" in simulated.read_from
    assert (launches.duration.tolist(), launches.pipes["aic_mac"].tolist()) == ([9000], [1])


@pytest.mark.parametrize(
    ("separator", "cell", "other"),
    [(",", '"1,073.80"', "0.5"), (";", "1,073.80", "0.5"), (";", "1.073,80", "0,5"), (",", '"1073,8"', '"0,5"')],
)
def test_kernel_and_summary_read_a_number_alike(put, separator, cell, other):
    def table(name, *rows):
        return put("".join(separator.join(row) + "\n" for row in rows), name)

    titles = ["Op Name", "Op Type", "Task Duration(us)", "Task Wait Time(us)"]
    (launch,) = kernel(table("OpBasicInfo.csv", titles, ["add", "vector", cell, other])).json
    (overview,) = run("prof", "summary", table("sent.csv", titles, ["add", "Add", cell, other]), "-f", "json").json
    assert launch["duration_us"] == overview["devices"][0]["operators"][0]["total_us"] == 1073.8
