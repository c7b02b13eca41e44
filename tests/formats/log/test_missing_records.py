"""What the heads of a log prove to be missing, and the whole logs that must not be taken for cut."""

import pytest

from helpers import DATA, SAMPLES, jsonl, run, sample_cases

SLOT, HEAD_AND_META, VERSION_BYTES, SHAPE_BYTES = 1 << 20, 32 + 16, 80, 48
VERSION = "CANN Version: 8.3.RC1, TimeStamp: 20260115093000123\n"
TENSOR = f"DumpTensor: desc=5, addr=0, data_type=int32, position=UB, dump_size=60\n{list(range(60))}\n"
TENSOR_BYTES = 32 + 256  # 240 bytes of values, padded to a multiple of 32
PRINT, PRINT_BYTES = "the tile is done\n", 8 + 8 + 24


def head(core, written, blocks=2, kind="AIV", rsv=0):
    return (
        f"DumpHead: {core if isinstance(core, str) else f'AIV-{core}'}, CoreType={kind}, block dim={blocks}, "
        f"total_block_num={blocks}, block_remain_len={SLOT - HEAD_AND_META - written}, block_initial_space={SLOT}, "
        f"rsv={rsv}, magic=5aa5bccd\n"
    )


def core(number, shown=4, **fields):
    """It wrote four tensors."""
    return head(number, 4 * TENSOR_BYTES, **fields) + shown * TENSOR


def idle(*cores, **fields):
    return "".join(head(number, VERSION_BYTES, **fields) + VERSION for number in cores)


def printing(number, loops=4):
    return head(number, 4 * (TENSOR_BYTES + PRINT_BYTES)) + loops * (PRINT + TENSOR)


def missing(path):
    warnings = [found for found in jsonl(path).of_type("warning") if found.get("kind") == "incomplete"]
    return [(found["launch"], found["core"], found["message"].partition(":")[0]) for found in warnings]


ONE_TENSOR = f"at least {TENSOR_BYTES} bytes missing"
CUT = {
    "at the end": (core(0) + core(1, 3), 0, "AIV-1", ONE_TENSOR),
    "in the middle": (core(0, 3) + core(1) + "[INFO] done\n", 0, "AIV-0", "at least 144 bytes missing"),  # 288 - 3 * 48
    "in the only core": (core(0, 2), 0, "AIV-0", f"at least {2 * TENSOR_BYTES - 2 * SHAPE_BYTES} bytes missing"),
    "in two cores": (core(0) + core(1, 3) + core(2, 3), 0, None, f"at least {2 * TENSOR_BYTES} bytes missing"),
    "among printf text": (printing(0) + printing(1, 3), 0, "AIV-1", ONE_TENSOR),
    "in the first launch": (core(0) + core(1, 3) + core(0) + core(1), 0, "AIV-1", ONE_TENSOR),
    "in the last launch": (core(0) + core(1) + core(0) + core(1, 3), 1, "AIV-1", ONE_TENSOR),
    "at the start": (TENSOR + core(1), 0, None, "a core's DumpHead is missing"),
    "around a head": (core(0) + TENSOR + core(2), 0, None, "a core's DumpHead is missing"),
    "before the last cores": (idle(0, 1, blocks=4), None, None, "only 2 of 4 cores in the log"),
    "after the first core": (idle(1, 0, 1), None, None, "only 3 of 4 cores in the log, counted over 2 launches"),
    "in a MIX kernel": (idle(0, kind="MIX"), None, None, "only 1 of at least 2 cores in the log"),
}


@pytest.mark.parametrize("where", CUT)
def test_a_cut_log_is_incomplete(put, where):
    text, *expected = CUT[where]
    assert missing(put(text)) == [tuple(expected)]
    assert run("check", put(text)).out.startswith(f"INCOMPLETE: {expected[-1]}")


WHOLE = {
    "two launches": 2 * (core(0) + core(1)),
    "idle cores without a head": core(1, blocks=8) + core(5, blocks=8),
    "an idle core of a MIX kernel": idle(0, 1, 2, "AIC-0", "AIC-1", kind="MIX"),
    "more blocks than slots": idle(*range(50), blocks=64),
    "a call for each character": head(0, 10 * 32) + "123456789\n",
    "printf that looks like the host's": head(0, 40) + "[INFO] tile 3\n",
    "printf in place of a peer's tensor": core(0) + core(1, 3) + "1 2 3 4 5 6 7 8 9\n",
    "shapes that do not show": head(0, 4 * (TENSOR_BYTES + SHAPE_BYTES)) + 4 * TENSOR,
    "time stamps": head(0, 32) + "descId is 70001, rsv is 0, timeStamp is 21, pcPtr is 20.\n",
    "the version before the head": VERSION + head(0, VERSION_BYTES),
    "an overflow": core(0, 1, rsv=7),
    "two processes at once": core(0, 1) + core(0, 7) + core(1, 0) + core(1, 8),
    "the heads of two processes in turn": idle(0, 0, 1, 1),
    "a launch without heads first": TENSOR.replace("addr=0", "addr=0x0") + core(1),
}


@pytest.mark.parametrize("what", WHOLE)
def test_a_whole_log_is_not(put, what):
    assert not missing(put(WHOLE[what]))


@pytest.mark.parametrize("path", [*sample_cases("logs/*.log"), *sample_cases("kernel/*/cann.txt*")])
def test_among_the_samples_only_an_excerpt_is_incomplete(path):
    assert missing(path) == ([(None, None, "only 1 of 4 cores in the log")] if path == DATA / "logs/shaped.log" else [])


@pytest.mark.parametrize("options", [[], ["-H"], ["-f", "cann"]])
def test_our_own_text_is_whole(put, options):
    assert not missing(put(run("parse", SAMPLES / "softmax.bin", *options).raw))
