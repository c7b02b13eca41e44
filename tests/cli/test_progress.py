"""The progress line, on a real terminal."""

import re
import sys

import pytest

from helpers import on_terminal

ERASE = "\r\x1b[2K"
# Any command is replaced by these statements. `pause` lasts until the line shows, or would have long since.
_PROGRAM = """
import sys, time
from dumpview.cli import main
from dumpview.cli.reading import ConsoleListener
from dumpview.output import progress

progress._PATIENCE, progress._INTERVAL = 0.02, 0.002

def pause(shows=True):
    end = time.monotonic() + (30 if shows else 0.1)
    while time.monotonic() < end and not progress.progress_line._is_shown:
        time.sleep(0.002)

def command(**_):
    listener = ConsoleListener()
    {}
    sys.exit(0)

main.cli.main = command
main.main()
"""


def shown_by(statements, *words, **options):
    return on_terminal(*words, program=[sys.executable, "-c", _PROGRAM.format("; ".join(statements))], **options)


def left_on_screen(shown):
    return [line.rpartition(ERASE)[2] for line in shown.split("\n")]


def test_silent_work_shows_its_task_and_leaves_only_the_output():
    statements = [
        *("pause()", "listener.busy('searching')", "print('one', flush=True)"),
        *("pause()", "listener.working('finding rules', 1, 4)", "listener.say('note', 'two')"),
        *("pause()", "print('half ', end='', flush=True)", "pause(shows=False)", "print('a line', flush=True)"),
        "pause()",
    ]
    shown = shown_by(statements, "diff", columns=52, NO_COLOR="1")
    assert left_on_screen(shown) == ["one", "dumpview: note: two", "half a line", ""]
    assert f"{ERASE}working  0:0" in shown and f"{ERASE}searching  0:0" in shown
    assert re.search("finding rules ━{8}─{22} 25%", shown)
    assert max(map(len, re.split("\n|" + re.escape(ERASE), shown))) < 52


@pytest.mark.parametrize("columns", [7, 30])
def test_a_chinese_task_is_translated_and_cut_to_the_window_by_cells(columns):
    statements = ["listener.expect_bytes(100)", "pause()"]
    drawn = shown_by(statements, "diff", columns=columns, DUMPVIEW_LANG="zh").split(ERASE)[-2]
    assert drawn == {7: "正在读", 30: "正在读取 " + "─" * 20}[columns]


@pytest.mark.parametrize(
    "words",
    [
        ["trace"],
        ["--lang", "zh", "trace"],
        pytest.param(["--lang=zh", "pti", "--lang", "en", "record"], marks=pytest.mark.long),
        pytest.param(["pti", "record"], marks=pytest.mark.long),
        pytest.param(["pti", "stats", "--follow"], marks=pytest.mark.long),
    ],
    ids=" ".join,
)
def test_it_never_shows_over_the_users_program(words):
    assert shown_by(["pause(shows=False)"], *words) == ""


@pytest.mark.long
@pytest.mark.parametrize("line", ["{} 2>&1 | cat", "{} | cat", "TERM=dumb {}"])
def test_it_does_not_show_among_the_output_of_a_pipe(line):
    script = _PROGRAM.format("print('one', flush=True); pause(shows=False)")
    shown = on_terminal(sys.executable, script, program=["sh", "-c", line.format('"$0" -c "$1"')])
    assert shown.endswith("one\n") and left_on_screen(shown) == ["one", ""]
