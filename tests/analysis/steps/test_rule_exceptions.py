"""A tile that breaks a found rule is left out, in doubt or broken. A correct kernel is never DIFFERENT."""

import numpy as np
import pytest

from stepwise import Answer, add, dump_of, garbage, half_written, stale

LAST, INNER = (3, 3, 5), (1, 3, 2)
HEAD = np.arange(64) < 37


def zero_tail(turn, desc, values):
    return values * HEAD


def junk_tail(turn, desc, values):
    return np.where(HEAD, values, turn.random())


def masked(turn, desc, values):
    return np.where(np.arange(64) % 3, values, -np.inf)


def copied(turn, desc, values):
    return turn.previous(1)


def shorter(turn, desc, values):
    return values[:40]


def a_few_wrong(turn, desc, values):
    return values + (np.arange(64) == 9)


def everywhere(fault, loops, descs=(3,)):
    return {(core, desc, loop): fault for core in range(4) for desc in descs for loop in loops}


@pytest.mark.parametrize(
    ("faults", "condition"),
    [
        ({LAST: shorter}, "size(d3) == 64"),
        ({LAST: zero_tail}, "(block != 3 or loop != 5)"),
        ({LAST: junk_tail}, "(block != 3 or loop != 5)"),
        ({LAST: copied}, "(block != 3 or loop != 5)"),
        (everywhere(junk_tail, [5]), "not last"),
        (everywhere(copied, [0]), "loop != 0"),
        (everywhere(junk_tail, [2, 5]), "loop % 3 != 2"),
        ({(core, 3, core + 1): masked for core in range(4)}, "all(d3 != -inf)"),
        ({(core, 3, core + 1): copied for core in range(3)}, "(block != 2 or loop != 3)"),
        ({(3, 1, 5): half_written, LAST: half_written}, "(block != 3 or loop != 5)"),
    ],
)
def test_a_branch_with_an_explanation_is_left_out(faults, condition):
    answer = Answer(dump_of(add, faults=faults))
    assert answer.rules[3].startswith("d3 = d1 + d2 if") and answer.rules[3].endswith(condition)
    answer.assert_passes_again()


@pytest.mark.parametrize(
    ("at", "fault", "verdict"),
    [
        (INNER, garbage, "DIFFERENT"),
        (INNER, half_written, "DIFFERENT"),
        (INNER, lambda turn, desc, values: values * 0, "DIFFERENT"),
        (INNER, lambda turn, desc, values: values * np.nan, "DIFFERENT"),
        (LAST, stale, "DIFFERENT"),  # leftovers never start at the first value
        (LAST, garbage, "CANNOT TELL"),
        (LAST, half_written, "CANNOT TELL"),
        (INNER, zero_tail, "CANNOT TELL"),
        (INNER, masked, "CANNOT TELL"),
        (INNER, copied, "CANNOT TELL"),
        (INNER, a_few_wrong, "CANNOT TELL"),
    ],
)
def test_one_tile_is_broken_only_with_neither_a_place_nor_an_explanation(at, fault, verdict):
    answer = Answer(dump_of(add, faults={at: fault}))
    assert (answer.verdict, answer.place) == (verdict, (f"AIV-{at[0]}", *at[1:]))


def test_the_other_half_of_a_double_buffer_is_stale_too():
    answer = Answer(dump_of(add, faults={LAST: lambda turn, desc, values: turn.calls[-6].values}))
    assert (answer.verdict, answer.place) == ("DIFFERENT", ("AIV-3", 3, 5))


def test_a_broken_tile_comes_before_one_in_doubt():
    answer = Answer(dump_of(add, faults={(0, 3, 1): a_few_wrong, INNER: stale}))
    assert (answer.verdict, answer.place) == ("DIFFERENT", ("AIV-1", 3, 2))


def test_a_rule_that_many_scattered_tiles_break_is_not_claimed():
    faults = {(core, 3, loop): garbage for core, loop in [(0, 1), (0, 4), (1, 2), (2, 3), (3, 1), (3, 2)]}
    assert Answer(dump_of(add, faults=faults)).verdict is None


def test_a_whole_core_that_breaks_a_rule_is_in_doubt():
    answer = Answer(dump_of(add, faults={(2, 3, loop): garbage for loop in range(6)}))
    assert (answer.verdict, answer.place) == ("CANNOT TELL", ("AIV-2", 3, 0))


def test_a_slight_error_is_never_blamed_on_a_tile():
    def slightly(turn, desc, values):
        return values * np.float32(1.0002)

    assert Answer(dump_of(add, faults={(0, 3, 1): slightly})).verdict is None
    assert Answer(dump_of(add, faults={(0, 3, 1): slightly, INNER: stale})).rows[3]["broken"] == 1


def accumulator(starts, *, with_outer_dump=False, size=64):
    def kernel(turn):
        is_first = not turn.loop or (turn.core, turn.loop) in starts
        if is_first and with_outer_dump:
            turn.dump(9, turn.random())
        turn.dump(2, turn.dump(1, turn.random(size)) + (0 if is_first else turn.previous(2)))

    return kernel


IRREGULAR = [(0, 2), (0, 7), (1, 3), (2, 5), (3, 1), (3, 6)]


@pytest.mark.parametrize(
    ("kernel", "condition"),
    [
        (accumulator([(core, 4) for core in range(4)]), "loop % 4 != 0"),
        (accumulator(IRREGULAR, with_outer_dump=True), "not new(d9)"),
        (accumulator(IRREGULAR[1:4], size=4), "(block != 2 or loop != 5)"),  # too few values for a search
    ],
)
def test_the_first_turn_of_a_series_is_left_out(kernel, condition):
    answer = Answer(dump_of(kernel, loops=8, data_type="f2"))
    assert answer.rules[2].endswith(condition)
    answer.assert_passes_again()


def test_a_running_value_is_only_in_doubt_if_records_were_lost():
    options = {"loops": 12, "faults": {(1, 2, 3): garbage}}
    assert Answer(dump_of(accumulator([]), **options)).verdict == "DIFFERENT"
    assert Answer(dump_of(accumulator([]), size=6144, **options)).verdict == "CANNOT TELL"


def test_a_running_maximum_that_a_mask_holds_back_is_not_stale():
    def kernel(turn):
        scores = turn.dump(1, turn.random(16, 8) + 4 * turn.loop)
        is_hidden = (np.arange(16) < 8) & ((turn.core, turn.loop) == (1, 2))
        turn.dump(2, np.maximum(turn.previous(2) if turn.loop else -9, np.where(is_hidden, -9, scores.max(axis=1))))

    assert Answer(dump_of(kernel)).verdict == "CANNOT TELL"


def test_values_that_could_prove_no_other_rule_leave_a_doubt():
    def two_values(turn, desc, values):
        return 7 + np.arange(64) % 2

    assert Answer(dump_of(add, faults={INNER: two_values})).verdict == "CANNOT TELL"


def test_the_one_turn_that_keeps_a_maximum_is_not_stale():
    def kernel(turn):
        values = turn.dump(1, turn.random())
        turn.dump(2, np.maximum(values, turn.previous(2)) if (turn.core, turn.loop) == (1, 2) else values)

    assert Answer(dump_of(kernel)).verdict == "CANNOT TELL"


def test_a_whole_stale_tile_is_no_running_value():
    def kernel(turn):
        turn.dump(3, np.exp(turn.dump(1, turn.random() + 4)))

    assert Answer(dump_of(kernel, faults={INNER: stale})).verdict == "DIFFERENT"


def test_a_maximum_over_more_values_than_were_dumped_is_not_broken():
    def kernel(turn):
        largest = turn.dump(1, turn.random(16, 8)).max(axis=1)
        turn.dump(2, largest + (turn.random(16) + 3) * ((turn.core, turn.loop) == (1, 2)))

    assert Answer(dump_of(kernel)).verdict == "CANNOT TELL"
