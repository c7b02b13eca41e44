"""Our JSON amid other text."""

import json
import math

import pytest

from helpers import jsonl, run

PLACE = {"source": "a.bin", "launch": 0, "core": "AIV-0"}
RECORDS = [
    {"type": "print", **PLACE, "text": "CANN Version: 8.5.0\n"},
    {"type": "tensor", **PLACE, "label": "a}b}c", "data_type": "float32", "values": [math.nan, -math.inf, 1]},
    {"type": "tensor", **PLACE, "desc": 2, "data_type": "float32", "values": [math.inf]},
]
VALUES = [["NaN", "-Infinity", 1], ["Infinity"]]


def values(done):
    return [tensor["values"] for tensor in done.of_type("tensor")]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("at", range(4))
@pytest.mark.parametrize("other", ["# from {host}", "```json", "dumpview: warning: DumpTensor overflowed"])
def test_a_line_in_front_between_or_behind(put, other, at, indent):
    lines = [json.dumps(record, indent=indent) for record in RECORDS]
    done = jsonl(put("\n".join([*lines[:at], other, *lines[at:]]) + "\n"))
    assert (done.status, values(done)) == (0, VALUES) and "this line, which is not JSON" in done.err


@pytest.mark.parametrize(("lines", "said"), [(1, ":1: skipped this line"), (40_000, ":1: skipped 40,000 lines")])
def test_an_array_behind_other_text(put, lines, said):
    done = jsonl(put("some remark\n" * lines + json.dumps(RECORDS, indent=1)))
    assert (done.status, values(done)) == (0, VALUES) and said in done.err


def test_a_prefix_on_every_line(put):
    done = jsonl(put("".join(f"2026-03-02T10:00:00Z {json.dumps(record)}\n" for record in RECORDS)))
    assert (done.status, values(done)) == (0, VALUES)


def test_an_object_that_lost_its_start_is_damage(put):
    first, second = json.dumps(RECORDS[0]), json.dumps(RECORDS[2])
    for at in range(1, len(second) - 1):
        assert run("check", put(f"{first}\n{second[at:]}\n")).status == 3, at


@pytest.mark.parametrize("log_first", [False, True])
def test_a_log_and_json_in_one_file_are_not_half_read_in_silence(put, log_first):
    parts = [json.dumps(RECORDS[0]), "DumpTensor: desc=2, addr=0, data_type=int32, position=UB, dump_size=1\n[1]"]
    done = run("check", put("\n".join(reversed(parts) if log_first else parts) + "\n"))
    assert done.status == 3 and "in separate files" in done.err
