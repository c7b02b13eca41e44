"""Sorting and grouping narrow their columns, which must not change the result."""

import numpy as np
import pytest

from dumpview.model.columns import group_rows, stable_order


@pytest.mark.parametrize("values", [(0, 255), (0, 256), (1, 65535), (0, 65536), (-1, 255), (0, 1 << 32, 1 << 62), (7,)])
def test_many_rows_are_ordered_and_grouped_by_their_whole_values(values):
    column = np.random.default_rng(0).choice(values, 3000)
    listed = column.tolist()
    assert stable_order(column).tolist() == sorted(range(len(listed)), key=listed.__getitem__)
    distinct = list(dict.fromkeys(listed))
    firsts, group = group_rows(column)
    assert firsts.tolist() == [listed.index(value) for value in distinct]
    assert group.tolist() == [distinct.index(value) for value in listed]
