"""A failing log never passes in silence, however it was collected, coloured, encoded, wrapped or cut."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dumpview
from helpers import jsonl, run

HEAD = (
    "opType=Add, DumpHead: AIV-0, CoreType=AIV, block dim=1, total_block_num=1, block_remain_len=1048320, "
    "block_initial_space=1048576, rsv=0, magic=5aa5bccd"
)
HEADER = "DumpTensor: desc=17, addr=1c0, data_type=float32, position=L0C, dump_size=12"
VALUES = "[nan, " + ", ".join(f"{n:f}" for n in range(1, 12)) + "]"
SOUND = ["DumpTensor: desc=2, addr=0, data_type=int32, position=UB, dump_size=2", "[1, 2]"]
CRASH = (
    "EZ9999: [PID: 41] The error from device(chipId:0, dieId:0), serial number is 3, there is an aivec error "
    "exception, core id is 5, error code = 0x800000, dump info: pc start: 0x1000, current: 0x1040"
)
FAILURES = {
    "non_finite": [HEADER, VALUES],
    "assert": ["[ASSERT] /src/k.cpp:8: Assertion `(i < n)' row 9 is outside"],
    "fault": [CRASH],
}
TENSOR = {
    "desc": 17,
    "addr": 0x1C0,
    "data_type": "float32",
    "position": "L0C",
    "dump_size": 12,
    "values": ["NaN", *range(1, 12)],
    "complete": True,
}
TIME = "2026-03-02T10:00:00.123456789Z"


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def pieces(line, size):
    return [line[at : at + size] for at in range(0, len(line), size)]


def docker(lines, size=16384):
    for line in lines:
        for piece in pieces(line + "\n", size):
            yield json.dumps({"log": piece, "stream": "stdout", "time": TIME}, separators=(",", ":"))
            if not piece.endswith("\n"):
                yield json.dumps({"log": "still busy\n", "stream": "stderr", "time": TIME}, separators=(",", ":"))


def cri(lines, size=16384):
    for line in lines:
        *parts, last = pieces(line, size)
        for part in parts:
            yield from (f"{TIME} stdout P {part}", f"{TIME} stderr F still busy")
        yield f"{TIME} stdout F {last}"


def journald(lines, size=16384):
    for line in lines:
        *parts, last = pieces(line, size)
        yield from (json.dumps({"_PID": "7", "MESSAGE": part, "_LINE_BREAK": "line-max"}) for part in parts)
        yield json.dumps({"_PID": "7", "MESSAGE": list(last.encode()) if "\x1b" in last else last})


COLLECTORS = {
    "docker": docker,
    "cri": cri,
    "journald": journald,
    "docker in cri": lambda lines, size: cri(docker(lines, size), 50),
    "an entry a line": lambda lines, size: [json.dumps({"level": "info", "message": line}) for line in lines],
    "one nested entry": lambda lines, size: [json.dumps({"job": {"stdout": text_of(lines)}})],
    "asciinema": lambda lines, size: [json.dumps([0.5, "o", part]) for part in pieces(text_of(lines), max(size, 40))],
}
UNREADABLE = {
    "indented JSON": lambda lines: [json.dumps({"out": line}, indent=2) for line in lines],
    "CSV": lambda lines: [f'{TIME},"{line}"' for line in lines],
}


def check(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.log")
        path.write_bytes(data if isinstance(data, bytes) else text_of(data).encode())
        return run("check", path, "-f", "json")


def errors(done):
    return [found["kind"] for found in done.json if found["severity"] == "error"]


def tensors(put, lines):
    done = jsonl(put(lines if isinstance(lines, bytes) else text_of(lines), "run.log"))
    return done, [{key: tensor[key] for key in TENSOR} for tensor in done.of_type("tensor")]


def log_with(kind):
    return ["loading", HEAD, *SOUND, *FAILURES[kind], *SOUND]


kinds = st.sampled_from(list(FAILURES))
colours = st.sampled_from(["", "\x1b[31m", "\x1b[38:5:82m", "\x1b[38:2::10:20:30m", "\x1b[4:3m", "\x1b[2 q"])
prefixes = st.sampled_from(["", "[rank3]: ", f"{TIME} ", "worker-1  | ", "> "])
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk"])


@given(kinds, colours, prefixes, st.sampled_from([None, *COLLECTORS]), st.integers(20, 200), encodings, st.booleans())
def test_a_failure_survives_any_wrapping(kind, colour, prefix, collector, size, encoding, opens_in_chinese):
    lines = [prefix + re.sub(r"(?<= )|^", colour, line) for line in log_with(kind)]
    lines = list(COLLECTORS[collector](lines, size)) if collector else lines
    opening = ["正在加载算子的输入数据并且等待设备完成初始化"] * 400 if opens_in_chinese else []
    done = check(text_of(opening + lines).encode(encoding))
    assert (done.status, errors(done)) == (1, [kind])


@given(kinds, colours, prefixes, st.integers(20, 200))
def test_a_failure_survives_a_hard_wrap_at_any_width(kind, colour, prefix, width):
    done = check([colour + piece for line in log_with(kind) for piece in pieces(prefix + line, width)])
    assert done.status == 3 or kind in errors(done)


@given(kinds, st.sampled_from([None, "docker", "cri", "journald", "an entry a line"]), st.data())
def test_a_log_that_is_cut_after_the_failure_shows_never_passes(kind, collector, data):
    text = text_of(COLLECTORS[collector](log_with(kind), 16384) if collector else log_with(kind))
    sign = {"non_finite": "DumpTensor: desc=17", "assert": "[ASSERT]", "fault": "error code = 0"}[kind]
    cut = data.draw(st.integers(text.index(sign) + len(sign), len(text)))
    assert check(text[:cut].encode()).status in (1, 3)


@pytest.mark.parametrize("kind", FAILURES)
@pytest.mark.parametrize("form", UNREADABLE)
def test_records_in_strings_that_are_not_unwrapped_are_counted(form, kind):
    done = check([*SOUND, *UNREADABLE[form](FAILURES[kind])])
    assert done.status == 3 and "1 line not read" in done.err
    alone = check(UNREADABLE[form](FAILURES[kind]))
    assert alone.status == 2 and "quoted string" in alone.err


@pytest.mark.parametrize("collector", [docker, cri, journald])
def test_a_line_that_was_split_at_16_kib_keeps_its_values_and_the_line_numbers(put, collector):
    long = [HEADER.replace("=12", "=5000"), "[" + ", ".join(f"{n:f}" for n in range(5000)) + "]"]
    entries = list(collector([*long, HEADER, VALUES]))
    done, found = tensors(put, entries)
    assert (done.status, found) == (0, [{**TENSOR, "dump_size": 5000, "values": list(range(5000))}, TENSOR])
    assert [tensor["line"] for tensor in done.records] == [1, len(entries) - 1]


def test_an_abort_in_cpu_mode_at_any_width():
    for width in range(20, 50):
        assert errors(check([*SOUND, *pieces("[ERROR][CORE_2][pid 40412] error happened! =========", width)])) == [
            "fault"
        ]


def test_a_message_that_journalctl_left_out():
    done = check([*journald(SOUND), '{"_PID":"7","MESSAGE":null}'])
    assert done.status == 3 and "--all" in done.err


def test_the_repr_of_a_process(put):
    assert tensors(put, [f"CompletedProcess(stdout={text_of([HEADER, VALUES]).encode()!r})"])[1] == [TENSOR]


def test_a_break_anywhere_in_a_header(put):
    for at in range(1, len(HEADER)):
        done, found = tensors(put, [HEADER[:at], HEADER[at:], VALUES, *SOUND])
        assert (done.status, found[0], done.records[1]["line"]) == (0, TENSOR, 4), at


@pytest.mark.parametrize(
    "header",
    [
        HEADER.replace(": ", ": [INFO] step 3 "),
        HEADER.replace(": ", ":\x07#\n "),
        HEADER.replace("Tensor", "Ten?or"),
        HEADER.replace("position", "step 3 position"),
    ],
)
def test_other_text_in_a_header(put, header):
    done, found = tensors(put, ["[AIV Block 3] " + header, VALUES])
    assert (done.status, found) == (0, [TENSOR]) and "header is damaged" in done.err


@pytest.mark.parametrize("prefix", ["", "[AIV Block 3] "])
def test_a_header_with_no_fields_left(prefix):
    done = check([*SOUND, f"{prefix}DumpTensor: ???", VALUES])
    assert done.status == 3 and "the tensor is lost" in done.err
    assert check([f"{prefix}DumpTensor: the input", *SOUND]).status == 0


@pytest.mark.parametrize("ending", ["", ' [COMMAND_EXIT_CODE="0"]'])
def test_the_lines_of_script_are_no_cores(put, ending):
    opening = 'Script started on 2026-03-02 10:00:00+00:00 [COMMAND="./run | grep DumpHead:"]'
    done, _ = tensors(put, [opening, HEAD, "tile 0", "", f"Script done on 2026-03-02 10:00:01+00:00{ending}"])
    assert [(one["type"], one["line"]) for one in done.records] == [("head", 2), ("print", 3)]


def test_an_empty_frame_gets_its_own_advice():
    done = check(["-" * 77, "-" * 33 + "HiIPU Print" + "-" * 33, "-" * 77, "=> Vec 0", ""])
    assert done.status == 2 and "HiIPU Print" in done.err and "ASCENDC_DUMP" not in done.err


@pytest.mark.parametrize(
    "prefix", [pytest.param("", marks=pytest.mark.long), "[rank3]: ", pytest.param("7 ", marks=pytest.mark.long)]
)
def test_a_line_of_many_megabytes_is_read_in_parts(put, prefix):
    count = 500_000
    values = "[" + ", ".join(f"{n:f}" for n in range(count)) + "]"
    lines = [*SOUND, HEADER.replace("=12", f"={count}"), values, "é" * 3_000_000 + HEADER, VALUES]
    _, long, last = dumpview.read(put(text_of(prefix + line for line in lines))).tensors()
    assert np.array_equal(long.values, np.arange(count)) and (long.shape, long.rounding) == (None, "6 decimals")
    assert (long.line, last.line, last.values[1:].tolist()) == (3, 5, list(range(1, 12)))


@pytest.mark.parametrize("text", ["[]", "CANN Version: 8.5.0", "[SUCCESS][CORE_0][pid 1] exit success!"])
def test_text_with_nothing_to_check_is_not_called_ok(put, text):
    done = run("check", put(f"{text}\n"))
    assert done.status == 0 and done.out.startswith("NOTHING TO CHECK")
