"""`compare` is `diff`: the same options, the same findings and the same notes."""

import inspect
import json
from dataclasses import asdict

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from dumpview.cli.diff import diff as command
from helpers import run

VALUES = np.random.default_rng(5).uniform(1, 9, 64).astype("f4")
HALVES = {core: [Dumped(1, half)] for core, half in enumerate(VALUES.reshape(2, 32))}
ONE_OFF = np.where(np.arange(64) == 40, VALUES * np.float32(1.5), VALUES)
TWO_DESCS = {0: [Dumped(1, VALUES), Dumped(2, VALUES + 1, position="GM"), Dumped(1, VALUES)], 1: [Dumped(1, VALUES)]}
OTHER_DESC = {0: [Dumped(1, VALUES), Dumped(2, VALUES, position="GM"), Dumped(1, VALUES + 1)], 1: [Dumped(1, VALUES)]}
AT_ADDRESSES = {
    core: [Dumped(1, VALUES[32 - 32 * core :][:32], position="GM", addr=256 - 128 * core)] for core in (0, 1)
}

# The dump, what it is held against, options with which the two are equal, and a change to these with which they differ.
CASES = {
    "rtol": (HALVES, ONE_OFF, {"rtol": 0.5}, {"rtol": 0.1}),
    "atol": (HALVES, ONE_OFF, {"atol": 5}, {"atol": 0.1}),
    "share": (HALVES, ONE_OFF, {"share": 0.02}, {"share": 0.01}),
    "standard": (
        HALVES,
        VALUES * np.float32(1 + 2**-14),
        {"standard": "cann", "rtol": None},
        {"standard": None, "rtol": 1e-5},
    ),
    "core": (HALVES, ONE_OFF, {"core": "AIV-0"}, {"core": "AIV-1"}),
    "desc": (TWO_DESCS, VALUES + 1, {"desc": 2, "place": "order"}, {"desc": 1}),
    "loop": (TWO_DESCS, OTHER_DESC, {"desc": 1, "loop": 0}, {"loop": 1}),
    "position": (TWO_DESCS, OTHER_DESC, {"loop": 0, "position": "UB"}, {"position": "GM"}),
    "against_core": (TWO_DESCS, None, {"desc": 1, "loop": 0, "against_core": "AIV-0"}, {"loop": "0..1"}),
    "against_desc": (OTHER_DESC, None, {"core": 0, "loop": 0, "desc": 1, "against_desc": 2}, {"loop": "0..1"}),
    "place": (AT_ADDRESSES, VALUES, {"place": "address"}, {"place": "order"}),
    "base": (AT_ADDRESSES, VALUES, {"base": 128}, {"base": 124}),
    "offset": (HALVES, np.append(0, VALUES).astype("f4"), {"offset": 1}, {"offset": 0}),
    "core_stride": (HALVES, np.insert(VALUES, 32, 0), {"core_stride": 33}, {"core_stride": 32}),
    "loop_stride": ({0: HALVES[0] + HALVES[1]}, np.insert(VALUES, 32, 0), {"loop_stride": 33}, {"loop_stride": 32}),
    "row_stride": (HALVES, np.hstack(VALUES.reshape(2, 4, 8)), {"row_stride": 16, "shape": "4x8"}, {"shape": "2x16"}),
    "as_type": (HALVES, VALUES.view("i4"), {"as_type": "int32", "place": "order"}, {"as_type": None}),
    "golden_type": (HALVES, VALUES.view("i4"), {"golden_type": "float32", "place": "order"}, {"golden_type": None}),
}


def flags(options):
    given = {"as" if name == "as_type" else name: value for name, value in options.items() if value is not None}
    return [word for name, value in given.items() for word in (f"--{name.replace('_', '-')}", value)]


@pytest.mark.parametrize("option", CASES)
def test_an_option_decides_the_verdict_of_both(put, tmp_path, option):
    cores, expected, passing, change = CASES[option]
    paths = [put(workspace(cores))]
    if isinstance(expected, dict):
        paths.append(put(workspace(expected), "good.bin"))
    elif expected is not None:
        np.save(tmp_path / "golden.npy", expected)
        paths.append(tmp_path / "golden.npy")
    for options, equal in ((passing, True), (passing | change, False)):
        assert dumpview.compare(*paths, **options).equal is equal
        assert run("diff", *paths, *flags(options)).status == (0 if equal else 1)


def test_every_option_of_the_command_is_a_keyword():
    # `read` takes the chip, no labels are `{}`, and `worst` only adds to what is printed.
    only_there = {"lang", "output_format", "worst", "type", "chip", "no_labels"}
    assert {option.name for option in command.params} - only_there <= set(
        inspect.signature(dumpview.compare).parameters
    )


def test_a_comparison_carries_all_that_the_json_does(put, tmp_path):
    path = put(workspace({0: [Dumped(1, VALUES), Dumped(2, np.zeros(4096, "f4"))]}))
    np.savez(tmp_path / "golden.npz", desc1=ONE_OFF)
    found, printed = (
        dumpview.compare(path, tmp_path / "golden.npz"),
        run("diff", path, tmp_path / "golden.npz", "-f", "json").json,
    )
    assert "overflowed" in found.notes[0] and "overflowed" in str(found) and found.notes == printed["notes"]
    assert all(hasattr(found, key) for key in printed)
    for row, printed_row in zip(found.tensors, printed["tensors"], strict=True):
        assert all(getattr(row, key) == value for key, value in printed_row.items() if key not in ("first", "patterns"))
    assert json.loads(json.dumps(asdict(found.first))).items() >= printed["first"].items()


LOOKALIKES = {
    "text": b"The bytes of this golden are all printable, as any uint8 may be\n",
    "a ring's magic": bytes(range(16)) + b"\x86\xae\x01\x00" + bytes(range(44)),
    "gzip's magic": b"\x1f\x8b\x08" + bytes(range(61)),
    "zip's magic": b"PK\x03\x04" + bytes(range(60)),
    "safetensors": b'\x08\0\0\0\0\0\0\0{"' + bytes(range(54)),
    "an operator dump": b"\x10" + bytes(7) + b"\x0a\x032.0" + bytes(range(51)),
    "empty JSON": b"[]".ljust(64),
}


@pytest.mark.parametrize("look", LOOKALIKES)
def test_raw_numbers_that_look_like_something_else(put, look):
    values, golden = np.frombuffer(LOOKALIKES[look], "u1"), put(LOOKALIKES[look], "g.raw")
    assert dumpview.compare(put(workspace({0: [Dumped(1, values)]})), golden).compared == 64
    wrong = np.where(np.arange(64) == 50, 255, values).astype("u1")
    assert dumpview.compare(put(workspace({0: [Dumped(1, wrong)]})), golden).first.index == 50


def test_a_log_without_records_is_no_golden(put):
    done = run("diff", put(workspace(HALVES)), put("the program printed nothing of interest\n", "good.log"))
    assert done.status == 2 and "holds no DumpTensor" in done.err


def test_against_a_loop(put):
    def dump(*loops_of_each_core):
        cores = {core: [Dumped(1, tile) for tile in loops] for core, loops in enumerate(loops_of_each_core)}
        return put(workspace(cores))

    uneven = dump([VALUES] * 3, [VALUES + 1] * 2, [VALUES + 2])
    found = dumpview.compare(uneven, against_loop=0)
    assert (found.equal, found.compared) == (True, 3 * 64)
    first = dumpview.compare(uneven, loop=1, against_loop=0).first
    assert (first.kind, first.core, first.loop) == ("missing", "AIV-2", 1)
    in_turns = dump([VALUES, ONE_OFF] * 2)
    first = dumpview.compare(in_turns, against_loop=0).first
    assert (first.loop, first.index) == (1, 40)
    assert dumpview.compare(in_turns, loop="2..3", against_loop="0..1").equal


@pytest.mark.parametrize("dumped", [np.append(VALUES, np.zeros(8, "f4")), VALUES[:8]], ids=["padded", "a sample"])
def test_a_lookalike_is_a_golden_if_the_tiles_are_in_it(put, dumped):
    golden = put(LOOKALIKES["gzip's magic"] + VALUES.tobytes(), "g.raw")
    assert dumpview.compare(put(workspace({0: [Dumped(1, dumped)]})), golden, offset=16).compared == min(
        len(dumped), 64
    )
    with pytest.raises(dumpview.InputError, match=r"g\.raw"):
        dumpview.compare(put(workspace({0: [Dumped(1, dumped + 1)]})), golden, offset=16)


def test_saved_labels_pin_what_was_inferred(put, tmp_path):
    np.savez(golden := tmp_path / "golden.npz", z=VALUES)
    swapped, recipe = put(workspace({0: HALVES[1], 1: HALVES[0]}), "swapped.bin"), tmp_path / "kernel.toml"
    assert dumpview.compare(swapped, golden, save_labels=recipe).equal
    assert dumpview.compare(swapped, golden, labels=recipe).equal
    in_order, saved = put(workspace(HALVES)), recipe.read_text()
    assert not dumpview.compare(in_order, golden, labels=recipe).equal
    assert (run("diff", in_order, golden, "--save-labels", recipe).status, recipe.read_text()) == (2, saved)
    assert run("diff", in_order, golden, "--save-labels", recipe, "--force").status == 0
    assert dumpview.compare(in_order, golden, labels=recipe).equal


def test_labels_as_a_dict_replace_those_beside_the_dump(put):
    path = put(workspace(HALVES))
    put("beside = 1\n", "dumpview.toml")
    for labels, name in ((None, "beside"), ({"given": 1}, "given"), ({}, None)):
        for actual in (path, dumpview.read(path)):
            assert dumpview.compare(actual, VALUES, labels=labels).tensors[0].label == name
