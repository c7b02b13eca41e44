"""What `steps` prints, saves and returns."""

from pathlib import Path

import numpy as np
import pytest

import dumpview
from dumpbuild import Printed, workspace
from helpers import on_terminal, run
from stepwise import Answer, add, calls_of, dump_of, log_of, stale

STALE = {(1, 3, 2): stale}


def double(turn):
    turn.dump(3, turn.dump(1, turn.random(32)) * 2)


def test_the_json():
    answer = Answer(dump_of(add, faults=STALE))
    assert list(answer.json) == ["verdict", "complete", "first", "steps", "no_rule", "failures", "notes"]
    assert (answer.status, answer.json["no_rule"], answer.json["first"]["kind"]) == (1, ["d1", "d2"], "value")
    assert "stale" in [pattern["name"] for pattern in answer.rows[3].pop("patterns")]
    assert answer.rows[3] == {
        "source": "dump.bin",
        "launch": 0,
        "desc": 3,
        "label": None,
        "location": None,
        "rule": "d3 = d1 + d2",
        "operands": [1, 2],
        "given": False,
        "verdict": "DIFFERENT",
        "tiles": 24,
        "broken": 1,
        "not_judged": 0,
    }


def test_the_text_fits_a_terminal():
    lines = on_terminal("steps", dump_of(add, faults=STALE), NO_COLOR="1").splitlines()
    assert "first at core AIV-1, desc 3, loop 2" in lines[0] and "d3 = d1 + d2    23 of 24 tiles" in lines[1]
    assert max(map(len, lines)) <= 80


def test_the_kernels_variables_stand_in_a_rule_that_can_be_given_back():
    Path("add.cpp").write_text("DumpTensor(x, 1, N);\nDumpTensor(y, 2, N);\nDumpTensor(z, 3, N);\n")
    assert "z = x + y    24 of 24 tiles; add.cpp:3" in run("steps", dump_of(add), "--source", "add.cpp").out
    assert Answer("dump.bin", "--source", "add.cpp", rules=["z = x + y"]).status == 0


def test_an_overflowed_dump_is_incomplete():
    answer = Answer(dump_of(add, size=4096))
    assert (answer.status, answer.verdict) == (1, "INCOMPLETE")
    assert Answer("dump.bin", "--allow", "incomplete").status == 0


def test_a_cut_dump_is_judged_and_has_status_3():
    Path("dump.bin").write_bytes(workspace(calls_of(add), 8192)[: 3 * 8192 + 3000])
    answer = Answer("dump.bin")
    assert (answer.status, answer.rules) == (3, {3: "d3 = d1 + d2"})


@pytest.mark.parametrize("loops", [0, 6])
def test_a_failed_assert_fails_the_run(loops):
    calls = calls_of(add, loops=loops)
    calls[1].append(Printed("no room", failed=True))
    Path("dump.bin").write_bytes(workspace(calls, 8192))
    answer = Answer("dump.bin")
    assert (answer.status, answer.json["first"]["kind"]) == (1, "assert")
    assert "no room" in run("steps", "dump.bin").out


def test_filters_choose_the_tiles_to_judge_and_keep_their_operands():
    dump = dump_of(add, faults=STALE)
    assert Answer(dump, "--desc", "3", "--core", "AIV-0").rows[3]["tiles"] == 6
    assert (Answer(dump, "--loop", "3").status, Answer(dump, "--loop", "2").status) == (0, 1)
    assert run("steps", dump, "--desc", "9").status == 2


def test_each_kernel_has_its_own_rules():
    log = log_of(dump_of(add), dump_of(double, name="other.bin"), "dump.bin")
    lines = [" ".join(line.split()) for line in run("steps", log).out.splitlines()]
    assert lines[1:3] == ["launch 0, 2 of run.log:", "d3 = d1 + d2 48 of 48 tiles"]
    assert lines[4:6] == ["launch 1 of run.log:", "d3 = 2 * d1 24 of 24 tiles"]
    assert Answer(log, "--launch", "1", rules=["d3 = 2 * d1"]).status == 0


def test_a_filter_parts_two_kernels_with_the_same_checkpoints():
    log = log_of(dump_of(add), dump_of(lambda turn: turn.dump(3, np.multiply(*turn.inputs())), name="other.bin"))
    assert Answer(log, "--launch", "1").rules == {3: "d3 = d1 * d2"}


def test_saved_rules_keep_the_given_labels_and_fail_another_kernel():
    Path("given.toml").write_text('[x]\ndesc = 1\ngolden = "input"\n[total]\ndesc = 3\n')
    assert run("steps", dump_of(add), "--labels", "given.toml", "--save-labels", "dumpview.toml").status == 0
    saved = [line for line in Path("dumpview.toml").read_text().splitlines() if line and not line.startswith("#")]
    assert saved == ["[x]", "desc = 1", 'golden = "input"', "[total]", "desc = 3", 'rule = "total = x + d2"']
    assert Answer("dump.bin").status == 0
    assert Answer(dump_of(lambda turn: turn.dump(3, np.subtract(*turn.inputs())))).rows[3]["broken"] == 24


def test_a_file_is_replaced_only_with_force():
    Path("saved.toml").write_text("mine")
    assert run("steps", dump_of(add, faults=STALE), "--save-labels", "saved.toml").status == 2
    assert Path("saved.toml").read_text() == "mine"
    assert run("steps", "dump.bin", "--save-labels", "saved.toml", "--force").status == 1
    assert "# FAILED" in Path("saved.toml").read_text()


def test_a_rule_that_cannot_be_saved_is_named():
    run("steps", dump_of(add), "--rule", "d3 = d1 + d2", "--rule", "d3 = d2 + d1", "--save-labels", "saved.toml")
    assert "NOT PINNED: a label holds one rule, and this one also has d3 = d2 + d1" in Path("saved.toml").read_text()


def test_a_saved_rule_whose_checkpoint_is_gone_does_not_pass():
    Path("dumpview.toml").write_text('[a]\ndesc = 3\nrule = "d1 + d2"\n[b]\ndesc = 4\nrule = "d3"\n')
    assert Answer(dump_of(add)).verdict == "INCOMPLETE"


def test_python_gives_what_the_command_gives():
    result = dumpview.steps(dump_of(add))
    assert result and result.rows == Answer("dump.bin").json["steps"]
    assert str(result).strip() == run("steps", "dump.bin").out.strip()
    assert "d3 = d1 + d2" in result._repr_html_()


def test_the_report_takes_the_verdict_of_steps():
    dump = dump_of(add, faults=STALE)
    assert run("report", dump, "--steps").out == "DIFFERENT: wrote report.html\n"
    assert run("report", dump, "--rule", "d3 = d1 + d2 if loop != 2", "--force").out == "OK: wrote report.html\n"
    assert run("report", dump, dump, "--steps", "--force").status == 2
