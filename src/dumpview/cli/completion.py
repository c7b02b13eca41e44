"""What the shell offers after `--core`: the cores of the dumps that the line names so far."""

import os
import time
from contextlib import suppress

import click

from dumpview.model.errors import DumpviewError

_PATIENCE = 1.0  # seconds; a long log is not read to its end


def _cores_in(paths: list[str]) -> list[str]:
    from dumpview.formats.inputs import Inputs
    from dumpview.formats.options import ReadOptions
    from dumpview.model.records import core_rank

    cores: set[str | None] = set()
    deadline = time.monotonic() + _PATIENCE

    def note(core: str | None) -> bool:
        cores.add(core)
        return False  # so a workspace's slots are read no further than their heads

    def watch(count: int) -> None:
        if time.monotonic() > deadline:
            raise DumpviewError

    with suppress(DumpviewError):
        for batch in Inputs(paths, ReadOptions(wants_core=note, on_progress=watch)):
            cores.update(record.core for record in (*batch.tensors.shared_fields, *batch.messages.shared_fields))
            cores.update(record.core for _, record in batch.others)
    return sorted((core for core in cores if core and core.replace("-", "").isalnum()), key=core_rank)


def complete_core(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    # While an option lacks its value, click leaves the paths in `args`.
    words = [*ctx.args, *(ctx.params.get("paths") or ()), ctx.params.get("actual")]
    named = [os.path.expanduser(word) for word in words if isinstance(word, str)] or ["dump.bin"]
    cores = _cores_in([path for path in named if os.path.isfile(path) or os.path.isdir(path)])
    kinds = dict.fromkeys(core.partition("-")[0] for core in cores) or ("AIC", "AIV")
    before, comma, last = incomplete.rpartition(",")
    return [before + comma + name for name in dict.fromkeys([*kinds, *cores]) if name.lower().startswith(last.lower())]
