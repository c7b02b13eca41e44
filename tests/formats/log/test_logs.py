"""Console logs: dialects, prefixes, encodings, and what disturbs a tensor."""

import json
import re
import textwrap

import pytest

from helpers import SAMPLES, jsonl, run, sample_cases

HEAD = (
    "opType=Add, DumpHead: AIV-{}, CoreType=AIV, block dim=2, total_block_num=2, block_remain_len=1048320, "
    "block_initial_space=1048576, rsv=0, magic=5aa5bccd"
)
ASSERT = "[ASSERT] /src/k.cpp:8: Assertion `(i < n && n > 0)' row 9 is outside"
PLOG = "[INFO] RUNTIME(40211,python3):2026-05-14-09:31:07.412.107 [printf.cc:806] 40388 PrintTensor: "
NUMBERS = [n / 4 - 3 for n in range(70)]


def header(desc=1, size=70, data_type="float32"):
    return f"DumpTensor: desc={desc}, addr=100, data_type={data_type}, position=UB" + f", dump_size={size}" * bool(size)


def wrapped(numbers=NUMBERS):
    words = [f"{number:f}" for number in numbers]
    return ["[" + ", ".join(words[:31]) + ", ", ", ".join(words[31:61]) + ", ", ", ".join(words[61:]) + "]"]


LOG = [
    HEAD.format(0),
    "第1块",
    header(),
    *wrapped(),
    header(2, 4, "int32"),
    "[[1,2],",
    "[3,4]]",
    HEAD.format(1),
    ASSERT,
]


def parse(put, lines):
    return jsonl(put("\n".join(lines) + "\n" if isinstance(lines, list) else lines, "run.log"))


def assert_is_the_log(done, prints=("第1块\n",)):
    tensors = [(t["core"], t["addr"], t["shape"], t["values"], t["complete"]) for t in done.of_type("tensor")]
    assert tensors == [("AIV-0", 256, None, NUMBERS, True), ("AIV-0", 256, [2, 2], [1, 2, 3, 4], True)]
    heads = [(h["op_type"], h["core"], h["block_dim"], h["block_remain_len"], h["magic"]) for h in done.of_type("head")]
    assert heads == [("Add", f"AIV-{n}", 2, 1048320, "5aa5bccd") for n in range(2)]
    assert [(a["core"], a["text"]) for a in done.of_type("assert")] == [("AIV-1", ASSERT + "\n")]
    assert [found["text"] for found in done.of_type("print")] == list(prints)
    assert (done.status, done.err) == (0, "")


PREFIXES = {
    "none": lambda n: "",
    "rank": lambda n: "[rank3]: ",
    "mpi": lambda n: "[1,0]<stdout>:",
    "slurm": lambda n: "0: ",
    "ci time": lambda n: f"2026-03-02T10:00:{n % 60:02}.1234567Z ",
    "bracketed time": lambda n: f"[10:00:{n % 60:02}] ",
    "list number": lambda n: f"{n}. ",
    "bare number": lambda n: f"{n} ",
    "cat -n": lambda n: f"{n:6}\t",
    "grep -n": lambda n: f"{n}{':-'[n % 2]}",
    "quote": lambda n: "> ",
    "indent": lambda n: "    ",
    "compose": lambda n: "worker-1  | ",
    "colour": lambda n: "\x1b[0m\x1b[1;32m",
}


def prefixed(lines, name):
    return [PREFIXES[name](number) + line for number, line in enumerate(lines, 7)]


@pytest.mark.parametrize("name", PREFIXES)
def test_any_prefix_on_each_line(put, name):
    assert_is_the_log(parse(put, prefixed(LOG, name)))


@pytest.mark.long
@pytest.mark.parametrize("log", sample_cases("logs/*.log"))
def test_the_reference_logs_under_every_prefix(put, log):
    wanted = json.loads(log.with_suffix(".expected.json").read_bytes())
    for name in PREFIXES:
        done = parse(put, prefixed(log.read_text().splitlines(), name))
        assert [(t["core"], t["shape"], len(t["values"])) for t in done.of_type("tensor")] == [
            (t["core"], t["shape"], len(t["values"])) for t in wanted["tensors"]
        ], name
        assert len(done.of_type("assert")) == wanted["asserts"], name
        assert done.status == (3 if log.stem == "large_truncated" else 0), name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r\r\n", "\r"])
def test_as_people_save_it(put, encoding, newline):
    assert_is_the_log(parse(put, newline.join(LOG).encode(encoding)))


def test_stray_bytes_and_a_long_preamble(put):
    preamble = bytes(70_000) + b"host \xff\xfe line\n" * 50_000
    done = parse(put, preamble + "\n".join(LOG).encode().replace(b"DumpTensor: desc=2", b"\xe9DumpTensor: desc=2"))
    assert_is_the_log(done, prints=["第1块\n", "\\xe9"])
    assert done.records[0]["line"] == 50_001


@pytest.mark.parametrize("between", [[], ["10:00:01.123"]])
def test_heads_and_asserts_broken_over_lines(put, between):
    def broken(line):
        return [part for piece in textwrap.wrap(line, 48) for part in (*between, piece)][len(between) :]

    assert_is_the_log(
        parse(put, [part for line in LOG for part in (broken(line) if line[:2] in ("op", "[A") else [line])])
    )


def test_lines_that_a_terminal_wrapped(put):
    lines = [line[at : at + 80] for line in LOG for at in range(0, len(line), 80)]
    assert_is_the_log(parse(put, lines))


def test_a_paste_edited_by_hand(put):
    lines = ["```", "DumpTensor: data_type=half, desc=7", "[[1.5, 2],", " [3, -4]]  <- this one is wrong", "```"]
    done = parse(put, lines)
    assert [(t["desc"], t["addr"], t["shape"], t["values"]) for t in done.records] == [
        (7, None, [2, 2], [1.5, 2, 3, -4])
    ]


def test_a_missing_type_is_a_stated_guess(put):
    done = parse(put, ["DumpTensor: desc=7", "[1.5, 2]"])
    assert done.records[0]["values"] == [1.5, 2] and "float64" in done.of_type("warning")[0]["message"]


STRANGERS = [
    "[INFO] step 3",
    "[1.5, 2.5, 3.5]",
    "        3.0000, 4.0000])",
    "42",
    "tensor([1., 2.])",
    "",
    "[rank1]: 1.000000, ",
]


@pytest.mark.parametrize("stranger", STRANGERS)
@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_host_line_among_the_values_is_passed_over(put, stranger, at):
    done = parse(put, [header(), *wrapped()[:at], stranger, *wrapped()[at:]])
    assert (done.status, [(r["values"], r["complete"]) for r in done.records]) == (0, [(NUMBERS, True)])


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        (wrapped()[:2], 61),
        ([wrapped()[0], wrapped()[1][:25]], 33),
        (
            [
                wrapped()[0],
                wrapped()[1][:25] + "CANN Version: 1.0.0, TimeStamp: 202605",
                wrapped()[1][25:],
                wrapped()[2],
            ],
            33,
        ),
        ([wrapped()[0] + "Epoch 3 done", *wrapped()[1:]], 31),
        (["[-3.000000, -2.750000, ..., 14.250000]"], 2),
        (["[-3.000000, -2.750000, ..."], 2),
        (["some host line", "[9.5, 8.5]"], 0),
        ([], 0),
    ],
)
def test_values_that_are_not_whole_are_reported(put, lines, kept):
    done = parse(put, [header(), *lines, header(2, 1, "int8"), "[5]"])
    first, second = done.of_type("tensor")
    assert (done.status, first["complete"], first["dump_size"], first["values"]) == (3, False, 70, NUMBERS[:kept])
    assert (second["values"], second["complete"]) == ([5], True)
    assert "run.log:1: the values of desc 1" in done.err


@pytest.mark.parametrize("size", [70, None])
def test_a_line_of_values_from_elsewhere_is_noticed(put, size):
    lines = wrapped()
    done = parse(put, [header(size=size), lines[0], "rank 1 says", "7.000000, 8.000000, ", *lines[1:]])
    assert (done.status, done.records[0]["complete"], done.records[0]["values"]) == (3, False, NUMBERS[:31])


def test_ranks_that_tag_their_lines_are_read_apart(put):
    other = [-number for number in NUMBERS]
    pairs = zip([HEAD.format(0), header(), *wrapped()], [HEAD.format(0), header(), *wrapped(other)], strict=True)
    done = parse(put, [f"[rank{rank}]: {line}" for pair in pairs for rank, line in enumerate(pair)])
    assert [(t["launch"], t["loop"], t["values"]) for t in done.of_type("tensor")] == [(0, 0, NUMBERS), (1, 0, other)]


def test_a_value_that_its_type_cannot_hold(put):
    done = parse(put, [header(1, 3, "int8"), "[1, 300, 2]"])
    assert (done.status, done.records[0]["values"]) == (3, [1]) and "'300' is not a valid int8" in done.err


def test_launches_and_loops(put):
    tensor = [header(1, 1, "int8"), "[5]"]
    heads = [HEAD.format(0), HEAD.format(1), HEAD.format(0), HEAD.format(1).replace("Add", "Mul")]
    done = parse(put, [line for head in heads for line in (head, *tensor, *tensor)])
    assert [(t["launch"], t["loop"]) for t in done.of_type("tensor")] == [(n, m) for n in (0, 0, 1, 2) for m in (0, 1)]


def test_plog_parts_and_pieces(put):
    text = "[[" + "],\n[".join(",".join(f"{n:f}" for n in NUMBERS[at : at + 7]) for at in range(0, 70, 7)) + "]]"
    parts = [f"{PLOG}DumpTensor (Part{n + 1}):{text[97 * n : 97 * n + 97]}" for n in range(len(text) // 97 + 1)]
    said = "[AIV Block 1/2] " + "x" * 300
    pieces = [f"{PLOG}PrintInfo: {said[:256]}", f"{PLOG}PrintInfo: {said[256:]}"]
    done = parse(put, [f"{PLOG}[AIV Block 1] {header()}.", *parts, *pieces, PLOG.replace("INFO", "ERROR") + ASSERT])
    tensor, printed, failed = done.records
    assert (tensor["core"], tensor["shape"], tensor["values"]) == ("AIV-1", [10, 7], NUMBERS)
    assert (printed["text"], failed["text"]) == (said + "\n", ASSERT + "\n")


def test_doubled_records_count_once_and_true_repeats_stay(put):
    once = [HEAD.format(0), PLOG + HEAD.format(0)]
    once += [header(1, 2, "int8"), f"{PLOG}{header(1, 2, 'int8')}.", "[1, 2]", f"{PLOG}DumpTensor: [1, 2]"] * 2
    found = [(r["type"], r["launch"], r.get("loop")) for r in parse(put, once * 2).records]
    assert found == [(kind, n, loop) for n in (0, 1) for kind, loop in (("head", None), ("tensor", 0), ("tensor", 1))]


def test_host_text_after_a_launch_is_not_the_cores():
    done = jsonl(SAMPLES / "console.log")
    assert [found["text"][:7] for found in done.of_type("print")] == ["CANN Ve", "rows: 1"] * 2
    assert done.of_type("tensor")[1]["values"] == [54.59375, "Infinity", 0.5, 0.25]


def test_a_kernels_own_info_line_is_kept(put):
    done = parse(put, [HEAD.format(0), "[INFO] tile 0", HEAD.format(1), "last", "[INFO] host again", "bye"])
    assert [(found["core"], found["text"]) for found in done.of_type("print")] == [
        ("AIV-0", "[INFO] tile 0\n"),
        ("AIV-1", "last\n"),
        (None, "[INFO] host again\n"),  # the core had room for these two
        (None, "bye\n"),
    ]


def test_rounding_is_recorded(put):
    done = parse(
        put, [header(size=None), "[0.123457, -0, 2.5e-05]", header(size=1), "[0.250000]", header(1, 1, "int8"), "[1]"]
    )
    assert [found["rounding"] for found in done.records] == ["6 digits", "6 decimals", "exact"]
    assert re.search(r"\[0.123457,-0.0,", done.out)


def test_a_printf_that_the_runtime_cut_gets_a_hint(put):
    done = parse(put, ["[AIV Block 0/2] scale=%.[AIV Block 0/2] next"])
    assert (done.status, [found["type"] for found in done.records]) == (0, ["print", "warning", "print"])


def test_simt_threads(put):
    found = parse(put, ["opType=Foo, blockId=2, threadId=5", "hello"]).records
    assert [(r["core"], r["block"], r["thread"], r["text"]) for r in found] == [
        ("SIMT", [2, 0, 0], [5, 0, 0], "hello\n")
    ]


@pytest.mark.parametrize(
    "line",
    [
        "all tests passed",
        "=== DumpTensor [desc=5] addr=0x0",
        "DumpTensor: call=0, block=1, desc=4",
        'printf("DumpTensor: desc=%u, addr=%x");',
        "[ASSERT] something of the host's",
    ],
)
def test_a_log_with_no_records_gets_a_checklist(put, line):
    done = run("parse", put(f"{line}\n[1.000000, 2.000000]\n", "run.log"))
    assert (done.status, done.out) == (2, "") and "ASCENDC_DUMP=0" in done.err


@pytest.mark.parametrize("spoiled", [None, 150])
def test_a_long_run_of_small_tensors(put, spoiled):
    """These take a path of their own."""
    tensors = [(n % 3, "float16", [n / 4, -1.5]) if n % 2 else (7, "int32", [n, -n, 1]) for n in range(300)]
    lines = [LOG[0]]
    for n, (desc, data_type, values) in enumerate(tensors):
        words = [f"{value:f}" if data_type == "float16" else str(value) for value in values]
        lines += [f"DumpTensor: desc={desc}, addr={n:x}, data_type={data_type}, position=UB, dump_size={len(values)}"]
        lines += [f"[{', '.join(words[:-1] if n == spoiled else words)}]"]
    done = jsonl(put("\n".join(lines) + "\n"))
    found, descs = done.of_type("tensor"), [desc for desc, *_ in tensors]
    assert [
        (t["line"], t["addr"], t["desc"], t["loop"], t["data_type"], t["values"], t["complete"]) for t in found
    ] == [
        (2 + 2 * n, n, desc, descs[:n].count(desc), data_type, values[: -1 if n == spoiled else None], n != spoiled)
        for n, (desc, data_type, values) in enumerate(tensors)
    ]
    assert done.status == (3 if spoiled else 0) and len({(t["core"], t["launch"]) for t in found}) == 1
