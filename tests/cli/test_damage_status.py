"""Damage shows in the exit status of every command, whatever the filters."""

import numpy as np
import pytest

from dumpbuild import Dumped, Stamped, workspace
from helpers import run

CALLS = [Stamped(1, 100), Dumped(5, np.ones(8, "f2")), Stamped(2, 200)]


@pytest.fixture
def damaged(put):
    """AIV-0 is whole, and the file ends inside the last tensor of AIV-1."""
    return put(workspace({0: CALLS, 1: [*CALLS, Dumped(6, np.ones(1000, "f2"))]}, size=4096)[: 4096 + 1024])


@pytest.mark.parametrize(
    "command", ["parse", "stats", "check", "timeline", "show --desc 5", "export -o out.npz", "diff whole.bin --desc 5"]
)
def test_every_command_gives_status_3(put, damaged, monkeypatch, command):
    monkeypatch.chdir(put(workspace({0: CALLS, 1: CALLS}), "whole.bin").parent)
    name, *options = command.split()
    assert run(name, damaged, *options).status == 3


@pytest.mark.parametrize("chosen", ["--core AIV-0", "--desc 5", "--type timestamp"])
def test_no_filter_hides_a_problem(put, damaged, chosen):
    # Through JSON, because a workspace's slots that `--core` excludes are not read at all.
    stored = put(run("parse", damaged, "-f", "jsonl").raw, "stored.jsonl")
    done = run("parse", stored, "-f", "jsonl", *chosen.split())
    assert (done.status, [problem["core"] for problem in done.of_type("problem")]) == (3, ["AIV-1"])


def test_check_can_be_told_to_allow_it(damaged):
    assert run("check", damaged, "--allow", "damage").status == 0
