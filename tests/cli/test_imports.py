"""Start-up stays quick, because a command imports only what it needs."""

import subprocess
import sys

import pytest

from helpers import SAMPLES


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], "numpy rich polib dumpview.prof dumpview.pti"),
        (["parse", str(SAMPLES / "matmul.bin.gz")], "ml_dtypes rich polib sqlite3 dumpview.prof dumpview.pti"),
        (["stats", str(SAMPLES / "matmul.bin.gz")], "tree_sitter dumpview.prof dumpview.pti"),
    ],
)
def test_a_command_loads_only_what_it_needs(words, unwanted):
    program = f"import sys; from dumpview.cli.main import cli; cli({words}, standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()[-1].split()
    assert "click" in loaded and not {"polars", "dask", "distributed", *unwanted.split()} & set(loaded)
