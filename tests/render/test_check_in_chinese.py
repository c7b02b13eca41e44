"""`check`, `stats`, `timeline` and the table of `parse` with `--lang zh`: only the words for a person change."""

import re
from functools import cache
from itertools import chain

import numpy as np
import pytest
from rich.cells import cell_len

from dumpbuild import Dumped, Stamped, workspace
from dumpview.analysis.check.findings import ERRORS, INCOMPLETE, NOTES
from dumpview.messages import catalogue
from dumpview.model.records import RECORD_CLASSES
from helpers import DATA, SAMPLES, jsonl, run

KINDS = {*ERRORS, *NOTES, INCOMPLETE}
# Words with only spaces between them. Those in a path or an identifier do not count.
PHRASE = re.compile(r"(?<![\w./-])[A-Za-z]{2,}(?: [A-Za-z]{2,})*(?![\w./-])", re.ASCII)
CHECKED = {
    "assert": SAMPLES / "softmax.bin",
    "non_finite": SAMPLES / "console.log",
    "fault": SAMPLES / "crash",
    "stopped_early": SAMPLES / "softmax.bin",
    "overflow": DATA / "kernel/overflow/dump.bin.gz",
    "damage": DATA / "kernel/damaged_length/dump.bin.gz",
    "incomplete": DATA / "kernel/damaged_cut/dump.bin.gz",
    "all_zero": DATA / "logs/short_floats.log",
    "ub_on_cube": DATA / "logs/block_prefix.log",
    "desc_changes": DATA / "kernel/mix/dump.bin.gz",
    "shape_mismatch": DATA / "kernel/shapes/dump.bin.gz",
    "printf_format": DATA / "field/printf_precision/run.log",
}
CRASHES = [
    *(DATA / "field" / name for name in ("aicore_error_after_dump", "aicore_error_only", "aicpu_error", "npuchk")),
    *(DATA / "field" / name for name in ("cpu_mode_abort", "crash_folder", "failed_status", "located_pc")),
    *(DATA / "field" / name for name in ("prefixed_wrap", "sanitizer", "sanitizer_skipped")),
    *(DATA / "logs" / name for name in ("assert_many_ranks.log", "assert_wrapped.log")),
    DATA / "opdump/exception_info.2.1.20250611171538370",
]
TABLES = [("stats",), ("stats", "--overview"), ("stats", "--by", "tensor"), ("parse", "-f", "table")]
TABLES += [("timeline", "--chip", "a2"), ("timeline", "--chip", "a2", "--each")]


@cache
def terms():
    """What the Chinese keeps in Latin letters, such as `desc` and `DataCopyPad`, and the values that options take."""
    kept = chain.from_iterable(map(PHRASE.findall, catalogue("zh").values()))
    return {*kept, *KINDS, *RECORD_CLASSES, "nan", "inf", "us", "racecheck"}


def english_in(text, path):
    """The phrases that are neither terms nor quoted from the input."""
    records = [record for record in jsonl(path).records if "message" not in record]
    quoted = " ".join(str(value) for record in records for key, value in record.items() if key != "remark")
    phrases = set(PHRASE.findall(text)) - terms()
    return sorted(phrase for phrase in phrases if not re.search(rf"\b{phrase}\b", quoted))


def in_chinese(*args, columns=None):
    done = run(*args, "--lang", "zh", env={"COLUMNS": columns})
    assert done.status == run(*args).status
    return done


@pytest.fixture
def dump(put):
    """A core that differs, with NaN, zeros, larger values and a slower interval."""
    ramp = np.linspace(1, 2, 32, dtype="f4")

    def calls(core):
        tiles = [ramp * np.nan, ramp * 0, ramp * 1000, ramp] if core == 2 else [ramp] * 4
        stamps = [Stamped(70001, 1000), Stamped(70002, 1500 + 4000 * core)]
        return [*stamps, *(Dumped(5, tile) for tile in tiles), Dumped(600, ramp)]

    return put(workspace({core: calls(core) for core in range(4)}))


@pytest.mark.parametrize("kind", CHECKED)
def test_each_kind_of_finding(kind):
    out = in_chinese("check", CHECKED[kind]).out
    assert re.search(rf"^(错误|说明) {kind}\b", out, re.MULTILINE)
    assert english_in(out, CHECKED[kind]) == []


@pytest.mark.parametrize("path", CRASHES, ids=lambda path: path.name)
def test_each_kind_of_crash(path):
    assert english_in(in_chinese("check", path).out, path) == []


def test_what_a_checker_only_suspects(put):
    path = put("[V] [ErrorRead2] on read 0x10 0x20 B\n", "run.log")
    out = in_chinese("check", path).out
    assert "\n说明 suspicious\n" in out and english_in(out, path) == []


def test_a_crash_has_its_place_cause_and_next_step():
    assert in_chinese("check", DATA / "field/one_line_report").out.splitlines()[3:] == [
        "  PadRows_1 在 device 上崩溃：The DDR address of the MTE instruction is out of range.",
        "  block 2，Vector 核，物理核 id 17",
        "  pc 偏移 0x410",
        "  AIV-2 最后打印的是：row 32 copy-out begins",
        "  常见原因：搬运超出了 GM 缓冲区。请检查该 block 的偏移、尾块的长度，以及 host 侧分配的大小。",
        "  要得到源码行，请加上 --binary，指定核函数的 .o 文件或其编译目录。",
    ]


def test_the_first_line_has_only_the_opening_words_of_what_was_not_read():
    first, *rest = in_chinese("check", CHECKED["incomplete"]).out.splitlines()
    verdict, opening = re.split("[：；]", first)[:2]
    assert verdict == "INCOMPLETE（不完整）" and re.search("[一-鿿]", opening)
    assert f"：{opening}：" in rest[-1] and first.count("：") == 1


def spans_of(line):
    """The cells at which each column of a line begins and ends."""
    columns = re.finditer(r"\S+(?: \S+)*", line)
    return [(cell_len(line[: column.start()]), cell_len(line[: column.end()])) for column in columns]


@pytest.mark.parametrize("columns", [None, "80"])
@pytest.mark.parametrize("command", TABLES, ids=" ".join)
def test_tables_are_in_chinese_and_line_up(dump, command, columns):
    out = in_chinese(*command, dump, columns=columns).out
    assert english_in(out, dump) == []
    tables = re.findall(r"^(.+)\n[─-]+\n((?:.+\n)+)", out, re.MULTILINE)
    assert tables
    for header, body in tables:
        assert re.search("[一-鿿]", header)
        lefts, rights = zip(*spans_of(header), strict=True)
        histogram = lefts[-1] if header.endswith("直方图") else None  # its bars may have gaps
        for line in body.splitlines():
            spans = [(left, right) for left, right in spans_of(line) if not histogram or left < histogram]
            assert all(left in lefts or right in rights for left, right in spans), f"{header}\n{line}"
    assert not columns or max(map(cell_len, out.splitlines())) <= int(columns)


def test_outliers_and_words_in_cells(dump):
    out = in_chinese("stats", dump, "--overview").out
    assert "! desc 5，AIV-2 循环 1：全为零\n" in out
    assert "! desc 5，AIV-2 循环 2：数值约为其他 dump 的 1000 倍\n" in out
    assert re.search(r"^ *600 +每次 dump +每次 dump$", out, re.MULTILINE)


@pytest.mark.parametrize(
    ("command", "output_format"),
    [("stats", "json"), ("stats", "csv"), ("timeline", "json"), ("timeline", "csv")]
    + [("parse", name) for name in ("json", "jsonl", "text", "cann")],
)
def test_output_for_programs_is_the_same(dump, command, output_format):
    for path in (dump, DATA / "kernel/ring_mix", CHECKED["overflow"]):
        args = (command, path, "-f", output_format)
        assert in_chinese(*args).raw == run(*args).raw


@pytest.mark.long_after(4)
@pytest.mark.parametrize("path", [*dict.fromkeys(CHECKED.values()), *CRASHES], ids=lambda path: path.name)
def test_the_json_of_check_is_the_same(path):
    assert in_chinese("check", path, "-f", "json").raw == run("check", path, "-f", "json").raw


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--desc", "9", "--label", "x"), "没有记录符合筛选条件；输入中的情况是：desc 5, 600, 70001..70002；没有标签"),
        (("--desc", "5..2"), "范围 5..2 写反了"),
        (("--core", "{x}"), "'{x}' 不是核的名称"),
        (("--allow", "assert:3"), "请只写 --allow assert"),
    ],
)
def test_wrong_filters(dump, options, message):
    done = in_chinese("check", dump, *options)
    assert done.status == 2 and message in done.err
