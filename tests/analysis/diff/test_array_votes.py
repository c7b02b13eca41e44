"""Three or more plain arrays are the outputs of several runs, and they vote."""

import numpy as np
import pytest

from helpers import run
from tiled import Answer

RIGHT = np.random.default_rng(3).uniform(1, 2, 600).astype("f2")


def glitched(*places, value=-7):
    values = RIGHT.copy()
    values[list(places)] = value
    return values


@pytest.fixture
def files(put):
    return lambda *runs: [put(values.tobytes(), f"run{number}.bin") for number, values in enumerate(runs)]


@pytest.fixture
def vote(files):
    return lambda *runs, options=(): Answer(*files(*runs), "--as", "float16", *options)


def wrong_of_each(answer):
    return [row["mismatched"] for row in answer.json["tensors"]]


def test_runs_that_agree(vote):
    assert vote(RIGHT, RIGHT, RIGHT).verdict == "EQUAL"


@pytest.mark.parametrize(("count", "odd"), [(3, 0), (3, 1), (3, 2), (4, 0), (4, 3)])
def test_the_run_that_dissents_is_named(vote, count, odd):
    answer = vote(*(glitched(70, 71) if number == odd else RIGHT for number in range(count)))
    first = answer.first
    assert f"run{odd}.bin" in answer.headline.partition("element")[0]
    assert (first["index"], first["actual"], np.float16(first["expected"])) == (70, -7, RIGHT[70])
    assert wrong_of_each(answer) == [2 * (number == odd) for number in range(count)]


@pytest.mark.parametrize("count", [3, 4])
def test_each_value_has_its_own_majority_when_no_run_is_right(vote, count):
    answer = vote(*(glitched(*range(100 * number, 101 * number + 1)) for number in range(count)))
    assert wrong_of_each(answer) == list(range(1, count + 1))


def test_the_earliest_stands_in_where_there_is_no_majority(vote):
    answer = vote(RIGHT, glitched(9), glitched(9), RIGHT)
    assert (answer.verdict, wrong_of_each(answer)) == ("DIFFERENT", [0, 1, 1, 0])


def test_a_tie_is_not_called_a_majority(vote):
    assert "no majority for 1 value" in " ".join(vote(glitched(9), glitched(9), RIGHT, RIGHT).json["notes"])


def test_whole_values_vote_and_not_their_bytes(vote):
    """By bytes, 0x4001 would win, which no run has."""
    runs = [glitched(5, value=np.uint16(bits).view("f2")) for bits in (0x4002, 0x4003, 0x4101, 0x4201, 0x4002, 0x4301)]
    assert wrong_of_each(vote(*runs)) == [0, 1, 1, 1, 0, 1]


def test_the_last_bit_counts_unless_a_tolerance_is_given(vote):
    runs = (RIGHT, glitched(5, value=np.nextafter(RIGHT[5], np.float16(9))), RIGHT)
    assert vote(*runs).first["index"] == 5
    assert vote(*runs, options=("--rtol", "1e-2", "--atol", "0")).verdict == "EQUAL"


def test_a_short_first_run_is_outvoted(vote):
    answer = vote(RIGHT[:500], RIGHT, RIGHT)
    assert (answer.first["kind"], answer.first["actual"], answer.first["expected"]) == ("size", 500, 600)
    assert [row["equal"] for row in answer.json["tensors"]] == [False, True, True]


def test_files_with_keys_vote_key_by_key(tmp_path):
    for number, (y, z) in enumerate([(RIGHT, glitched(3)), (glitched(8, 9), RIGHT), (RIGHT, RIGHT)]):
        np.savez(tmp_path / f"run{number}.npz", y=y, z=z)
    assert wrong_of_each(Answer(*sorted(tmp_path.glob("*.npz")))) == [0, 1, 2, 0, 0, 0]


def test_files_with_other_keys_are_goldens_and_no_runs(tmp_path):
    np.savez(tmp_path / "a.npz", y=RIGHT, z=-RIGHT)
    np.savez(tmp_path / "b.npz", y=RIGHT)
    np.savez(tmp_path / "c.npz", z=-RIGHT)
    assert Answer(*sorted(tmp_path.glob("*.npz"))).json["compared"] == 2 * RIGHT.size


def test_raw_runs_need_a_type(files):
    done = run("diff", *files(RIGHT, RIGHT, RIGHT))
    assert done.status == 2 and "--as" in done.err
