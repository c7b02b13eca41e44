"""`check`, `stats`, the assembled arrays, and what a notebook shows."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dumpview
from dumpbuild import Dumped, Printed, workspace

SAMPLES = Path(__file__).parents[2] / "samples"
GOLDEN = np.random.default_rng(2).standard_normal((6, 16)).astype("f4")


@pytest.fixture
def dump(put):
    def write(values, cores=(0, 1, 2), *more):
        pairs = values.reshape(3, 2, 16)
        return put(workspace({core: [*(Dumped(7, row) for row in pairs[core]), *more] for core in cores}))

    return write


def test_check_finds_a_nan_unless_it_is_allowed_or_filtered_out(dump):
    values = GOLDEN.copy()
    values[3, 5] = np.nan
    findings = dumpview.check(path := dump(values))
    assert not findings
    assert repr(findings).startswith("<dumpview.Findings: FAILED")
    assert pd.DataFrame(findings)[["kind", "core", "loop", "index"]].values.tolist() == [["non_finite", "AIV-1", 1, 5]]
    assert dumpview.check(path, allow="non_finite").ok
    assert dumpview.check(dumpview.read(path), core="AIV-0").ok


def test_stats_go_into_a_data_frame(dump):
    table = pd.DataFrame(dumpview.stats(dump(GOLDEN)))
    assert table["core"].tolist() == ["AIV-0", "AIV-1", "AIV-2"]
    assert np.allclose(table["max"], GOLDEN.reshape(3, -1).max(axis=1))
    assert np.allclose(table["mean"], GOLDEN.reshape(3, -1).mean(axis=1))


def test_damage_is_never_passed_in_silence(dump, put):
    cut = put(dump(GOLDEN).read_bytes()[:200], "cut.bin")
    assert (dumpview.check(cut).ok, dumpview.check(cut).complete) == (False, False)
    with pytest.raises(dumpview.DamagedInputError):
        dumpview.stats(cut)
    assert dumpview.stats(cut, strict=False).notes


@pytest.mark.parametrize("options", [{"cores": 1}, {"by": "loop"}])
def test_a_mistyped_option_is_refused(dump, options):
    with pytest.raises(dumpview.OptionError):
        dumpview.stats(dump(GOLDEN), **options)


def test_a_checkpoint_gives_its_arrays_and_tiles(dump):
    values = GOLDEN.copy()
    values[4, 9] += 1
    result = dumpview.compare(dump(values, (0, 2)), {"y": GOLDEN})
    point = result.checkpoint("y")
    assert point is result.checkpoint(7)
    values[2:4] = np.nan
    assert np.array_equal(point.actual, values, equal_nan=True)
    assert np.array_equal(point.expected, GOLDEN)
    assert np.array_equal(point.covered, ~np.isnan(values))
    assert np.argwhere(point.mask).tolist() == [[4, 9]]
    tile, element = point.tile_at(4, 9)
    assert (tile.core, tile.loop, element) == ("AIV-2", 0, 9)
    assert point.tile_at(2, 0) is None
    with pytest.raises(dumpview.OptionError):
        point.tile_at(6, 0)
    assert pd.DataFrame(result)[["desc", "mismatched"]].values.tolist() == [[7, 1]]


def test_a_result_can_be_copied(dump):
    result = dumpview.compare(dump(GOLDEN + np.eye(6, 16, dtype="f4")), GOLDEN)
    assert dataclasses.asdict(result.tensors[0])["mismatched"] == pickle.loads(pickle.dumps(result)).mismatched == 6


def test_text_from_a_dump_stays_text_in_a_notebook(dump):
    evil = "<img/src=x>$a$"
    path = dump(GOLDEN, (0, 1, 2), Printed(evil, failed=True))
    source = dumpview.read(path, labels={evil: {"desc": 7}})
    result = dumpview.compare(source, GOLDEN)
    for shown in (next(source.tensors()), dumpview.check(source), dumpview.stats(source), result, result.tensors[0]):
        assert "&lt;img" in shown._repr_html_()
        assert "<img" not in shown._repr_html_() and "$a$" not in shown._repr_html_()
        assert len(repr(shown)) < 120


def test_the_example_notebook_runs(monkeypatch):
    monkeypatch.chdir(SAMPLES)
    names = {}
    for cell in json.loads((SAMPLES / "finding_a_bug.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert not names["result"].equal
    assert np.array_equal(names["z"].expected, np.load("tail_bug/golden.npz")["z"])
