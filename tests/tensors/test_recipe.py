"""A labels file as the kernel's recipe: its mistakes, how it is found, and the padding that it leaves out."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from fractals import stored
from helpers import jsonl, run

ROWS = np.arange(1, 11, dtype="f4").reshape(2, 5)
PADDED = np.pad(ROWS, [(0, 0), (0, 3)], constant_values=np.nan)
RECIPE = '[y]\ndesc = 5\nshape = "-1x8"\nvalid = "-1x5"\n'


def write(folder, cores, recipe=RECIPE):
    folder.mkdir(exist_ok=True)
    (folder / "dump.bin").write_bytes(workspace(cores, size=8192))
    if recipe is not None:
        (folder / "dumpview.toml").write_text(recipe, "utf-8")
    return folder / "dump.bin"


@pytest.fixture
def dump(tmp_path):
    return write(tmp_path, {0: [Dumped(5, PADDED), Dumped(5, PADDED[:1])]})


def test_check_passes_over_a_nan_in_the_padding(dump):
    assert run("check", dump).status == 0
    assert run("check", dump, "--labels", "none").status == 1


def test_check_gives_the_index_as_dumped(tmp_path):
    wrong = PADDED.copy()
    wrong[1, 2] = np.inf
    dump = write(tmp_path, {0: [Dumped(5, PADDED, shape=(2, 8)), Dumped(5, wrong, shape=(2, 8))]})
    for filters in ([], ["--loop", 1]):
        (finding,) = run("check", dump, "-f", "json", *filters).json
        assert (finding["loop"], finding["index"]) == (1, 10)
        assert (
            "infinity at element 10 [1, 2] (1 of 10 values); last clean checkpoint: desc 5 (y), loop 0"
            in finding["message"]
        )


def test_stats_show_and_export_leave_padding_out(dump, tmp_path):
    (row,) = run("stats", dump, "-f", "json").json["tensors"]
    assert (row["count"], row["nan"], row["mean"]) == (15, 0, pytest.approx((55 + 15) / 15))
    shown = run("show", dump, "--loop", 0).out
    assert "2x5" in shown and "nan" not in shown.lower()
    assert "3x5" in run("show", dump, "--shape", "3x5").out
    assert run("export", dump, "-o", tmp_path / "out.npz").status == 0
    assert np.load(tmp_path / "out.npz")["AIV-0_desc5_loop0_y"].tolist() == ROWS.tolist()


def test_parse_and_read_give_all_that_was_dumped(dump):
    assert [len(tensor["values"]) for tensor in jsonl(dump).of_type("tensor")] == [16, 8]
    assert [(tensor.label, len(tensor.values)) for tensor in dumpview.read(dump).tensors()] == [("y", 16), ("y", 8)]


def test_diff_with_a_valid_extent_and_a_placement(dump, tmp_path):
    np.savez(tmp_path / "golden.npz", y=np.vstack([ROWS, ROWS[:1]]))
    done = run("diff", dump, tmp_path / "golden.npz", "--place", "order", "-f", "json")
    assert (done.status, done.json["compared"]) == (0, 15)


@pytest.mark.parametrize("layout", ["nz", "zz", "zn"])
def test_a_ragged_fractal_tile(tmp_path, layout):
    matrix = np.arange(20 * 24, dtype="f2").reshape(20, 24)
    recipe = f'[c]\ndesc = 5\nshape = "20x24"\nvalid = "18x7"\nlayout = "{layout}"'
    run("export", write(tmp_path, {0: [Dumped(5, stored(matrix, layout, 16))]}, recipe), "-o", tmp_path / "out.npz")
    assert np.load(tmp_path / "out.npz")["AIV-0_desc5_loop0_c"].tolist() == matrix[:18, :7].tolist()


def test_only_the_listed_tile_has_padding(tmp_path):
    tile = Dumped(5, np.array([1, 2, 3, np.nan], "f4"))
    recipe = '[y]\ndesc = 5\ntiles = [{core = "AIV-1", loop = 1, start = 0, valid = 3}]'
    dump = write(tmp_path, {0: [tile, tile], 1: [tile, tile]}, recipe)
    rows = run("stats", dump, "--by", "tensor", "-f", "json").json["tensors"]
    assert [row["count"] for row in rows] == [4, 4, 4, 3]
    assert run("check", dump, "--core", "AIV-1", "--loop", 1).status == 0


def test_a_tensor_that_outgrew_its_recipe_loses_nothing(tmp_path):
    grown = np.ones((3, 8), "f4")
    grown[2, 0] = np.nan
    done = run("check", write(tmp_path, {0: [Dumped(5, grown)]}, RECIPE.replace("-1", "2")))
    assert done.status == 1
    assert "desc 5 (y) has 24 values, but its label's shape holds only 16" in done.err


def test_the_recipe_with_the_input_is_used_and_named_once(dump, tmp_path):
    (tmp_path / "other.bin").write_bytes(dump.read_bytes())
    for arguments in (["check", dump], ["check", tmp_path], ["diff", dump, tmp_path / "other.bin"]):
        done = run(*arguments)
        assert done.status == 0
        assert done.err.count(f"using the labels in {tmp_path / 'dumpview.toml'}") == 1


def test_given_labels_outrank_it(dump, tmp_path):
    (tmp_path / "dumpview.toml").write_text("[broken")
    (tmp_path / "mine.toml").write_text("z = 5")
    assert jsonl(dump, "--labels", tmp_path / "mine.toml").of_type("tensor")[0]["label"] == "z"
    assert next(dumpview.read(dump, labels={"z": range(3, 9)}).tensors()).label == "z"
    assert next(dumpview.read(dump, labels={}).tensors()).label is None
    done = run("parse", dump)
    assert done.status == 2
    assert "dumpview.toml: this is not valid TOML" in done.err and "--labels none" in done.err


def test_one_inputs_recipe_is_not_used_for_another(dump, tmp_path):
    other = write(tmp_path / "other", {0: [Dumped(5, PADDED)]}, recipe=None)
    done = run("check", dump, other)
    assert done.status == 1 and "dumpview.toml is not used" in done.err
    (other.parent / "dumpview.toml").write_text(RECIPE)
    assert run("check", dump, other).status == 0


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("vaild = 3", "the key 'vaild' is unknown"),
        ("golden = 3", "golden: 3 is not a string"),
        ('valid = "3x5"', "no shape is given"),
        ('shape = "3x4"\nvalid = "3x5"', "larger than the shape 3x4"),
        ("valid = 1.5", "valid: 1.5 is not a size"),
        ('valid = 3\nlayout = "nz"', "needs the shape of a matrix"),
        ("rtol = -1", "rtol: -1 is not a finite number"),
        ("atol = nan", "atol: nan is not a finite number"),
        ("order = true", "order: True is not a whole number"),
        ('coverage = "some"', "not one of full, regular, any"),
        ('place = "auto"\noffset = 4', "offset cannot be used"),
        ("base = 64\ncore_stride = 4", "not by both"),
        ("plane_stride = 4", "plane_stride needs the key tiles"),
        ("tiles = []", "give a list of entries"),
        ("tiles = [3]", "entry 1: 3 is not a table"),
        ("tiles = [{start = 0}, {loop = 1}]", "entry 2: it has no start"),
        ("tiles = [{start = 0, count = 2}]", "needs step"),
        ('tiles = [{start = 0, core = "AIV-0..3"}]', "needs core_stride"),
        ('tiles = [{start = 0, core = "AIV"}]', "core: 'AIV' is not a core"),
        ("tiles = [{start = 0, desc = 6}]", "not among the label's descs"),
        ('tiles = [{start = 0, loop = "3.."}]', "one range with an end"),
        ("tiles = [{start = 4, count = 3, step = -4}]", "would start below 0"),
        ("tiles = [{start = 0, count = 99999999999, step = 1}]", "count: 99999999999 is not a whole number"),
        ("tiles = [{start = 0, count = 2, step = 1}, {loop = 1, start = 9}]", "1 and 2 both list desc 5, loop 1"),
        ("offset = 1\ntiles = [{start = 0}]", "tiles and offset both give"),
    ],
)
def test_a_mistake_names_the_file_the_label_and_the_cause(tmp_path, lines, cause):
    done = run("check", write(tmp_path, {0: [Dumped(5, ROWS)]}, f"[y]\ndesc = 5\n{lines}"))
    assert done.status == 2
    assert f"{tmp_path / 'dumpview.toml'}: label 'y': " in done.err
    assert cause in done.err


@pytest.mark.parametrize("recipe", [RECIPE, '[y]\ndesc = 5\nshape = "16x8"\nlayout = "zn"'])
def test_a_golden_beside_the_recipe_is_left_as_it_is(tmp_path, recipe):
    golden = np.arange(128, dtype="f4").reshape(16, 8)
    (tmp_path / "dumpview.toml").write_text(recipe)
    np.savez(tmp_path / "golden.npz", y=golden)
    assert run("stats", tmp_path / "golden.npz", "-f", "json").json["tensors"][0]["count"] == 128
    assert run("show", tmp_path / "golden.npz").out == run("show", tmp_path / "golden.npz", "--labels", "none").out
