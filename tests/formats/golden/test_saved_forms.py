"""Goldens as people save them: as text, in lists, as views, and beside other things."""

import io
import json
import pickle
import zipfile

import ml_dtypes
import numpy as np
import pytest

from dumpview.formats.golden.reader import open_golden
from dumpview.model.dtypes import BYTES
from helpers import DATA, run

FORMS = DATA / "field" / "golden_forms"
DUMP, WRONG = FORMS / "dump.bin", FORMS / "wrong.bin"
Y = np.loadtxt(FORMS / "golden.txt")
VALUES = np.random.default_rng(0).standard_normal((64, 32)).astype("f4")


def table_in(path):
    golden = open_golden(str(path), None)
    _, raw, shape = golden.values(None, BYTES)
    return raw.reshape(shape).tolist(), golden.tensors[None].rounding


@pytest.mark.parametrize("case", json.loads((FORMS / "expected.json").read_text()), ids=lambda case: case["args"][2])
def test_the_reference_samples(case):
    assert run("diff", *(FORMS / name for name in case["args"][1:])).status == case["exit"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "0.5 -1.25\n3.0 4.5\n",
        "# shape 2 2\r\n0.5,-1.25\r\n\r\n3.0,4.5",
        "0.5, -1.25,\r3.0, 4.5,\r",
        'a,b\n"0.5","-1.25"\n"3.0","4.5"\n',
        "sep=;\n左;右\n0,5;-1,25\n3;4,5\n",
        "0,5\t-1,25\n3\t4,5\n",
        ",0,1\n0,0.5,-1.25\n1,3.0,4.5\n",
        "\t0\t1\n0\t0.5\t-1.25\n1\t3.0\t4.5\n",
        "0,1\n0.5,-1.25\n3.0,4.5\n",
    ],
)
def test_the_spellings_of_a_table(put, text, encoding):
    assert table_in(put(text.encode(encoding), "y.csv")) == ([[0.5, -1.25], [3, 4.5]], "exact")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0,1\n2,3\n", [[0, 1], [2, 3]]),
        ("0\n0.5\n", [0, 0.5]),
        ("1 2 3\n4\n", [1, 2, 3, 4]),
        ("index,value\n0,7\n1,8\n", [7, 8]),
        ("True,False", [1, 0]),
        ("9007199254740993\n18446744073709551615\n", [2**53 + 1, 2**64 - 1]),
        ("inf -inf\n", [np.inf, -np.inf]),
    ],
)
def test_the_values_of_a_table(put, text, values):
    assert table_in(put(text, "y.txt"))[0] == values


@pytest.mark.parametrize(
    ("fmt", "rounding"),
    [("%.18e", "exact"), ("%f", "6 decimals"), ("%.2f", "2 decimals"), ("%.3g", "3 digits"), ("%.3e", "4 digits")],
)
def test_the_rounding_of_the_text_is_allowed_for(tmp_path, put, fmt, rounding):
    np.savetxt(golden := tmp_path / "y.txt", VALUES, fmt)
    assert table_in(golden)[1] == rounding
    for error, status in ((0, 0), (0.03, 1)):
        actual = VALUES.copy()
        actual[5, 5] += error
        np.save(tmp_path / "out.npy", actual)
        header = "[AIV Block {}] DumpTensor: desc=1, addr=0, data_type=float32, position=UB, dump_size=256\n{}\n"
        log = put("".join(header.format(*tile) for tile in enumerate(actual.reshape(8, -1).tolist())), "run.log")
        assert run("diff", log, golden).status == status
        assert run("diff", tmp_path / "out.npy", golden).status == status
        assert run("diff", golden, tmp_path / "out.npy").status == status


def test_a_type_converts_the_text(put):
    assert run("diff", DUMP, FORMS / "golden.csv", "--golden-type", "float16").status == 0
    assert run("diff", put(Y.astype("f2").tobytes()), FORMS / "golden.csv", "--as", "float16").status == 0
    [tensor] = run("parse", FORMS / "golden.csv", "--as", "float16", "-f", "jsonl").records
    assert np.array_equal(np.float16(tensor["values"]), Y.ravel())


def test_a_folder_of_tables(put):
    folder = put((FORMS / "golden.csv").read_bytes(), "golden/desc1.csv").parent
    assert (run("diff", DUMP, folder).status, run("diff", WRONG, folder).status) == (0, 1)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("1,2\n3,4x\n5,6\n", "y.csv: line 2: '4x' is not a number"),
        ("1.O,2\n3,4\n5,6\n", "y.csv: line 1: '1.o' is not a number"),
        ("1,2\n#DIV/0!,4\n5,6\n", "y.csv: line 2: '#div/0!' is not a number"),
        (",0,1\n0,0.5,\n1,1.5,\n", "y.csv: line 2: a cell is empty"),
        ("1,2,3\n4,,6\n", "y.csv: line 2: a cell is empty"),
        ("1,2\n3\n5,6\n", "y.csv: line 2: the row's length is 1, and the first row's is 2"),
    ],
)
def test_a_broken_table(put, text, error):
    done = run("diff", DUMP, put(text, "y.csv"))
    assert done.status == 2
    assert error in done.err


def test_whole_numbers_need_all_their_digits(tmp_path):
    np.save(actual := tmp_path / "out.npy", numbers := np.int32([999_999, 1_234_567]))
    for fmt, status in (("%g", 2), ("%d", 0), ("%.18e", 0)):
        np.savetxt(tmp_path / "y.txt", numbers, fmt)
        assert run("diff", actual, tmp_path / "y.txt").status == status


def test_the_positions_in_a_list_are_no_descs():
    assert list(open_golden(str(FORMS / "list.pt"), None).tensors) == ["arr_0", "arr_1"]


def test_small_integers_are_no_view_of_bfloat16(tmp_path):
    np.save(tmp_path / "out.npy", np.arange(-8, 8).astype(ml_dtypes.bfloat16))
    np.save(tmp_path / "y.npy", np.arange(-8, 8, dtype="i2"))
    assert run("diff", tmp_path / "out.npy", tmp_path / "y.npy").status == 0


@pytest.mark.parametrize(
    ("extra", "verdict"),
    [(None, "EQUAL"), ("text", "EQUAL"), ({"eps": 1e-6}, "EQUAL"), ({"z": VALUES}, "INCOMPLETE")],
)
def test_an_entry_that_is_no_array(tmp_path, extra, verdict):
    np.savez(tmp_path / "y.npz", y=Y, extra=extra)
    done = run("diff", DUMP, tmp_path / "y.npz")
    assert done.out.startswith(verdict)
    assert "extra in y.npz" in done.out


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("value", [VALUES, {"y": VALUES}, [VALUES, VALUES], (VALUES, VALUES), {1: VALUES}, [0.5, 1.5]])
def test_a_pickle_is_named(put, protocol, value):
    path = put(pickle.dumps(value, protocol), "y.pkl")
    for done in (run("diff", DUMP, path), run("diff", DUMP, path, "--golden-type", "half"), run("stats", path)):
        assert done.status == 2
        assert "y.pkl: it is a Python pickle" in done.err


def archive_of(pickled):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("saved/data.pkl", b"\x80\x02" + pickled + b".")
    return data.getvalue()


DOUBLED = b")q\x01" + b"h\x01\x86q\x01" * 60  # t = (t, t), 60 times
COLLIDING = b"".join(b"\x8a\x0a" + (n * (2**61 - 1)).to_bytes(10, "little") + b"N" for n in range(50_000))


@pytest.mark.parametrize(
    ("pickled", "error"),
    [
        pytest.param(b"})" + b"\x85" * 500_000 + b"Ns", "levels", id="a deep key"),
        pytest.param(b"]" * 200_000 + b"a" * 199_999, "levels", id="deep lists", marks=pytest.mark.long),
        pytest.param(b"}" + DOUBLED + b"Ns", "shared", id="a shared key"),
        pytest.param(b"(" + DOUBLED + b"\x91", "shared", id="shared in a set"),
        pytest.param(b")" + b"2\x86" * 60, "damaged", id="shared with DUP"),
        pytest.param(b"]q\x01\x85h\x01Na", "contains itself", id="filled after its use"),
        pytest.param(b"}(" + COLLIDING + b"u", "objects", id="keys with one hash"),
        pytest.param(b"](" + b"N" * 5_000_000 + b"e", "unpacks", id="packed"),
        pytest.param(b"}X\x00\x00\x01\x00" + b"k" * 65536 + b"]]as", "key", id="a long key"),
    ],
)
def test_a_hostile_pt_file_is_refused(put, pickled, error):
    done = run("stats", put(archive_of(pickled), "y.pt"))
    assert done.status == 2
    assert error in done.err.partition("y.pt: ")[2]


def test_the_reference_sample_that_is_nested_deeply():
    assert run("stats", DATA / "field" / "nested_pickle" / "deep.pt").status == 2


def test_settings_in_a_pt_file_are_passed_over(tmp_path):
    with zipfile.ZipFile(FORMS / "list.pt") as saved, zipfile.ZipFile(tmp_path / "y.pt", "w") as changed:
        for name in saved.namelist():
            data = saved.read(name)
            if name.endswith("data.pkl"):
                data = data[:-1] + b"cargparse\nNamespace\n)\x81}X\x01\0\0\0nK\x01sba."
            changed.writestr(name, data)
    done = run("diff", FORMS / "pair.bin", tmp_path / "y.pt")
    assert done.status == 0
    assert "arr_2 in y.pt" in done.out
