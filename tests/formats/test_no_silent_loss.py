"""A failing dump that is cut or damaged never passes in silence, and a sound one is never called incomplete."""

import io
import os
import struct

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import dumpview
from dumpbuild import FILLER, MIB, Dumped, Printed, Stamped, ring_file, slot, thread_slot, workspace
from helpers import DATA, SAMPLES, jsonl, run

CLEAN = Dumped(1, np.arange(8, dtype="f4"))
FAILING = Dumped(2, np.array([1, np.nan, 2, 3, 4, 5, 6, 7], "f4"))
CALLS = [Printed("%s %d\n", ("tile", 1)), CLEAN, Stamped(1, 99), CLEAN, FAILING]
SLOT, RING_HEAD = 512, 56
CRASH = next((SAMPLES / "crash").glob("GatherV2*")).read_bytes()
SOFTMAX = (SAMPLES / "softmax.bin").read_bytes()  # four slots of 16 KiB, with a NaN in the third
EXAMPLES = settings(max_examples=max(settings().max_examples, 200))


def with_addresses(image):
    """`dump_addr` as the device sets it."""
    data = bytearray(image)
    for start in range(0, len(data), SLOT):
        (free,) = struct.unpack_from("<I", data, start + 12)
        struct.pack_into("<Q", data, start + 24, 0x12C040000000 + start + SLOT - free)
    return bytes(data)


def flipped(data, at, bit=0):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


def deleted(data, at, count=1):
    return data[:at] + data[at + count :]


def changed(data, draw, spared):
    """`spared` are offsets at which nothing may be flipped, deleted or inserted."""
    at = draw(st.integers(0, len(data) - 1))
    how = draw(st.sampled_from(["flip", "delete", "insert", "cut"]))
    if how == "cut":
        return data[:at]
    count = draw(st.integers(1, 3))
    assume(at not in spared and at + count not in spared)
    if how == "flip":
        return flipped(data, at, draw(st.integers(0, 7)))
    if how == "delete":
        return deleted(data, at, count)
    return data[:at] + draw(st.binary(min_size=count, max_size=count)) + data[at:]


def span(data, part):
    return range(data.index(part), data.index(part) + len(part))


def assert_not_ok(path):
    done = run("check", path)
    assert done.status or (done.out.startswith("INCOMPLETE") and done.err), done


def headline(*args):
    done = run("check", *args)
    return done.status, done.out.split(";")[0].split(": 0 errors")[0]


@pytest.mark.long
@EXAMPLES
@given(st.integers(0, 2), st.data())
def test_a_changed_workspace_does_not_pass(put, failing, data):
    image = with_addresses(workspace({core: CALLS if core == failing else [CLEAN] for core in range(3)}, SLOT))
    assert_not_ok(put(changed(image, data.draw, span(image, FAILING.in_workspace()))))


@pytest.mark.long
@EXAMPLES
@given(st.data())
def test_a_changed_ring_file_does_not_pass(put, data):
    ring = ring_file(CALLS)
    spoiled = changed(ring, data.draw, span(ring, FAILING.in_ring(0)))
    between_records = np.cumsum([RING_HEAD, *(len(call.in_ring(0)) for call in CALLS)])
    assume(not (ring.startswith(spoiled) and len(spoiled) in between_records))  # that is a sound, shorter file
    assert_not_ok(put(spoiled))


@pytest.mark.long
@EXAMPLES
@given(st.data())
def test_a_changed_operator_dump_does_not_pass(put, data):
    assert_not_ok(put(changed(CRASH, data.draw, ())))


@pytest.mark.parametrize(
    ("data", "places"),
    [(ring_file(CALLS), range(20)), (CRASH, range(13)), (workspace({0: CALLS}, SLOT), range(16, 20))],
    ids=["ring", "operator", "workspace"],
)
def test_a_nearly_right_file_in_a_folder_is_not_passed_over(put, data, places):
    folder = put(workspace({0: [CLEAN]}), "run/sound.bin").parent
    for at in places:
        for spoiled in (flipped(data, at), deleted(data, at), data[:at] + b"\x11" + data[at:]):
            put(spoiled, "run/spoiled.bin")
            assert run("check", folder).status in (1, 3), (at, spoiled[:24])


@pytest.mark.parametrize("lost", range(4))
@pytest.mark.parametrize("spoil", [flipped, deleted])
def test_a_nearly_right_head_is_damage(put, lost, spoil):
    done = jsonl(put(spoil(SOFTMAX, lost * 16384 + 17)))
    assert (done.status, len(done.of_type("problem"))) == (3, 1)
    assert abs(done.of_type("problem")[0]["offset"] - lost * 16384) <= 1
    assert [head["core"] for head in done.of_type("head")] == [f"AIV-{n}" for n in range(4) if n != lost]


def test_a_damaged_head_after_unused_slots_or_of_a_thread(put):
    assert jsonl(put(flipped(workspace({50: CALLS}, 65536), 50 * 65536 + 16))).status == 3
    threads = thread_slot(0, 0, []) + flipped(thread_slot(0, 1, [Printed("[ASSERT] bad")]), 16)
    assert jsonl(put(workspace({0: [CLEAN]}, 1024, 108) + threads)).status == 3


def test_a_damaged_operator_dump_still_gives_its_debug_area(put):
    done = jsonl(put(deleted(CRASH, 10)))
    assert (done.status, [head["core"] for head in done.of_type("head")]) == (3, ["AIV-0"])


def test_missing_cores_are_counted_for_each_launch(put):
    path = put(SOFTMAX[: 2 * 16384])
    assert headline(path) == headline(path, "--core", "aiv1") == (1, "INCOMPLETE: only 2 of 4 cores in the dump")
    assert run("diff", path, path).out.startswith("INCOMPLETE")
    warnings = jsonl(put(SOFTMAX + SOFTMAX[:16384] + SOFTMAX)).of_type("warning")
    assert [(one["launch"], one["message"][:17]) for one in warnings] == [(1, "only 1 of 4 cores")]


def test_a_mix_kernel_that_is_cut_before_its_cube_cores(put):
    vectors = [slot(number, [CLEAN], 1024, mix=True, blocks=2) for number in range(4)]
    assert headline(put(b"".join(vectors))) == (1, "INCOMPLETE: only 4 of at least 6 cores in the dump")
    done = run("check", put(b"".join(vectors[:2])))
    assert done.out.startswith("OK") and "before the slots of the cube cores" in done.err


def test_bytes_before_the_first_slot(put):
    image = workspace({0: [CLEAN]})
    assert headline(put(b"\x01\x02\x03" * 11 + image)) == (1, "INCOMPLETE: 33 bytes not read")
    saved = io.BytesIO()
    np.save(saved, np.frombuffer(workspace({50: [Printed("cube")]}, 65536), "u1"))
    for explained in (saved.getvalue(), bytes(33) + image, FILLER * 4096 + image):
        assert headline(put(explained)) == (0, "OK")


def test_lengths_that_hide_whole_records(put):
    image = with_addresses(workspace({0: [Printed("hello"), FAILING], 1: [CLEAN]}, SLOT))
    (free,) = struct.unpack_from("<I", image, 12)
    assert headline(put(image[:12] + struct.pack("<I", free + 64) + image[16:])) == (1, "INCOMPLETE: 64 bytes not read")
    assert run("check", put(flipped(image, 52, 6))).status == 3  # the message's length


def test_a_file_that_is_truncated_while_it_is_read(put):
    path = put(workspace({0: [CLEAN]}, MIB) + workspace({0: [FAILING]}, MIB))
    records = iter(dumpview.read(path))
    next(records)
    os.truncate(path, MIB)
    assert ["truncated while it was read" in one.message for one in records if one.type == "problem"] == [True]


@pytest.mark.long
@pytest.mark.parametrize(
    "name", ["add_custom", "ascend950", "assert_1k", "cube_only", "mix", "trimmed", "two_launches"]
)
def test_sound_samples_lack_nothing(name):
    done = jsonl(next((DATA / "kernel" / name).glob("dump.bin*")))
    assert (done.status, done.err) == (0, "")


def test_other_sound_workspaces_lack_nothing(put):
    more_blocks_than_slots = b"".join(slot(n, [CLEAN], 1024, kind="AIV", blocks=200) for n in range(75))
    stale_head_of_a_larger_launch = workspace({0: [CLEAN], 1: []}, 1024) + slot(2, [], 1024, blocks=8)
    for image in (more_blocks_than_slots, stale_head_of_a_larger_launch):
        done = run("check", put(image), "--core", "aiv0")
        assert (done.out[:3], done.err) == ("OK:", "")
