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


def values(side, key="bytes"):
    return unpack(side[key]).view(side["data_type"])


def wrong_cells(tensor):
    return np.flatnonzero(np.unpackbits(unpack(tensor["wrong"]), bitorder="little")).tolist()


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
    assert [data["first"][key] for key in ("core", "loop", "index", "checkpoint")] == ["AIV-1", 1, 3, 0]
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


def test_of_tiles_at_one_place_the_wrong_one_is_shown(report, put, tmp_path):
    golden = noise(64)
    actual = golden.copy()
    actual[9] = 77
    np.save(tmp_path / "golden.npy", golden)
    dump = put(workspace({0: [Dumped(1, golden)], 1: [Dumped(1, actual)], 2: [Dumped(1, golden)]}))
    tensor = report(dump, tmp_path / "golden.npy")["checkpoints"][0]["tensor"]
    assert wrong_cells(tensor) == [9] and np.array_equal(values(tensor["actual"]), actual)
    assert unpack(tensor["runs"]["tile"])[unpack(tensor["runs"]["start"]) == 9].tolist() == [1]


def test_the_verdict_is_that_of_diff_and_the_findings_are_those_of_check(report, kernel):
    golden = noise(8, 64)
    assert report(*kernel(golden, golden))["verdict"]["word"] == "EQUAL"
    failed = kernel(golden, golden, [Printed("[ASSERT] k.cpp:3: too long\n", failed=True)])
    verdict = report(*failed)["verdict"]
    assert (verdict["word"], verdict["comparison"], verdict["errors"]) == ("FAILED", "EQUAL", {"assert": 1})
    assert report(*failed, "--allow", "assert")["verdict"]["word"] == "EQUAL"
    golden[2, 2] = np.inf
    dump, _ = kernel(golden, golden)
    assert report(dump, dump)["verdict"]["errors"] == {"non_finite": 1}
    assert report(*kernel(golden, golden), "--allow", "inf")["verdict"]["word"] == "EQUAL"


def test_damage_gives_a_report_and_status_3(report, put):
    data = report(put(TAIL_BUG[0].read_bytes()[:700]), status=3)
    assert data["verdict"]["word"] == "INCOMPLETE" and data["verdict"]["errors"]["damage"]


def test_with_no_golden_tiles_are_stacked_and_outliers_named(report, kernel):
    actual = noise(16, 64)
    actual[6] *= 1000
    actual[9] = 0
    data = report(kernel(actual, actual, [Stamped(1, 100), Stamped(2, 350)])[0])
    (point,) = data["checkpoints"]
    assert (data["compared"], point["state"], point["tensor"]["expected"]) == (False, "not_compared", None)
    assert values(point["tensor"]["actual"]).tobytes() == actual.reshape(4, 4, 64).swapaxes(0, 1).tobytes()
    outliers = [(one["core"], one["loop"], one["reason"]) for one in point["outliers"]]
    assert outliers == [("AIV-1", 2, "all_zero"), ("AIV-2", 1, "magnitude")]
    assert [(one["start"], one["cycles"]) for one in unpack(data["timeline"]["lanes"])[0]["intervals"]] == [(0, 250)]


def test_the_outliers_are_those_of_stats(report, kernel):
    """One large value and a mask's negative infinity make no outlier, while a tile of another scale is one."""
    actual = noise(16, 64)
    actual[2, 5], actual[3, 40:] = 5000, -np.inf
    actual[6] *= 100
    dump = kernel(actual, actual)[0]
    (point,) = report(dump)["checkpoints"]
    assert [(one["core"], one["loop"]) for one in point["outliers"]] == [("AIV-2", 1)]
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
    monkeypatch.setattr(budget, "MOST_BYTES", 60_000)
    monkeypatch.setattr(budget, "_FEWEST_BYTES_OF_VALUES", 1000)


def test_above_the_budget_a_wrong_tile_stays_exact(report, kernel, small_budget):
    golden = noise(64, 1000)
    actual = golden.copy()
    actual[33, 500], golden[33, 500] = 0, 1
    inputs = kernel(actual, golden)
    data = report(*inputs)
    tensor = data["checkpoints"][0]["tensor"]
    assert data["reduced"] and tensor["overview"]["all_wrong_exact"] and wrong_cells(tensor) == [33_500]
    assert exact_cells(tensor) == list(range(33_000, 34_000)) and np.array_equal(values(tensor["actual"]), actual[33])
    block, blocks = tensor["overview"]["block"], values(tensor["actual"], "block_bytes")
    assert blocks[33_500 // block] == 0 and abs(blocks[0]) == abs(actual[0, :block]).max()
    whole = report(*inputs, "--full")
    assert not whole["reduced"] and values(whole["checkpoints"][0]["tensor"]["actual"]).tobytes() == actual.tobytes()


def test_too_many_wrong_tiles_keep_the_first_and_the_worst(report, kernel, small_budget):
    golden = noise(64, 1000)
    actual = golden.copy()
    actual[:, 100::50] += 1
    actual[60, 7] = 900
    tensor = report(*kernel(actual, golden))["checkpoints"][0]["tensor"]
    assert not tensor["overview"]["all_wrong_exact"] and {100, 60_007} <= set(exact_cells(tensor))
    assert np.array_equal(values(tensor["actual"]), actual.ravel()[exact_cells(tensor)])
    assert wrong_cells(tensor) == np.flatnonzero(actual != golden).tolist()


def test_too_many_messages_keep_the_ends_and_the_asserts(report, put, monkeypatch):
    monkeypatch.setattr(budget, "MOST_MESSAGES", 4)
    data = report(put(workspace({0: [Printed(f"{n}\n", failed=n == 5) for n in range(10)]})))
    assert "".join(row["text"] for row in unpack(data["messages"]["rows"])).split() == list("01589")
    assert data["reduced"] and data["messages"]["left_out"] == 5


def test_text_stays_text_under_a_policy_that_allows_only_our_script(report, put, tmp_path):
    text = "</script><!--<script>\\1"
    labels = put(f"['{text}']\ndesc = 1\n", "labels.toml")
    dump = put(workspace({0: [Printed(text + "{{script}}", failed=True), Dumped(1, noise(8))]}), "</script>.bin")
    data = report(dump, "--labels", labels)
    assert data["inputs"] == [str(dump)] and data["checkpoints"][0]["label"] == text
    assert unpack(data["messages"]["rows"])[0]["text"] == text + "{{script}}"
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("</script") == 2 and "default-src 'none'" in page
    for tag in ("script", "style"):
        digest = hashlib.sha256(re.search(f"<{tag}>(.*?)</{tag}>", page, re.S)[1].encode()).digest()
        assert f"{tag}-src 'sha256-{base64.b64encode(digest).decode()}';" in page


def test_a_pipe_is_read_once(tmp_path):
    done = spawn(
        "report", "-", TAIL_BUG[1], "--core", "AIV-3", "-o", tmp_path / "r.html", stdin=TAIL_BUG[0].read_bytes()
    )
    verdict = data_in(tmp_path / "r.html")["verdict"]
    assert (done.status, verdict["word"], verdict["cores"]) == (0, "DIFFERENT", 1)


def test_nothing_is_replaced_unasked_and_nothing_half_written(put, tmp_path):
    dump, old = put(TAIL_BUG[0].read_bytes()), put("mine", "old.html")
    assert run("report", dump, "-o", old).status == 2 and old.read_text() == "mine"
    assert "is an input" in run("report", dump, "-o", dump, "--force").err
    assert "is for comparing" in run("report", dump, "--rtol", "0.1", "-o", tmp_path / "new.html").err
    assert run("report", old, "-o", tmp_path / "new.html").status == 2
    assert sorted(tmp_path.iterdir()) == [dump, old]


def test_from_python(tmp_path):
    path = dumpview.report(np.array([1, 2**60 + 1]), np.array([1, 2**60]), output=tmp_path / "r.html")
    assert data_in(path)["first"]["actual"] == str(2**60 + 1)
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
    assert {(one["kind"], one["desc"]) for one in data_in(tmp_path / "r.html")["findings"]} == {("non_finite", 2)}
    padded[2, 5] = np.nan
    assert verdict() == "DIFFERENT"


@pytest.mark.parametrize("label", ["scores", "2nd pass, [q*k]"])
def test_a_masked_infinity_fails_no_report_whatever_its_label(put, tmp_path, label):
    values = np.array([1, -np.inf, 2], "f4")
    record = {"type": "tensor", "source": "x", "launch": 0, "core": None, "label": label, "data_type": "float32"}
    path = put(json.dumps({**record, "dump_size": 3, "values": [1, "-Infinity", 2]}) + "\n", "dump.jsonl")
    np.savez(tmp_path / "golden.npz", **{label: values})
    assert run("report", path, tmp_path / "golden.npz", "-o", tmp_path / "out.html").out.startswith("EQUAL")
