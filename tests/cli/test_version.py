"""`--version` says which core is in use."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

import dumpview

needs_compiled = pytest.mark.skipif(not find_spec("dumpview.numtext._speedups"), reason="the core was not compiled")
SHOW = """
import runpy, sys
sys.argv[1:] = ["--version"]
try:
    runpy.run_module("dumpview", run_name="__main__")
except SystemExit as leaving:
    assert not leaving.code and "numpy" not in sys.modules
from dumpview.numtext import loops
print(loops.__name__.rpartition(".")[2])
"""
UNBUILT = "import sys; sys.modules['dumpview.numtext._speedups'] = None"


@pytest.mark.parametrize(
    ("pure", "first", "core", "module"),
    [
        pytest.param("", "", "compiled", "_speedups", marks=needs_compiled),
        pytest.param("0", "", "compiled", "_speedups", marks=needs_compiled),
        ("1", "", "pure Python, because DUMPVIEW_PURE is set", "reference"),
        ("", UNBUILT, "pure Python, because the compiled one was not built or does not load", "reference"),
    ],
)
def test_the_second_line_names_the_core_that_runs(pure, first, core, module):
    env = {**os.environ, "DUMPVIEW_PURE": pure}
    shown = subprocess.check_output([sys.executable, "-c", first + SHOW], env=env, text=True)
    assert shown.splitlines() == [f"dumpview, version {dumpview.__version__}", f"core: {core}", module]
