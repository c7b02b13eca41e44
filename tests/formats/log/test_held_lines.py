"""A line that may be the kernel's is never dropped."""

import pytest

from helpers import DATA, jsonl

HEAD = (
    "DumpHead: AIV-0, CoreType=AIV, block dim=1, total_block_num=1, block_remain_len={}, "
    "block_initial_space=4194304, rsv=0, magic=5aa5bccd\n"
)
FRAME = "-" * 33 + "HiIPU Print" + "-" * 33 + "\n=> Vec 0\n"


def head(used):
    return HEAD.format(4194304 - used)


def printed(path, *options):
    return [(one["core"], one["text"]) for one in jsonl(path, *options).records if one["type"] == "print"]


def test_thousands_of_lines_that_look_like_the_hosts():
    assert printed(DATA / "field" / "many_prints" / "run.log") == [("AIV-0", f"DEBUG step {n}\n") for n in range(2100)]


@pytest.mark.parametrize("opening", [head(4_000_000), FRAME], ids=["head", "frame"])
@pytest.mark.parametrize("count", [1, 2100, pytest.param(60_000, marks=pytest.mark.long)])
def test_last_lines_are_kept_with_no_core(put, opening, count):
    lines = [f"ERROR: tail length is {n}\n" for n in range(count)]
    assert printed(put(opening + "".join(lines))) == [(None, line) for line in lines]


def test_lines_that_the_core_had_no_room_for_are_the_hosts(put):
    log = head(110) + "ERROR: tail length is 0\n" + "[INFO] the stream was synchronised, and all is well\n" * 3
    assert printed(put(log)) == [(None, "ERROR: tail length is 0\n")]


def test_the_hosts_lines_do_not_crowd_out_the_kernels(put):
    log = head(110) + "[INFO] another thread of the host has written this line\n" * 3000 + "done\n"
    assert printed(put(log)) == [(None, "done\n")]


def test_a_printf_of_several_lines_has_one_prefix(put):
    path = put("[AIV Block 0/1] sizes:\nx[0]=1.500000\n[INFO] host\nbye\n")
    assert printed(path) == [("AIV-0", "[AIV Block 0/1] sizes:\n"), (None, "x[0]=1.500000\n")]
    assert "tensor" not in {one["type"] for one in jsonl(path, "--print-values").records}


def test_a_frame_that_goes_on_after_it_was_given_up_is_incomplete(put):
    records = jsonl(put(FRAME + "a\n\n" + "DEBUG step\n" * 2100 + "=> Vec 1\nb\n")).records
    assert [one.get("kind") for one in records if one["type"] == "warning"] == ["incomplete"]
