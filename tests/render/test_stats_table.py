"""The table that `stats` prints."""

import numpy as np

from dumpbuild import Dumped, workspace
from helpers import run


def test_each_figure_stands_under_its_title(put):
    values = np.array([0, 0, 0, 0, -6, 12, *[np.nan] * 2, *[np.inf] * 3], "f4")
    titles, _, row = run("stats", put(workspace({0: [Dumped(7, values)]}))).out.splitlines()[-3:]
    shown = dict(zip(titles.split(), row.split(), strict=False))  # the histogram, which comes last, has gaps
    expected = {"core": "AIV-0", "desc": "7", "type": "float32", "dumps": "1", "count": "11", "min": "-6", "max": "12"}
    expected.update(mean="1", std=f"{np.std(values[:6]):.4g}", NaN="2", inf="3", zero="4")
    assert {title: shown[title] for title in expected} == expected
