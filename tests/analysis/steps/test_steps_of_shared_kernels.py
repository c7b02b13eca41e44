"""`steps` on the simulated projects, operators and scenarios of the shared notes."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from helpers import SHARED, needs_shared
from stepwise import Answer

pytestmark = [needs_shared, pytest.mark.long]
COMMAND, SEED = str(Path(sys.executable).with_name("dumpview")), 0


def load(name):
    return SimpleNamespace(**runpy.run_path(str(SHARED / "tools" / name)))


def project_cases():
    return PROJECTS.cases("steps", SEED, PROJECTS.PROJECTS, PROJECTS.OUTPUTS)


PROJECT_NAMES, OPERATOR_NAMES, CLEAN_SCENARIOS = [], [], []
if SHARED.is_dir():
    OPERATORS, SCENARIOS = load("operators.py"), load("scenarios.py")
    with patch.dict(sys.modules, scenarios=SCENARIOS):  # tests/support has another module of that name
        PROJECTS = load("projects.py")
    PROJECT_NAMES = [name for name, *_ in project_cases()]
    OPERATOR_NAMES = [kernel.__name__ for kernel in OPERATORS.KERNELS]
    CLEAN_SCENARIOS = [pytest.param(case, id=case[0].__name__) for case in SCENARIOS.CASES if not case[1]]


@pytest.mark.parametrize("name", PROJECT_NAMES)
def test_a_project_gets_the_right_answer(tmp_path, name):
    if name.startswith("layer_norm-"):
        pytest.importorskip("torch")
    write, check = next(functions for its_name, *functions in project_cases() if its_name == name)
    write(tmp_path)
    check(COMMAND, tmp_path)


def assert_not_blamed(dump):
    answer = Answer(dump)
    assert answer.verdict != "DIFFERENT"
    if answer.verdict == "OK":
        answer.assert_passes_again()


@pytest.mark.parametrize("kernel", OPERATOR_NAMES)
def test_a_correct_operator_is_not_blamed(tmp_path, kernel):
    for name, *case in OPERATORS.cases(SEED, f"{kernel}-*-clean"):
        assert_not_blamed(OPERATORS.write_case(tmp_path / name, *case))


@pytest.mark.parametrize("case", CLEAN_SCENARIOS)
def test_a_correct_scenario_is_not_blamed(tmp_path, case):
    assert_not_blamed(SCENARIOS.write_case(tmp_path, SEED, *case) / "dump.bin")


@pytest.mark.parametrize(
    ("seed", "name"), [(7, "flash_attention-core0-clean"), (5, "flash_attention-all-clean"), (2, "rms_norm-head-clean")]
)
def test_a_weak_rule_raises_no_doubt(tmp_path, seed, name):
    ((_, *case),) = OPERATORS.cases(seed, name)
    assert Answer(OPERATORS.write_case(tmp_path, *case)).verdict == "OK"
