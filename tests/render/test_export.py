"""`export`, and the shapes and layouts that it shares with `show` and `diff`."""

import hashlib
import json
import tarfile

import ml_dtypes
import numpy as np
import pytest

from dumpbuild import Dumped, workspace
from fractals import stored
from helpers import DATA, SAMPLES, run, sample_cases

VALUES = np.array([0.1, -2.5, 65504, np.inf, 6e-8, 0], "f2")


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def exported(tmp_path):
    def export(*args):
        assert run("export", *args, "-o", tmp_path / "out.npz", "--force").status == 0
        with np.load(tmp_path / "out.npz") as archive:
            return dict(archive)

    return export


@pytest.mark.parametrize("to", ["npy", "csv"])
def test_a_file_per_tensor(put, tmp_path, to):
    path = put(workspace({0: [Dumped(5, VALUES), Dumped(5, -VALUES, shape=(2, 3))], 50: [Dumped(1, VALUES)]}))
    assert run("export", path, "--to", to, "-o", tmp_path / "out").status == 0
    load = np.load if to == "npy" else lambda file: np.loadtxt(file, delimiter=",")
    assert {file.stem: load(file).tolist() for file in (tmp_path / "out").iterdir()} == {
        "AIV-0_desc5_loop0": VALUES.tolist(),
        "AIV-0_desc5_loop1": (-VALUES).reshape(2, 3).tolist(),
        "AIC-0_desc1_loop0": VALUES.tolist(),
    }


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_types_that_numpy_lacks_are_widened_without_loss(put, exported, name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    every = np.arange(1 << 8 * dtype.itemsize, dtype=f"u{dtype.itemsize}")
    (values,) = exported(put(workspace({0: [Dumped(1, every, name)]}, 1 << 18))).values()
    assert values.dtype == "f4"
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(values, every.view(dtype).astype("f4"))


def test_sources_and_launches_do_not_collide(put, exported):
    def launches(*numbers):
        return b"".join(workspace({0: [Dumped(1, np.full(2, number))]}, slots=75) for number in numbers)

    arrays = exported(put(launches(1, 2), "a/dump.bin"), put(launches(3, 4), "b/dump.bin"))
    assert sorted(values[0] for values in arrays.values()) == [1, 2, 3, 4]


def test_an_export_serves_as_a_golden(tmp_path, exported):
    exported(SAMPLES / "tail_bug/dump.bin")
    done = run("diff", SAMPLES / "tail_bug/dump.bin", tmp_path / "out.npz", "-f", "json")
    assert (done.status, done.json["compared"]) == (0, 3000)


def test_a_label_cannot_leave_the_folder(put, tmp_path):
    record = {"type": "tensor", "label": "../../up", "data_type": "int8", "values": [1]}
    for to in ("npy", "tree"):
        assert run("export", put(json.dumps(record)), "--to", to, "-o", tmp_path / "a/b/out").status == 0
    assert all(name.startswith("a/b/out/") for name in files(tmp_path).keys() - {"dump.bin"})


def test_nothing_is_replaced_unasked_or_left_half_done(put, tmp_path):
    path, out = put(workspace({0: [Dumped(1, VALUES), Dumped(2, VALUES)]})), tmp_path / "out"
    put(b"mine", "out/AIV-0_desc2_loop0.npy")
    done = run("export", path, "-o", out)
    assert done.status == 2 and "--force" in done.err
    assert files(out) == {"AIV-0_desc2_loop0.npy": b"mine"}
    assert run("export", path, "-o", out, "--force").status == 0 and len(files(out)) == 2
    assert run("export", path, "--desc", 9, "-o", tmp_path / "none/x.npz").status == 2
    assert not (tmp_path / "none").exists()


@pytest.mark.parametrize("archive", sample_cases("kernel/*/tree.tar.gz"))
def test_the_tree_is_the_vendors(tmp_path, archive):
    with tarfile.open(archive) as tar:
        expected = {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}
    (source,) = archive.parent.glob("[d2]*")
    assert run("export", source, "--to", "tree", "-o", tmp_path).status == 0
    assert files(tmp_path) == expected


@pytest.mark.parametrize("layout", ["nz", "zz", "zn"])
@pytest.mark.parametrize(("dtype", "shape"), [("f2", (32, 48)), ("f4", (20, 13)), ("i1", (33, 70))])
def test_layouts_are_undone_alike_everywhere(put, tmp_path, exported, layout, dtype, shape):
    matrix = np.random.default_rng(0).integers(1, 100, shape).astype(dtype)
    path = put(workspace({50: [Dumped(1, stored(matrix, layout, 32 // matrix.itemsize), position="L1")]}, 1 << 14))
    options = ("--shape", "{}x{}".format(*shape), "--layout", layout)
    np.testing.assert_array_equal(exported(path, *options)["AIC-0_desc1_loop0"], matrix)
    np.testing.assert_array_equal(np.loadtxt(run("show", path, *options).out.splitlines()[2:])[:, 1:], matrix)
    matrix[17, 9] += 1
    np.save(tmp_path / "golden.npy", matrix)
    done = run("diff", path, tmp_path / "golden.npy", *options, "-f", "json").json
    assert (done["mismatched"], done["first"]["coordinates"]) == (1, [17, 9])


def test_l0c_has_blocks_of_16_whatever_the_type(put, exported):
    matrix = np.arange(32 * 32, dtype="f4").reshape(32, 32)
    path = put(workspace({50: [Dumped(1, stored(matrix, "nz", 16), position="L0C")]}, 1 << 13))
    labels = put('[c]\ndesc = 1\nshape = "32x32"\nlayout = "nz"\n', "labels.toml")
    np.testing.assert_array_equal(exported(path, "--labels", labels)["AIC-0_desc1_loop0_c"], matrix)


def test_an_operator_dumps_own_nz_is_undone_as_by_the_vendor(exported):
    folder, hashes = DATA / "opdump", []
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if wanted := [entry["logical_sha256"] for entry in expected["tensors"] if "logical_sha256" in entry]:
            ours = {hashlib.sha256(values.tobytes()).hexdigest() for values in exported(folder / name).values()}
            hashes += [digest in ours for digest in wanted]
    assert hashes and all(hashes)


def test_as_and_a_shape_that_does_not_fit(put, tmp_path, exported):
    path = put(workspace({0: [Dumped(1, VALUES.view("i1"))]}))
    (values,) = exported(path, "--as", "half", "--shape", "-1x2").values()
    assert values.tolist() == VALUES.reshape(3, 2).tolist()
    done = run("export", path, "--shape", "5x5", "-o", tmp_path / "bad.npz")
    assert done.status == 2 and "12 values" in done.err and not (tmp_path / "bad.npz").exists()


def test_filters_change_no_name(put, tmp_path, exported):
    paths = [put(workspace({core: [Dumped(1, VALUES)]}), f"{core}/dump.bin") for core in range(2)]
    assert list(exported(*paths, "--core", "AIV-1")) == ["dump.bin~2_AIV-1_desc1_loop0"]
    two_launches = put(workspace({72: [Dumped(1, VALUES)] * 2}, slots=108) * 2)
    run("export", two_launches, "--to", "tree", "-o", tmp_path / "out", "--type", "tensor", "--launch", 1, "--loop", 1)
    assert [name for name in files(tmp_path / "out") if name.endswith(".bin")] == [
        "dump_data/72/index_1/core_72_index_1_loop_3.bin"
    ]
