"""The text files of `export`, against Python's `repr` of each value."""

import numpy as np
import pytest

from dumpbuild import Dumped, workspace
from dumpview.model import dtypes
from helpers import run
from tiers import quick_only_for

pytestmark = pytest.mark.usefixtures("either_loop")

TYPES = ["float16", "bfloat16", "float32", "float64", "float8_e5m2", "int8", "uint64", "bool"]
SHAPES = [(3, 11), (5,), (0,), (16,), (7, 9400), (1,)]  # one is formatted in several parts


def lines(words, per_line, end):
    return [",".join(words[at : at + per_line]) + end for at in range(0, len(words), per_line)]


@pytest.mark.parametrize("name", quick_only_for(["float8_e5m2", "bool"], TYPES))
def test_csv_and_tree(put, tmp_path, name):
    data_type, rng = dtypes.KNOWN[name], np.random.default_rng(0)
    raws = [np.frombuffer(rng.bytes(np.prod(shape) * data_type.itemsize), data_type.storage) for shape in SHAPES]
    calls = [Dumped(desc, raws[desc], name, shape if len(shape) > 1 else None) for desc, shape in enumerate(SHAPES)]
    calls.insert(1, Dumped(99, np.ones(2, "i4")))
    path = put(workspace({0: calls}, 1 << 20))
    for kind in ("csv", "tree"):
        assert run("export", path, "--to", kind, "-o", tmp_path / kind).status == 0
    for desc, shape in enumerate(SHAPES):
        values = data_type.numbers(raws[desc]).tolist()
        (text,) = tmp_path.glob(f"tree/**/*_index_{desc}_loop_0.txt")
        assert text.read_text().splitlines(True) == lines(list(map(repr, values)), 8, ",\n")
        words = [repr(int(value) if name == "bool" else value) for value in values]
        table = tmp_path / f"csv/AIV-0_desc{desc}_loop0.csv"
        assert table.read_text().splitlines(True) == lines(words, shape[1] if len(shape) > 1 else 1, "\n")
