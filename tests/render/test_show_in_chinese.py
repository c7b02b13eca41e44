"""`show`, `export` and `trace` with `--lang zh`: no English prose is left, and nothing else changes."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from rich.cells import cell_len

from dumpbuild import Dumped, workspace
from dumpview.formats.golden.trace import INDEX
from helpers import SAMPLES, run, spawn

# Two words in a row. Options, keys, file names and code have other characters around them.
PROSE = re.compile(r"(?<![\w./=`-])[A-Za-z][a-z]*[,:;]? [a-z]{2,}(?![\w./=(])")
COMMANDS = re.compile(r"dumpview(: | (check|trace))|-f grid|--labels none|desc \d+")
KEY_LISTS = re.compile(r"\w+(, \w+){2,}", re.ASCII)
SCRIPT = "import sys\nimport numpy as np\nx = np.arange(64, dtype='f4')\ny = x * 2\nbig = np.ones(1 << 19)\n"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("dump.bin", "golden.npz"):
        shutil.copy(SAMPLES / "tail_bug" / name, name)
    ramp = np.arange(64, dtype="f4")
    Path("ramp.bin").write_bytes(workspace({0: [Dumped(1, ramp), Dumped(2, ramp * 2)]}))


def assert_only_chinese(*args, status, runner=run, env=None):
    english, chinese = (runner("--lang", language, *args, env=env) for language in ("en", "zh"))
    text = chinese.out + chinese.err
    assert (english.status, chinese.status) == (status, status), text
    assert PROSE.search(COMMANDS.sub("", english.out + english.err))
    assert not PROSE.findall(KEY_LISTS.sub("", COMMANDS.sub("", text))), text
    return english, chinese


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("show dump.bin --desc 300", 0),
        ("show dump.bin --desc 300 -f heat", 0),
        ("show dump.bin --against golden.npz -f grid", 0),
        ("show dump.bin --against golden.npz -f heat", 0),
        ("show dump.bin --desc 300 --assemble --place order -f heat", 0),
        ("show dump.bin --desc 300 --assemble --core-stride 4096 -f heat", 0),
        ("show dump.bin", 2),
        ("show dump.bin --assemble", 2),
        ("show dump.bin --against golden.npz --assemble", 2),
        ("show dump.bin --desc 300 --shape 7x3", 2),
        ("show dump.bin --desc 300 --shape rows", 2),
        ("show dump.bin --desc 300 --layout nz", 2),
        ("show dump.bin --desc 300 --as float33", 2),
        ("show dump.bin --desc 100 --assemble --place address", 2),
        ("show dump.bin --desc 300 --source missing.cpp", 2),
        ("show dump.bin --desc 300 --labels missing.toml", 2),
        ("export dump.bin -o out --force", 0),
        ("export dump.bin --to tree -o out --force", 0),
        ("export dump.bin --against golden.npz -o out.npz --force", 0),
        ("export dump.bin --desc 300 --assemble --core-stride 4096 -o out.npz --force", 0),
        ("export dump.bin --against golden.npz --to csv -o out", 2),
        ("trace missing.py", 2),
        ("trace dump.bin", 2),
    ],
)
def test_a_command(command, status):
    assert_only_chinese(*command.split(), status=status)


@pytest.mark.parametrize(
    "text",
    [
        '"a,b" = 1',
        "a = 1\nb = 1",
        "[y]\nshape = 4",
        "[y]\ndesc = 1\ncolour = 1",
        "[y]\ndesc = 1\ngolden = 3",
        "[y]\ndesc = 1\nrtol = -1",
        "[y]\ndesc = 1\ncoverage = 'some'",
        "[y]\ndesc = 1\nvalid = '2x3'",
        "[y]\ndesc = 1\nshape = '2x3'\nvalid = '2x4'",
        "[y]\ndesc = 1\nplace = 'auto'\noffset = 1",
        "[y]\ndesc = 1\ntiles = [{loop = 0}]",
        "[y]\ndesc = 1\ntiles = [{core = 'AIV', start = 0}]",
        "[y]\ndesc = 1\ntiles = [{core = 'AIV-0..1', start = 0}]",
        "[y]\ndesc = 1\ntiles = [{core = 'AIV-0', start = 0}, {core = 'AIV-0', start = 8}]",
    ],
)
def test_a_bad_labels_file(text):
    Path("dumpview.toml").write_text(text)
    _, chinese = assert_only_chinese("show", "ramp.bin", status=2)
    assert "标签文件" in chinese.err


BAD_GOLDENS = {
    "empty.bin": lambda path: path.touch(),
    "odd.bin": lambda path: path.write_bytes(bytes(255)),
    "text.npy": lambda path: np.save(path, np.array(["a"])),
    "objects.npz": lambda path: np.savez(path, y=np.array([None, 1])),
    "cut.npy": lambda path: (np.save(path, np.ones(64)), path.write_bytes(path.read_bytes()[:-8])),
    "long.npy": lambda path: (np.save(path, np.ones(64)), path.write_bytes(path.read_bytes() + bytes(8))),
    "wide.npy": lambda path: np.save(path, np.zeros(64, "V3")),
    "cells.csv": lambda path: path.write_text("1,2\n3,4x\n"),
}


@pytest.mark.parametrize("name", BAD_GOLDENS)
def test_a_bad_golden(name):
    BAD_GOLDENS[name](Path(name))
    assert_only_chinese("show", "ramp.bin", "--desc", 1, "--against", name, status=2)


@pytest.mark.parametrize("columns", [40, 80])
def test_heat_maps_line_up(columns):
    options = ("--against", "golden.npz", "-f", "heat", "--lang", "zh")
    lines = run("show", "dump.bin", *options, env={"COLUMNS": str(columns)}).out.splitlines()
    panels = [line.split("|") for line in lines if line.count("|") == 2]
    assert len(panels) > 2 and panels[0][0].strip() == "实际值"
    assert len({(cell_len(first), cell_len(second)) for first, second, _ in panels}) == 1
    assert max(map(cell_len, lines)) <= columns


@pytest.mark.parametrize("language", ["en", "zh"])
def test_rows_with_chinese_names_line_up(language):
    np.savez("y.npz", y=np.ones(4, "i4"), y输出=np.ones(4, "i4"))
    _, *rows = run("show", "y.npz", "--label", "y*", "--lang", language).out.splitlines()
    assert len(rows) == 3 and len(set(map(cell_len, rows))) == 1


@pytest.mark.parametrize(
    "command",
    [
        "show dump.bin --desc 300 --png",
        "show dump.bin --against golden.npz --png",
        "diff dump.bin golden.npz --save-labels",
    ],
)
def test_a_saved_file_is_the_same_in_both_languages(command):
    for language in ("en", "zh"):
        run(*command.split(), language, "--lang", language)
    assert Path("en").read_bytes() == Path("zh").read_bytes()


def test_the_script_does_not_see_the_language():
    Path("gen.py").write_text(SCRIPT + "import os\nprint(sys.argv, dict(os.environ), sorted(sys.modules))\nsys.exit(4)")
    english, chinese = (spawn("--lang", language, "trace", "gen.py") for language in ("en", "zh"))
    assert (english.status, chinese.status, english.out) == (4, 4, chinese.out)
    assert "脚本调用了 sys.exit(4)" in chinese.err


@pytest.mark.parametrize(
    ("script", "options", "status"),
    [(SCRIPT + "sys.exit(3)", ["--budget", "1"], 3), ("pass", [], 0), ("import os\nos._exit(0)", [], 2)],
)
def test_how_a_script_ends(script, options, status):
    Path("gen.py").write_text(script)
    assert_only_chinese("trace", *options, "gen.py", status=status, runner=spawn)


def test_an_error_of_the_scripts_process():
    Path("gen.py").write_text(SCRIPT + "open('steps.npz', 'w').close()")
    done = spawn("trace", "--lang", "zh", "gen.py")
    assert done.status == 2 and "未写入跟踪文件" in done.err and not PROSE.search(COMMANDS.sub("", done.err))


def rewrite_index(**entries):
    with np.load("steps.npz") as trace:
        index = json.loads(trace[INDEX].item()) | entries
    with zipfile.ZipFile("steps.npz") as old, zipfile.ZipFile("changed.npz", "w") as new:
        for name in set(old.namelist()) - {INDEX}:
            new.writestr(name, old.read(name))
        with new.open(INDEX, "w") as file:
            np.save(file, np.array(json.dumps(index).encode()))
    return "changed.npz"


def test_the_notes_of_a_trace_are_translated_when_it_is_read():
    Path("gen.py").write_text(SCRIPT + "sys.exit(3)")
    spawn("trace", "gen.py")
    note = "The script called sys.exit(3), so the trace has only the steps before that."
    assert "脚本调用了 sys.exit(3)" in run("diff", "ramp.bin", "steps.npz", "--lang", "zh").out
    assert note in json.loads(run("diff", "ramp.bin", "steps.npz", "--lang", "zh", "-f", "json").out)["notes"]
    for templates in ([], [["{code.__class__}", {"code": "3"}]]):
        assert note in run("diff", "ramp.bin", rewrite_index(note_templates=templates), "--lang", "zh").out
