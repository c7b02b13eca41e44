"""The window around the first error, and `--worst`."""

import numpy as np
import pytest

import dumpview
from dumpbuild import Dumped, workspace
from dumpview.analysis.diff.worst import window_of
from helpers import SAMPLES, run

GOLDEN = np.random.default_rng(1).permutation(12 * 26).reshape(12, 26).astype("f4") + 1000


def bands(values, cores=(0, 1, 2)):
    """Two rows a tile, each padded to 32 values, and two tiles a core."""
    tiles = np.pad(values, ((0, 0), (0, 6)), constant_values=99).reshape(3, 2, 64)
    return workspace({core: [Dumped(1, tile) for tile in tiles[core]] for core in cores}, 4096)


def changed(*changes):
    actual = GOLDEN.copy()
    for place, amount in changes:
        actual[place] += amount
    return actual


def saved(folder, name, values):
    np.save(folder / name, values)
    return folder / name


def window(out):
    return out[out.index("Around ") :].split("\n\n")[0].splitlines()


@pytest.mark.parametrize("place", [(7, 3), (0, 0), (11, 25)])
@pytest.mark.parametrize("plain", [False, True])
def test_the_window_has_both_sides_in_the_goldens_coordinates(put, tmp_path, place, plain):
    actual = changed((place, 500))
    path = saved(tmp_path, "a.npy", actual) if plain else put(bands(actual))
    title, _, heads, *rows = window(run("diff", path, saved(tmp_path, "g.npy", GOLDEN)).out)
    assert title == f"Around {list(place)} of the golden (* is wrong):"
    columns = list(map(int, heads.split("|")[0].split()))
    assert len(rows) == 5 and len(columns) >= 4 and "".join(rows).count("*") == 1
    for line in rows:
        (row, *ours), theirs = (half.split() for half in line.split("|"))
        assert ours == [f"{actual[int(row), c]:.0f}{'*' if (int(row), c) == place else ''}" for c in columns]
        assert theirs == [f"{GOLDEN[int(row), c]:.0f}" for c in columns]


def test_a_hole_is_no_value(put, tmp_path):
    paths = put(bands(changed(((3, 3), 500)), cores=(0, 2))), saved(tmp_path, "g.npy", GOLDEN)
    title, _, _, *rows = window(run("diff", *paths).out)
    assert "-- was not compared" in title
    assert [line.split()[0] for line in rows if "--" in line] == ["4", "5"]


def test_against_a_dump_the_window_lies_in_the_tile(put):
    lines = window(run("diff", put(bands(changed(((7, 3), 500))), "a.bin"), put(bands(GOLDEN), "b.bin")).out)
    assert lines[0] == "Around [35] of that tensor (* is wrong):"
    assert lines[4].split() == ["35", f"{GOLDEN[7, 3] + 500:.0f}*", f"{GOLDEN[7, 3]:.0f}"]


def test_a_wrong_value_never_reads_like_the_expected_one(tmp_path):
    expected = np.full((9, 9), -1.25e-100)
    actual = expected.copy()
    actual[4, 4] = np.nextafter(actual[4, 4], 0)
    paths = saved(tmp_path, "a.npy", actual), saved(tmp_path, "g.npy", expected)
    lines = window(run("diff", *paths, "--rtol", 0, "--atol", 0).out)
    assert max(map(len, lines)) <= 80
    assert [float(word[:-1]) for word in lines[5].split() if word.endswith("*")] == [actual[4, 4]]


def test_the_window_does_not_assemble_the_tensor(put):
    judged = dumpview.compare(put(bands(changed(((7, 3), 500)))), GOLDEN)._result.first_wrong
    assert window_of(judged).first == (7, 3)
    assert "positions" not in vars(judged.assembled)


def test_worst_lists_the_largest_first_with_their_places(put, tmp_path):
    actual = changed(((0, 1), 50), ((7, 3), -700), ((9, 20), np.nan), ((2, 2), 200))
    arguments = "diff", put(bands(actual)), saved(tmp_path, "g.npy", GOLDEN)
    worst = run(*arguments, "--worst", 3, "-f", "json").json["worst"]
    assert [(row["golden_coordinates"], row["core"], row["loop"], row["index"], row["abs_error"]) for row in worst] == [
        ([9, 20], "AIV-2", 0, 52, "Infinity"),
        ([7, 3], "AIV-1", 1, 35, 700),
        ([2, 2], "AIV-0", 1, 2, 200),
    ]
    assert worst[1]["rel_error"] == pytest.approx(700 / GOLDEN[7, 3])
    assert "worst" not in run(*arguments, "-f", "json").json
    text = run(*arguments, "--worst", 9)
    assert text.status == 1 and "The 4 largest errors:" in text.out and "[2, 2]" in text.out


def test_worst_of_a_pass_is_within_the_tolerance(tmp_path):
    expected = np.ones(100_000)
    actual = expected + np.random.default_rng(2).random(100_000) * 1e-6
    paths = saved(tmp_path, "a.npy", actual), saved(tmp_path, "g.npy", expected)
    done = run("diff", *paths, "--atol", 1e-3, "--worst", 5, "-f", "json")
    assert done.status == 0 and not any(row["wrong"] for row in done.json["worst"])
    assert [row["index"] for row in done.json["worst"]] == np.argsort(-actual)[:5].tolist()
    assert "no largest error" in run("diff", paths[0], paths[0], "--worst", 5).out


def test_both_fit_80_columns():
    folder = SAMPLES / "attention"
    out = run("diff", folder / "dump.bin.gz", folder / "golden.npz", "--worst", 5, env={"COLUMNS": "80"}).out
    assert "largest errors" in out and max(map(len, out.splitlines())) <= 80
