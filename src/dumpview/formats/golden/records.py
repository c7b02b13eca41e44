"""Plain arrays as tensor records, for the commands that read dumps. Each key becomes a label."""

import os
from collections.abc import Iterator
from functools import partial

from dumpview.formats.golden.containers import read_contents
from dumpview.formats.golden.golden import Golden, without_suffix
from dumpview.formats.golden.stored import Stored
from dumpview.io.paths import File, open_stream
from dumpview.messages import Text, plural
from dumpview.model import dtypes
from dumpview.model.errors import InputError
from dumpview.model.names import short_list
from dumpview.model.records import Notice, Record, Tensor


def read_as_raw(type_name: str) -> str:
    return Text("no dump was found in it, so it is read as raw {data_type} numbers", data_type=type_name)


def array_records(file: File, folder: str | None, raw_type: dtypes.DataType | None) -> Iterator[Record]:
    """A single array is named after its file, by its path below the folder if there is one."""
    with open_stream(file) as stream:
        contents = read_contents(file, stream)
    source = file.name
    name = without_suffix(os.path.relpath(source, folder).replace(os.sep, "/")) if folder else os.path.basename(source)
    warning = partial(Notice, source=source, type="warning")
    if contents.passed_over:
        text = Text("skipped, because they are not tensors: {keys}", keys=short_list([*contents.passed_over]))
        yield warning(message=text)
    if contents.unread:
        text = Text("entries that may hold values were skipped: {keys}", keys=short_list([*contents.unread]))
        yield warning(kind="incomplete", message=text)
    for key, stored in contents.tensors.items():
        label = key or name
        if stored.shape is None:
            yield from _raw_records(source, label, stored, raw_type)
        elif stored.data_type is None:  # NumPy saves the types of ml_dtypes without their names
            guess = dtypes.KNOWN["bfloat16"] if stored.width == 2 else dtypes.BYTES
            if not raw_type:
                template = "{label} does not name its data type, so it is read as {data_type}; --as gives another type"
                yield warning(message=Text(template, label=label, data_type=guess.name))
            fits = raw_type and raw_type.itemsize == stored.width
            yield _tensor(source, label, stored._replace(forced=raw_type if fits else guess))
        else:
            yield _tensor(source, label, stored._replace(forced=raw_type) if stored.rounding else stored)


def _raw_records(source: str, label: str, stored: Stored, raw_type: dtypes.DataType | None) -> Iterator[Record]:
    if not raw_type:
        raise InputError(Text("no dump in it; if it holds raw numbers, give their type with --as"))
    yield Notice(source=source, type="warning", message=read_as_raw(raw_type.name))
    spare = len(stored.data) % raw_type.itemsize
    yield _tensor(source, label, Stored(stored.data[: len(stored.data) - spare], raw_type))
    if spare:
        message = plural(
            spare,
            "it ends with 1 byte of an incomplete {data_type} value",
            "it ends with {count:,} bytes of an incomplete {data_type} value",
            data_type=raw_type.name,
        )
        yield Notice(source=source, type="problem", message=message)


def _tensor(source: str, label: str, stored: Stored) -> Tensor:
    data_type, raw, shape = Golden(source, {label: stored}).values(label, dtypes.BYTES)
    tensor = Tensor(source=source, label=label, data_type=data_type.name, dump_size=len(raw), shape=shape, _raw=raw)
    tensor.rounding = stored.rounding
    return tensor
