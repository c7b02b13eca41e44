"""What shell completion needs to know of an input."""

import time
from collections.abc import Sequence
from contextlib import suppress

from dumpview.formats.inputs import Inputs
from dumpview.formats.options import ReadOptions
from dumpview.model.errors import DumpviewError
from dumpview.model.records import core_rank


def cores_in(paths: Sequence[str], *, seconds: float) -> list[str]:
    """The cores that are met within this time, and whose names are safe to hand to a shell."""
    cores: set[str | None] = set()
    deadline = time.monotonic() + seconds

    def note_core(core: str | None) -> bool:
        cores.add(core)
        return False  # so a workspace's slots are read no further than their heads

    def stop_when_late(count: int) -> None:
        if time.monotonic() > deadline:
            raise DumpviewError

    with suppress(DumpviewError):
        for batch in Inputs(paths, ReadOptions(wants_core=note_core, on_progress=stop_when_late)):
            cores.update(record.core for record in (*batch.tensors.shared_fields, *batch.messages.shared_fields))
            cores.update(record.core for _, record in batch.others)
    return sorted((core for core in cores if core and core.replace("-", "").isalnum()), key=core_rank)
