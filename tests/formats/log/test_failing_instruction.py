"""The pc that the failing unit's registers give. Each expected value was worked out by hand."""

import json

import pytest

from helpers import DATA, jsonl, run

REPORT = (
    "there is an aivec error exception, core id is 1, error code = 0, dump info: pc start: 0x1000124000041000, "
    "current: 0x124000041800, vec error info: 0x0500000011, mte error info: 0x0600000022, ccu error info: 0x3800033, "
    "cube error info: 0x3000044, biu error info: 0.\n"
    "The extend info: errcode:({}) errorStr: Bad. fixp_error0 info: 0x155, fixp_error1 info: 0x208, blk:0.\n"
)
VECTOR, MTE, SCALAR, CUBE, FIXPIPE = 0x444, 0x888, 0xCCC, -0x2F0, 0x1154


@pytest.mark.parametrize(
    ("words", "offset"),
    [
        ("0x4000000000000000, 0x4000, 0", VECTOR),
        ("0x800000, 0, 0", MTE),
        ("0x10, 0, 0", SCALAR),
        ("0x1000, 0, 0", CUBE),
        ("0, 0x1000000000, 0", FIXPIPE),
        ("0, 0x4000, 0", SCALAR),
        ("0, 0, 0x100000000", VECTOR),
        ("0x801010, 0, 0", CUBE),
        ("0x4000000000000010, 0, 0", SCALAR),
        ("0x4000000100000000, 0, 0", MTE),
        ("0, 0, 0", None),
        ("0x1, 0, 0", None),
        ("64, 78, 95", None),
    ],
)
@pytest.mark.parametrize("written_as", [None, "text", "jsonl"])
def test_the_unit_follows_from_the_error_words(put, words, offset, written_as):
    path = put(REPORT.format(words))
    if written_as:
        path = put(run("parse", path, "-f", written_as).raw, "again")
    (fault,) = jsonl(path).records
    assert (fault["pc_offset"], fault["stop_offset"], fault["approximate"]) == (offset or 0x800, 0x800, not offset)


def test_a_register_that_is_cut_is_not_used(put):
    first, second = REPORT.format("0x800000, 0, 0").splitlines()
    (fault,) = jsonl(put(f"{first[: first.index('00022')]}\n{second}\n")).records
    assert (fault["pc_offset"], fault["approximate"]) == (0x800, True)


@pytest.mark.parametrize("has_text", [True, False])
def test_a_record_from_before_the_correction(put, has_text):
    text = (DATA / "field/pc_in_registers/mte.log").read_text() if has_text else ""
    old = {"type": "fault", "source": "a", "core": None, "origin": "device", "pc_offset": 0x3C58, "text": text}
    (fault,) = jsonl(put(json.dumps(old))).records
    assert (fault["stop_offset"], fault["approximate"]) == (0x3C58, not has_text)
    assert fault["pc_offset"] == (0x3AB4 if has_text else 0x3C58)


def test_lines_of_text_from_before_the_correction(put):
    device, sanitizer = jsonl(
        put("Fault: origin=device, pc_offset=0x10\nFault: origin=sanitizer, pc_offset=0x10\n")
    ).records
    assert (device["stop_offset"], device["approximate"]) == (16, True)
    assert (sanitizer["pc_offset"], sanitizer["stop_offset"], sanitizer["approximate"]) == (16, None, False)
