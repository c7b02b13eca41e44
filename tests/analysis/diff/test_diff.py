"""`diff`: what is matched with what, and how near is near enough."""

import os
import subprocess

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import dumpview
import opdumpbuild
from dumpbuild import Dumped, Printed, workspace
from helpers import PROGRAM, SAMPLES, run

GOLDEN = np.random.default_rng(1).uniform(1, 9, 96).astype("f2")
BUG = SAMPLES / "tail_bug"


def tiled(values, desc=1, **options):
    """Three cores with two tiles of 16 each."""
    return {
        core: [Dumped(desc, tile, **options) for tile in part] for core, part in enumerate(values.reshape(3, 2, -1))
    }


def changed(values, at, by=1):
    values = values.copy()
    values[at] += by
    return values


def diff(*args):
    return run("diff", *args, "-f", "json")


def first_of(done):
    first = done.json["first"]
    assert (done.status, done.json["equal"]) == (1, False)
    return tuple(first[key] for key in ("kind", "core", "desc", "loop", "index"))


@pytest.fixture
def dump(put):
    return lambda cores, name="dump.bin": put(workspace(cores), name)


@pytest.fixture
def npy(tmp_path):
    def save(values):
        np.save(tmp_path / "golden.npy", values)
        return tmp_path / "golden.npy"

    return save


def test_equal_dumps(dump):
    done = diff(dump(tiled(GOLDEN)), dump(tiled(GOLDEN), "good.bin"))
    assert done.status == 0
    assert [done.json[key] for key in ("equal", "compared", "mismatched", "first")] == [True, 96, 0, None]


def test_first_is_first_in_the_kernels_order(dump):
    def cores(*wrong):
        return {
            slot: [Dumped(desc, changed(GOLDEN, 3, (slot, desc) in wrong)) for desc in (300, 20, 1)]
            for slot in (0, 1, 50)
        }

    good = dump(cores(), "good.bin")
    assert first_of(diff(dump(cores((0, 1), (1, 20))), good)) == ("value", "AIV-1", 20, 0, 3)
    assert first_of(diff(dump(cores((0, 20), (1, 20), (50, 20))), good)) == ("value", "AIC-0", 20, 0, 3)


def test_an_earlier_launch_comes_first(put):
    def launch(*wrong):
        return workspace({0: [Dumped(desc, changed(GOLDEN, 0, desc in wrong)) for desc in (1, 2)]}, slots=75)

    first = diff(put(launch(2) + launch(1)), put(launch() * 2, "good.bin")).json["first"]
    assert (first["launch"], first["desc"]) == (0, 2)


def test_missing_extra_and_short_tensors(dump):
    whole, less, short = tiled(GOLDEN), tiled(GOLDEN), tiled(GOLDEN)
    del less[1][1]
    short[2][0] = Dumped(1, GOLDEN[64:70])
    whole, less, short = dump(whole), dump(less, "less.bin"), dump(short, "short.bin")
    assert first_of(diff(less, whole))[:4] == ("missing", "AIV-1", 1, 1)
    assert first_of(diff(whole, less))[:4] == ("extra", "AIV-1", 1, 1)
    done = diff(short, whole)
    assert first_of(done)[:4] == ("size", "AIV-2", 1, 0)
    assert (done.json["first"]["actual"], done.json["first"]["expected"]) == (6, 16)


def test_within_one_dump(dump):
    path = dump({core: [Dumped(1, GOLDEN), Dumped(2, changed(GOLDEN, 9, core == 2))] for core in range(3)})
    assert first_of(diff(path, "--against-core", "AIV-0")) == ("value", "AIV-2", 2, 0, 9)
    assert first_of(diff(path, "--desc", 2, "--against-desc", 1)) == ("value", "AIV-2", 2, 0, 9)
    assert diff(path, "--core", "AIV-1", "--against-core", "AIV-0").status == 0


@pytest.mark.parametrize("options", [(), ("--desc", 7), ("--core", "AIV-0", "--against-core", "AIV-0")])
def test_nothing_compared_is_never_equal(dump, options):
    path = dump(tiled(GOLDEN))
    done = diff(path, *[path] * ("--desc" in options), *options)
    assert (done.status, done.out) == (2, "")


KEYED = {
    "npz": lambda path, arrays: np.savez(path, **arrays),
    "safetensors": lambda path, arrays: safetensors.numpy.save_file(arrays, path),
}


@pytest.mark.parametrize("kind", KEYED)
def test_a_key_per_desc_or_label(dump, put, tmp_path, kind):
    parts = tiled(GOLDEN, 1), tiled(GOLDEN + 1, 2), tiled(changed(GOLDEN + 2, 50), 3)
    path, golden = dump({core: [call for part in parts for call in part[core]] for core in range(3)}), tmp_path / "g"
    golden = golden.with_suffix(f".{kind}")
    KEYED[kind](golden, {"1": GOLDEN, "desc2": (GOLDEN + 1).astype("f4"), "out": (GOLDEN + 2).reshape(8, 12)})
    done = diff(path, golden, "--labels", put("out = 3", "labels.toml"))
    assert first_of(done) == ("value", "AIV-1", 3, 1, 2)
    assert (done.json["compared"], done.json["mismatched"]) == (288, 1)
    assert (done.json["first"]["label"], done.json["first"]["golden_coordinates"]) == ("out", [4, 2])


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_is_never_run(dump, tmp_path):
    golden, trace = tmp_path / "golden.npy", tmp_path / "ran"
    np.save(golden, np.array([Payload(trace)]), allow_pickle=True)
    done = diff(dump(tiled(GOLDEN)), golden)
    assert done.status == 2 and golden.name in done.err and not trace.exists()


def test_a_raw_golden(dump, put):
    path, wide = dump(tiled(GOLDEN)), put(GOLDEN.astype("f4").tobytes(), "wide.bin")
    assert diff(path, put(GOLDEN.tobytes(), "golden.bin")).status == 0
    assert diff(path, wide, "--golden-type", "float32").status == 0
    done = diff(path, wide)
    assert [done.json["first"][key] for key in ("kind", "actual", "expected")] == ["size", 96, 192]


@pytest.mark.parametrize("stored", [ml_dtypes.bfloat16, "u2", "f4"])
def test_bfloat16_as_numpy_stores_it(dump, npy, stored):
    values = GOLDEN.astype(ml_dtypes.bfloat16)
    golden = npy(values.view(stored) if stored == "u2" else values.astype(stored))
    assert diff(dump(tiled(values)), golden).status == 0
    assert first_of(diff(dump(tiled(changed(values, 17))), golden)) == ("value", "AIV-0", 1, 1, 1)


def test_one_golden_goes_with_the_checkpoint_that_is_found_in_it_or_picked(dump, npy):
    path, golden = dump({0: [Dumped(1, GOLDEN + 1), Dumped(2, GOLDEN)]}), npy(GOLDEN)
    assert [(row["desc"], row["equal"]) for row in diff(path, golden).json["tensors"]] == [(2, True)]
    assert [diff(path, golden, "--desc", desc).status for desc in (1, 2)] == [1, 0]


@pytest.mark.parametrize(("size", "verdict"), [(80, "DIFFERENT"), (100, "INCOMPLETE")])
def test_a_common_part_is_not_enough(dump, npy, size, verdict):
    done = diff(dump(tiled(GOLDEN)), npy(np.resize(GOLDEN, size)))
    assert (done.status, done.json["verdict"]) == (1, verdict)
    assert (done.json["first"]["actual"], done.json["first"]["expected"]) == (96, size)


def test_a_filtered_core_keeps_its_place(dump, npy):
    done = diff(dump(tiled(changed(GOLDEN, [3, 70]))), npy(GOLDEN), "--core", "AIV-2")
    assert (first_of(done), done.json["compared"]) == (("value", "AIV-2", 1, 0, 6), 32)


def test_tiles_by_address(dump, npy):
    values, base = changed(GOLDEN, 50), 0xFFFFFFC0  # a dump keeps 32 bits of an address
    cores = {
        core: [Dumped(1, values[at : at + 16], position="GM", addr=(base + 2 * at) % 2**32) for at in starts]
        for core, starts in enumerate([(0, 48), (16, 64), (32, 80)])
    }
    for options in (("--place", "address"), ("--base", hex(base))):
        done = diff(dump(cores), npy(GOLDEN), *options)
        assert (first_of(done), done.json["mismatched"]) == (("value", "AIV-0", 1, 1, 2), 1)
    assert "GM" in diff(dump(tiled(GOLDEN)), npy(GOLDEN), "--place", "address").err


def test_tiles_by_strides(dump, npy):
    heads = changed(GOLDEN, 4 + 32 + 16 + 3).reshape(3, 2, 16)[:, :, 4:12]
    done = diff(dump(tiled(heads)), npy(GOLDEN), "--core-stride", 32, "--loop-stride", 16, "--offset", 4)
    assert (first_of(done), done.json["mismatched"]) == (("value", "AIV-1", 1, 1, 3), 1)
    matrix = changed(GOLDEN, 3 * 12 + 7).reshape(8, 12)
    columns = {core: [Dumped(1, matrix[:, 4 * core : 4 * core + 4], shape=(8, 4))] for core in range(3)}
    done = diff(dump(columns), npy(GOLDEN), "--core-stride", 4, "--row-stride", 12)
    assert (done.json["mismatched"], done.json["first"]["coordinates"]) == (1, [3, 3])


@pytest.mark.parametrize(("dtype", "limit"), [("f4", 1e-5), ("f2", 1e-3), (ml_dtypes.bfloat16, 1e-2)])
def test_default_tolerances_and_errors_agree_with_numpy(put, npy, dtype, limit):
    rng = np.random.default_rng(2)
    golden = rng.normal(0, 3, 900).astype(dtype)
    actual = (golden.astype("f8") * (1 + rng.normal(0, 2 * limit, 900))).astype(dtype)
    a, g = actual.astype("f8"), golden.astype("f8")
    wrong, bits = ~np.isclose(a, g, limit, 4 * limit * np.median(abs(g))), f"i{golden.itemsize}"
    done = diff(put(workspace({0: [Dumped(1, actual)]})), npy(golden)).json
    assert 0 < done["mismatched"] == wrong.sum() < 900
    assert [done["first"][key] for key in ("index", "actual", "expected")] == pytest.approx(
        [wrong.argmax(), a[wrong][0], g[wrong][0]], rel=1e-7
    )
    assert [done["tensors"][0][key] for key in ("max_abs", "max_rel", "max_ulp")] == pytest.approx(
        [abs(a - g).max(), abs((a - g) / g).max(), abs(actual.view(bits) - golden.view(bits)).max()]
    )


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", 1),
        ("--atol 1.1", 0),
        ("--rtol 1.1", 0),
        ("--atol 0.9 --rtol 0", 1),
        ("--share 0.03", 0),
        ("--share 0.02", 1),
    ],
)
def test_given_tolerances(dump, npy, options, status):
    assert diff(dump(tiled(changed(GOLDEN, [1, 2]))), npy(GOLDEN), *options.split()).status == status


@pytest.mark.parametrize(("count", "error", "status"), [(96, 0.9, 0), (96, 1.1, 1), (1, 9, 0), (1, 11, 1)])
def test_canns_standard_bounds_the_mean_and_the_largest_error(dump, npy, count, error, status):
    golden = GOLDEN.astype("f4")
    actual = changed(golden, slice(count), golden[:count] * np.float32(error * 2**-13))
    assert diff(dump(tiled(actual)), npy(golden), "--standard", "cann").status == status


def test_integers_are_exact_and_nan_equals_nan(dump, npy):
    large = np.full(96, 2**62)
    done = diff(dump(tiled(changed(large, 5))), npy(large), "--rtol", 0.5)
    assert (done.status, done.json["first"]["actual"]) == (1, 2**62 + 1)
    assert diff(dump(tiled(changed(large, 5))), npy(large), "--atol", 1).status == 0
    holes = changed(GOLDEN, [0, 1], np.array([np.nan, np.inf], "f2"))
    assert diff(dump(tiled(holes)), npy(holes)).status == 0
    assert diff(dump(tiled(holes)), npy(GOLDEN), "--share", 0.5).json["first"]["actual"] == "NaN"


def test_a_logs_rounding_is_allowed_for(dump, put, npy):
    golden, strict = GOLDEN.astype("f4") / 1000, ("--rtol", 0, "--atol", 0)
    for by, status in ((0, 0), (2e-6, 1)):
        log = put(run("parse", dump(tiled(changed(golden, 40, by))), "-f", "cann").raw, "run.log")
        assert diff(log, npy(golden), *strict).json["mismatched"] == status


def test_damage_outranks_a_difference(dump, put):
    done = diff(put(workspace(tiled(GOLDEN))[: 2 * 4096 + 150], "cut.bin"), dump(tiled(GOLDEN)))
    assert (done.status, done.json["first"]["kind"]) == (3, "missing")


def test_the_library_gives_the_commands_report(monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    options = {"labels": BUG / "labels.toml"}
    comparison = dumpview.compare(BUG / "dump.bin", dict(np.load(BUG / "golden.npz")), **options)
    assert (comparison.equal, comparison.mismatched, comparison.first.golden_index) == (False, 8, 992)
    assert comparison.patterns == ("tail", "earlier_step", "cores", "loops", "factor")
    with pytest.raises(AssertionError) as failure:
        dumpview.assert_matches(BUG / "dump.bin", BUG / "golden.npz", **options)
    assert str(failure.value) == run("diff", BUG / "dump.bin", BUG / "golden.npz", "--labels", options["labels"]).out
    dumpview.assert_matches(dumpview.read(BUG / "dump.bin"), np.load(BUG / "golden.npz")["x"], desc=100)


def test_a_desc_of_a_labelled_range_keeps_its_place(dump, npy, put):
    heads = changed(GOLDEN, 32 + 16 + 3).reshape(3, 2, 16)[:, :, :8]
    path = dump({core: [Dumped(400 + n, tile) for n, tile in enumerate(part)] for core, part in enumerate(heads)})
    options = ("--labels", put('y = "400..401"', "labels.toml"), "--core-stride", 32, "--loop-stride", 16)
    assert diff(path, npy(GOLDEN), *options, "--desc", 400).status == 0
    done = diff(path, npy(GOLDEN), *options, "--desc", 401)
    assert (first_of(done), done.json["compared"], done.json["mismatched"]) == (("value", "AIV-1", 401, 0, 3), 24, 1)


def test_tiles_that_are_blocks_of_a_matrix(dump, npy):
    matrix = GOLDEN.reshape(8, 12)
    path = dump(
        {
            n: [Dumped(1, block, shape=(4, 4)) for block in np.hsplit(band, 3)]
            for n, band in enumerate(np.vsplit(matrix, 2))
        }
    )
    assert diff(path, npy(matrix)).status == 0
    assert "add --row-stride 12" in diff(path, npy(matrix), "--place", "order").json["notes"][0]
    assert diff(path, npy(matrix), "--row-stride", 12).status == 0


def test_the_map_is_blank_where_nothing_was_compared(dump, npy):
    path = dump({0: [Dumped(1, changed(GOLDEN, 0)[:14])]})
    out = run("diff", path, npy(GOLDEN.reshape(8, 12)), "--offset", 0).out
    assert [len(line.split()[-1]) if len(line.split()) > 2 else 0 for line in out.splitlines() if " row " in line] == [
        12,
        2,
        *[0] * 6,
    ]


def test_a_folder_that_holds_the_dump_is_no_reference(dump, tmp_path):
    assert diff(dump(tiled(GOLDEN)), tmp_path).status == 2


@pytest.mark.parametrize("words", [("check", SAMPLES / "softmax.bin"), ("diff", BUG / "dump.bin", BUG / "golden.npz")])
def test_a_verdict_outlives_a_closed_pipe(words):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*PROGRAM, *words], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("options", [(), ("--desc", 1), ("--type", "tensor"), ("--core", "AIV-0")])
def test_equal_values_do_not_hide_a_failed_assert(dump, npy, options):
    cores = {core: [*calls, Printed("loop done\n")] for core, calls in tiled(GOLDEN).items()}
    assert diff(dump(cores), npy(GOLDEN), *options).json["failures"] == []
    for calls in cores.values():
        calls.append(Printed("index out of range\n", failed=True))
    for expected in (npy(GOLDEN), dump(tiled(GOLDEN), "good.bin")):
        (failure,) = diff(dump(cores), expected, *options).json["failures"]
        assert (failure["kind"], failure["core"]) == ("assert", "AIV-0")
        assert diff(dump(cores), expected, *options).status == 1


def test_a_lone_golden_that_is_not_compared_is_named_once(dump, npy):
    path = dump({0: [Dumped(1, GOLDEN[:48] * 0), Dumped(5, GOLDEN[:40] * 0)]})
    assert run("diff", path, npy(GOLDEN)).out.splitlines()[0].endswith("not compared: the golden and desc 1")


def test_equal_values_do_not_hide_an_operators_crash(put, npy):
    path = put(opdumpbuild.container("add", "AI Core error", output=[opdumpbuild.tensor(GOLDEN)]))
    done = diff(path, npy(GOLDEN))
    assert (done.status, done.json["first"]["kind"]) == (1, "fault")


@pytest.mark.parametrize("words", [("diff", "dump.bin", "golden.npz"), ("steps", "dump.bin")])
def test_filters_that_match_nothing_are_named_once(monkeypatch, words):
    monkeypatch.chdir(SAMPLES / "tail_bug")
    done = run(*words, "--launch", "7")
    assert done.status == 2 and len(done.err.splitlines()) == 1
