import random
import struct

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import strategies
from dumpbuild import Dumped, Printed, Ring, Stamped, record, ring_file, ring_head
from dumpview.formats.device import codes, schemas
from helpers import SAMPLES, jsonl, run
from tiers import quick_only_for


def tile(number, count=8):
    return Dumped(1, np.arange(count, dtype="i4") + 1000 * number)


def numbers(done):
    return [tensor["values"][0] // 1000 for tensor in done.of_type("tensor")]


@given(st.integers(0, 1 << 30), st.integers(60, 400), st.sampled_from([0, 0.05, 0.5, 1]), st.booleans())
def test_records_that_differ_are_recovered_exactly(put, seed, ring_words, drains, stale):
    chance = random.Random(seed)
    kinds = [lambda n: tile(n, chance.randint(1, 60)), lambda n: Printed("%d\n", (n,)), lambda n: Stamped(7, n)]
    calls = [chance.choice(kinds)(n) for n in range(chance.randint(1, 200))]
    done = jsonl(put(ring_file(calls, 3, seed, drains, size=8 * ring_words, stale=stale)))
    strategies.assert_holds(done.records, strategies.expected("AIV-3", calls))
    assert done.status == 0


@pytest.mark.long
@given(st.integers(0, 1 << 30), st.sampled_from([0, 8, 16, 64]), st.sampled_from([0, 0.1, 0.6]), st.booleans())
def test_records_of_one_size_leave_no_duplicates(put, seed, left_over, drains, stale):
    calls = [tile(n) for n in range(random.Random(seed).randint(1, 150))]
    done = jsonl(put(ring_file(calls, 0, seed, drains, size=12 * 104 + left_over, stale=stale)))
    assert (done.status, sorted(set(numbers(done)))) == (0, list(range(len(calls))))
    # A single stale record with no skip record after it is the one case that the bytes leave open.
    assert numbers(done) == list(range(len(calls))) or done.of_type("warning")


@pytest.mark.long
@example(1060008, 294, 22, True)
@example(1053354, 106, 34, False)
@given(st.integers(0, 1 << 30), st.integers(100, 300), st.integers(1, 40), st.booleans())
def test_a_kernel_that_repeats_itself_is_read_right_or_warned_of(put, seed, ring_words, period, stale):
    chance = random.Random(seed)
    steady = [Printed("begin\n"), Printed("end\n")][: chance.randint(0, 2)]
    calls = [call for n in range(chance.randint(1, 120)) for call in (tile(n % period), *steady)]
    done = jsonl(put(ring_file(calls, 0, seed, size=8 * ring_words, stale=stale)))
    if not done.of_type("warning"):
        assert done.status == 0
        strategies.assert_holds(done.records, strategies.expected("AIV-0", calls))


@pytest.mark.parametrize("seed", quick_only_for([0, 1], range(20)))
def test_steady_lines_between_tiles_do_not_mislead(put, seed):
    calls = [call for n in range(200) for call in (Printed("begin\n"), tile(n), Printed("end\n"))]
    done = jsonl(put(ring_file(calls, 0, seed, size=2200)))
    assert (done.status, numbers(done)) == (0, list(range(200)))
    # The last lap has no skip record to measure its stale run by, so a steady line there stays open.
    assert [found["text"] for found in done.of_type("print")][:370] == ["begin\n", "end\n"] * 185


@pytest.mark.parametrize("size", [4000, 4008, 4024])
@pytest.mark.parametrize("cycle", [["same\n"], ["ping\n", "pong\n"]])
def test_thousands_of_identical_lines_are_not_stale(put, size, cycle):
    done = jsonl(put(ring_file([Printed(text).in_ring(0) for text in cycle] * 1500, size=size, stale=False)))
    assert [found["text"] for found in done.of_type("print")] == cycle * 1500


def test_the_sample_has_stale_runs_and_reads_whole():
    assert all(path.stat().st_size > 60 * 1200 + 20_000 for path in (SAMPLES / "ring").iterdir())
    done = jsonl(SAMPLES / "ring")
    assert [value for tensor in done.of_type("tensor") for value in tensor["values"]] == list(range(2 * 60 * 256))
    assert done.err == ""


@pytest.mark.parametrize("stale", [False, True])
@pytest.mark.parametrize("left_over", [0, 40])
@pytest.mark.parametrize("victim", [4, 13, 22, 27])
def test_a_wrong_length_costs_the_rest_of_its_lap(put, victim, left_over, stale):
    calls = [tile(n).in_ring(0) for n in range(60)]
    calls[victim] = calls[victim][:4] + struct.pack("<I", 0x7FFFFFF1) + calls[victim][8:]
    done = jsonl(put(ring_file(calls, drains=0.5, size=12 * 104 + left_over, stale=stale)))
    assert (done.status, numbers(done)) == (3, [n for n in range(60) if not victim <= n < victim // 12 * 12 + 12])


def test_an_unknown_tag_costs_one_record(put):
    calls = [tile(n) for n in range(40)]
    calls[17] = record(schemas.RecordHead, 77, bytes(range(96)))
    done = jsonl(put(ring_file(calls, size=1400)))
    assert (done.status, numbers(done)) == (3, [n for n in range(40) if n != 17])


def test_a_cut_file_gives_its_whole_records(put):
    ring = Ring(1400)
    for number in range(34):
        ring.write(tile(number).in_ring(0))
        if number % 5 == 0:
            ring.drain()
    ring.drain()
    done = jsonl(put(bytes(ring.file[:-9])))
    assert (done.status, numbers(done)) == (3, list(range(33)))
    assert "ends inside a record" in done.err


def test_a_block_in_two_files_goes_on_in_natural_order(put, tmp_path):
    put(ring_file([tile(1)], 5, physical=10), "run/asc_kernel_data_aiv_10.bin")
    put(ring_file([tile(0), tile(7).in_ring(6)], 5, physical=9), "run/asc_kernel_data_aiv_9.bin")
    put("not a dump\n", "run/notes.txt")
    done = jsonl(tmp_path / "run")
    found = [(t["core"], t["loop"], t["physical_core"], t["source"]) for t in done.of_type("tensor")]
    assert found == [(*row, str(tmp_path / "run")) for row in (("AIV-5", 0, 9), ("AIV-6", 0, 9), ("AIV-5", 1, 10))]
    assert (done.status, len(done.of_type("warning"))) == (0, 1)


def test_text_names_the_core_whenever_it_changes(put):
    lines = run("parse", put(ring_file([Printed("x\n").in_ring(block) for block in (0, 1, 0)]))).out.splitlines()
    assert [line[:15] for line in lines] == ["DumpHead: AIV-0", "x", "DumpHead: AIV-1", "x", "DumpHead: AIV-0", "x"]


def test_an_unfinished_simt_message_is_a_warning(put):
    tags = (codes.SIMT_UNFINISHED, codes.SIMT_PRINT)
    body = b"".join(record(schemas.SimtMessageHead, tag, Printed("hi").body(), thread=[1, 2, 3]) for tag in tags)
    done = jsonl(put(ring_head(64, kind="SIMT") + body))
    assert (done.status, [(r["type"], r.get("thread")) for r in done.records]) == (
        0,
        [("warning", None), ("print", [1, 2, 3])],
    )
