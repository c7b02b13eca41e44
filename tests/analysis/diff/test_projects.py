"""`trace` and then `diff`, as a user runs them, on the simulated projects of the shared notes."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from helpers import SHARED, needs_shared

pytestmark = [needs_shared, pytest.mark.long]
COMMAND, SEED = str(Path(sys.executable).with_name("dumpview")), 0


def load(name):
    return SimpleNamespace(**runpy.run_path(str(SHARED / "tools" / name)))


TOOL, CASES = None, []
if SHARED.is_dir():
    with patch.dict(sys.modules, scenarios=load("scenarios.py")):  # tests/support has another module of that name
        TOOL = load("projects.py")
    CASES = [
        (suite, name)
        for suite in ("trace", "outputs")
        for name, *_ in TOOL.cases(suite, SEED, TOOL.PROJECTS, TOOL.OUTPUTS)
    ]


@pytest.mark.parametrize(("suite", "name"), CASES)
def test_a_case_gets_the_right_answer(tmp_path, suite, name):
    if any("import torch" in one.script and name.startswith(f"{one.simulate.__name__}-") for one in TOOL.PROJECTS):
        pytest.importorskip("torch")
    cases = TOOL.cases(suite, SEED, TOOL.PROJECTS, TOOL.OUTPUTS)
    write, check = next(functions for its_name, *functions in cases if its_name == name)
    write(tmp_path)
    check(COMMAND, tmp_path)
