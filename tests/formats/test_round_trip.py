"""Our own output reads back."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import strategies
from dumpbuild import MIB, Dumped, Printed, ring_file, workspace
from helpers import SAMPLES, jsonl, run, sample_cases, spawn

OWN = [path for path in sorted(SAMPLES.iterdir()) if path.suffix in (".bin", ".gz", ".log") or path.name == "ring"]


def assert_unchanged_through_json(put, path):
    first = jsonl(path)
    for form in ("jsonl", "json"):
        again = jsonl(put(run("parse", path, "-f", form).raw, "stored"))
        assert (again.status, again.raw) == (first.status, first.raw)


@pytest.mark.parametrize("path", OWN, ids=lambda path: path.name)
def test_through_json_nothing_changes(put, path):
    assert_unchanged_through_json(put, path)


@pytest.mark.long
@pytest.mark.parametrize(
    "path", sample_cases("kernel/*/[d2]*") + sample_cases("logs/*.log") + sample_cases("opdump/*[0-9z]")
)
def test_through_json_no_reference_sample_changes(put, path):
    assert_unchanged_through_json(put, path)


@pytest.mark.parametrize("layout", [{"indent": 2}, {"sort_keys": True}])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_reformatted_json(put, layout, encoding):
    calls = [Printed('a } b }} "values": [ {\n'), Dumped(1, np.array([np.nan, -0.0, 2], "f2"), shape=(1, 3))]
    records = jsonl(put(workspace({0: calls}))).records
    for text in (json.dumps(records, **layout), "\n".join(json.dumps(record, **layout) for record in records)):
        assert jsonl(put(text.encode(encoding), "stored")).records == records


def test_a_filtered_stream_through_a_pipe():
    chosen = [r for r in jsonl(SAMPLES / "dump.bin").records if r.get("desc") == 5]
    piped = spawn("stats", "-f", "json", stdin="".join(json.dumps(r) + "\n" for r in chosen).encode())
    assert piped.json["tensors"] == run("stats", SAMPLES / "dump.bin", "--desc", "5", "-f", "json").json["tensors"]


@pytest.mark.parametrize(
    "line",
    [
        '{"type": "tensor", "data_type": "int8", "values": [300]}',
        '{"type": "tensor", "data_type": "int8", "values": [1], "desc": "five"}',
        '{"type": "tensor", "data_type": "int8", "values": [1], "shape": [-1]}',
        '{"type": "tensor", "values": [1]}',
        '{"type": "print", "text": "\\ud800"}',
        '{"type": ["print"]}',
        '{"type": "tensor", "data_type": "int8", "values": [1, 2',
        "oops",
    ],
)
def test_a_bad_line_costs_itself_only(put, line):
    good = '{"type": "print", "core": "AIV-0", "text": "x"}'
    done = jsonl(put(f"{good}\n{line}\n{good}\n"))
    assert (done.status, [r["type"] for r in done.records], done.records[1]["line"]) == (
        3,
        ["print", "problem", "print"],
        2,
    )


FORMS = [[], ["-H"], ["-f", "cann"], ["--floats", "hex"], ["--floats", "exact"]]


@pytest.mark.long
@given(strategies.calls, st.sampled_from(FORMS), st.booleans())
def test_any_tensors_through_text(put, calls, options, as_ring):
    assert_unchanged_through_text(put, calls, options, as_ring)


@pytest.mark.parametrize("options", FORMS)
def test_tensors_through_text(put, options):
    calls = [Printed("tile\n"), Dumped(1, np.arange(6, dtype="i4"), shape=(2, 3))]
    assert_unchanged_through_text(put, calls, options, as_ring=False)


def assert_unchanged_through_text(put, calls, options, as_ring):
    calls = [call for call in calls if not (isinstance(call, Printed) and call.failed)]
    calls.append(Dumped(9, np.array([1.5, -np.inf], "f2")))
    path = put(ring_file(calls, 3) if as_ring else workspace({3: calls}, MIB))
    done = jsonl(put(run("parse", path, *options).raw, "run.log"))
    wanted = [record for record in strategies.expected("AIV-3", calls) if record["type"] == "tensor"]
    for record in wanted:  # text leaves out what is beyond a shape, and one value shows no shape of rank 1
        record["values"] = [-np.inf if v == "-Infinity" else v for v in record["values"]][
            : np.prod(record["shape"] or 999)
        ]
        record["shape"] = None if record["shape"] == [1] and len(record["values"]) == 1 else record["shape"]
    found = done.of_type("tensor")
    for record in found:
        record["values"] = [-np.inf if v == "-Infinity" else v for v in record["values"]]
        record["shape"] = None if record["shape"] == [1] else record["shape"]
    strategies.assert_holds(found, wanted)
    assert done.status == 0


def test_as_reads_bytes_as_another_type(put):
    calls = [Dumped(1, np.array([1.5, 2, 3], "f2"), 42), Dumped(2, np.array([0x3C00C000] * 2, "u4"), shape=(2, 1))]
    done = jsonl(put(workspace({0: calls})), "--as", "half")
    found = [(t["data_type"], t["dump_size"], t["shape"], t["values"]) for t in done.of_type("tensor")]
    assert found == [("float16", 3, None, [1.5, 2, 3]), ("float16", 4, [2, 2], [-2, 1, -2, 1])]
    assert done.err == ""
    assert run("parse", SAMPLES / "dump.bin", "--as", "float17").status == 2
