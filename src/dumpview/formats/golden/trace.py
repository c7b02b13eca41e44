"""A trace, in memory and as a file. The file is a plain `.npz`, in which one more entry describes the steps in JSON."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_type_hints

import numpy as np

from dumpview.formats.golden.npy import read_npy
from dumpview.formats.golden.stored import Contents, Stored, short_reason
from dumpview.formats.golden.trace_notes import stored_notes, translatable_notes
from dumpview.io.writing import new_file
from dumpview.messages import COLON, Text, plural
from dumpview.model import dtypes
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError
from dumpview.model.steps import Step

INDEX = "dumpview_trace.npy"
_FORMAT, _VERSION = "dumpview trace", 1
_STEP_FIELDS = get_type_hints(Step)
_NUMPY_TYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}


class Trace:
    """The steps of a function, as `dumpview.trace` returns them. It serves wherever a golden does.

    `result` is what the function returned, and `notes` says what was left out. Iteration gives each step with its
    values, in the order in which they were computed.
    """

    def __init__(self, name: str, tensors: dict[str, Stored], notes: tuple[str, ...], result: Any) -> None:
        self.name, self.tensors, self.notes, self.result = name, tensors, notes, result

    def __len__(self) -> int:
        return len(self.tensors)

    def __iter__(self) -> Iterator[tuple[Step, Array]]:
        for stored in self.tensors.values():
            assert stored.step and stored.data_type
            data_type, data = stored.data_type, np.frombuffer(stored.data, "u1")
            raw = data_type.from_low_bits(data) if data_type.packed else data.view(data_type.storage)
            yield stored.step, data_type.array(raw).reshape(stored.shape)

    def __repr__(self) -> str:
        steps = plural(len(self), "1 step", "{count:,} steps")
        lines = [f"<Trace of {self.name}: {steps}>"]
        for key, stored in self.tensors.items():
            assert stored.step and stored.data_type
            kind = f"{stored.data_type.name}{list(stored.shape or ())}"
            lines.append(f"  {key:24} {kind:22} {stored.step.location}  {stored.step.text}")
        return "\n".join([*lines, *self.notes])

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the file that `dumpview trace` writes. Only an earlier trace is replaced without `force`."""
        write_trace(os.fspath(path), self.tensors.items(), self.notes, force)


def is_trace(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return INDEX in archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def write_trace(path: str, tensors: Iterable[tuple[str, Stored]], notes: Sequence[str], force: bool) -> int:
    """Return the number of steps."""
    steps = []
    with new_file(path, force or is_trace(path)) as staged, zipfile.ZipFile(staged, "w") as archive:
        for key, stored in tensors:
            assert stored.step and stored.data_type
            data_type = stored.data_type
            # A type that NumPy lacks is saved as its bits.
            dtype = data_type.name if data_type.name in _NUMPY_TYPES else f"u{data_type.itemsize}"
            _write_array(archive, f"{key}.npy", np.ndarray(stored.shape or (), dtype, stored.data))
            steps.append(
                {"key": key, "data_type": data_type.name, "is_result": stored.is_result, **stored.step._asdict()}
            )
        index = {"format": _FORMAT, "version": _VERSION, **stored_notes(notes), "steps": steps}
        _write_array(archive, INDEX, np.array(json.dumps(index).encode()))
    return len(steps)


def _write_array(archive: zipfile.ZipFile, name: str, array: Array) -> None:
    with archive.open(name, "w", force_zip64=True) as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.reshape(-1).view("u1").data)


def read_trace(archive: zipfile.ZipFile) -> Contents:
    tensors: dict[str | None, Stored] = {}
    try:
        with archive.open(INDEX) as file:
            index = json.loads(np.lib.format.read_array(file, allow_pickle=False).item())
        if index["format"] != _FORMAT or _checked(index, "version", int) < 1:
            raise ValueError(Text("it names another format"))
        if index["version"] > _VERSION:
            template = "it is a trace of version {version}, which needs a newer dumpview"
            raise InputError(Text(template, version=index["version"]))
        for entry in _checked(index, "steps", list):
            tensors[_checked(entry, "key", str)] = _read_step(archive, entry)
        notes = translatable_notes(_checked(index, "notes", list), index.get("note_templates", []))
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        why = type(error).__name__ + COLON + short_reason(error)
        raise InputError(Text("the trace is damaged ({why}); run dumpview trace again", why=why)) from None
    return Contents(tensors, notes=notes)


def _checked(entry: dict[str, Any], field: str, kind: Any) -> Any:
    if not isinstance(entry[field], kind):
        raise TypeError(Text("{field!r} has the wrong type", field=field))
    return entry[field]


def _read_step(archive: zipfile.ZipFile, entry: dict[str, Any]) -> Stored:
    step = Step(**{field: _checked(entry, field, kind) for field, kind in _STEP_FIELDS.items() if field in entry})
    member, data_type = archive.getinfo(f"{entry['key']}.npy"), dtypes.KNOWN[entry["data_type"]]
    with archive.open(member) as file:
        stored = read_npy(file, member.file_size)
    if not stored.data_type or stored.data_type.name not in (data_type.name, f"uint{8 * data_type.itemsize}"):
        raise ValueError(Text("{key!r} does not hold {data_type} values", key=entry["key"], data_type=data_type.name))
    if step.stacked != 1 and (stored.shape or ())[:1] != (step.stacked,):
        raise ValueError(Text("{key!r} is not a stack of {count} arrays", key=entry["key"], count=step.stacked))
    width, is_result = 1 if data_type.packed else None, _checked(entry, "is_result", bool)
    return stored._replace(data_type=data_type, width=width, step=step, is_result=is_result)
