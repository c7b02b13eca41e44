"""Folders that hold several profiles of `msprof op`, or such profiles beside captures."""

import shutil

import pytest

from helpers import SAMPLES, run


@pytest.mark.parametrize(
    "layout", ["{side}/OPPROF_1_A/add/{n}", "{side}/add_custom/{n}", "{side}/device0/add_custom/{n}"]
)
@pytest.mark.parametrize("named", [["."], ["before", "after"]])
def test_the_overview_keeps_profiles_apart(tmp_path, layout, named):
    for side, launches in (("before", 2), ("after", 3)):
        for n in range(launches):
            shutil.copytree(SAMPLES / "opprof" / side, tmp_path / layout.format(side=side, n=n))
    lines = run("prof", "kernel", *(tmp_path / name for name in named)).out.splitlines()
    rows = [dict(zip(lines[2].split(), line.split(), strict=False)) for line in lines[4 : lines.index("", 4)]]
    assert sorted((row["in"], row["count"]) for row in rows) == [("after", "3"), ("before", "2")]


def test_diff_says_that_profiles_beside_captures_are_left_out(tmp_path):
    shutil.copytree(SAMPLES / "prof", tmp_path / "both")
    shutil.copytree(SAMPLES / "opprof/before", tmp_path / "both/more/OPPROF_1_A")
    done = run("prof", "diff", tmp_path / "both", SAMPLES / "prof")
    assert done.status == 0
    assert done.err.count("only its captures count, and not its 1 folder from `msprof op`") == 1
    assert "OPPROF_1_A" in done.err
