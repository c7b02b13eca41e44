"""Telling by content what each side of a `diff` is: a dump, a golden, or plain arrays."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dumpview.api.reading import existing_paths
from dumpview.api.source import Source
from dumpview.formats.golden import signatures
from dumpview.formats.golden.reader import DumpWithoutRecords, Golden, from_memory, open_golden
from dumpview.formats.golden.results import is_trace, with_results
from dumpview.io.paths import STDIN
from dumpview.io.text import wide_encoding
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, ints
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import OptionError

_DUMP_AREA = 1 << 20  # the runtime's default for one core
_TILES_TRIED, _START_BYTES = 64, 16


def arrays_at(source: Source) -> Golden | None:
    """None for a dump, and for whatever may be the remains of one: its reader will say what is wrong with it."""
    arrays = open_golden(source.paths[0], None) if len(source.paths) == 1 else None
    if arrays is None or arrays.doubt:
        return None
    return None if is_lone_raw(arrays) and _is_text(arrays.tensors[None].data) else arrays


def is_lone_raw(arrays: Golden) -> bool:
    return None in arrays.tensors and arrays.is_raw


def _is_text(data: bytes | memoryview) -> bool:
    opening = bytes(data[: signatures.SAMPLE])
    if encoding := wide_encoding(opening):
        opening = opening.decode(encoding, "ignore").encode()
    return signatures.is_text(opening)


def may_be_blank_dump(arrays: Golden, golden: Golden) -> bool:
    """A dump that the kernel never wrote to is whole dump areas of zeros or garbage, far too many for the golden."""
    if not is_lone_raw(arrays):
        return False
    size = len(arrays.tensors[None].data)
    return size % _DUMP_AREA == 0 and all(size > len(stored.data) for stored in golden.tensors.values())


def open_others(actual: Source, others: Sequence[Any], forced: DataType | None) -> list[Golden] | list[Source]:
    """Each is a `Source`, a path, an array or a mapping of arrays. A trace is joined with the goldens beside it."""
    opened = [_open_other(actual, other, forced) for other in others]
    has_trace = any(isinstance(one, Golden) and is_trace(one) for one in opened)
    if len(opened) > 1 and not has_trace:
        opened = [_without_doubt(actual, one) for one in opened]
    goldens = [one for one in opened if isinstance(one, Golden)]
    dumps = [one for one in opened if isinstance(one, Source)]
    if goldens and dumps:
        raise OptionError(
            f"{name_of(dumps[0])} is a dump and {goldens[0].name} is a golden; "
            "name one dump and its goldens, or only the dumps of several runs. The kernel's source follows --source"
        )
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
        raise OptionError("only one of the two can come from standard input")
    for ours in set(actual.paths) - {STDIN}:
        for theirs in set(expected.paths) - {STDIN}:
            if Path(theirs).resolve() in (*Path(ours).resolve().parents, *Path(ours).absolute().parents):
                raise OptionError(f"the folder {theirs} holds {ours} itself; name a golden file, or another dump")


def refuse_the_same_file(partners: dict[str, str], actual: Source, expected: Source) -> None:
    """The same, where it shows only in the folders. Our JSON names the file that it was made from, which is fine."""
    if same_paths(actual, expected):
        return
    for theirs, ours in partners.items():
        found_there = ours.startswith(actual.paths) and theirs.startswith(expected.paths)
        if found_there and os.path.exists(ours) and os.path.exists(theirs) and os.path.samefile(ours, theirs):
            raise OptionError(f"{ours} is on both sides, and would be compared with itself")


def is_raw_golden(golden: Golden, rows: TensorRows, chosen: Array) -> bool:
    """Whether a file that looks like something else holds the numbers of a checkpoint all the same."""
    data = golden.tensors[None].data
    types = [golden.forced or dtypes.named(shared.data_type) for shared in rows.shared_fields]
    sizes = rows.count * rows.broadcast([data_type.itemsize for data_type in types])
    for some in (slice(None), chosen):
        for checkpoint in _checkpoint_numbers(rows.take(some)):
            if len(data) in np.bincount(checkpoint, sizes[some]):
                return True
    return _holds_starts_of_tiles(bytes(data), rows.take(chosen))


def _checkpoint_numbers(rows: TensorRows) -> list[Ints]:
    """Each row's checkpoint, once if descs make the checkpoints and once if labels do."""
    launches = index_of_each((shared.source, shared.launch) for shared in rows.shared_fields)
    labels = index_of_each(shared.label for shared in rows.shared_fields)
    launch = rows.broadcast([launches[shared.source, shared.launch] for shared in rows.shared_fields])
    label = rows.broadcast([labels[shared.label] for shared in rows.shared_fields])
    return [group_rows(launch, column)[1] for column in (rows.desc, label)]


def _holds_starts_of_tiles(data: bytes, rows: TensorRows) -> bool:
    """Padding and sampling change the size, but not the first values of a tile."""
    for row in np.unique(ints(np.linspace(0, len(rows) - 1, min(len(rows), _TILES_TRIED)))).tolist():
        tensor = rows.record(row)
        data_type = dtypes.named(tensor.data_type)
        start = data_type.to_bytes(tensor._raw[:_START_BYTES])[:_START_BYTES]
        varied = len(set(start)) > _START_BYTES // 2
        if varied and len(data) % data_type.itemsize == 0 and start in data:
            return True
    return False
