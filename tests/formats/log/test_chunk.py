"""Tensors and plain lines give the same records whether they are taken at once or one by one."""

import itertools
import json
import random
from unittest import mock

import pytest

import dumpview
from dumpview.formats.log.line_parser import LineParser
from dumpview.formats.log.reader import LogReader
from helpers import jsonl

PLOG = "[INFO] RUNTIME(40211,python3):2026-05-14-09:31:07.412.107 [printf.cc:806] 40388 PrintTensor: "
HEADER = "DumpTensor: desc={}, addr=0, data_type=int32, position=UB, dump_size=2"
PLAIN = ["tile 3 done", "tile 41 done", "[INFO] the host's text", "[3,4]]", "", "  ", "块 1", "a\x0cb\u2028c"]
SPECIAL = [
    "descId is 7, rsv is 0, timeStamp is 99, pcPtr is 4.",
    "[AIV Block 1/2] tile 3",
    "[AIV Block 1/2] tile 3\n[AIV Block 1/2] \n[AIC Block 1/2] tile 4\nits second line",
    "[AIV Block 1/2] tile 3[AIV Block 0/2] tile 4",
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
    """Where another printer is expected, all lines come one by one anyway, and clean tensors must pass it by."""
    is_ready = LogReader._is_ready
    with mock.patch.object(
        LogReader, "_is_ready", lambda self, *args: self._expects_printers and is_ready(self, *args)
    ):
        return jsonl(path)


SEEDS = [*range(8), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(8, 60))]


@pytest.mark.parametrize("seed", SEEDS)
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


@pytest.mark.parametrize("seed", SEEDS[6:20])
@pytest.mark.parametrize("prefix", ["[rank2]: ", "[10:00:{:02}] ", "10:00:{:02} [rank2]:", "{:6}\t"])
def test_both_ways_give_the_same_records_behind_a_prefix(put, prefix, seed):
    lines = chatty_log(seed).split("\n")[:-1]
    path = put("".join(f"{prefix.format(n % 60)}{line}\n" for n, line in enumerate(lines)))
    with mock.patch("dumpview.io.text.PIECE", 1000):  # a prefix is taken off from the chunk after its first on
        assert jsonl(path) == line_by_line(path)


@pytest.mark.parametrize("seed", SEEDS)
def test_ranks_that_take_turns_give_each_the_same_records_both_ways(put, seed):
    logs = [[f"[rank{rank}]: {line}\n" for line in chatty_log(seed + rank).split("\n")] for rank in range(3)]
    # Which rank's record a copy in plog stands for is open, since the ranks print the same.
    logs = [[line for line in lines if PLOG not in line] for lines in logs]
    turns = [rank for rank, lines in enumerate(logs) for _ in lines]
    random.Random(seed).shuffle(turns)
    path = put("".join(logs[rank].pop(0) for rank in turns))
    with mock.patch("dumpview.io.text.PIECE", 2000):
        both = [sorted(done.records, key=lambda one: str(one["launch"])) for done in (jsonl(path), line_by_line(path))]
    assert both[0] == both[1]


def test_the_calls_of_a_core_become_prints_without_the_parser(put):
    lines = [f"[AIV Block {n // 3}/2] tile {n}\n" for n in range(6)]
    with mock.patch.object(LineParser, "parse_line", autospec=True) as slow:
        records = jsonl(put("".join([*lines, "its second line\n"]))).records
    assert [(one["core"], one["line"], one["text"]) for one in records] == [
        *((f"AIV-{n // 3}", n + 1, line) for n, line in enumerate(lines)),
        (None, 7, "its second line\n"),
    ]
    assert not slow.called


def long_tensor(number):
    rows = [", ".join(str(number + value) for value in range(row, row + 30)) for row in range(0, 3000, 30)]
    return [HEADER.format(1).replace("size=2", "size=3000"), *("[" + ", \n".join(rows) + "]").split("\n")]


@pytest.mark.parametrize("tag", ["[rank{}]: ", "2026-03-02T10:00:01Z [pod/trainer-{}/main] "])
def test_the_tensors_of_ranks_are_read_at_once_wherever_a_chunk_ends(put, tag):
    logs = [["start"] * 30 * rank + [line for n in range(25) for line in long_tensor(rank + n)] for rank in range(3)]
    turns = itertools.zip_longest(*logs, fillvalue="done")
    path = put("".join(f"{tag.format(rank)}{line}\n" for turn in turns for rank, line in enumerate(turn)))
    with mock.patch.object(LineParser, "parse_line", autospec=True) as slow:
        tensors = list(dumpview.read(path).tensors())
    assert [(one.launch, one.loop, one.line, one.values.tolist()) for one in tensors] == [
        (rank, n, 3 * (30 * rank + 101 * n) + rank + 1, list(range(rank + n, rank + n + 3000)))
        for n in range(25)
        for rank in range(3)
    ]
    assert not slow.called


def test_a_tensor_does_not_take_the_values_of_another_rank(put):
    done = jsonl(put(f"[rank0]: {HEADER.format(1)}\n[rank1]: [1, 2]\n"))
    assert (done.status, done.records[0]["values"]) == (3, [])


def test_the_values_of_a_tensor_without_the_prefix_keep_their_digits(put):
    lines = [f"7{line}" for _ in range(2000) for line in tensor(0).split("\n")]
    path = put("\n".join([*lines, HEADER.format(1).replace("int32", "float32"), "[1.000000, ", "23.500000]", ""]))
    assert jsonl(path).records[-1]["values"] == [1, 23.5]
