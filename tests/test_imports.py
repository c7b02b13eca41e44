"""Imports run one way, as docs/architecture.md draws it."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from helpers import ROOT, SAMPLES

SOURCE = ROOT / "src"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}
STEPS = ("formats", "analysis", "render")
FRONTS = ("dumpview", "dumpview.__main__", "dumpview.api", "dumpview.comparing", "dumpview.pti", "dumpview.pti.api")


def imports(module):
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else node.module for name in names}
    return found & MODULES.keys()


def place(module):
    """Its profiler, if any, and how far along the flow of data it stands."""
    parts = [*module.split(".")[1:], ""]
    profiler = parts.pop(0) if parts[0] in ("prof", "pti") else None
    if parts[0] == "cli" or module in FRONTS:
        return "any", 5 + (parts[0] in ("cli", "__main__"))
    return profiler, {**{step: 1 + n for n, step in enumerate(STEPS)}, "recorder": 4}.get(parts[0], 0)


@pytest.mark.parametrize("module", sorted(MODULES))
def test_a_module_imports_only_what_comes_before_it(module):
    profiler, step = place(module)
    for other in imports(module):
        its_profiler, its_step = place(other)
        assert its_step <= step or (other, profiler) == ("dumpview", "any"), other
        assert profiler == "any" or its_profiler in (None, profiler), other


def test_there_is_no_cycle():
    assert len(list(TopologicalSorter({module: imports(module) for module in MODULES}).static_order())) == len(MODULES)


def test_the_part_that_runs_in_a_traced_program_needs_nothing_of_ours():
    assert not imports("dumpview.pti.recorder.session") | imports("dumpview.pti.recorder.startup.sitecustomize")


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], "numpy rich dumpview.prof dumpview.pti"),
        (["parse", str(SAMPLES / "matmul.bin.gz")], "ml_dtypes rich sqlite3 dumpview.prof dumpview.pti"),
    ],
)
def test_a_command_loads_only_what_it_needs(words, unwanted):
    program = f"import sys; from dumpview.cli.main import cli; cli({words}, standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1].split()
    assert "click" in loaded and not set(unwanted.split()) & set(loaded)
