"""What differs by CANN version and setting."""

import json
import random
import struct

import numpy as np
import pytest

from dumpbuild import Dumped, Printed, Stamped, record
from dumpview.formats.device import codes, schemas
from helpers import DATA, jsonl, run
from ring_device import Device, head
from tiers import quick_only_for

FIELD = DATA / "field"


def tile(number, count=8, **options):
    """Its first value is no counter, so only the framing can help the reader."""
    values = np.full(count, number, "i4")
    values[0] = random.Random(number).getrandbits(30)
    return Dumped(1, values, **options)


def line(number):
    return Printed("loop %d\n", (number,))


def contents(done):
    found = [one for one in done.records if one["type"] in ("tensor", "print")]
    return [one["values"][1] if one["type"] == "tensor" else one["text"] for one in found]


def contents_of(calls):
    return [call.values[1] if isinstance(call, Dumped) else call.text % tuple(call.arguments) for call in calls]


def warnings(done):
    return " ".join(one["message"] for one in done.of_type("warning"))


def ring(*calls, **fields):
    return head(**fields) + b"".join(call.in_ring(0) for call in calls)


def test_the_vendors_9_0_files():
    done = jsonl(FIELD / "ring_cann_9_0/tensors", "--core", "AIV-1")
    assert [(one["core"], one["loop"]) for one in done.of_type("tensor")] == [("AIV-1", n) for n in range(3)]
    done = run("check", FIELD / "ring_cann_9_0/assert", "-f", "json")
    assert (done.status, done.json[0]["kind"], done.json[0]["core"]) == (1, "assert", "AIV-0")


def test_the_vendors_file_of_chosen_kinds():
    done = jsonl(FIELD / "ring_chosen_kinds/tensors")
    values = [value for one in done.of_type("tensor") for value in one["values"]]
    assert (done.status, done.err) == (0, "")
    assert np.array_equal(np.float32(values), np.load(FIELD / "ring_chosen_kinds/golden.npy").ravel())


def test_the_vendors_file_of_two_processes():
    done = run("parse", FIELD / "ring_two_processes/rings")
    (expected,) = json.loads((FIELD / "ring_two_processes/expected.json").read_text())
    assert done.status == 0 and all(text in done.out for text in expected["stdout_has"])
    assert "offset 888: another process" in done.err


@pytest.mark.parametrize(
    ("cores", "physical", "call", "core", "guess"),
    [
        (72, 25, tile(0, position="GM"), "AIV-0", False),
        (75, 74, line(0), "AIV-0", False),
        (75, 24, line(0), "AIC-0", False),
        (108, 40, tile(0), "AIV-0", False),
        (8, 3, Printed("[AIV Block 0/8] hi\n"), "AIV-0", False),
        (108, 30, tile(0, position="L0C"), "AIC-0", False),
        (108, 30, Printed("[AIC Block 0/8] hi\n"), "AIC-0", False),
        (108, 30, tile(0, position="GM"), "AIC-0", True),
    ],
)
def test_a_core_that_is_filed_as_a_cube_core(put, cores, physical, call, core, guess):
    done = jsonl(put(ring(line(0), call, physical=physical, cores=cores, core_type=0)), "--core", core)
    assert [one["core"] for one in done.records if one["type"] != "warning"] == [core] * 3
    assert ("do not show the type" in warnings(done)) == guess


def test_the_cores_of_a_mix_kernel_stay_apart(put, tmp_path):
    for physical in (0, 25):
        put(ring(tile(0, position="GM"), physical=physical, core_type=0), f"run/asc_kernel_data_aic_{physical}.bin")
    done = jsonl(tmp_path / "run")
    assert [(one["core"], one["loop"]) for one in done.of_type("tensor")] == [("AIC-0", 0), ("AIV-0", 0)]
    assert done.err == ""


def test_an_assert_with_a_printfs_tag(put):
    failed = Printed("[AIV Block 0/1] \n[ASSERT] %s:%u: Assertion `%s' failed.\n", ("a.cpp", 3, "n > 0"))
    path = put(ring(line(0), failed, line(1), core_type=0))
    assert [one["type"] for one in jsonl(path).records] == ["head", "print", "assert", "print"]
    assert run("check", path).status == 1


@pytest.mark.parametrize(("cores", "options"), [(108, ()), (8, ("--chip", "950"))])
def test_a_950_prints_doubles(put, cores, options):
    cells = [int.from_bytes(struct.pack(kind, value), "little") for kind, value in (("<d", 0.1), ("<f", 0.1))]
    done = jsonl(put(ring(Printed("%.12f %.12f", cells), cores=cores)), *options)
    assert contents(done) == ["0.100000000000 0.100000001490"]


def test_other_chips_leave_anything_in_a_floats_high_half(put):
    assert contents(jsonl(put(ring(Printed("%f", (1.5,)))))) == ["1.500000"]


@pytest.mark.parametrize("first", [0, 3, 12, 50])
@pytest.mark.parametrize("kinds", [None, [codes.TENSOR]])
def test_each_process_has_its_own_laps(put, first, kinds):
    calls = [tile(n) for n in range(first + 70)]
    data = Device(1400, kinds).run(calls[:first], range(0, 99, 5)) + Device(2200).run(calls[first:], range(0, 99, 7))
    done = jsonl(put(data))
    assert (done.status, contents(done)) == (0, contents_of(calls))
    assert "another process" in warnings(done)


def test_a_second_process_in_a_simt_file(put):
    part = head(64, core_type=2) + record(schemas.SimtMessageHead, codes.SIMT_PRINT, Printed("hi").body())
    done = jsonl(put(part * 2))
    assert (done.status, contents(done)) == (0, ["hi", "hi"])


KERNELS = {
    "tiles": lambda n, count: [tile(n, count)],
    "lines": lambda n, count: [line(n)],
    "both": lambda n, count: [line(n), tile(n, count)],
    "sizes": lambda n, count: [tile(n, random.Random(n).choice([count, 2 * count]))],
    "steady lines": lambda n, count: [Printed("begin\n"), tile(n, count), Printed("end\n")],
    "periodic": lambda n, count: [tile(n % count, count)],
    "identical": lambda n, count: [Printed("same\n")],
}


def simulated(kernel, seed, kinds):
    """A file, and what the kernel wrote of the chosen kinds."""
    chance = random.Random(seed)
    count, size = chance.randint(2, 60), 8 * chance.randint(250, 1200)
    loops = [KERNELS[kernel](n, count) for n in range(chance.randint(20, 300))]
    calls = [call for loop in loops for call in loop]
    every = chance.randint(1, 40) * len(loops[0])
    drains = chance.choice([range(every - 1, len(calls), every), chance.sample(range(len(calls)), len(calls) // 15)])
    chosen = [call for call in calls if (codes.TENSOR if isinstance(call, Dumped) else codes.PRINT) in kinds]
    return Device(size, kinds).run(calls, set(drains)), contents_of(chosen)


@pytest.mark.parametrize("kernel", quick_only_for(["both"], KERNELS))
def test_chosen_kinds_are_read_right_or_warned_of(put, kernel):
    for seed in range(5):
        data, expected = simulated(kernel, seed, (codes.PRINT, codes.TENSOR))
        done = jsonl(put(data))
        assert done.status == 0
        assert contents(done) == expected or (warnings(done) and kernel in ("steady lines", "periodic", "identical"))


@pytest.mark.parametrize("count", quick_only_for([8], [8, 64, 400]))
def test_lines_whose_ring_was_filled_by_tensors_that_were_not_saved(put, count):
    calls = [call for n in range(500) for call in (line(n), tile(n, count))]
    size = 20 * sum(len(call.in_ring(0)) for call in calls[:2]) + 16
    done = jsonl(put(Device(size, [codes.PRINT]).run(calls, range(13, 1000, 14))))
    assert (done.status, contents(done)) == (0, contents_of(calls[::2]))
    assert "were dropped" in warnings(done)


@pytest.mark.parametrize("loops", [5, 13, 14, 30])
def test_further_launches_are_no_copies(put, loops):
    calls = [tile(n) for n in range(loops)] * 4
    done = jsonl(put(ring(*calls, ring=1480)))
    assert (done.status, contents(done)) == (0, contents_of(calls))


def test_identical_lines_are_kept_with_a_warning(put):
    done = jsonl(put(ring(*[Printed("same\n")] * 500, ring=1000)))
    assert contents(done) == ["same\n"] * 500
    assert "were kept" in warnings(done)


def test_copies_are_dropped_throughout_a_large_file(put):
    calls = [tile(n, 1000) for n in range(700)]
    done = jsonl(put(Device(65432, [codes.TENSOR]).run(calls, range(0, 700, 4))))
    assert (done.status, contents(done)) == (0, list(range(700)))


COUNTING = {
    "line": line,
    "address": lambda n: tile(n, position="GM", addr=4096 + 32 * n),
    "ramp": lambda n: Dumped(1, np.arange(8, dtype="f4") + 8 * n),
    "stamp": lambda n: Stamped(7, 1000 + n * n),
}


@pytest.mark.parametrize("kernel", COUNTING)
@pytest.mark.parametrize("drains", [(), (5,), (5, 12), (15, 30, 45)])
def test_overwritten_laps_fail_the_check(put, kernel, drains):
    calls = [COUNTING[kernel](n) for n in range(208)]
    device = Device(20 * len(calls[0].in_ring(0)) + 16, waits=False)
    path = put(device.run(calls, drains))
    done = jsonl(path)
    assert (device.overwrote, done.status) == (True, 0)
    assert "loop numbers are wrong" in warnings(done)
    verdict = run("check", path, "-f", "json")
    assert (verdict.status, verdict.json[0]["kind"], verdict.json[0]["core"]) == (1, "overflow", "AIV-0")


def test_a_lap_with_records_of_an_unsaved_one_is_no_damage(put):
    done = jsonl(put(Device(20 * 104 + 16, waits=False).run([tile(n) for n in range(110)], (15, 84, 95, 103))))
    assert (done.status, contents(done)[:16]) == (0, list(range(16)))
    assert set(contents(done)) == {*range(16), *range(65, 110)}
    assert "never saved" in warnings(done)


@pytest.mark.parametrize(("drains", "overwrote"), [((4,), True), (range(0, 108, 6), False)])
def test_a_lap_of_cann_9_0_without_a_stale_run_is_doubted(put, drains, overwrote):
    size = 20 * 104 + 16
    device = Device(size, waits=False)
    records = device.run([tile(n) for n in range(108)], drains)[schemas.RingHead.size :]
    done = jsonl(put(head(size, core_type=0) + records))
    assert (done.status, device.overwrote, "may be missing" in warnings(done)) == (0, overwrote, overwrote)


def test_diff_says_that_an_overwritten_ring_cannot_be_trusted(put):
    calls = [tile(n) for n in range(208)]
    good, bad = (Device(2200, waits=waits).run(calls, ()) for waits in (True, False))
    done = run("diff", put(bad, "bad/ring.bin"), put(good, "good/ring.bin"))
    assert done.status != 0
    assert "cannot be trusted" in " ".join((done.out + done.err).split())


@pytest.mark.parametrize("period", [7, 19, 20, 21, 1000])
def test_a_counter_that_starts_again_is_no_sign_of_overwriting(put, period):
    calls = [Printed("%d %d\n", (n % period, n * n)) for n in range(208)]
    done = jsonl(put(Device(20 * len(calls[0].in_ring(0)) + 16).run(calls, range(0, 208, 3))))
    assert (contents(done), done.err) == (contents_of(calls), "")
