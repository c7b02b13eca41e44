"""printf against the C library's own."""

import ctypes
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumpbuild import MIB, Printed, record, workspace
from dumpview.formats.device import codes, schemas
from helpers import jsonl

FLOATS = st.floats(width=32, allow_nan=False) | st.just(float("nan"))
TEXTS = st.text("abc %[]", max_size=9)


@st.composite
def conversions(draw):
    letter = draw(st.sampled_from("diuoxXfFeEgGaAsc"))
    flags = draw(st.text("-" if letter in "sc" else "-+ #0", max_size=3))
    width = draw(st.sampled_from(["", "1", "7", "30", "*"]))
    precision = draw(st.sampled_from(["", ".", ".0", ".2", ".17", ".*"] if letter != "c" else [""]))
    stars = [draw(st.integers(-20, 20)) for _ in range((width + precision).count("*"))]
    if width == "*" and stars[0] < 0:
        flags = flags.replace("0", "")  # C says to ignore it here; some releases of glibc pad with zeros on the right
    size = draw(st.sampled_from(["hh", "h", "l", "ll"])) if letter in "diuoxX" else ""
    value = {"s": TEXTS, "c": st.integers(33, 126)}.get(letter, st.integers(-(2**63), 2**63 - 1) if size else FLOATS)
    return f"<%{flags}{width}{precision}{size}{letter}>", [*stars, draw(value)]


def c_printf(text, arguments):
    wrap = {int: ctypes.c_longlong, float: ctypes.c_double, str: str.encode}
    out = ctypes.create_string_buffer(4096)
    ctypes.CDLL(None).snprintf(out, len(out), text.encode(), *(wrap[type(a)](a) for a in arguments))
    return out.value.decode()


def texts(put, *calls):
    return [found["text"] for found in jsonl(put(workspace({0: calls}, MIB))).of_type("print")]


@pytest.mark.skipif(sys.platform != "linux", reason="compares with glibc")
@given(st.lists(conversions(), min_size=20, max_size=40))
def test_as_c_would(put, cases):
    assert texts(put, *(Printed(*case) for case in cases)) == [c_printf(*case) for case in cases]


def test_formats_of_equal_size_are_told_apart(put):
    calls = [Printed(text, (n,)) for n, text in enumerate(["a=%d\n", "b=%x\n", "a=%d\n", "a=%d"], 9)]
    assert texts(put, *calls) == ["a=9\n", "b=a\n", "a=11\n", "a=12"]


def test_many_formats_and_strings_keep_their_order(put):
    cases = [(f"%s {n % 300} %d %s\n", ("abc"[: n % 4], n, f"name{n % 7}")) for n in range(700)]
    assert texts(put, *(Printed(*case) for case in cases)) == [text % arguments for text, arguments in cases]


def test_a_nan_keeps_its_sign(put):
    assert texts(put, Printed("%f %f %f", (float("nan"), -float("nan"), float("-inf")))) == ["nan -nan -inf"]


def test_text_that_is_not_utf8_is_spelled_out(put):
    assert texts(put, Printed(b"\xb4\xed %d", (1,))) == ["\\xb4\\xed 1"]


@pytest.mark.parametrize("call", [Printed("%999999999d|", (1,)), Printed("%*d|", (1 << 30, 1)), Printed("%s|", (0,))])
def test_what_cannot_be_printed_stays_as_written(put, call):
    done = jsonl(put(workspace({0: [call]})))
    assert (done.status, done.of_type("print")[0]["text"], len(done.of_type("warning"))) == (0, call.text, 1)


def test_one_string_cannot_be_printed_over_and_over(put):
    count, text = 2000, b"%s" * 2000 + b"\0"
    cells = np.append(8 * (count + 1), 8 * (count + 1) + len(text) - 8 * np.arange(1, count + 1))
    body = (cells.astype("<u8").tobytes() + text + b"x" * 50_000).ljust(72_000, b"\0")
    done = jsonl(put(workspace({0: [record(schemas.RecordHead, codes.PRINT, body)]}, MIB)))
    assert len(done.raw) < 20 * len(body) and done.of_type("warning")


@pytest.mark.parametrize("body", [bytes(16), (8).to_bytes(8, "little") + b"no end!!", b"\xff" * 16])
def test_a_broken_message_costs_itself_only(put, body):
    done = jsonl(put(workspace({0: [record(schemas.RecordHead, codes.PRINT, body), Printed("next")]})))
    assert (done.status, [found["type"] for found in done.records]) == (3, ["head", "problem", "print"])


@pytest.mark.skipif(sys.platform != "linux", reason="compares with glibc")
@given(st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), FLOATS), min_size=1, max_size=20))
def test_plain_conversions_as_c_would(put, arguments):
    cases = [("é 5%% %lld %hhi %llu %hx %f\n", (*[integer] * 4, number)) for integer, number in arguments]
    assert texts(put, *(Printed(*case) for case in cases)) == [c_printf(*case) for case in cases]


@pytest.mark.parametrize("written", ["%5\u0663f", "%.\uff12f", "%1\uff10d"])
def test_a_digit_of_another_script_makes_no_conversion(put, written):
    assert texts(put, Printed(f"%d {written}\n", (7, 1.5))) == [f"7 {written}\n"]
