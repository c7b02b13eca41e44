"""What the shell offers after `--core`: the cores of the dumps that the line names so far."""

import os

import click

_PATIENCE = 1.0  # seconds; a long log is not read to its end


def complete_core(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    from dumpview.api.completion import cores_in

    # While an option lacks its value, click leaves the paths in `args`.
    words = [*ctx.args, *(ctx.params.get("paths") or ()), ctx.params.get("actual")]
    named = [os.path.expanduser(word) for word in words if isinstance(word, str)] or ["dump.bin"]
    cores = cores_in([path for path in named if os.path.isfile(path) or os.path.isdir(path)], seconds=_PATIENCE)
    kinds = dict.fromkeys(core.partition("-")[0] for core in cores) or ("AIC", "AIV")
    before, comma, last = incomplete.rpartition(",")
    return [before + comma + name for name in dict.fromkeys([*kinds, *cores]) if name.lower().startswith(last.lower())]
