"""Dump against dump: filters choose what is judged, and never by what tolerance."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from dumpview.api.diff_reading import Collector
from helpers import spawn

RANDOM = np.random.default_rng(6)
LARGE = RANDOM.uniform(100, 200, 64).astype("f4")
SMALL = RANDOM.uniform(1e-4, 2e-4, 64).astype("f4")
NOISE = RANDOM.uniform(-1, 1, 64).astype("f4")


def dump(put, name, *tiles):
    return put(workspace({core: [Dumped(1, tile)] for core, tile in enumerate(tiles) if tile is not None}), name)


def test_the_other_cores_set_the_scale(put):
    good = dump(put, "good.bin", SMALL, LARGE, LARGE + 1, LARGE + 2)
    ours = dump(put, "dump.bin", SMALL + NOISE * np.float32(1e-6), *(LARGE + n + NOISE / 1e5 for n in range(3)))
    whole, one = dumpview.compare(ours, good), dumpview.compare(ours, good, core=0)
    assert (whole.equal, one.equal, one.compared) == (True, True, 64)
    assert one.tensors[0].atol == whole.tensors[0].atol
    piped = spawn("diff", "-", good, "--core", 0, "-f", "json", stdin=ours.read_bytes()).json
    assert (piped["compared"], piped["tensors"][0]["atol"]) == (64, whole.tensors[0].atol)


def test_an_earlier_checkpoint_passes_its_precision_on(put):
    def run(name, noise):
        half = (LARGE * (1 + noise * 5e-4)).astype("f2")
        return put(workspace({0: [Dumped(1, half), Dumped(2, half.astype("f4"))]}), name)

    ours, good = run("dump.bin", NOISE), run("good.bin", 0)
    (row,) = dumpview.compare(ours, good, desc=2).tensors
    assert (row.desc, row.rtol) == (2, 1e-3)


@pytest.mark.parametrize(("cores", "kind"), [("0", "value"), ("0,1", "missing"), ("0,2", "extra"), ("0,3", "size")])
def test_only_the_flaws_of_the_chosen_tensors_count(put, cores, kind):
    ours = dump(put, "dump.bin", LARGE * 2, None, LARGE, LARGE[:8])
    (row,) = dumpview.compare(ours, dump(put, "good.bin", LARGE, LARGE, None, LARGE), core=cores).tensors
    assert (row.missing, row.extra, row.size_differs) == (kind == "missing", kind == "extra", kind == "size")
    assert row.mismatched == 64


def test_equal_values_need_no_other_cores(put, monkeypatch):
    monkeypatch.delattr(Collector, "all_tensors")
    assert dumpview.compare(dump(put, "dump.bin", SMALL, LARGE), dump(put, "good.bin", SMALL, SMALL), core=0).equal
