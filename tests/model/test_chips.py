"""What `--chip` decides."""

import pytest

from dumpbuild import Stamped, workspace
from helpers import run


@pytest.mark.parametrize(("chip", "core", "mhz"), [("a2", "AIC-23", 50), ("a3", "AIC-23", 50), ("950", "AIC-1", 1000)])
def test_the_first_cube_slot_and_the_counters_rate(put, chip, core, mhz):
    path = put(workspace({73: [Stamped(1, 1000), Stamped(2, 3000)]}))
    (interval,) = run("timeline", path, "--chip", chip, "-f", "json").json["intervals"]
    assert (interval["core"], interval["us"]) == (core, 2000 / mhz)
