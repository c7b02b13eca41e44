"""Short spellings for lists of numbers and cores, in the form that the filters take."""

import re
from collections.abc import Iterable
from itertools import groupby

from dumpview.records import Tensor, core_rank

_MOST_SHOWN = 12
TENSOR_KEY = re.compile(r".*desc[0-9]+_loop[0-9]+")


def _runs(numbers: Iterable[int]) -> list[str]:
    runs = []
    for _, pairs in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        runs.append(f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]))
    return runs


def short_list(items: list[str]) -> str:
    more = len(items) - _MOST_SHOWN
    return ", ".join(items[:_MOST_SHOWN]) + (f" and {more} more" if more > 0 else "")


def number_list(numbers: Iterable[int]) -> str:
    """`0..3, 7`"""
    return short_list(_runs(numbers))


def core_list(cores: Iterable[str | None]) -> str:
    """`AIC-0, AIV-0..3`"""
    items: list[str] = []
    for kind, ranked in groupby(sorted(set(cores), key=core_rank), lambda core: core_rank(core)[0]):
        if kind < 2:
            items += [f"{('AIC', 'AIV')[kind]}-{run}" for run in _runs(core_rank(core)[1] for core in ranked)]
        else:
            items += sorted(core or "an unnamed core" for core in ranked)
    return short_list(items)


def counted(count: int, noun: str) -> str:
    """`1 core`, `2,048 values`"""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def checkpoint_name(desc: int | None, label: str | None) -> str:
    """`desc 5`, `desc 5 (scores)`, `input.0`"""
    return label or "a tensor" if desc is None else f"desc {desc}" + f" ({label})" * bool(label)


def place_name(
    source: str | None, launch: int | None, core: str | None, desc: int | None, label: str | None, loop: int | None
) -> str:
    """`launch 1, core AIV-0, desc 5 (scores), loop 2`, with what is known and worth saying."""
    parts = [source, launch and f"launch {launch}", core and f"core {core}"]
    parts += [checkpoint_name(desc, label)] * (desc is not None or bool(label))
    parts += [f"loop {loop}"] * (loop is not None and (desc is not None or loop > 0))
    return ", ".join(str(part) for part in parts if part)


def file_safe(name: str) -> str:
    """Text from a dump as one part of a path, which can lead nowhere else."""
    return re.sub(r"[^\w.+-]|^[.-]|\.$", "_", name[:50])


def tensor_key(tensor: Tensor) -> str:
    """`AIV-0_desc5_loop2`, with the launch in front from the second on, and the label behind."""
    parts = [tensor.launch and f"launch{tensor.launch}", tensor.core and file_safe(tensor.core)]
    parts += [f"desc{tensor.desc}"] * (tensor.desc is not None)
    parts += [f"loop{tensor.loop}"] * (tensor.desc is not None or tensor.loop > 0 or not tensor.label)
    return "_".join(str(part) for part in (*parts, tensor.label and file_safe(tensor.label)) if part)
