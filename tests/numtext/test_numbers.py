"""Number printing against Python's own `%f`, and decoding against ml_dtypes."""

import json
import math

import ml_dtypes
import numpy as np
import pytest

from dumpbuild import MIB, Dumped, workspace
from dumpview.model import dtypes
from dumpview.numtext import rows
from helpers import jsonl, run

pytestmark = pytest.mark.usefixtures("either_loop")

EVERY_16 = np.arange(1 << 16, dtype="u2")
EVERY_8 = np.arange(256, dtype="u1")
ML_TYPES = {
    "bfloat16": (ml_dtypes.bfloat16, EVERY_16),
    "float8_e5m2": (ml_dtypes.float8_e5m2, EVERY_8),
    "float8_e4m3fn": (ml_dtypes.float8_e4m3fn, EVERY_8),
    "float8_e8m0": (ml_dtypes.float8_e8m0fnu, EVERY_8),
    "float4_e2m1": (ml_dtypes.float4_e2m1fn, EVERY_8[:16]),
}


def floats32():
    rng = np.random.default_rng(1)
    ties = np.arange(-2000, 2000) / 128  # exactly halfway between two six-decimal numbers
    edges = [sign * 10.0**n for n in range(-8, 15) for sign in (1, -1)]
    parts = [rng.normal(0, 1, 60_000) * 10.0 ** rng.integers(-8, 14, 60_000), ties, edges, [0.0, -0.0, 0.9999995]]
    usual = np.concatenate(parts).astype("f4")
    patterns = np.append(rng.integers(0, 1 << 32, 60_000), [0x15AE43FD, 0x95AE43FD, 0x7F800000]).astype("u4")
    return np.concatenate([usual, np.nextafter(usual, np.float32(0)), patterns.view("f4")])


def widen(array):
    with np.errstate(invalid="ignore"):
        return array.astype("f8")


def c_text(values, signed_nan):
    return ["-nan" if signed_nan and math.isnan(x) and math.copysign(1, x) < 0 else f"{x:f}" for x in values.tolist()]


def printed(put, values, data_type=None, *options):
    path = put(workspace({0: [Dumped(0, values, data_type)]}, 8 * MIB))
    return run("parse", path, *options).out.splitlines()[-1][1:-1].split(", ")


def test_every_float16(put):
    assert printed(put, EVERY_16, "float16") == c_text(widen(EVERY_16.view("f2")), signed_nan=True)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float8_e4m3fn", "float8_e8m0"])
def test_every_pattern_of_the_other_floats(put, name):
    real, bits = ML_TYPES[name]
    assert printed(put, bits, name) == c_text(widen(bits.view(real)), signed_nan=False)


@pytest.mark.long
def test_many_float32(put):
    assert printed(put, floats32()) == c_text(widen(floats32()), signed_nan=True)


def test_float64(put):
    values = np.array([0.1234565, -1e300, 2.5e-7, np.inf, 123456789.987654321])
    assert printed(put, values) == c_text(values, signed_nan=False)


@pytest.mark.parametrize("code", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers(put, code):
    limits = np.iinfo(code)
    near = [sign * 10**n + step for n in range(20) for step in (-1, 0) for sign in (1, -1)]
    values = [limits.min, limits.max, *(n for n in near if limits.min <= n <= limits.max)]
    assert printed(put, np.array(values, code)) == list(map(str, values))
    assert jsonl(put(workspace({0: [Dumped(0, np.array(values, code))]}))).records[-1]["values"] == values


@pytest.mark.long
@pytest.mark.parametrize("values", [floats32(), EVERY_16.view("f2")], ids=["float32", "float16"])
def test_json_and_exact_digits_read_back_the_same(put, values):
    path = put(workspace({0: [Dumped(0, values)]}, 8 * MIB))
    for words in (jsonl(path).records[-1]["values"], printed(put, values, None, "--floats", "exact")):
        back, finite = np.array([float(word) for word in words]).astype("f4"), np.isfinite(values)
        assert back[finite].tobytes() == values[finite].astype("f4").tobytes()
        assert np.array_equal(back[~finite], widen(values[~finite]), equal_nan=True)


def test_hex_is_the_bit_pattern(put):
    assert printed(put, np.array([1, -2, np.inf], "f2"), None, "--floats", "hex") == ["0x3c00", "0xc000", "0x7c00"]
    assert printed(put, np.array([1], "f4"), None, "--floats", "hex") == ["0x3f800000"]


def test_bool_is_any_byte_but_zero(put):
    assert printed(put, np.array([0, 1, 200], "u1"), "bool") == ["0", "1", "1"]
    path = put(workspace({0: [Dumped(0, np.array([0, 1, 200], "u1"), "bool")]}))
    assert json.dumps(jsonl(path).records[-1]["values"]) == "[false, true, true]"


@pytest.mark.parametrize("name", ML_TYPES)
def test_decoding_and_rounding_agree_with_ml_dtypes(name):
    (real, bits), ours = ML_TYPES[name], dtypes.KNOWN[name]
    values = widen(bits.view(real))
    assert np.array_equal(widen(ours.numbers(bits)), values, equal_nan=True)
    assert ours.array(bits).dtype == real
    assert np.array_equal(ours.nearest(values * (1 + 1e-4))[~np.isnan(values)], bits[~np.isnan(values)])


@pytest.mark.parametrize("output_format", ["text", "cann", "json"])
@pytest.mark.parametrize("shape", [None, (10, 7, 11)])
def test_a_huge_tensor_prints_like_any_other(put, monkeypatch, output_format, shape):
    calls = [Dumped(n, np.arange(size, dtype="f4"), shape=shape) for n, size in enumerate((5, 770, 765, 5))]
    path = put(workspace({0: calls}, MIB))
    whole = run("parse", path, "-f", output_format, "-H").out
    monkeypatch.setattr(rows, "CHUNK", 61)
    assert run("parse", path, "-f", output_format, "-H").out == whole


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_many_blocks_keep_their_order(put, monkeypatch, output_format):
    wide = [Dumped(n, np.arange(n, 200, dtype="f4")) for n in range(20)]
    path = put(workspace({0: wide, 1: [Dumped(0, np.ones(3, "f2"))], 2: wide}, MIB))
    whole = run("parse", path, "-f", output_format).out
    monkeypatch.setattr(rows, "CHUNK", 61)
    assert run("parse", path, "-f", output_format).out == whole


def test_values_of_an_array_file(tmp_path):
    np.save(tmp_path / "x.npy", np.array([1.5, -2], "f4"))
    assert run("parse", tmp_path / "x.npy").out.splitlines()[-1] == "[1.500000,-2.000000]"
