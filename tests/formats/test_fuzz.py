"""Mutated inputs of every kind: no crash, no invalid JSON, no blow-up. HYPOTHESIS_PROFILE=long runs far more."""

import gzip
import json
import resource
import struct
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opdumpbuild
from dumpbuild import Dumped, Printed, Stamped, ring_file, ring_head, thread_slot, workspace
from dumpview.io import text
from helpers import ROOT, jsonl, run, spawn

CALLS = [
    Printed("%s=%5.2f %*d\n", ("x", 1.5, 3, 4)),
    Dumped(1, np.arange(6, dtype="f2"), shape=(2, 3)),
    Dumped(2, np.arange(5, dtype="u1"), "float4_e2m1"),
    Dumped(3, np.array([np.nan, 1e30, 0], "f4")),
    Dumped(4, np.array([-(2**63), 5])),
    Stamped(1, 99),
    Printed("[ASSERT] k:1\n", failed=True),
]
HEADER = "DumpTensor: desc={}, addr=100, data_type={}, position=UB, dump_size={}"
PLOG = "[INFO] RUNTIME(40211,python3):2026-05-14-09:31:07.412.107 [printf.cc:806] 40388 PrintTensor: "
LOG_HEAD = (
    "opType=Add, DumpHead: AIV-{}, CoreType=AIV, block dim=2, total_block_num=2, block_remain_len=1040000, "
    "block_initial_space=1048576, rsv=0, magic=5aa5bccd"
)
NUMBERS = [f"{n / 4 - 3:f}" for n in range(70)]
LOG = f"""\
{LOG_HEAD.format(0)}
第1块
{HEADER.format(1, "float32", 70)}
[{", ".join(NUMBERS[:31])},\x20
{", ".join(NUMBERS[31:61])},\x20
{", ".join(NUMBERS[61:])}]
{HEADER.format(2, "int32", 4)}
[[1,2],
[3,4]]
{LOG_HEAD.format(1)}
[ASSERT] /src/k.cpp:8: Assertion `(i < n && n > 0)' row 9 is outside
{PLOG}PrintInfo: hi
{PLOG}{HEADER.format(3, "float32", 2)}
{PLOG}DumpTensor (Part1):[1,
{PLOG}DumpTensor: 2]
[AIV Block 1/2] x%.
descId is 1, rsv is 0, timeStamp is 5, pcPtr is 6, entry is 4.
{HEADER.format(4, "int8", 2)}
shape is [2, 2], dumpSize is 2, data is not enough.
[[1,2],
[-,-]]"""
JSON = """\
{"type":"head","source":"a","launch":0,"core":"AIV-0","offset":0,"block_remain_len":8,"block_initial_space":99,"rsv":7}
{"type":"tensor","core":"AIV-0","line":3,"desc":1,"loop":0,"data_type":"bfloat16","dump_size":2,"shape":[1,2],"values":[1.5,"NaN"]}
{"type":"tensor","core":"AIC-1","label":"x","format":"FRACTAL_NZ","data_type":"float64","values":[1e308,-1e308,5e-324]}
{"type":"print","core":"SIMT","block":[0,0,0],"thread":[1,0,0],"text":"a}"}
{"type":"timestamp","core":"AIV-0","desc":1,"cycle":5,"entry":4}
{"type":"warning","message":"m","kind":"overflow"}
"""
SEEDS = {
    "workspace": workspace({0: CALLS, 1: CALLS[:3]}, 640),
    "simt": thread_slot(0, 1, [CALLS[0]])[:160].ljust(2048) * 2,
    "ring": ring_file(CALLS * 4, size=800),
    "simt ring": ring_head(800, kind="SIMT") + CALLS[0].in_ring(0) * 3,
    "gzip": gzip.compress(workspace({0: CALLS}, 640), mtime=0),
    "operator dump": opdumpbuild.example(),
    "log": LOG.encode(),
    "prefixed log": "\n".join(f"[10:00:{n:02}] {line}" for n, line in enumerate(LOG.splitlines(), 7)).encode(),
    "json": JSON.encode(),
    "notebook": json.dumps(
        {"cells": [{"cell_type": "code", "outputs": [{"output_type": "stream", "text": LOG.splitlines(True)}]}]},
        indent=1,
    ).encode(),
}
COMMANDS = [
    "parse",
    "parse -f cann -H",
    "parse -f table",
    "parse --as int32 --core aiv --floats exact",
    "stats",
    "stats -f csv",
    "check",
    "diff --desc 1 --against-desc 3",
    "diff {}",
    "show --desc 1,3 -f heat",
    "show --label * --layout nz",
    "timeline --each",
    "export --to tree --force -o {}.tree",
    "export --force -o {}.npz",
]
JSON_COMMANDS = ["parse -f json", "stats -f json --by tensor", "check -f json", "diff -f json {}", "timeline -f json"]
WORDS = [struct.pack("<I", n) for n in (0, 1, 2, 3, 8, 10, 40, 42, 64, 1 << 16, 1 << 31, (1 << 32) - 8, (1 << 32) - 1)]
WORDS += [
    word.encode()
    for word in ("[", "]", "[[", ",", "-", "...", "nan", "9" * 30, "\n", '"', "{", "}", "null", "%", "1e999", "٣")
]
EDITS = st.tuples(
    st.floats(0, 1), st.sampled_from("=4+-|*"), st.sampled_from(WORDS) | st.binary(max_size=4), st.integers(1, 90)
)


def mutate(data, edits):
    for share, how, word, size in edits:
        at = int(share * len(data)) & (~3 if how == "4" else ~0)
        middle, skip = {"+": (word, 0), "-": (b"", size), "|": (b"", len(data)), "*": (data[at : at + size], 0)}.get(
            how, (word, len(word))
        )
        data = data[:at] + middle + data[at + skip :]
    return data


def assert_survives(put, data, command="parse"):
    path = put(data)
    lines, done = jsonl(path), run(*(word.format(path) for word in command.split()), path)
    assert lines.status in (0, 2, 3) and done.status in (0, 1, 2, 3)
    assert (lines.status == 3) == bool(lines.of_type("problem"))
    assert lines.status == 0 or lines.err
    assert len(done.raw) < 4_000_000
    if command in JSON_COMMANDS and done.raw:
        assert done.json is not None


@pytest.mark.long
@pytest.mark.parametrize("kind", SEEDS)
@given(edits=st.lists(EDITS, min_size=1, max_size=5), command=st.sampled_from(COMMANDS + JSON_COMMANDS))
def test_mutated_input(put, kind, edits, command):
    assert_survives(put, mutate(SEEDS[kind], edits), command)


@settings(max_examples=20)
@given(st.sampled_from(list(SEEDS)), st.lists(EDITS, min_size=1, max_size=5), st.sampled_from(COMMANDS + JSON_COMMANDS))
def test_a_few_mutated_inputs(put, kind, edits, command):
    assert_survives(put, mutate(SEEDS[kind], edits), command)


@pytest.mark.parametrize("kind", SEEDS)
def test_the_seeds_are_sound(put, kind):
    assert jsonl(put(SEEDS[kind])).status == 0


@pytest.mark.parametrize("path", sorted((ROOT / "tests/found").iterdir()), ids=lambda path: path.name)
def test_inputs_that_once_broke_a_reader(put, path):
    assert_survives(put, path.read_bytes())


HUGE_CLAIMS = {
    "shape": workspace({0: [Dumped(1, np.ones(4, "f2"), shape=(65536, 65536))]}),
    "many shapes": workspace({0: [Dumped(1, np.ones(1, "i1"), shape=(65000, 1, 1, 1)).in_workspace()] * 9000}, 1 << 20),
    "slot": struct.pack("<6IQ2I", 1 << 28, 0, 1, 0, 0x5AA5BCCD, 0, 0, 2, (1 << 28) - 64),
    "ring": ring_head(1 << 28) + struct.pack("<2I", 2, 1 << 27),
    "count": f"{HEADER.format(1, 'float32', 10**17)}\n[1, 2]\n".encode(),
    "log": f"{HEADER.format(1, 'float32', 2)}\nshape is [{2**32}, {2**32}], dumpSize is 2.\n[[1,2]]\n".encode(),
    "brackets": f"{HEADER.format(1, 'float32', 70)}\n{'[' * 90}1,{'[' * 300_000}\n".encode(),
    "json": b'{"type":"tensor","data_type":"int8","dump_size":4294967296,"shape":[4294967296],"values":[1]}',
}


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("kind", HUGE_CLAIMS)
def test_huge_claims_under_a_memory_cap(put, kind):
    done = spawn(
        "parse", put(HUGE_CLAIMS[kind]), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30,) * 2)
    )
    assert done.status in (0, 3) and len(done.raw) < 100 * len(HUGE_CLAIMS[kind])


@pytest.mark.parametrize("kind", HUGE_CLAIMS)
def test_huge_claims(put, kind):
    done = run("parse", put(HUGE_CLAIMS[kind]))
    assert done.status in (0, 3) and len(done.raw) < 100 * len(HUGE_CLAIMS[kind])


def test_a_gzip_bomb_is_refused(put, monkeypatch):
    monkeypatch.setenv("DUMPVIEW_UNPACK_LIMIT", "1")
    done = jsonl(put(gzip.compress(SEEDS["workspace"] + bytes(9 << 20))))
    assert done.status == 3 and "unpack it first" in done.err and done.of_type("tensor")
    assert "gzip inside gzip" in jsonl(put(gzip.compress(SEEDS["gzip"]))).err


def test_an_endless_line_is_skipped(put, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE", 1 << 20)
    done = jsonl(put(b"[AIV Block 0/1] a\n" + b"x" * (4 << 20) + b"\n[AIV Block 0/1] b\n"))
    assert [(found["type"], found["line"]) for found in done.records] == [("print", 1), ("problem", 2), ("print", 3)]
