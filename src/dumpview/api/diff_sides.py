"""Telling by content what each side of a `diff` is: a dump, a golden, or plain arrays."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dumpview.api.reading import existing_paths
from dumpview.api.source import Source
from dumpview.formats.golden.reader import DumpWithoutRecords, Golden, from_memory, open_golden
from dumpview.formats.golden.results import with_results
from dumpview.io.paths import OPENING, STDIN
from dumpview.io.text import is_text
from dumpview.messages import Text
from dumpview.model.dtypes import DataType
from dumpview.model.errors import OptionError

_DUMP_AREA = 1 << 20  # the runtime's default for one core


def arrays_at(source: Source) -> Golden | None:
    """None for a dump, and for whatever may be the remains of one: its reader will say what is wrong with it."""
    arrays = open_golden(source.paths[0], None) if len(source.paths) == 1 else None
    if arrays is None or arrays.doubt:
        return None
    return None if is_lone_raw(arrays) and is_text(bytes(arrays.tensors[None].data[:OPENING])) else arrays


def is_lone_raw(arrays: Golden) -> bool:
    return None in arrays.tensors and arrays.is_raw


def may_be_blank_dump(arrays: Golden, golden: Golden) -> bool:
    """A dump that the kernel never wrote to is whole dump areas of zeros or garbage, far too many for the golden."""
    if not is_lone_raw(arrays):
        return False
    size = len(arrays.tensors[None].data)
    return size % _DUMP_AREA == 0 and all(size > len(stored.data) for stored in golden.tensors.values())


def open_others(actual: Source, others: Sequence[Any], forced: DataType | None) -> list[Golden] | list[Source]:
    """Each is a `Source`, a path, an array or a mapping of arrays. A trace is joined with the goldens beside it."""
    opened = [_open_other(actual, other, forced) for other in others]
    has_trace = any(isinstance(one, Golden) and one.has_steps for one in opened)
    if len(opened) > 1 and not has_trace:
        opened = [_without_doubt(actual, one) for one in opened]
    goldens = [one for one in opened if isinstance(one, Golden)]
    dumps = [one for one in opened if isinstance(one, Source)]
    if goldens and dumps:
        template = (
            "{dump} is a dump and {golden} is a golden; name one dump and its goldens, or only the dumps of several "
            "runs. To name the kernel's source, use --source"
        )
        raise OptionError(Text(template, dump=name_of(dumps[0]), golden=goldens[0].name))
    return [with_results(goldens)] if has_trace else goldens or dumps


def _open_other(actual: Source, other: Any, forced: DataType | None) -> Source | Golden:
    if isinstance(other, str | os.PathLike):
        source = replace(actual, paths=existing_paths(other), binaries=None)  # it may have run another build
        _refuse_overlap(actual, source)
        return open_golden(source.paths[0], forced) or source
    if isinstance(other, Source):
        _refuse_overlap(actual, other)
        return replace(other, as_type=actual.as_type)
    return from_memory(other, forced)


def _without_doubt(actual: Source, other: Source | Golden) -> Source | Golden:
    if isinstance(other, Source) or not other.doubt:
        return other
    if isinstance(other.doubt, DumpWithoutRecords):
        return replace(actual, paths=(other.name,))
    raise other.doubt


def name_of(source: Source) -> str:
    return ", ".join(source.paths)


def same_paths(actual: Source, expected: Source) -> bool:
    return list(map(os.path.realpath, actual.paths)) == list(map(os.path.realpath, expected.paths))


def _refuse_overlap(actual: Source, expected: Source) -> None:
    """A dump that is compared with itself by mistake would always pass."""
    if STDIN in actual.paths and STDIN in expected.paths:
        raise OptionError(Text("only one of the two can come from standard input"))
    for ours in set(actual.paths) - {STDIN}:
        for theirs in set(expected.paths) - {STDIN}:
            if Path(theirs).resolve() in (*Path(ours).resolve().parents, *Path(ours).absolute().parents):
                template = "the folder {theirs} holds {ours} itself; name a golden file, or another dump"
                raise OptionError(Text(template, theirs=theirs, ours=ours))


def refuse_the_same_file(partners: dict[str, str], actual: Source, expected: Source) -> None:
    """The same, where it shows only in the folders. Our JSON names the file that it was made from, which is fine."""
    if same_paths(actual, expected):
        return
    for theirs, ours in partners.items():
        found_there = ours.startswith(actual.paths) and theirs.startswith(expected.paths)
        if found_there and os.path.exists(ours) and os.path.exists(theirs) and os.path.samefile(ours, theirs):
            raise OptionError(Text("{path} is on both sides, and would be compared with itself", path=ours))
