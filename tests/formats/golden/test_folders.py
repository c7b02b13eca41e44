"""A golden may be a folder of arrays, or several files."""

import gzip

import numpy as np
import pytest

from dumpbuild import Dumped, workspace
from dumpview.formats.golden.reader import merged, open_golden
from dumpview.model.dtypes import KNOWN
from dumpview.model.errors import InputError
from helpers import run

RAMP = np.arange(1, 17, dtype="f4")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "golden/sub").mkdir(parents=True)
    return tmp_path / "golden"


def values_of(golden, dumped="float32"):
    return {key: golden.values(key, KNOWN[dumped])[1].tolist() for key in golden.tensors}


def test_keys_are_names_in_natural_order(folder):
    np.save(folder / "x10.npy", RAMP)
    (RAMP + 1).tofile(folder / "x9.bin")
    (RAMP + 2).tofile(folder / "sub/y")
    np.savez(folder / "z.npz", b=RAMP + 3, a=RAMP + 4)
    (folder / "zz.raw.gz").write_bytes(gzip.compress((RAMP + 5).tobytes()))
    golden = open_golden(str(folder), None)
    added = {"sub/y": 2, "x9": 1, "x10": 0, "b": 3, "a": 4, "zz": 5}
    assert list(values_of(golden).items()) == [(key, (RAMP + more).tolist()) for key, more in added.items()]
    assert [key for key in golden.tensors if golden.is_raw_at(key)] == ["sub/y", "x9", "zz"]


def test_other_files_are_passed_over_and_listed(folder):
    np.full(64, 1.1, "f4").tofile(folder / "constant.bin")  # has no control characters, like text
    others = {
        ".DS_Store": b"\0\0\0\1Bud1",
        "Makefile": b"all:\n\ttrue\n",
        "a.png": b"\x89PNG\0\0",
        "done": b"",
        "kernel": b"\x7fELF" + bytes(60),
        "notes.dat": b"1.0 2.0\n",
        "report.xlsx": b"PK\x03\x04" + bytes(60),
    }
    for name, data in others.items():
        (folder / name).write_bytes(data)
    golden = open_golden(str(folder), None)
    assert (list(golden.tensors), golden.passed_over) == (["constant"], list(others))


@pytest.mark.parametrize("forced", [None, KNOWN["float32"]])
def test_a_folder_with_a_dump_is_a_dump(folder, forced):
    (folder / "a.npy").write_bytes(b"broken")
    (folder / "sub/dump.bin").write_bytes(workspace({0: [Dumped(1, RAMP)]}))
    assert open_golden(str(folder), forced) is None


@pytest.mark.parametrize(
    ("name", "data"),
    [("b.npy", b"\x93NUMPY\1"), ("b.npy", b"text\n"), ("b.pt", b""), ("b.npz", b"PK\x03\x04cut"), ("b.bin", b"")],
)
def test_an_unreadable_array_is_an_error(folder, name, data):
    np.save(folder / "a.npy", RAMP)
    (folder / name).write_bytes(data)
    with pytest.raises(InputError, match=name):
        open_golden(str(folder), None)


def test_a_forced_type_is_for_the_raw_files(folder):
    np.save(folder / "typed.npy", RAMP.view("i4"))
    assert values_of(open_golden(str(folder), KNOWN["float32"])) == {"typed": RAMP.tolist()}
    np.save(folder / "typed.npy", RAMP.astype("f8"))
    RAMP.tofile(folder / "raw.bin")
    golden = open_golden(str(folder), KNOWN["float32"])
    assert values_of(golden, "float16") == {"raw": RAMP.tolist(), "typed": RAMP.tolist()}


def test_clashing_keys_get_their_file_in_front(folder):
    np.savez(folder / "a.npz", x=RAMP, y=RAMP)
    np.save(folder / "x.npy", -RAMP)
    np.save(folder / "sub/x.npy", 2 * RAMP)
    first, second, third = (open_golden(str(folder / name), None) for name in ("a.npz", "x.npy", "sub/x.npy"))
    assert values_of(merged([first, second])) == {"a.npz/x": [*RAMP], "y": [*RAMP], "x.npy/x": [*-RAMP]}
    assert list(values_of(merged([second, third])).values()) == [[*-RAMP], [*2 * RAMP]]


def test_an_exported_folder_is_a_golden(put, tmp_path):
    def dump(last, name):
        return put(workspace({0: [Dumped(1, RAMP), Dumped(1, RAMP + 1)], 1: [Dumped(1, last)]}), name)

    good, bad = dump(RAMP + 2, "good.bin"), dump(RAMP + 3, "bad.bin")
    assert run("export", good, "--to", "npy", "-o", tmp_path / "out").status == 0
    assert run("diff", good, tmp_path / "out").status == 0
    done = run("diff", bad, tmp_path / "out", "-f", "json")
    assert (done.status, done.json["first"]["core"], done.json["compared"]) == (1, "AIV-1", 48)


def test_a_dump_that_is_not_read_is_no_raw_golden(folder):
    np.save(folder / "a.npy", RAMP)
    (folder / "nano.bin").write_bytes((64).to_bytes(8, "little") + b"\x5a" * 4 + bytes(116))
    assert open_golden(str(folder), None) is None


def test_a_magic_number_by_chance(folder):
    values = np.random.default_rng(0).integers(0, 2**32, 50_000, dtype="u4")
    values[30_001] = 0x5AA5BCCD
    np.save(folder / "a.npy", values)
    assert values_of(open_golden(str(folder), None)) == {"a": values.tolist()}
    for path in (folder / "a.npy", folder):
        done = run("stats", path, "-f", "json")
        assert (done.status, done.json["tensors"][0]["count"]) == (0, 50_000)
    values.tofile(folder / "b.bin")
    assert list(open_golden(str(folder), KNOWN["uint32"]).tensors) == ["a", "b"]
