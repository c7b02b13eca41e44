import gzip
import random
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import strategies
from dumpbuild import FILLER, MIB, Dumped, Printed, slot, thread_slot, workspace
from dumpview.formats.inputs import Inputs
from dumpview.formats.options import ReadOptions
from helpers import jsonl, run, spawn
from tiers import quick_only_for

ONE = [Dumped(1, np.arange(8, dtype="i4"))]
THREE = [Dumped(desc, np.full(8, desc, "i4")) for desc in (1, 2, 3)]
FIRST_RECORD, RECORD = 48, 64


def cores(done):
    return [record["core"] for record in done.of_type("head")]


def outline(done):
    return [record.get("desc", record["type"]) for record in done.records]


def poke(data, offset, word):
    return data[:offset] + struct.pack("<I", word) + data[offset + 4 :]


@pytest.mark.long
@given(
    st.lists(st.dictionaries(st.integers(0, 51), strategies.calls, min_size=1, max_size=3), min_size=1, max_size=3),
    st.sampled_from([20000, 32768]),
    st.sampled_from([0, 75]),
    st.binary(max_size=99),
)
def test_what_is_built_reads_back(put, launches, size, slots, scratch):
    done = jsonl(put(b"".join(workspace(launch, size, slots) + scratch for launch in launches)))
    wanted = [
        {**record, "launch": number}
        for number, launch in enumerate(launches)
        for n in sorted(launch)
        for record in strategies.expected(f"AIV-{n}" if n < 50 else f"AIC-{n - 50}", launch[n])
    ]
    strategies.assert_holds(done.records, wanted)
    assert (done.status, done.err) == (0, "")


@pytest.mark.long
def test_a_slot_of_many_pieces_keeps_shapes_and_loops(put):
    calls = [Dumped(n % 2, np.full(1000 + n % 3, n, "i4"), shape=(n + 1, 2)) for n in range(700)]
    calls.insert(300, Dumped(9, np.arange(400_000, dtype="i4")))
    strategies.assert_holds(jsonl(put(slot(0, calls, 8 * MIB))).records, strategies.expected("AIV-0", calls))


@pytest.mark.parametrize(
    ("slots", "options", "names"),
    [
        ({50: "AIC", 72: "AIC"}, [], ["AIC-0", "AIC-22"]),
        ({72: "AIC", 73: "AIC"}, [], ["AIC-0", "AIC-1"]),
        ({72: "AIC"}, ["--chip", "A2"], ["AIC-22"]),
        ({74: "AIC"}, [], ["AIC-24"]),
        ({74: "AIC"}, ["--chip", "950"], ["AIC-2"]),
        ({74: "AIC", 75: "AIC"}, [], ["AIC-2", "AIC-3"]),
        ({60: "AIV", 73: "AIC"}, [], ["AIV-60", "AIC-1"]),
        ({3: "AIC"}, [], ["AIC-3"]),
    ],
)
def test_core_names(put, slots, options, names):
    image = b"".join(slot(n, ONE, 1024, slots[n]) if n in slots else FILLER * 1024 for n in range(max(slots) + 1))
    assert cores(jsonl(put(image), *options)) == names


def test_the_simt_area_and_a_launch_after_it(put):
    area = thread_slot(0, 0, []) + thread_slot(0, 1, [Printed("t=%d\n", (1,))]) + bytes(2048 * 600)
    area += thread_slot(3, 700, [Printed("[ASSERT] k.cpp:3: bad\n")])
    path = put(workspace({0: ONE}, 1024, 108) + area + workspace({0: ONE}, 1024))
    found = [(r["type"], r["launch"], r["core"], r.get("block"), r.get("thread")) for r in jsonl(path).records]
    assert found[2:] == [
        ("print", 0, "SIMT", [0, 0, 0], [1, 0, 0]),
        ("assert", 0, "SIMT", [3, 0, 0], [700, 0, 0]),
        ("head", 1, "AIV-0", None, None),
        ("tensor", 1, "AIV-0", None, None),
    ]
    assert "opType=Foo, blockId=0, threadId=1\nt=1\n" in run("parse", path, "-f", "cann", "--op-type", "Foo").out


def test_a_thread_with_an_impossible_head_costs_only_its_slot(put):
    slots = [thread_slot(0, thread, [Printed("t=%d\n", (thread,))]) for thread in range(3)]
    slots[1] = poke(slots[1], 12, 0x7FFF0000)  # block_remain_len
    done = jsonl(put(workspace({0: ONE}, 1024, 108) + b"".join(slots)))
    assert (done.status, [r["text"] for r in done.of_type("print")]) == (3, ["t=0\n", "t=2\n"])
    assert "thread 1 is damaged" in done.of_type("problem")[0]["message"]


def test_a_chance_magic_in_scratch_memory_is_no_damage(put):
    noise = random.Random(1).randbytes(5000)
    done = jsonl(put(workspace({0: ONE}, 1024, 75) + poke(noise, 1234, 0x5AA5BCCD)))
    assert (done.status, outline(done)) == (0, ["head", 1])


def test_a_launch_appended_right_after_the_last_record(put):
    done = jsonl(put(workspace({0: ONE})[: FIRST_RECORD + RECORD] * 2))
    assert (done.status, [r["launch"] for r in done.of_type("tensor")]) == (0, [0, 1])


def test_overflow_is_a_warning_even_if_nothing_fitted(put):
    path = put(workspace({0: [Dumped(1, np.zeros(9999, "f4"))]}))
    assert (jsonl(path).status, outline(jsonl(path))) == (0, ["warning"])
    assert run("stats", path, "-f", "json").json["cores"][0]["overflowed"] is True


def test_an_unknown_type_comes_as_its_bytes(put):
    done = jsonl(put(workspace({0: [Dumped(1, np.arange(32, dtype="u1").view("u4"), 42)]})))
    tensor = done.of_type("tensor")[0]
    assert (done.status, tensor["data_type"], tensor["values"]) == (0, "unknown(42)", list(range(32)))
    assert "warning" in done.err


@pytest.mark.parametrize(
    ("offset", "word", "survivors", "place"),
    [
        (FIRST_RECORD + RECORD + 4, 1 << 30, ["head", 1, "problem"], FIRST_RECORD + RECORD),  # too long
        (FIRST_RECORD + RECORD + 4, 57, ["head", 1, "problem"], FIRST_RECORD + RECORD),  # misaligned
        (FIRST_RECORD + RECORD + 4, 32, ["head", 1, "problem"], FIRST_RECORD + RECORD),  # lands in the payload
        (FIRST_RECORD + 4, 120, ["head", "problem", 1, 3], FIRST_RECORD),  # swallows the next record
        (FIRST_RECORD + RECORD, 99, ["head", 1, "problem", 3], FIRST_RECORD + RECORD),  # tag
        (FIRST_RECORD + RECORD + 28, 9, ["head", 1, "problem", 3], FIRST_RECORD + RECORD),  # count
        (12, 5000, ["problem"], 0),  # more free than there is
        (0, 0, ["problem"], 0),  # slot size
        (4, 4000, ["problem"], 0),  # slot number
    ],
)
def test_damage_costs_only_what_it_must(put, offset, word, survivors, place):
    done = jsonl(put(poke(workspace({0: THREE, 1: ONE}), offset, word)))
    assert (done.status, outline(done)) == (3, [*survivors, "head", 1])
    assert done.of_type("problem")[0]["offset"] == place
    assert f"dump.bin: offset {place}" in done.err


def test_a_wrong_slot_size_does_not_hide_the_next_slot(put):
    done = jsonl(put(poke(workspace({0: ONE, 1: ONE, 2: ONE}), 4096, 8192)))
    assert (done.status, cores(done)) == (3, ["AIV-0", "AIV-2"])


def test_a_cut_anywhere_in_the_records_is_reported(put):
    image = workspace({0: THREE})
    for size in range(20, FIRST_RECORD + 3 * RECORD, 7):
        done = jsonl(put(image[:size]))
        assert (done.status, len(done.of_type("tensor"))) == (3, max(size - FIRST_RECORD, 0) // RECORD), size


@pytest.mark.parametrize(
    "pack",
    quick_only_for([bytes], [bytes, gzip.compress, lambda data: gzip.compress(data[:99]) + gzip.compress(data[99:])]),
)
def test_a_pipe_reads_like_a_file(put, pack):
    image = workspace({2: THREE, 50: ONE}, 65536)
    piped = spawn("parse", "--core", "aic0", stdin=pack(image))
    assert (piped.status, piped.out) == (0, run("parse", put(image), "--core", "aic0").out)
    assert "AIC-0" in piped.out


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-30], lambda data: data[:-8] + bytes(8), lambda data: data + b"junk"]
)
def test_damaged_gzip_gives_what_it_holds(put, spoil):
    done = jsonl(put(spoil(gzip.compress(workspace({0: THREE}, MIB)))))
    assert (done.status, outline(done)) == (3, ["head", 1, 2, 3, "problem"])
    assert "gzip" in done.err


def test_slots_that_the_filter_excludes_are_not_read(put, monkeypatch):
    import os

    path, real, sizes = put(workspace({n: [Dumped(1, np.zeros(200_000, "f4"))] for n in range(8)}, MIB)), os.read, []
    monkeypatch.setattr(os, "read", lambda *args: sizes.append(len(data := real(*args))) or data)
    batches = list(Inputs([str(path)], ReadOptions(wants_core=lambda core: core == "AIV-5")))
    assert sum(len(batch.tensors) for batch in batches) == 1
    assert 800_000 < sum(sizes) < 1.25 * MIB


def test_a_950_prints_doubles(put):
    double = int.from_bytes(struct.pack("<d", 0.1), "little")
    done = jsonl(put(workspace({0: [Printed("%.12f", [double])]})), "--chip", "950")
    assert "0.100000000000" in done.out
