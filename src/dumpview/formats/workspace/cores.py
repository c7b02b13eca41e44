"""Which core a slot belongs to. That depends on the chip, which nothing in a workspace names."""

from dumpview.model.chips import A2, ASCEND_950, Chip


def proven_chip(slot: int, core_type: str | None) -> Chip | None:
    """The only chip that has a core of this type in this slot, if there is only one."""
    if slot < A2.first_cube_slot:
        return None
    if core_type == "AIV" or slot >= A2.slots:
        return ASCEND_950
    if core_type == "AIC" and slot < ASCEND_950.first_cube_slot:
        return A2
    return None


def core_name(slot: int, core_type: str | None, chip: Chip) -> str:
    if slot < chip.first_cube_slot:
        # Inference cards have no cube slots: there slot n is core n, whatever its type.
        return f"{core_type or 'AIV'}-{slot}"
    if core_type == "AIV":
        return f"AIV-{slot}"
    return f"AIC-{slot - chip.first_cube_slot}"


def chip_of_slots(slots: set[int]) -> Chip:
    """The likeliest chip, where the types of the cores are not known."""
    high = [slot for slot in slots if slot >= A2.first_cube_slot]
    return ASCEND_950 if high and (max(high) >= A2.slots or min(high) == ASCEND_950.first_cube_slot) else A2
