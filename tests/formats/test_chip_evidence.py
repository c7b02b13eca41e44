"""A reader names the chip only when the bytes prove it, and then whichever cores are wanted."""

import pytest

from dumpbuild import Stamped, ring_file, workspace
from dumpview.formats.device.schemas import RingHead
from dumpview.formats.inputs import Inputs
from dumpview.formats.options import ReadOptions
from dumpview.model.chips import A2, ASCEND_950


def chips(path, wanted=True):
    return {batch.chip for batch in Inputs([str(path)], ReadOptions(wants_core=lambda core: wanted))} - {None}


@pytest.mark.parametrize("wanted", [True, False])
@pytest.mark.parametrize("calls", [[], [Stamped(7, 1)]], ids=["idle", "busy"])
@pytest.mark.parametrize(
    ("slots", "kind", "proven"),
    [
        ([0, 49], "AIV", set()),
        ([0, 50], "AIV", {ASCEND_950}),
        ([50, 72], "AIC", {A2}),
        ([72], "AIC", {ASCEND_950}),
        ([73], "AIC", set()),
        ([73, 75], "AIC", {ASCEND_950}),
    ],
)
def test_slots_prove_the_chip(put, slots, kind, proven, calls, wanted):
    assert chips(put(workspace(dict.fromkeys(slots, calls), kind=kind)), wanted) == proven


@pytest.mark.parametrize(("cores", "proven"), [(72, {A2}), (75, {A2}), (8, set())])
def test_the_number_of_physical_cores_proves_the_chip(put, cores, proven):
    data = bytearray(ring_file([Stamped(7, 1)]))
    data[RingHead.offset_of("physical_cores")] = cores
    assert chips(put(bytes(data))) == proven
