"""Arrays that span many blocks of a mask, and that stay in their files."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, slot
from dumpview.analysis.diff.mask import BLOCK, Mask
from dumpview.formats.golden import mapping
from helpers import run


@pytest.mark.parametrize("size", [5, BLOCK, 3 * BLOCK + 13])
@pytest.mark.parametrize("density", [0, 2e-5, 0.5])
def test_a_mask_answers_as_booleans_do(size, density):
    rng = np.random.default_rng(size)
    marks = rng.random(size) < density
    mask, bounds = Mask.of(marks), np.sort([0, size, size, *rng.integers(0, size, 9)])
    kept, span = rng.random(len(bounds) - 1) < 0.5, slice(bounds[2], bounds[7])
    assert mask.count == marks.sum() and (mask[span] == marks[span]).all()
    assert (mask.at(bounds[:-2]) == marks[bounds[:-2]]).all()
    assert mask.count_before(bounds).tolist() == [marks[:bound].sum() for bound in bounds]
    assert mask.first(7, span).tolist() == (span.start + np.flatnonzero(marks[span])[:7]).tolist()
    assert marks[mask.sample(9)].sum() == min(9, marks.sum())
    assert (mask.only_in(kept, bounds)[:] == marks & np.repeat(kept, np.diff(bounds))).all()
    assert (Mask.marking(size, np.flatnonzero(marks))[:] == marks).all()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(mapping, "_WORTH_MAPPING", 1024)
    monkeypatch.setattr(mapping, "_STRETCH", 4096)
    golden = np.random.default_rng(0).normal(0, 1, (600, 400)).astype("f4")
    actual = golden.copy()
    actual[300:, 17] += 1
    np.save(tmp_path / "golden.npy", golden)
    actual.tofile(tmp_path / "actual.bin")
    return tmp_path / "actual.bin", tmp_path / "golden.npy"


def test_a_command_compares_arrays_that_stay_in_their_files(files):
    mapping._resident.clear()
    found = run("diff", *files, "-f", "json").json
    assert mapping._resident
    assert (found["mismatched"], found["first"]["golden_coordinates"]) == (300, [300, 17])
    assert "columns" in [pattern["name"] for pattern in found["tensors"][0]["patterns"]]


def test_a_result_in_python_outlives_its_files(files):
    golden, result = np.load(files[1]), dumpview.compare(*files)
    np.save(files[1], np.zeros(3))
    assert (result.tensors[0].expected == golden).all()


def test_an_export_is_compared_checkpoint_by_checkpoint(put, tmp_path):
    values = np.random.default_rng(0).normal(0, 1, (2, 3, 16)).astype("f4")

    def dump(name):
        return put(b"".join(slot(core, [Dumped(5, tile) for tile in values[core]], blocks=2) for core in (0, 1)), name)

    assert run("export", dump("good.bin"), "-o", tmp_path / "good.npz").status == 0
    values[1, 2, 7] += 1
    found = run("diff", dump("bad.bin"), tmp_path / "good.npz", "-f", "json").json
    assert [(row["desc"], row["dumps"], row["mismatched"]) for row in found["tensors"]] == [(5, 6, 1)]
    assert (found["first"]["golden_key"], found["first"]["golden_coordinates"]) == ("AIV-1_desc5_loop2", [7])
    assert run("diff", tmp_path / "bad.bin", tmp_path / "good.npz", "--core", "AIV-0").status == 0
