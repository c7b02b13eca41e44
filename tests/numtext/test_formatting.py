"""Both twins of `format_rows` against Python's own formatting, value by value."""

import math
import struct
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumpview.model import dtypes
from dumpview.numtext import loops, reference
from dumpview.numtext.templates import SKIP, Breaks, Template, periods_of, value_format
from dumpview.numtext.words import comma_separated
from tiers import quick_only_for

NOTATIONS = ["fixed", "exact", "hex", "json", "repr"]
NARROW = [name for name, data_type in dtypes.KNOWN.items() if data_type.itemsize <= 2]


def hard_floats(storage):
    """Random bits, ties of `%f`, subnormals, and the neighbours of each power of two and of ten."""
    rng, limits = np.random.default_rng(15), np.finfo(storage)
    with np.errstate(all="ignore"):
        twos = np.ldexp(1.0, np.arange(limits.minexp - limits.nmant, limits.maxexp))
        tens = [float(f"{digit}e{power}") for power in range(-324, 309) for digit in (1, 5, 9)]
        edges = np.concatenate([twos, tens, [0, limits.max, 4e9, 999, 7.038530691851209e-26]]).astype(storage)
        parts = [
            np.frombuffer(rng.bytes(40_000), storage),
            rng.normal(size=5000) * 10.0 ** rng.integers(-8, 18, 5000),
            np.arange(2000) / 128,
            np.arange(2000) * float(limits.smallest_subnormal),
            [np.inf, np.nan],
            edges,
            np.nextafter(edges, np.zeros_like(edges)),
            np.nextafter(edges, np.full_like(edges, np.inf)),
        ]
        values = np.concatenate([np.asarray(part, storage) for part in parts])
        return np.concatenate([values, -values])


def expected_word(number, data_type, notation):
    """`number` is a float32 or a float64. For the fewest digits, only their value is given."""
    if math.isnan(number):
        signed = notation == "fixed" and data_type.prints_nan_sign and np.signbit(number)
        return '"NaN"' if notation == "json" else "-nan" if signed else "nan"
    if math.isinf(number):
        return f'"{number}"'.replace("inf", "Infinity") if notation == "json" else str(number)
    if notation in ("fixed", "repr"):
        return f"{float(number):f}" if notation == "fixed" else repr(float(number))
    fewest = np.format_float_scientific(number)
    return Decimal(fewest if type(number)(float(fewest)) == number else repr(float(number)))


def check_floats(data_type, raw, notation):
    words = comma_separated(data_type, raw, notation).split(",")
    if notation == "hex":
        assert [int(word, 16) for word in words] == data_type.bits(raw).tolist()
        assert {len(word) for word in words} == {2 + 2 * data_type.itemsize}
        return
    with np.errstate(all="ignore"):
        numbers = data_type.numbers(raw).astype("f8" if data_type.itemsize == 8 else "f4")
        expected = [expected_word(number, data_type, notation) for number in numbers]
    assert [type(right)(word) for word, right in zip(words, expected, strict=True)] == expected


def both(templates, rows, first=0, stop=1 << 40):
    table = np.array(rows, np.int64)
    results = [twin.format_rows(templates, table.tobytes(), table.shape[1], first, stop) for twin in (loops, reference)]
    assert results[0] == results[1]
    return results[0][0]


def in_one_row(data_type, raw, notation):
    template = Template(data=raw.tobytes(), values=value_format(data_type, notation), breaks=Breaks(b","))
    return both((template,), [[0, 0, len(raw)]])


@pytest.mark.parametrize("notation", quick_only_for(["fixed"], NOTATIONS))
@pytest.mark.parametrize("name", NARROW)
def test_every_pattern_of_8_and_16_bits(name, notation):
    data_type = dtypes.KNOWN[name]
    raw = data_type.every_pattern()
    text = in_one_row(data_type, raw, notation)
    assert in_one_row(data_type, raw, notation) == text  # now from the cells
    if data_type.kind == "float":
        check_floats(data_type, raw[:: 1 if data_type.itemsize == 1 else 7], notation)
    elif data_type.kind == "int":
        assert text.decode().split(",") == list(map(str, raw.tolist()))


@pytest.mark.parametrize("notation", quick_only_for(["fixed", "json"], NOTATIONS))
@pytest.mark.parametrize("name", quick_only_for(["float32"], ["float32", "float64"]))
def test_wide_floats(name, notation):
    data_type = dtypes.KNOWN[name]
    raw = hard_floats(data_type.storage)
    in_one_row(data_type, raw, notation)
    check_floats(data_type, raw, notation)


def test_where_the_fewest_digits_get_an_exponent():
    numbers = [1e-7, 1.5e-6, 1e-5, 1, 1.5e12, 1e13, 1e15, 1e16]
    assert in_one_row(dtypes.FLOAT32, np.array(numbers, "f4"), "json") == (
        b"1e-7,0.0000015,0.00001,1.0,1500000000000.0,1e+13,1e+15,1e+16"
    )
    assert in_one_row(dtypes.KNOWN["float64"], np.array(numbers), "json") == (
        b"1e-7,1.5e-6,0.00001,1.0,1500000000000.0,10000000000000.0,1000000000000000.0,1e+16"
    )


@given(st.integers(-(2**63), 2**63 - 1), st.floats() | st.floats(width=32), st.floats(width=32))
def test_fields_of_an_opening(integer, double, single):
    fields = struct.pack("<4qdfiq", *[integer] * 4, double, single, -1, 1)
    opening, long_text = b"%d %u 100%% %x" + SKIP + b" %F %f", " and so on" * 9
    in_row = Template(opening + long_text.encode() + b"%s", b".", words=(b"a", b"%b"))
    in_data = in_row._replace(data=b"xyz" + fields, fields_in_data=True)
    floats = " ".join("-" * np.signbit(number).item() + f"{abs(number):f}" for number in (double, single))
    expected = f"{integer} {integer % 2**64} 100% {integer % 2**64:x} {floats}{long_text}%b."
    assert both((in_row,), [[0, 0, 0, *struct.unpack("<7q", fields)]]).decode() == expected
    assert both((in_data,), [[0, 3, 0]]).decode() == expected


def test_no_thread_sees_the_cells_while_another_fills_them():
    float16 = dtypes.KNOWN["float16"]
    with ThreadPoolExecutor(1) as pool:
        for _ in range(5):
            values = value_format(float16, "fixed")._replace(cells=bytearray(16 << 16))
            template = Template(data=float16.every_pattern().tobytes(), values=values)
            row = np.array([0, 0, 1 << 16], np.int64).tobytes()
            work = pool.submit(loops.format_rows, (template,), row, 3, 0, 1 << 16)
            seen = {0}
            while not work.done():
                seen.add(bytes(values.cells).count(b"."))
            assert seen <= {0, values.cells.count(b".")}
            assert work.result()[0].startswith(b"0.000000" * 9 + b"0.000001")


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.integers(1, 9))
def test_brackets_are_those_of_nested_lists_wherever_a_row_is_cut(shape, step):
    values = np.arange(math.prod(shape), dtype="i4")
    periods = np.cumprod(shape[:0:-1]).tolist()
    template = Template(
        opening=b"[" * len(shape),
        closing=b"]" * len(shape),
        data=b"xx" + values.tobytes(),
        values=value_format(dtypes.KNOWN["int32"], "fixed"),
        breaks=Breaks(b", ", line_break=b", ", periods=periods_of(periods), brackets=True),
    )
    parts = [both((template,), [[0, 2, len(values)]], first, first + step) for first in range(0, len(values), step)]
    assert b"".join(parts).decode() == str(values.reshape(shape).tolist())


def test_only_values_that_are_not_finite_are_marked():
    values = value_format(dtypes.KNOWN["float16"], "fixed", b"<", b">")
    template = Template(
        b"inf: ", data=np.array([1, -np.inf, np.nan], "f2").tobytes(), values=values, breaks=Breaks(b" ")
    )
    assert both((template,), [[0, 0, 3]]) == b"inf: 1.000000 <-inf> <nan>"
