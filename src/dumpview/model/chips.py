"""What differs between the chips."""

from typing import NamedTuple

from dumpview.model.errors import not_one_of


class Chip(NamedTuple):
    first_cube_slot: int
    slots: int
    counter_mhz: int


A2 = Chip(first_cube_slot=50, slots=75, counter_mhz=50)
ASCEND_950 = Chip(first_cube_slot=72, slots=108, counter_mhz=1000)
CHIPS = {"a2": A2, "a3": A2, "950": ASCEND_950}


def chip_named(name: str | None) -> Chip | None:
    if name is not None and name.lower() not in CHIPS:
        raise not_one_of("chip", name, CHIPS)
    return None if name is None else CHIPS[name.lower()]


class Capacity(NamedTuple):
    """What a kernel can use. The figures are unchecked, but for 20 cube cores on a 910B and 28 on a 950."""

    cube_cores: tuple[int, ...]  # of each model that the name may stand for; a cube core comes with two vector cores
    memory_rate: float | None  # bytes a second that all cores share, without the L2 cache


# By the start of the name, the more exact first.
_CAPACITIES = {
    "910b1": Capacity((24,), 1.6e12),
    "910b2": Capacity((24,), 1.6e12),
    "910b3": Capacity((20,), 1.6e12),
    "910b4": Capacity((20,), 0.8e12),
    "910b": Capacity((20, 24), 1.6e12),
    "910_93": Capacity((20, 24), 1.6e12),
    "950": Capacity((28, 32, 36), None),
    "310p": Capacity((8,), None),
}


def capacity_of(name: str) -> Capacity | None:
    """From a name such as `Ascend910B3`. None for a chip that we do not know."""
    model = name.lower().removeprefix("ascend")
    return next((capacity for start, capacity in _CAPACITIES.items() if model.startswith(start)), None)
