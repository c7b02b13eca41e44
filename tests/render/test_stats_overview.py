"""What `stats` shows on a terminal, and what all commands say of overflows and launches."""

import re

import numpy as np
import pytest

from dumpbuild import Dumped, Stamped, workspace
from helpers import on_terminal, run

VALUES = np.linspace(-3, 5, 64, dtype="f4")


def rows(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]


@pytest.fixture
def log_of_48_cores(put, tmp_path):
    dump = put(workspace({core: [Dumped(5, VALUES if core < 47 else VALUES * 0)] for core in range(48)}))
    log = tmp_path / "run.log"
    log.write_bytes(run("parse", dump, "-f", "cann").raw)
    return log


def test_a_terminal_leads_with_the_checkpoint_and_folds_the_cores(log_of_48_cores):
    shown = on_terminal("stats", log_of_48_cores, NO_COLOR="1")
    report = shown.rpartition("\x1b[2K")[2]  # on a slow machine a progress bar comes first, and is erased
    lines = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]|\r", "", report).strip().splitlines()
    assert len(lines) < 25 and max(map(len, lines)) <= 80
    assert lines[2].split()[:7] == ["!", "5", "float32", "AIV-0..47", "48", "-3", "5"]
    assert "! desc 5, AIV-47: only zeros" in lines
    assert any(line.split()[:6] == ["5", "float32", "AIV-0..46", "47", "-3", "5"] for line in lines)


def test_the_rows_of_each_core_are_in_a_pipe_and_one_option_away(log_of_48_cores):
    for shown in (run("stats", log_of_48_cores).out, on_terminal("stats", log_of_48_cores, "--by", "core")):
        assert shown.count("float32") == 48 and "AIV-0.." not in shown


def test_the_extremes_and_the_first_nan_are_placed(put):
    big = 1 << 60  # its neighbours are the same as floats
    cores = {core: [Dumped(1, VALUES), Dumped(1, VALUES), Dumped(2, np.array([big + core]))] for core in range(3)}
    cores[1][1] = Dumped(1, VALUES - 1)
    cores[2][0] = Dumped(1, np.array([np.inf, 9, np.nan], "f4"))
    shown = rows(run("stats", put(workspace(cores)), "--overview").out)
    assert ["1", "AIV-1 loop 1", "AIV-2 loop 0", "AIV-2 loop 0"] in shown
    assert ["2", "AIV-0 loop 0", "AIV-2 loop 0"] in shown


def test_an_extreme_that_several_dumps_hold_says_so(put):
    cores = {0: [Dumped(1, VALUES[1:])], 1: [Dumped(1, VALUES)] * 3}
    assert ["1", "AIV-1 loop 0 +2", "every dump"] in rows(run("stats", put(workspace(cores)), "--overview").out)


@pytest.mark.parametrize("option", [("--by", "core"), ("-f", "json")])
def test_the_overview_takes_no_other_layout(log_of_48_cores, option):
    assert run("stats", log_of_48_cores, "--overview", *option).status == 2


@pytest.fixture
def overflowed(put):
    return put(workspace({0: [Dumped(1, VALUES)] * 20}))


def test_an_overflow_is_reported_once(overflowed):
    for done in (run("check", overflowed), run("diff", overflowed, overflowed)):
        assert done.out.count("overflowed") == 1 and "overflowed" not in done.err
    shown = on_terminal("stats", overflowed)
    assert shown.count("YES") == 1 and "warning" not in shown
    assert on_terminal("parse", overflowed, "-f", "table", columns=200).count("overflowed on") == 1


def test_an_overflow_is_still_a_warning_where_the_results_may_not_show_it(overflowed):
    assert "overflowed" in run("stats", overflowed).err
    failed = run("check", overflowed, "--desc", "9")
    assert failed.status == 2 and "overflowed" in failed.err


@pytest.mark.parametrize("command", ["stats --by tensor", "parse -f table", "timeline", "diff"])
def test_launch_0_is_printed_beside_other_launches_only(put, tmp_path, command):
    calls = [Dumped(1, VALUES), Stamped(1, 100), Stamped(2, 200)]
    once = run("parse", put(workspace({0: calls})), "-f", "cann").raw
    for launches in (1, 2):
        log = tmp_path / f"{launches}.log"
        log.write_bytes(once * launches)
        shown = run(*command.split(), *[log] * (2 if command == "diff" else 1)).out.splitlines()
        titles = [number for number, line in enumerate(shown) if line.split()[:1] == ["launch"]]
        assert [shown[number + 2][:6].strip() for number in titles] == ["0"] * (launches - 1)


def test_the_widest_figures_fit_80_columns(put):
    extremes = np.array([-(1 << 63), (1 << 63) - 1])
    cores = {core: [Dumped(4_000_000_000, extremes), Dumped(1, VALUES * -1.2345e30)] for core in range(0, 48, 2)}
    cores[4][1] = Dumped(1, np.array([np.nan, np.inf] * 300, "f4"))
    shown = run("stats", put(workspace(cores)), "--overview", env={"COLUMNS": "80"}).out
    assert "! desc 1, AIV-4: NaN" in shown and max(map(len, shown.splitlines())) <= 80
