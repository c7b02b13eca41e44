"""What the heads of a launch show to be missing. Every core that takes part writes one, even an idle core."""

from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace

from dumpview.formats.device import codes
from dumpview.messages import Text, plural
from dumpview.model.chips import Chip

Shortfall = tuple[str, str | None]  # the message and the kind of a warning


class HeadCount:
    """Of one launch. Unused slots may hold the heads of an earlier launch, so the smallest claim is believed."""

    def __init__(self) -> None:
        self.heads = 0  # damaged ones too, which are reported as such
        self.claims: list[SimpleNamespace] = []  # the fields of each head that has a meta record, and of that

    def add(self, head: SimpleNamespace | None = None, meta: SimpleNamespace | None = None) -> None:
        self.heads += 1
        if head and meta:
            self.claims.append(SimpleNamespace(**vars(head), **vars(meta)))

    def shortfalls(self, chip: Chip, slots_in_input: int) -> Iterator[Shortfall]:
        yield from self._unread_records()
        if any(claim.mix for claim in self.claims):
            yield from self._missing_cores_of_mix(chip, slots_in_input)
        elif self.claims:
            yield from self._missing_cores(chip)

    def _unread_records(self) -> Iterator[Shortfall]:
        """A head says twice where its records end, and the other heads tell how the two should relate."""
        claims = [claim for claim in self.claims if claim.dump_addr]
        # Where each puts the start of the workspace on the device.
        starts = [one.dump_addr - (one.core + 1) * one.block_initial_space + one.block_remain_len for one in claims]
        counts = Counter(starts)
        usual = min(counts, key=lambda start: (-counts[start], start), default=0)
        for claim, start in zip(claims, starts, strict=True):
            if 0 < start - usual <= claim.block_remain_len:
                template = (
                    "{size} not read: in the DumpHead of slot {slot}, "
                    "dump_addr shows more written data than block_remain_len does"
                )
                size = plural(start - usual, "1 byte", "{count:,} bytes")
                yield Text(template, size=size, slot=claim.core), "incomplete"

    def _missing_cores(self, chip: Chip) -> Iterator[Shortfall]:
        declared = min(min(claim.block_dim, claim.total_block_num) for claim in self.claims)
        # A kernel can have more blocks than the workspace has slots.
        is_cube = self.claims[0].core >= chip.first_cube_slot
        slots = chip.slots - chip.first_cube_slot if is_cube else chip.first_cube_slot
        if self.heads < min(declared, slots):
            template = (
                "only {found} of {cores} cores in the dump: the others have no DumpHead, so nothing is known about "
                "them. The dump was cut short or damaged, or those cores never started"
            )
            yield Text(template, found=self.heads, cores=declared), "incomplete"

    def _missing_cores_of_mix(self, chip: Chip, slots_in_input: int) -> Iterator[Shortfall]:
        """`total_block_num` is unreliable here, so only an input that ends too early counts."""
        blocks = min(min(claim.block_dim for claim in self.claims), chip.slots - chip.first_cube_slot)
        if slots_in_input >= chip.first_cube_slot + blocks:
            return
        vector_slots = [claim.core for claim in self.claims if codes.META_CORE_TYPES.get(claim.core_type) == "AIV"]
        # With more vector cores than blocks, each block has two of them and a cube core.
        least = 3 * blocks if max(vector_slots, default=0) >= blocks else blocks
        if self.heads < least:
            template = (
                "only {found} of at least {cores} cores in the dump: the dump of this MIX kernel ends before the "
                "slots of the others, so nothing is known about them. Save the whole workspace"
            )
            yield Text(template, found=self.heads, cores=least), "incomplete"
        elif self.heads == len(vector_slots):
            template = (
                "the dump of this MIX kernel ends before the slots of the cube cores; "
                "if the kernel used cube cores, their records are missing"
            )
            yield Text(template), None
