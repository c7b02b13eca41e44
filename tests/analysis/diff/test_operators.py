"""`dumpview diff dump.bin golden.npz`, with no other option, on the simulated operators of the shared notes."""

import runpy
from types import SimpleNamespace

import pytest

from helpers import SHARED, needs_shared, run
from tiers import quick_only_for

pytestmark = needs_shared
TOOL = SimpleNamespace(**runpy.run_path(str(SHARED / "tools/operators.py"))) if SHARED.is_dir() else None
NAMES = [kernel.__name__ for kernel in TOOL.KERNELS] if TOOL else []
# Infinite and huge exponentials resemble no golden, so the fault is named one checkpoint later.
LATE = {"softmax_one_desc-all-max_not_subtracted"}


@pytest.mark.parametrize("kernel", quick_only_for(["add_sample"], NAMES))
def test_every_case_of_an_operator_gets_the_right_answer(tmp_path, kernel):
    outcomes = {}
    for name, *case in TOOL.cases(0, f"{kernel}-*"):
        dump = TOOL.write_case(tmp_path / name, *case)
        done = run("diff", dump, dump.with_name("golden.npz"), "-f", "json")
        said = SimpleNamespace(returncode=done.status, stdout=done.out, stderr=done.err)
        outcomes[name] = TOOL.score(said, case[-1])[0]
    assert outcomes and outcomes == {name: "late" if name in LATE else "right" for name in outcomes}


@pytest.mark.parametrize("kernel", quick_only_for(["add_sample"], NAMES))
def test_a_recipe_that_is_saved_from_a_correct_run_passes_it(tmp_path, kernel):
    ((_, *case),) = TOOL.cases(1, f"{kernel}-ends-clean")
    dump = TOOL.write_case(tmp_path, *case)
    arguments = ("diff", dump, dump.with_name("golden.npz"), "-f", "json")
    first = run(*arguments, "--save-labels", tmp_path / "recipe.toml").json
    again = run(*arguments, "--labels", tmp_path / "recipe.toml").json
    assert (again["verdict"], again["compared"]) == (first["verdict"], first["compared"])
    assert again["verdict"] in case[-1]["verdicts"]
