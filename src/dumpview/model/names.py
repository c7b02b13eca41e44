"""How numbers, cores and places are named in messages and file names. Lists take the form that the filters take."""

import re
import zlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from dumpview.messages import OR, Text, joined
from dumpview.model.records import CUBE, VECTOR, Tensor, core_rank

_MOST_SHOWN = 12
_CORE_PREFIXES = {CUBE: "AIC", VECTOR: "AIV"}
TENSOR_KEY = re.compile(r".*desc[0-9]+_loop[0-9]+")


def _ranges(numbers: Iterable[int]) -> list[str]:
    spans: list[list[int]] = []
    for number in sorted(set(numbers)):
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return [str(first) if first == last else f"{first}..{last}" for first, last in spans]


def short_list(items: list[str], most: int = _MOST_SHOWN, separator: str = ", ") -> str:
    shown, more = joined(items[:most], separator), len(items) - most
    return Text("{items} and {more} more", items=shown, more=more) if more > 0 else shown


def number_list(numbers: Iterable[int]) -> str:
    """`0..3, 7`"""
    return short_list(_ranges(numbers))


def core_list(cores: Iterable[str | None]) -> str:
    """`AIC-0, AIV-0..3`"""
    items: list[str] = []
    for kind, alike in groupby(sorted(set(cores), key=core_rank), lambda core: core_rank(core).kind):
        if kind in _CORE_PREFIXES:
            items += [f"{_CORE_PREFIXES[kind]}-{span}" for span in _ranges(core_rank(core).number for core in alike)]
        else:
            items += sorted(core or Text("an unnamed core") for core in alike)
    return short_list(items)


def plural(count: int, noun: str) -> str:
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """`1 core`, `2,048 values`, for the profilers, whose messages are not translated."""
    return f"{count:,} {plural(count, noun)}"


def checkpoint_name(desc: int | None, label: str | None) -> str:
    """`desc 5`, `desc 5 (scores)`, `input.0`"""
    if desc is None:
        return label or Text("a tensor")
    return f"desc {desc} ({label})" if label else f"desc {desc}"


def place_name(
    source: str | None, launch: int | None, core: str | None, desc: int | None, label: str | None, loop: int | None
) -> str:
    """`launch 1, core AIV-0, desc 5 (scores), loop 2`, with what is known and worth saying."""
    parts = [source] if source else []
    if launch:
        parts.append(f"launch {launch}")
    if core:
        parts.append(Text("core {core}", core=core))
    if desc is not None or label:
        parts.append(checkpoint_name(desc, label))
    if loop is not None and (desc is not None or loop > 0):
        parts.append(Text("loop {loop}", loop=loop))
    return joined(parts)


@lru_cache(maxsize=1024)
def short_location(location: str | None) -> str:
    """For a table's cell, `op_kernel/add.cpp:11 or op_kernel/add.cpp:14` becomes `add.cpp:11 or 14`."""
    places = [one.rpartition("/")[2].rpartition(":") for one in location.split(" or ")] if location else []
    files = groupby(places, lambda place: place[0])
    names = [f"{file}:{line}" if at == 0 else line for file, lines in files for at, (_, _, line) in enumerate(lines)]
    return names[0] if len(names) == 1 else joined(names, OR)


def cut_to_bytes(name: str, most: int) -> str:
    """A name that is too long in UTF-8 is cut between characters, and ends in a checksum of all of it."""
    encoded = name.encode()
    if len(encoded) <= most:
        return name
    checksum = f"~{zlib.crc32(encoded):08x}"
    return encoded[: most - len(checksum)].decode(errors="ignore") + checksum


@lru_cache(maxsize=1024)
def file_safe(name: str, most_bytes: int = 150) -> str:
    """Text from a dump as one part of a path, which can lead nowhere else."""
    return cut_to_bytes(re.sub(r"[^\w.+-]|^[.-]|\.$", "_", name[:50]), most_bytes)


def tensor_key(tensor: Tensor) -> str:
    """`AIV-0_desc5_loop2`, with the launch in front from the second on, and the label behind."""
    parts = [f"launch{tensor.launch}"] if tensor.launch else []
    if tensor.core:
        parts.append(file_safe(tensor.core))
    if tensor.desc is not None:
        parts.append(f"desc{tensor.desc}")
    if tensor.desc is not None or tensor.loop > 0 or not tensor.label:
        parts.append(f"loop{tensor.loop}")
    if tensor.label:
        parts.append(file_safe(tensor.label))
    return "_".join(parts)
