"""`dumpview diff dump.bin golden.npz`, with no other option, on six kernels tiled as people tile them."""

import pytest

from helpers import run
from scenarios import SCENARIOS

pytestmark = pytest.mark.long_after(3)
FROM_LOGS = (
    "add_relu-clean",
    "wide_softmax-clean",
    "wide_softmax-zeros",
    "layer_norm-one_value",
    "matmul-clean",
    "attention-garbage",
    "quantise-truncated",
)
CASES = [pytest.param(scenario, False, id=scenario.name) for scenario in SCENARIOS]
CASES += [pytest.param(s, True, id=f"{s.name}-log") for s in SCENARIOS if s.name in FROM_LOGS]


@pytest.mark.parametrize(("scenario", "as_log"), CASES)
def test_the_plain_command_gives_the_right_verdict(put, tmp_path, scenario, as_log):
    truth, dump = scenario.write(tmp_path, seed=1 if as_log else 0), tmp_path / "dump.bin"
    if as_log:
        dump = put(run("parse", dump, "-f", "cann").raw, "dump.log")
    done = run("diff", dump, tmp_path / "golden.npz", "-f", "json")
    result = done.json
    if not scenario.fault:
        assert (done.status, result["first"]) == (0, None)
        return
    assert done.status == 1
    assert {key: result["first"][key] for key in truth} == truth
    if scenario.pattern:
        assert scenario.pattern in [pattern["name"] for row in result["tensors"] for pattern in row["patterns"]]
