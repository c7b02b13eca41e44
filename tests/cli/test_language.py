"""`--lang` and `DUMPVIEW_LANG`: the help, wrong usage and the messages of the command line."""

import os
import re
import subprocess

import pytest
from rich.cells import cell_len

from helpers import PROGRAM, SAMPLES, run, spawn
from make_options_reference import contexts

DUMP = SAMPLES / "dump.bin"
CHINESE = "[\u4e00-\u9fff]"


@pytest.mark.parametrize("command", [ctx.command_path for ctx in contexts()])
@pytest.mark.parametrize("columns", [60, 80])
def test_all_help_is_chinese_and_fits_the_window(command, columns):
    text = run(*command.split()[1:], "--help", env={"DUMPVIEW_LANG": "zh_CN.UTF-8", "COLUMNS": str(columns)}).out
    usage, prose = re.sub(r"\n示例：\n(  .*\n)+", "", text).split("\n", 1)
    assert usage.startswith(f"用法：{command} ")
    assert max(map(cell_len, prose.splitlines())) <= columns
    assert not re.findall(r"(?i)(?<![\w-])(?:the|a|of|is|this|these|and|or|to|in|for)\b", prose)
    assert all(re.fullmatch(f".*{CHINESE}.*：", line) for line in prose.splitlines() if line[:1].strip())


def test_the_chinese_help_of_all_options_starts_in_one_column():
    rows = re.findall(r"^(  -\S.*?  +|   +)\S", run("diff", "--help", "--lang", "zh").out, re.M)
    assert len(rows) > 35 and len(set(map(cell_len, rows))) == 1


@pytest.mark.parametrize(
    "line",
    [
        "--lang zh diff --help",
        "diff --lang=ZH --help",
        "diff --help --lang zh",
        "--help --lang zh",
        "--help diff --lang zh",
        "--lang en diff -h --lang zh",
        "diff --wrong --lang zh",
        "--wrong diff --lang zh",
        "diff --force=1 --lang zh",
        "wrong --lang zh",
        "prof --lang zh wrong",
        "trace -o steps.npz --help --lang zh",
        "pti record --wrong --lang zh",
        "--lang zh",
    ],
)
def test_the_option_holds_wherever_it_stands_and_for_one_run_only(line):
    done = run(*line.split())
    assert (done.out + done.err).startswith("用法：dumpview")
    assert run("--help").out.startswith("Usage: dumpview")


def test_the_option_outranks_the_environment():
    assert run("diff", "-h", "--lang", "en", env={"DUMPVIEW_LANG": "zh"}).out.startswith("Usage:")


@pytest.mark.parametrize("line", ["trace --wrong gen.py", "pti record ./app", "parse --wrong --"])
def test_among_the_arguments_of_a_program_it_is_not_ours(line):
    assert run(*line.split(), "--lang", "zh").err.startswith("Usage:")


@pytest.mark.parametrize(("ours", "theirs"), [("zh", "en"), ("en", "zh")])
def test_a_script_keeps_its_own_option_and_its_environment(ours, theirs, put, tmp_path):
    lines = [
        "import os, sys, numpy",
        "x = numpy.arange(64.0)",
        "print(*sys.argv[1:], 'OPENBLAS_NUM_THREADS' in os.environ)",
    ]
    env = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    done = spawn("--lang", ours, "trace", put("\n".join(lines), "gen.py"), "--lang", theirs, cwd=tmp_path, env=env)
    assert (done.status, done.out) == (0, f"--lang {theirs} False\n")
    assert bool(re.search(CHINESE, done.err)) == (ours == "zh")


@pytest.mark.parametrize(
    ("line", "english", "chinese"),
    [
        ("check --alow", "there is no option --alow. Did you mean --allow", "没有 --alow 这个选项。是否想输入 --allow"),
        ("dif", "there is no command 'dif'. Did you mean diff?", "没有 'dif' 这个命令。是否想输入 diff？"),
        (".", "To print it, run: dumpview parse .", "请运行：dumpview parse ."),
        ("trace", "the argument SCRIPT is missing", "缺少参数 SCRIPT"),
        ("export", "the option --output is missing", "缺少选项 --output"),
        ("diff --rtol", "--rtol needs a value", "--rtol 需要一个值"),
        ("diff --force=1", "--force takes no value", "--force 不接受值"),
        ("diff -f xml", "--format: it must be one of text, json", "--format 的值无效：必须是以下之一：text，json"),
        ("diff --rtol x", "--rtol: it must be a number", "--rtol 的值无效：必须是数字"),
        ("diff --base 1.5", "--base: it must be an integer", "--base 的值无效：必须是整数"),
        ("diff --worst 0", "an integer of at least 1", "必须是不小于 1 的整数"),
        ("timeline --clock-mhz 0", "a number from 0.001 to 1000000", "0.001 到 1000000 之间的数字"),
        ("prof summary x -j {}", "'{}' is neither a number", "'{}' 既不是进程数"),
        ("show --rtol 1", "--rtol needs --against", "--rtol 需要与 --against 一起使用"),
    ],
)
def test_wrong_usage(line, english, chinese):
    for name, message in (("en", english), ("zh", chinese)):
        done = run(*line.split(), env={"DUMPVIEW_LANG": name})
        usage, error, hint = done.err.splitlines()
        command = re.search("dumpview[a-z ]*", usage)[0]
        assert (done.status, done.out) == (2, "") and message in error and f"`{command}--help`" in hint
        assert line.startswith(command.removeprefix("dumpview").strip())


def test_a_mistake_in_a_command_points_to_the_help_of_that_command():
    assert "`dumpview prof diff --help`" in run("prof", "diff", "--top").err


def test_a_note_is_translated_but_not_the_path_in_it(tmp_path):
    output = tmp_path / "{error}.npz"
    done = run("export", DUMP, "--core", "AIV-0", "--desc", 5, "--loop", 0, "-o", output, "--lang", "zh")
    assert done.err == f"dumpview: 说明：已将 1 个张量写入 {output}\n"


@pytest.mark.parametrize("words", [["parse", DUMP], ["parse", DUMP, "-f", "jsonl"], ["check", DUMP, "-f", "json"]])
def test_formats_for_programs_do_not_change(words):
    assert run(*words, "--lang", "zh").raw == run(*words).raw != b""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs /dev/full")
def test_a_failed_write_is_explained_in_chinese():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*PROGRAM, "--help", "--lang", "zh"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2 and re.fullmatch(f"dumpview: 错误：无法写入输出：{CHINESE}+\n", done.stderr.decode())


@pytest.mark.parametrize(
    ("settings", "encoding"),
    [
        ({"LC_ALL": "C"}, "utf-8"),
        ({"PYTHONIOENCODING": "gbk"}, "gbk"),  # as in zh_CN.GBK, which few machines have installed
        ({"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, "unicode_escape"),
    ],
    ids=["C", "GBK", "ASCII"],
)
@pytest.mark.parametrize(
    ("words", "status", "start"),
    [(["diff", "--help"], 0, "用法："), (["diff", "--wrong"], 2, "用法："), (["diff", DUMP, DUMP], 0, "EQUAL（一致）")],
    ids=["help", "usage", "verdict"],
)
def test_any_encoding_gives_no_traceback(settings, encoding, words, status, start):
    done = subprocess.run([*PROGRAM, *words, "--lang", "zh"], env={**os.environ, **settings}, capture_output=True)
    text = (done.stdout + done.stderr).decode(encoding)
    assert done.returncode == status and text.startswith(start) and "Traceback" not in text
