"""`diff` checks the checkpoints without a golden by found rules, and so can name an earlier one."""

import numpy as np
import pytest

import tiled
from stepwise import calls_of, dump_of, garbage, stale


def kernel(turn):
    left, right = turn.inputs()
    turn.dump(5, turn.dump(4, turn.dump(3, left * right) + left) * 0.75)


def diff(faults, descs=(1, 5), kernel=kernel):
    calls = [call for own in calls_of(kernel).values() for call in own]
    np.savez("golden.npz", **{f"g{desc}": [one.values for one in calls if one.desc == desc] for desc in descs})
    return tiled.Answer(dump_of(kernel, faults=faults), "golden.npz")


def masked(turn, desc, values):
    return values * (np.arange(64) < 37)


@pytest.mark.parametrize("desc", [3, 4])
def test_the_first_wrong_place_moves_up_to_the_broken_rule(desc):
    answer = diff({(2, desc, 3): stale})
    assert (answer.verdict, tiled.place(answer.first)) == ("DIFFERENT", ("AIV-2", desc, 3))
    assert f"the rule d{desc} = " in answer.first["message"]
    assert list(answer.rows) == [1, desc, 5]
    assert f"desc {desc}" not in answer.json["not_compared"]["checkpoints"]


def test_rules_that_hold_are_noted():
    answer = diff({(2, 5, 3): garbage})
    assert tiled.place(answer.first) == ("AIV-2", 5, 3)
    assert any(note.endswith("d3 = d1 * d2; d4 = d1 + d3") for note in answer.json["notes"])


def test_a_tile_in_doubt_counts_if_the_wrong_tile_follows_it_in_its_loop():
    assert tiled.place(diff({(2, 3, 3): masked}).first) == ("AIV-2", 3, 3)


def with_a_side_step(turn):
    left, right = turn.inputs()
    turn.dump(3, left - right)
    turn.dump(5, left * right)
    turn.dump(6, left + right)


@pytest.mark.parametrize(
    "other",
    [{(2, 3, 1): masked}, {(0, 3, 3): stale}, {(2, 3, 4): stale}, {(2, 6, 1): stale}],
    ids=["a doubt in another loop", "another core", "a later loop", "a later checkpoint"],
)
def test_a_tile_that_did_not_lead_to_the_wrong_one_is_not_first(other):
    answer = diff({(2, 5, 3): garbage} | other, kernel=with_a_side_step)
    assert tiled.place(answer.first) == ("AIV-2", 5, 3)


def test_an_equal_run_is_not_searched():
    answer = diff({(2, 3, 1): stale}, kernel=with_a_side_step)
    assert answer.verdict == "EQUAL" and "rule" not in answer.text
