"""Lines between clean tensors give the same records whether they are taken at once or one by one."""

import json
import random
from unittest import mock

import pytest

from dumpview.formats.log.line_parser import LineParser
from dumpview.formats.log.plain_gaps import PlainGaps
from helpers import jsonl

PLOG = "[INFO] RUNTIME(40211,python3):2026-05-14-09:31:07.412.107 [printf.cc:806] 40388 PrintTensor: "
HEADER = "DumpTensor: desc={}, addr=0, data_type=int32, position=UB, dump_size=2"
PLAIN = ["tile 3 done", "tile 41 done", "[INFO] the host's text", "[3,4]]", "", "  ", "块 1", "a\x0cb\u2028c"]
SPECIAL = [
    "descId is 7, rsv is 0, timeStamp is 99, pcPtr is 4.",
    "[AIV Block 1/2] tile 3",
    "blockId=1, threadId=2",
    "opType=Add,",
    "AIC-4: our own text",
    "[rank1]: tile 3 done",
    "```",
    "DumpTensor: 7",
    "CANN Version: 8.0",
    "tile 3 done[INFO] the host goes on",
    "=> Vec 0",
    "The error from device(0), core id is 3, error code = 0x800000",
    f"{PLOG}PrintInfo: tile 3 done",
    f"{PLOG}PrintInfo: 块 1",
    f"{PLOG}{HEADER.format(1)}\n{PLOG}DumpTensor: [1, 2]",
    f"{PLOG}{HEADER.format(1)}\n{PLOG}DumpTensor: [[1,2],",
    f"12:00 {HEADER.format(1)}\n12:00 [1, 2]",
    "12:01 tile 3 done",
    HEADER.format(2),
]


def head(core, used):
    return (
        f"DumpHead: AIV-{core}, CoreType=AIV, block_remain_len={9000 - used}, block_initial_space=9000, magic=5aa5bccd"
    )


def tensor(desc):
    return f"{HEADER.format(desc)}\n[1, 2]"


def chatty_log(seed):
    choose = random.Random(seed)
    special = choose.sample(SPECIAL, 3)
    lines = []
    for core in range(3):
        if choose.random() < 0.9:
            lines.append(head(core, used=choose.choice([500, 500, choose.randrange(100, 900)])))
        for _ in range(choose.choice([2, 4, 4, 40])):
            for _ in range(choose.choice([0, 1, 1, 3])):
                lines.append(choose.choice(PLAIN if choose.random() < 0.85 else special))
            lines.append(tensor(choose.randrange(3)))
    # The room that the last core has left decides how many of these are its own.
    return "\n".join([*lines, *choose.choices(PLAIN[:2], k=30), ""])


def line_by_line(path):
    with mock.patch.object(PlainGaps, "after", return_value=None):
        return jsonl(path)


@pytest.mark.parametrize("seed", range(60))
def test_both_ways_give_the_same_records(put, seed):
    path = put(chatty_log(seed).encode())
    assert jsonl(path) == line_by_line(path)


@pytest.mark.parametrize("line", SPECIAL)
def test_a_line_that_is_not_plain_is_left_to_the_parser(put, line):
    lines = [head(0, used=400), tensor(0), "tile 3 done", tensor(0), line, tensor(1), "tile 3 done", "[3,4]]"]
    path = put("\n".join([*lines, "12:02 more", tensor(2), ""]).encode())
    assert jsonl(path) == line_by_line(path)


@pytest.mark.parametrize("count", [1999, 2000])
def test_a_flood_of_host_lines_is_judged_alike(put, count):
    path = put("\n".join([head(0, used=400), tensor(0), *["INFO waiting"] * count, tensor(1), ""]).encode())
    assert jsonl(path) == line_by_line(path)


def test_plain_lines_become_prints_without_the_parser(put):
    path = put("\n".join([head(5, used=400), tensor(0), "one", "INFO two", tensor(1), "three", tensor(2), ""]).encode())
    with mock.patch.object(LineParser, "parse_line", autospec=True, side_effect=LineParser.parse_line) as slow:
        records = [json.loads(line) for line in jsonl(path).out.splitlines()]
    assert [(record["line"], record.get("text", record.get("desc"))) for record in records[1:]] == [
        (2, 0),
        (4, "one\n"),
        (5, "INFO two\n"),
        (6, 1),
        (8, "three\n"),
        (9, 2),
    ]
    assert {record["core"] for record in records} == {"AIV-5"}
    assert slow.call_count == 1  # for the head


def test_lines_taken_at_once_show_where_a_twins_text_ends(put):
    start = [tensor(0), "first", tensor(0), "second", tensor(0)]
    lines = [head(0, used=900), *start, "last 1", tensor(0), head(1, used=900), *start, "last 2", "the host's", ""]
    records = [json.loads(line) for line in jsonl(put("\n".join(lines).encode())).out.splitlines()]
    assert records[-1]["text"] == "last 2\n"


@pytest.mark.parametrize("number", [5, 20, 39])
def test_plog_copies_are_looked_for_among_the_same_latest_records(put, number):
    lines = [line for desc in range(40) for line in (f"tile {desc}", tensor(desc))]
    path = put("\n".join([head(0, used=8000), *lines, f"{PLOG}PrintInfo: tile {number}", ""]).encode())
    assert jsonl(path) == line_by_line(path)
