"""Which intervals `timeline` counts, and how it sums them up."""

from dumpbuild import Stamped, workspace
from helpers import run


def stamps(*cycles):
    return [Stamped(70001 + number, cycle) for number, cycle in enumerate(cycles)]


def test_cube_and_vector_cores_have_rows_of_their_own(put):
    path = put(workspace({0: stamps(1000, 1100), 1: stamps(1000, 1300), 50: stamps(1000, 6000)}))
    rows = run("timeline", path, "--clock-mhz", 100, "-f", "json").json["summary"]
    keys = ("slowest_core", "cores", "min", "mean", "max", "mean_us")
    assert [[row[key] for key in keys] for row in rows] == [
        ["AIC-0", 1, 5000, 5000, 5000, 50],
        ["AIV-1", 2, 100, 200, 300, 2],
    ]


def test_no_interval_spans_a_counter_that_runs_backwards(put):
    done = run("timeline", put(workspace({0: stamps(500, 600, 100, 130)})), "-f", "json")
    assert [row["cycles"] for row in done.json["intervals"]] == [100, 30]
    assert "backwards in 1 place" in done.err
