"""Joins and growing columns against plain Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dumpview.model import joins
from dumpview.model.columns import GrowingColumn, gathered
from dumpview.model.joins import NO_ROW, Coder, SortedKeys, order_by, sums_before

SMALL = st.integers(0, 5)
PAIRS = st.lists(st.tuples(SMALL, SMALL), max_size=30)


def columns(pairs):
    return np.array(pairs, np.int64).reshape(-1, 2).T


@given(PAIRS)
def test_sums_before(pairs):
    keys, amounts = columns(pairs)
    earlier = [[amount for other, amount in pairs[:row] if other == key] for row, (key, _) in enumerate(pairs)]
    assert sums_before(keys).tolist() == list(map(len, earlier))
    assert sums_before(keys, amounts).tolist() == list(map(sum, earlier))


@given(PAIRS, PAIRS)
def test_finding_rows_by_key(rows, asked):
    def in_order(key):
        return sorted((row for row in range(len(rows)) if rows[row][0] == key), key=lambda row: rows[row][1])

    index = SortedKeys(*columns(rows))
    assert index.nth(*columns(asked)).tolist() == [[*in_order(key), *[NO_ROW] * 6][n] for key, n in asked]
    latest = [[NO_ROW, *(row for row in in_order(key) if rows[row][1] <= time)][-1] for key, time in asked]
    assert index.latest(*columns(asked)).tolist() == latest


@pytest.mark.parametrize("mixer", [joins._MIXER, np.uint64(1)], ids=["usual", "colliding"])
@given(PAIRS, PAIRS)
def test_codes_hold_across_pieces(monkeypatch, mixer, first, second):
    monkeypatch.setattr(joins, "_MIXER", mixer)
    coder = Coder()
    codes = [*coder.codes(*columns(first)), *coder.codes(*columns(second))]
    assert [coder.keys[code] for code in codes] == first + second
    assert coder.keys == list(dict.fromkeys(first + second))


@given(st.lists(SMALL, max_size=30), st.randoms())
def test_the_first_among_some_rows(keys, random):
    among, asked = random.sample(range(len(keys)), len(keys) // 2), [*range(7), 256, -256]
    found = SortedKeys(np.array(keys, np.uint8), among=np.array(among, np.int32)).first(np.array(asked))
    assert found.tolist() == [next((row for row in among if keys[row] == key), NO_ROW) for key in asked]


def test_the_order_of_long_columns_that_are_sorted_in_fewer_bits():
    first, second = np.random.default_rng(0).integers(0, [[300], [1 << 40]], (2, 2000))
    assert order_by(first, second).tolist() == sorted(range(2000), key=lambda row: (first[row], second[row]))


def test_a_column_widens_and_leaves_earlier_views_alone():
    column = GrowingColumn(np.uint8)
    column.extend(np.array([1, 2], np.uint8))
    earlier = column.values
    column.extend(np.array([70000], np.uint32))
    assert (earlier.tolist(), column.values.tolist()) == ([1, 2], [1, 2, 70000])


def test_gathered_columns_have_the_types_of_the_first_part():
    whole = gathered([{"a": np.zeros(0, np.int32)}, {"a": np.arange(2)}, {"a": np.arange(3)}])["a"]
    assert (whole.dtype, whole.tolist()) == (np.int32, [0, 1, 0, 1, 2])
