"""`show`, and labels."""

import re

import matplotlib.image
import numpy as np
import pytest

from dumpbuild import Dumped, Stamped, workspace
from helpers import SAMPLES, jsonl, on_terminal, run

RAMP = np.arange(200 * 300, dtype="f4").reshape(200, 300)


def words(done):
    return [line.split() for line in done.out.splitlines()[1:]]


def test_a_slice_keeps_its_coordinates(put):
    path = put(workspace({0: [Dumped(1, RAMP, shape=RAMP.shape)]}, 1 << 18))
    assert words(run("show", path, "--slice", "1:3,-2:")) == [["298", "299"], ["1", "598", "599"], ["2", "898", "899"]]
    assert run("show", path, "--slice", "1,2,3").status == 2


def test_one_desc_across_cores(put):
    path = put(workspace({core: [Dumped(1, np.arange(3) + 10 * core), Dumped(2, np.ones(2, "i4"))] for core in (0, 1)}))
    assert words(run("show", path, "--desc", 1))[1:] == [["AIV-0", "0", "1", "2"], ["AIV-1", "10", "11", "12"]]
    assert "--desc" in run("show", path).err


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1", "LC_ALL": "C"}])
def test_a_heat_map_fits_the_window_and_marks_a_single_nan(put, env):
    values = RAMP.copy()
    values[199, 0] = np.nan
    shown = on_terminal("show", put(workspace({0: [Dumped(1, values, shape=RAMP.shape)]}, 1 << 18)), lines=24, **env)
    lines = re.sub("\x1b.*?m", "", shown).splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80 and ("\x1b" in shown) != bool(env)
    assert lines[-3].split()[1][0] == "N" and lines[-2].endswith("1 NaN")
    assert not any("N" in line for line in lines[2:-3])


def test_png(put, tmp_path):
    path, png = put(workspace({0: [Dumped(1, RAMP, shape=RAMP.shape)]}, 1 << 18)), tmp_path / "a.png"
    assert run("show", path, "--png", png).status == 0
    brightness = matplotlib.image.imread(png)[..., :3].sum(axis=2)
    height, width = brightness.shape
    assert brightness[height // 5, width // 3] < brightness[height * 4 // 5, width // 3] < 2.5
    assert run("show", path, "--png", png).status == 2


@pytest.mark.parametrize("command", ["parse", "parse -f table", "parse -f json", "stats", "check", "show", "timeline"])
def test_names_appear_in_every_output(put, command):
    calls = [Stamped(203, 1), Dumped(200, np.array([np.nan], "f4")), Stamped(204, 5)]
    assert "tiles" in run(*command.split(), put(workspace({0: calls})), "--labels", put('tiles="200..299"', "l")).out


def test_labels_filter_and_read_back(put):
    options = (SAMPLES / "tail_bug/dump.bin", "--labels", SAMPLES / "tail_bug/labels.toml")
    assert {record["desc"] for record in jsonl(*options, "--label", "s*,z").of_type("tensor")} == {200, 300}
    text = put(run("parse", *options).raw)
    assert {(t["desc"], t["label"]) for t in jsonl(text).of_type("tensor")} == {(100, "x"), (200, "sum"), (300, "z")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = ", "not valid TOML"),
        ('a = "1..5"\nb = 5', "named twice"),
        ("[a]\ndesc = 1\nshap = 2", "'shap'"),
        ("[a]", "no desc"),
    ],
)
def test_a_bad_labels_file(put, text, cause):
    done = run("stats", SAMPLES / "dump.bin", "--labels", put(text, "labels.toml"))
    assert done.status == 2 and "labels.toml" in done.err and cause in done.err


def test_a_golden_can_be_shown(put, tmp_path):
    np.savez(tmp_path / "golden.npz", a=-RAMP, b=RAMP)
    raw = put(RAMP.tobytes(), "golden.bin")
    for source in ((tmp_path / "golden.npz", "--label", "b"), (raw, "--as", "float32", "--shape", "200x300")):
        assert words(run("show", *source, "--slice", "1:2,2:4")) == [["2", "3"], ["1", "302", "303"]]


@pytest.mark.parametrize("shape", [(200, 300), (2, 30_000)])
def test_a_grid_of_many_blocks_has_every_value_and_straight_columns(put, shape):
    done = run("show", put(workspace({0: [Dumped(1, RAMP, shape=shape)]}, 1 << 18)))
    assert np.array_equal(np.array(words(done)[1:], "f4")[:, 1:], RAMP.reshape(shape))
    assert len({len(line) for line in done.out.splitlines()[1:]}) == 1


def test_the_checkpoints_to_pick_from_are_those_of_the_whole_input(put):
    launches = [workspace({0: [Dumped(desc, np.ones(2, "f4"))]}) for desc in (7, 8, 9)]
    done = run("show", put(b"".join(launches)))
    assert done.status == 2
    assert "desc 7, desc 8, desc 9" in done.err
