"""What the heads of a launch show to be missing. Every core that takes part writes one, even an idle core."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.model.chips import Chip
from dumpview.model.names import counted


class Claim(NamedTuple):
    """What one head and its meta record say of the launch."""

    slot: int
    core_type: str | None
    block_dim: int
    total_block_num: int
    mix: bool
    free: int  # bytes
    image_address: int | None  # on the device, as it follows from `dump_addr` and the bytes used


class Shortfall(NamedTuple):
    message: str
    proven: bool = True


@dataclass
class HeadCount:
    """Of one launch. Unused slots may hold the heads of an earlier launch, so the smallest claim is believed."""

    heads: int = 0  # damaged ones too, which are reported as such
    claims: list[Claim] = field(default_factory=list)

    def shortfalls(self, chip: Chip, slots_in_input: int) -> Iterator[Shortfall]:
        yield from self._unread_records()
        if missing := self._missing_cores(chip, slots_in_input):
            yield missing

    def _unread_records(self) -> Iterator[Shortfall]:
        """A head says twice where its records end, and the other heads tell how the two should relate."""
        addresses = Counter(claim.image_address for claim in self.claims if claim.image_address is not None)
        usual = min(addresses, key=lambda address: (-addresses[address], address), default=0)
        for claim in self.claims:
            if claim.image_address is not None and 0 < (unread := claim.image_address - usual) <= claim.free:
                yield Shortfall(
                    f"{counted(unread, 'byte')} not read: in the head of slot {claim.slot}, dump_addr says that "
                    "more was written than block_remain_len does"
                )

    def _missing_cores(self, chip: Chip, slots_in_input: int) -> Shortfall | None:
        if not self.claims:
            return None
        if any(claim.mix for claim in self.claims):
            return self._shortfall_of_mix(chip, slots_in_input)
        declared = min(min(claim.block_dim, claim.total_block_num) for claim in self.claims)
        # A kernel can have more blocks than the workspace has slots.
        is_cube = self.claims[0].slot >= chip.first_cube_slot
        room = chip.slots - chip.first_cube_slot if is_cube else chip.first_cube_slot
        if self.heads >= min(declared, room):
            return None
        return Shortfall(
            f"{self.heads} of {declared} cores: the others have no head here, so nothing is known of them. "
            "The dump was cut or damaged, or those cores never started"
        )

    def _shortfall_of_mix(self, chip: Chip, slots_in_input: int) -> Shortfall | None:
        """`total_block_num` is unreliable here, so only an input that ends too early counts."""
        blocks = min(min(claim.block_dim for claim in self.claims), chip.slots - chip.first_cube_slot)
        if slots_in_input >= chip.first_cube_slot + blocks:
            return None
        vector_slots = [claim.slot for claim in self.claims if claim.core_type == "AIV"]
        has_cube = len(vector_slots) < len(self.claims)
        # With more vector cores than blocks, each block has two of them and a cube core.
        least = 3 * blocks if max(vector_slots, default=0) >= blocks else blocks
        if self.heads < least:
            return Shortfall(
                f"{self.heads} of at least {least} cores: the dump of this MIX kernel ends before the slots of "
                "the others, so nothing is known of them"
            )
        if not has_cube and self.heads == len(self.claims):
            text = "the dump of this MIX kernel ends before the cube cores' slots; if it used any, they are missing"
            return Shortfall(text, proven=False)
        return None
