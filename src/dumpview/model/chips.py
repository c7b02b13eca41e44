"""What differs between the chips."""

from typing import NamedTuple

from dumpview.model.errors import OptionError


class Chip(NamedTuple):
    first_cube_slot: int
    slots: int
    counter_mhz: int


A2 = Chip(first_cube_slot=50, slots=75, counter_mhz=50)
ASCEND_950 = Chip(first_cube_slot=72, slots=108, counter_mhz=1000)
CHIPS = {"a2": A2, "a3": A2, "950": ASCEND_950}


def chip_named(name: str | None) -> Chip | None:
    if name is not None and name.lower() not in CHIPS:
        raise OptionError(f"chip: {name!r} is none of {', '.join(CHIPS)}")
    return None if name is None else CHIPS[name.lower()]
