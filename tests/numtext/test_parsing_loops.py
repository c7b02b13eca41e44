"""Both twins of the loops that read text, held to Python's own `float` and `int`."""

import random
from array import array
from decimal import Decimal

import numpy as np
import pytest

from dumpview.model import dtypes
from dumpview.numtext import loops, reference
from dumpview.numtext.reference.parsing import TENSOR_FIELDS

both = pytest.mark.parametrize("twin", [loops, reference], ids=["in use", "reference"])
TENSOR = b"DumpTensor: desc=7, addr=0x1f, data_type=float16, position=UB, dump_size=2\n[1.500000, \n-2.000000]\n"


def read(twin, text, as_integers=False):
    return twin.read_numbers(text.encode(), array("q", [0, len(text.encode())]).tobytes(), as_integers)[0]


def check_floats(twin, words):
    assert read(twin, ", ".join(words)) == array("d", map(float, words)).tobytes()


@both
@pytest.mark.parametrize("name", [name for name, one in dtypes.KNOWN.items() if one.itemsize <= 2])
def test_every_small_pattern(twin, name):
    values = dtypes.KNOWN[name].value_table.tolist()
    if dtypes.KNOWN[name].kind == "float":
        check_floats(twin, [f"{value:f}" for value in values] + [f"{value:g}" for value in values])
    else:
        integers = list(map(int, values))
        assert read(twin, ",".join(map(str, integers)), True) == array("q", integers).tobytes()


@both
@pytest.mark.parametrize("code", ["f4", "f8"])
def test_seeded_floats_and_ties(twin, code):
    values = np.frombuffer(random.Random(1).randbytes(16000), code).tolist()
    check_floats(
        twin, [format(value, spec) for value in values for spec in ("", "f", "g", ".9g", ".15E") if value < 1e309]
    )
    doubles = np.random.default_rng(1).uniform(1, 2**60, 500).tolist()
    check_floats(twin, [str((Decimal(one) + Decimal(np.nextafter(one, 0))) / 2) for one in doubles])


@both
def test_edges(twin):
    words = "-0 1. .5 1.e1 5e-324 2e-324 1e309 -1e9999 1e22 1e23 9007199254740993 18446744073709551617 nan -nan -inf"
    check_floats(twin, words.split())
    assert read(twin, f"{2**63 - 1},\n{1 - 2**63} ", True) == array("q", [2**63 - 1, 1 - 2**63]).tobytes()
    for word in (2**63, -(2**63), 2**64 + 1, 1.0, "nan"):
        assert read(twin, f"1,{word}", True) == b""


@both
@pytest.mark.parametrize(
    "word", ["", ".", "-", "--1", "1e", "1e+", "1 2", "1_0", "0x1", ".nan", "infx", "1\0", "１", "1" * 400]
)
def test_a_malformed_word_leaves_its_span_out(twin, word):
    assert read(twin, f"1,{word}") == read(twin, f"{word},1") == b""


@both
@pytest.mark.parametrize("word", ["-0", "-0 ", "-00", "-0.0", "007", "1.", "9007199254740993", "0.1000000000000000055"])
def test_words_that_json_reads_otherwise_or_not_at_all(twin, word):
    check_floats(twin, [word, "1.5"])
    check_floats(twin, ["1.5", word])


@both
def test_spans(twin):
    text = b"[1,2] [3,x] [4]"
    numbers, counts = twin.read_numbers(text, array("q", [1, 4, 7, 10, 13, 14]).tobytes(), True)
    assert (list(array("q", numbers)), list(array("q", counts))) == ([1, 2, 4], [2, 0, 1])
    for spans in ([-1, 4], [5, 4], [1, 16], [1, 3], [1, 4, 1, 4], [1]):
        with pytest.raises(ValueError):
            twin.read_numbers(text, array("q", spans).tobytes(), True)


@both
def test_a_found_tensor(twin):
    text = b"host\n> " + TENSOR
    row = dict(zip(TENSOR_FIELDS, array("q", twin.find_tensors(text)), strict=True))
    assert text[row.pop("names") : row.pop("names_end")] == b"float16, position=UB"
    assert text[row.pop("opening") : row.pop("end")] == b"[1.500000, \n-2.000000]\n"
    assert row == {
        "start": 5,
        "marker": 7,
        "rank": 1,
        "lines": 3,
        "desc": 7,
        "addr": 31,
        "dump_size": 2,
        "decimals": 6,
        "like": 0,
    }


def test_twins_agree_on_damaged_text():
    rng = random.Random(2)
    for _ in range(5000):
        text = bytearray(TENSOR + TENSOR.replace(b"[", b"[[").replace(b"]", b"]]"))
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(text))
            text[at : at + rng.randrange(3)] = rng.choices(b"[]\n, .-0exD\0\xff", k=rng.randrange(3))
        assert loops.find_tensors(bytes(text)) == reference.find_tensors(bytes(text))
        words = "".join(rng.choices([*"0011229.,,- eE+\n", "nan", "inf"], k=rng.randrange(8)))
        for as_integers in (False, True):
            assert read(loops, words, as_integers) == read(reference, words, as_integers)


@both
def test_rows_point_to_an_earlier_one_with_their_header(twin):
    other = TENSOR.replace(b"UB", b"GM")
    rows = array("q", twin.find_tensors(TENSOR + other + b"> " + TENSOR + TENSOR + other * 16 + TENSOR))
    assert list(rows[TENSOR_FIELDS.index("like") :: len(TENSOR_FIELDS)]) == [0, 1, 2, 0, *[1] * 16, 20]
