"""Plain arrays as tensor records, for the commands that read dumps. Each key becomes a label."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from dumpview.formats.golden.containers import read_contents
from dumpview.formats.golden.golden import Golden, without_suffix
from dumpview.formats.golden.stored import Stored
from dumpview.io.paths import File, open_stream
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.columns import ints
from dumpview.model.errors import InputError
from dumpview.model.names import counted, short_list
from dumpview.model.records import Notice, Tensor


def read_as_raw(type_name: str) -> str:
    return f"no dump was found in it, so it is read as raw {type_name} numbers"


class ArrayReader:
    def __init__(self, file: File, folder: str | None, raw_type: dtypes.DataType | None) -> None:
        self._file, self._source, self._folder, self._raw_type = file, file.name, folder, raw_type

    def read(self) -> Iterator[Batch]:
        with open_stream(self._file) as stream:
            contents = read_contents(self._file, stream)
        if contents.passed_over:
            yield self._notice("warning", f"passed over, as they are no tensors: {short_list([*contents.passed_over])}")
        if contents.unread:
            text = Text("entries that may hold values were passed over: {keys}", keys=short_list([*contents.unread]))
            yield Batch.of([Notice(source=self._source, type="warning", kind="incomplete", message=text)])
        for key, stored in contents.tensors.items():
            label = key or self._file_label()
            if stored.shape is None:
                yield from self._raw(label, stored)
            elif stored.data_type is None:
                yield from self._void(label, stored)
            else:
                yield self._tensor(label, stored._replace(forced=self._raw_type) if stored.rounding else stored)

    def _file_label(self) -> str:
        if self._folder:
            return without_suffix(os.path.relpath(self._source, self._folder).replace(os.sep, "/"))
        return os.path.basename(self._source)

    def _raw(self, label: str, stored: Stored) -> Iterator[Batch]:
        if not self._raw_type:
            raise InputError("no dump in it; if it holds raw numbers, give their type with --as")
        name = self._raw_type.name
        yield self._notice("warning", read_as_raw(name))
        spare = len(stored.data) % self._raw_type.itemsize
        yield self._tensor(label, Stored(stored.data[: len(stored.data) - spare], self._raw_type))
        if spare:
            yield self._notice("problem", f"it ends with {counted(spare, 'byte')} of an unfinished {name}")

    def _void(self, label: str, stored: Stored) -> Iterator[Batch]:
        """NumPy saves the types of ml_dtypes without their names."""
        data_type = dtypes.KNOWN["bfloat16"] if stored.width == 2 else dtypes.BYTES
        if self._raw_type and self._raw_type.itemsize == stored.width:
            data_type = self._raw_type
        elif not self._raw_type:
            yield self._notice("warning", f"{label} names no type, and is read as {data_type.name}; --as gives another")
        yield self._tensor(label, stored._replace(forced=data_type))

    def _tensor(self, label: str, stored: Stored) -> Batch:
        data_type, raw, shape = Golden(self._source, {label: stored}).values(label, dtypes.BYTES)
        tensor = Tensor(
            source=self._source, label=label, data_type=data_type.name, dump_size=len(raw), shape=shape, _raw=raw[:0]
        )
        tensor.rounding = stored.rounding
        data: Any = raw.view("u1").data.toreadonly()  # put in afterwards, because `Batch.of` would copy it
        return Batch(replace(Batch.of([tensor]).tensors, data=data, count=ints([len(raw)])))

    def _notice(self, level: Literal["problem", "warning"], message: str) -> Batch:
        return Batch.of([Notice(source=self._source, type=level, message=message)])
