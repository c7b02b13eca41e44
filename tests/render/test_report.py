"""The report's data, read back from the file as the page does, against NumPy."""

import base64
import hashlib
import json
import re
import zlib

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, Printed, Stamped, workspace
from dumpview.analysis.report import entries
from dumpview.render.report import budget
from helpers import SAMPLES, run, spawn, strict_json
from random_kernels import draw

TAIL_BUG = [SAMPLES / "tail_bug/dump.bin", SAMPLES / "tail_bug/golden.npz"]
ATTENTION = [SAMPLES / "attention/dump.bin.gz", SAMPLES / "attention/golden.npz"]


def data_in(path):
    return strict_json(re.search(r'id="data">(.*?)</script>', path.read_text("utf-8"), re.S)[1])


def unpack(packed):
    if "json" in packed:
        return strict_json(zlib.decompress(base64.b64decode(packed["json"])))
    array = np.frombuffer(zlib.decompress(base64.b64decode(packed["data"])), packed["type"])
    return np.cumsum(array, dtype=array.dtype) if packed["differences"] else array


def values(side):
    return unpack(side["bytes"]).view(side["data_type"])


def findings(data):
    return {group["title"][0]: group["count"] for group in data["findings"] if group["severity"] == "error"}


def wrong_cells(tensor):
    return np.flatnonzero(np.unpackbits(unpack(tensor["errors"]), bitorder="little")).tolist()


def exact_cells(tensor):
    ranges = zip(*(unpack(tensor["overview"][key]).tolist() for key in ("exact_start", "exact_length")), strict=True)
    return [cell for start, length in ranges for cell in range(start, start + length)]


@pytest.fixture
def report(tmp_path):
    def write(*args, status=0):
        done = run("report", *args, "-o", tmp_path / "report.html", "--force")
        assert done.status == status, done.err
        return data_in(tmp_path / "report.html")

    return write


@pytest.fixture
def kernel(put, tmp_path):
    """Four cores take turns at the rows of `actual`. Gives the dump and the golden."""

    def write(actual, golden, more=()):
        np.save(tmp_path / "golden.npy", golden)
        cores = {core: [Dumped(7, row) for row in actual[core::4]] for core in range(4)}
        cores[0] += more
        return put(workspace(cores, size=1 << 17)), tmp_path / "golden.npy"

    return write


def noise(*shape):
    return np.random.default_rng(1).standard_normal(shape).astype("f4")


def test_the_tensor_and_its_errors(report, kernel):
    golden = noise(16, 64)
    actual = golden.copy()
    actual[5, 3] += 1
    actual[14, 9] += 50
    data = report(*kernel(actual, golden))
    (point,) = data["checkpoints"]
    tensor = point["tensor"]
    assert (data["verdict"]["word"], point["state"], data["reduced"]) == ("DIFFERENT", "wrong", False)
    assert data["verdict"]["facts"][0]["target"] == {"checkpoint": 0, "cell": 5 * 64 + 3}
    assert values(tensor["actual"]).tobytes() == actual.tobytes()
    assert values(tensor["expected"]).tobytes() == golden.tobytes()
    assert wrong_cells(tensor) == [tensor["first_error"], tensor["worst_error"]] == [5 * 64 + 3, 14 * 64 + 9]
    assert np.argwhere(unpack(point["map"]["values"]).reshape(4, 4)).tolist() == [[1, 1], [2, 3]]
    assert point["statistics"]["mean"] == pytest.approx(actual.mean(dtype="f8"))


@pytest.mark.parametrize("inputs", [TAIL_BUG, ATTENTION, [*TAIL_BUG, "--core", "AIV-1"], [ATTENTION[0]]])
def test_every_cell_names_the_dumped_value_that_it_shows(report, inputs):
    assert_cells_are_as_dumped(report(*inputs), inputs[0])


@pytest.mark.parametrize("seed", range(6))
def test_so_it_does_however_the_kernel_is_tiled(report, tmp_path, seed):
    dump, golden = draw(seed).write(tmp_path)
    assert_cells_are_as_dumped(report(dump, golden), dump)


def assert_cells_are_as_dumped(data, dump):
    dumped = {(t.core, t.desc, t.loop): t.values for t in dumpview.read(dump).tensors()}
    points = [point for point in data["checkpoints"] if len(point["descs"]) == 1]
    assert points
    for point in points:
        tensor, tiles = point["tensor"], point["tensor"]["tiles"]
        shown = unpack(tensor["actual"]["bytes"]).view(f"u{tensor['actual']['itemsize']}")
        cores, loops = unpack(tiles["core"]), unpack(tiles["loop"])
        runs = [unpack(tensor["runs"][key]).tolist() for key in ("start", "length", "tile", "index", "step")]
        for start, length, tile, index, step in zip(*runs, strict=True):
            own = dumped[tiles["core_names"][cores[tile]], point["descs"][0], loops[tile]].view(shown.dtype)
            assert np.array_equal(shown[start : start + length], own[index::step][:length])
        assert sum(runs[1]) > 0


def test_tiles_that_overlap_lie_in_layers(report, put, tmp_path):
    golden = noise(80)
    actual = np.stack([golden[start : start + 32] for start in (0, 24, 48)])
    actual[0, 30], actual[1, 6] = 7, 77  # both at element 30
    np.save(tmp_path / "golden.npy", golden)
    dump = put(workspace({core: [Dumped(1, tile)] for core, tile in enumerate(actual)}))
    data = report(dump, tmp_path / "golden.npy", "--core-stride", "24")
    tensor = data["checkpoints"][0]["tensor"]
    assert (tensor["shape"], wrong_cells(tensor), tensor["worst_error"]) == ([2, 80], [30, 80 + 30], 80 + 30)
    assert unpack(tensor["runs"]["length"]).sum() == actual.size
    assert_cells_are_as_dumped(data, dump)


def test_too_many_layers_become_a_stack(report, put, tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "_MOST_EMPTY_CELLS", 100)
    golden = noise(1000)
    actual = np.stack([golden[:32]] * 3)
    actual[2, 5] = 9
    np.save(tmp_path / "golden.npy", golden)
    dump = put(workspace({core: [Dumped(1, tile)] for core, tile in enumerate(actual)}))
    tensor = report(dump, tmp_path / "golden.npy", "--core-stride", "0")["checkpoints"][0]["tensor"]
    assert (tensor["shape"], tensor["stacked"], tensor["first_error"]) == ([3, 32], True, 2 * 32 + 5)
    assert np.array_equal(values(tensor["expected"]), np.tile(golden[:32], 3))


def test_the_verdict_is_that_of_diff_and_the_findings_are_those_of_check(report, kernel):
    golden = noise(8, 64)
    assert report(*kernel(golden, golden))["verdict"]["word"] == "EQUAL"
    failed = kernel(golden, golden, [Printed("[ASSERT] k.cpp:3: too long\n", failed=True)])
    data = report(*failed)
    assert (data["verdict"]["word"], findings(data)) == ("FAILED", {"Failed assert": 1})
    assert report(*failed, "--allow", "assert")["verdict"]["word"] == "EQUAL"
    golden[2, 2] = np.inf
    dump, _ = kernel(golden, golden)
    assert findings(report(dump, dump)) == {"NaN or infinity": 1}
    assert report(*kernel(golden, golden), "--allow", "inf")["verdict"]["word"] == "EQUAL"


def test_damage_gives_a_report_and_status_3(report, put):
    data = report(put(TAIL_BUG[0].read_bytes()[:700]), status=3)
    assert data["verdict"]["word"] == "INCOMPLETE" and findings(data)["Damaged input"]


def test_with_no_golden_tiles_are_stacked_and_outliers_named(report, kernel):
    actual = noise(16, 64)
    actual[6] *= 1000
    actual[9] = 0
    data = report(kernel(actual, actual, [Stamped(1, 100), Stamped(2, 350)])[0])
    (point,) = data["checkpoints"]
    assert (point["state"], point["tensor"]["expected"]) == ("not_compared", None)
    assert values(point["tensor"]["actual"]).tobytes() == actual.reshape(4, 4, 64).swapaxes(0, 1).tobytes()
    outliers = [(one["place"][0], one["reason"][0]) for one in point["outliers"]]
    assert outliers == [
        ("core AIV-1, loop 2", "All values are zero"),
        ("core AIV-2, loop 1", "The values are much larger"),
    ]
    assert unpack(data["timeline"]["launches"])[0]["lanes"] == [
        {"core": "AIV-0", "kinds": [0], "pauses": [0], "cycles": [250]}
    ]


def test_the_outliers_are_those_of_stats(report, kernel):
    """One large value and a mask's negative infinity make no outlier, while a tile of another scale is one."""
    actual = noise(16, 64)
    actual[2, 5], actual[3, 40:] = 5000, -np.inf
    actual[6] *= 100
    dump = kernel(actual, actual)[0]
    (point,) = report(dump)["checkpoints"]
    assert [one["place"][0] for one in point["outliers"]] == ["core AIV-2, loop 1"]
    assert re.findall(r"^! desc \d+, (.*):", run("stats", dump, "--overview").out, re.M) == ["AIV-2 loop 1"]


def test_a_checkpoint_with_no_golden_is_still_shown(report, kernel):
    golden = noise(8, 64)
    data = report(*kernel(golden, golden, [Dumped(9, np.arange(5, dtype="i4"))]))
    assert [(point["descs"], point["state"]) for point in data["checkpoints"]] == [
        ([7], "equal"),
        ([9], "not_compared"),
    ]


def test_tiles_that_cannot_be_placed_are_still_shown(report, kernel):
    actual = noise(16, 64)
    data = report(*kernel(actual, np.random.default_rng(2).standard_normal((83, 61)).astype("f4")))
    (point,) = data["checkpoints"]
    assert (data["verdict"]["word"], point["state"], point["tensor"]["expected"]) == ("CANNOT TELL", "unplaced", None)
    assert sorted(values(point["tensor"]["actual"])) == sorted(actual.ravel())


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(budget, "MOST_BYTES", 200_000)


def test_above_the_budget_a_wrong_tile_stays_exact(report, kernel, small_budget):
    golden = noise(64, 1000)
    actual = golden.copy()
    actual[33, 500], golden[33, 500] = 0, 1
    inputs = kernel(actual, golden)
    data = report(*inputs)
    tensor = data["checkpoints"][0]["tensor"]
    assert data["reduced"] and tensor["overview"]["all_errors_exact"] and wrong_cells(tensor) == [33_500]
    assert {*range(33_000, 34_000), *range(25_500, 42_000, 1000)} <= set(exact_cells(tensor))
    assert np.array_equal(values(tensor["actual"]), actual.ravel()[exact_cells(tensor)])
    assert 0.9 * budget.MOST_BYTES < len(json.dumps(data, separators=",:")) <= budget.MOST_BYTES + 100
    block, blocks = tensor["overview"]["block"], unpack(tensor["actual"]["rest"]["blocks"]).view("f4")
    assert blocks[33_500 // block] == 0 and abs(blocks[0]) == abs(actual[0, :block]).max()
    whole = report(*inputs, "--full")
    assert not whole["reduced"] and values(whole["checkpoints"][0]["tensor"]["actual"]).tobytes() == actual.tobytes()


def test_too_many_wrong_tiles_keep_the_first_and_the_worst(report, kernel, small_budget):
    golden = noise(64, 1000)
    actual = golden.copy()
    actual[:, 100::50] += 1
    actual[60, 7] = 900
    tensor = report(*kernel(actual, golden))["checkpoints"][0]["tensor"]
    assert not tensor["overview"]["all_errors_exact"] and {100, 60_007} <= set(exact_cells(tensor))
    assert np.array_equal(values(tensor["actual"]), actual.ravel()[exact_cells(tensor)])
    assert wrong_cells(tensor) == np.flatnonzero(actual != golden).tolist()


def test_values_that_compress_well_are_all_kept(report, kernel, small_budget):
    actual = np.zeros((64, 1000), "f4")
    assert not report(*kernel(actual, actual), "--place", "order")["reduced"]


@pytest.mark.parametrize("most", [0, 1, 4, 9, 10, 11])
def test_a_thinned_list_keeps_its_ends_and_what_is_wanted(most):
    stretches = list(budget.thinned(10, most, [0, 4, 5, 9]))
    assert [at for span, _ in stretches for at in span] == list(range(10))
    ends = {*range(most // 2), *range(10 - (most + 1) // 2, 10)}
    assert {at for span, is_kept in stretches if is_kept for at in span} == ends | {0, 4, 5, 9}


def test_text_stays_text_under_a_policy_that_allows_only_our_script(report, put, tmp_path):
    text = "</script><!--<script>\\1"
    labels = put(f"['{text}']\ndesc = 1\n", "labels.toml")
    dump = put(workspace({0: [Printed(text + "{{script}}", failed=True), Dumped(1, noise(8))]}), "</script>.bin")
    data = report(dump, "--labels", labels)
    assert data["inputs"] == [str(dump)] * 2 and data["checkpoints"][0]["name"] == [f"desc 1 ({text})"] * 2
    assert unpack(data["messages"]["cores"])[0]["rows"] == [["assert", text + "{{script}}"]]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("</script") == 2 and "default-src 'none'" in page
    for tag in ("script", "style"):
        digest = hashlib.sha256(re.search(f"<{tag}>(.*?)</{tag}>", page, re.S)[1].encode()).digest()
        assert f"{tag}-src 'sha256-{base64.b64encode(digest).decode()}';" in page


def test_a_pipe_is_read_once(tmp_path):
    done = spawn(
        "report", "-", TAIL_BUG[1], "--core", "AIV-3", "-o", tmp_path / "r.html", stdin=TAIL_BUG[0].read_bytes()
    )
    data = data_in(tmp_path / "r.html")
    assert (done.status, data["verdict"]["word"], data["checkpoints"][-1]["map"]["cores"]) == (
        0,
        "DIFFERENT",
        ["AIV-3"],
    )


def test_nothing_is_replaced_unasked_and_nothing_half_written(put, tmp_path):
    dump, old = put(TAIL_BUG[0].read_bytes()), put("mine", "old.html")
    assert run("report", dump, "-o", old).status == 2 and old.read_text() == "mine"
    assert "is an input" in run("report", dump, "-o", dump, "--force").err
    assert "is for comparing" in run("report", dump, "--rtol", "0.1", "-o", tmp_path / "new.html").err
    assert run("report", old, "-o", tmp_path / "new.html").status == 2
    assert sorted(tmp_path.iterdir()) == [dump, old]


def test_from_python(tmp_path):
    path = dumpview.report(np.array([1, 2**60 + 1]), np.array([1, 2**60]), output=tmp_path / "r.html")
    assert data_in(path)["checkpoints"][0]["statistics"]["max"] == str(2**60 + 1)
    with pytest.raises(dumpview.DumpviewError, match="already there"):
        dumpview.report(*TAIL_BUG, output=path)
    data = data_in(dumpview.report(dumpview.read(TAIL_BUG[0]), TAIL_BUG[1], desc=300, output=path, force=True))
    assert [point["descs"] for point in data["checkpoints"]] == [[300]]


def test_a_nan_in_padding_fails_no_report_that_has_a_golden(put, tmp_path):
    golden = np.random.default_rng(8).standard_normal((4, 26)).astype("f4")
    np.savez(tmp_path / "golden.npz", y=golden)
    padded = np.pad(golden, ((0, 0), (0, 6)), constant_values=np.nan)

    def verdict(*more):
        dump = put(workspace({core: [Dumped(1, padded[core]), *more] for core in range(4)}))
        assert run("report", dump, tmp_path / "golden.npz", "-o", tmp_path / "r.html", "--force").status == 0
        return data_in(tmp_path / "r.html")["verdict"]["word"]

    assert verdict() == "EQUAL"
    assert verdict(Dumped(2, np.array([1, np.nan, 2], "f4"))) == "EQUAL"
    assert [one["target"] for one in data_in(tmp_path / "r.html")["findings"][0]["items"]] == [
        {"checkpoint": 1, "cell": 3 * core + 1} for core in range(4)
    ]
    padded[2, 5] = np.nan
    assert verdict() == "DIFFERENT"


@pytest.mark.parametrize("label", ["scores", "2nd pass, [q*k]"])
def test_a_masked_infinity_fails_no_report_whatever_its_label(put, tmp_path, label):
    values = np.array([1, -np.inf, 2], "f4")
    record = {"type": "tensor", "source": "x", "launch": 0, "core": None, "label": label, "data_type": "float32"}
    path = put(json.dumps({**record, "dump_size": 3, "values": [1, "-Infinity", 2]}) + "\n", "dump.jsonl")
    np.savez(tmp_path / "golden.npz", **{label: values})
    assert run("report", path, tmp_path / "golden.npz", "-o", tmp_path / "out.html").out.startswith("EQUAL")


def test_time_stamps_are_a_core_s_output_even_if_a_log_names_no_core(report, put):
    log = put("".join(f"descId is 70000, rsv is 0, timeStamp is {cycle}, pcPtr is 0.\n" for cycle in (5, 9)), "run.log")
    assert report(log)["verdict"]["word"] == run("check", log).out.partition(":")[0] == "OK"
