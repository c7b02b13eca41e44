"""The tensors that a dump should equal, from one file or joined from several."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dumpview.formats.golden.stored import Stored
from dumpview.io.compression import without_compression_suffix
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.dtypes import Array, DataType
from dumpview.model.errors import InputError
from dumpview.model.records import Tensor
from dumpview.model.rounding import relative_error

_LEAST_BITS = 1 << 13  # a smaller int16 has the bits of a bfloat16 between 0 and 1e-19, or below -1e19
_MASK_BITS = (0, -128, -129)  # zero, minus infinity and the lowest bfloat16


class Golden(NamedTuple):
    name: str
    tensors: dict[str | None, Stored]  # a single tensor has the key None
    forced: DataType | None = None
    # Raw numbers can look like anything. This is why the file is unreadable, unless it has the size that fits.
    doubt: InputError | None = None
    passed_over: list[str] = []  # noqa: RUF012 (never changed). Files and entries that are no arrays.
    unread: tuple[str, ...] = ()  # of those, those that may hold values all the same
    notes: tuple[str, ...] = ()  # sentences on what a trace left out, and on a script that failed

    @property
    def is_raw(self) -> bool:
        return any(map(self.is_raw_at, self.tensors))

    @property
    def has_steps(self) -> bool:
        """Whether it is a trace, or is joined with one."""
        return any(stored.step for stored in self.tensors.values())

    def is_raw_at(self, key: str | None) -> bool:
        return self.tensors[key].shape is None

    def as_batch(self, raw_type: DataType) -> Batch:
        """Each key becomes a label. `raw_type` is for bytes that name no type."""
        tensors = []
        for key in self.tensors:
            data_type, raw, shape = self.values(key, raw_type)
            kind: dict[str, Any] = {"data_type": data_type.name, "dump_size": len(raw), "shape": shape or None}
            kind["rounding"] = self.tensors[key].rounding
            tensors.append(Tensor(source=self.name, label=key or os.path.basename(self.name), **kind, _raw=raw))
        return Batch.of(tensors)

    def values(self, key: str | None, dumped: DataType) -> tuple[DataType, Array, tuple[int, ...] | None]:
        """Its type, raw values and shape, when it is held against tensors of the type `dumped`."""
        stored = self.tensors[key]
        place = self.name if key is None else Text("{file}, key {key!r}", file=self.name, key=key)
        if stored.rounding:
            return *_text_as(stored, stored.forced or self.forced, dumped, place), stored.shape
        data_type = stored.forced or self.forced or _type_against(stored, dumped)
        if data_type is None:
            raise InputError(Text("{place}: it does not name its data type; give it with --golden-type", place=place))
        if len(stored.data) % data_type.itemsize:
            template = "{place}: its {size:,} bytes are not a whole number of {data_type} values; {hint}"
            hint = Text(
                "either the type is wrong, or the file is cut short"
                if stored.forced or self.forced
                else "give its data type with --golden-type"
            )
            raise InputError(Text(template, place=place, size=len(stored.data), data_type=data_type.name, hint=hint))
        if stored.width == 1 and data_type.packed:  # ml_dtypes keeps one to a byte
            raw = data_type.from_low_bits(np.frombuffer(stored.data, "u1"))
        else:
            raw = data_type.from_bytes(stored.data)
        return data_type, raw, stored.shape if stored.shape and math.prod(stored.shape) == len(raw) else None


def _type_against(stored: Stored, dumped: DataType) -> DataType | None:
    if stored.data_type is None:
        if stored.width in (None, dumped.itemsize):
            return dumped
        return dtypes.KNOWN["bfloat16"] if stored.width == 2 else None
    numpy_lacks_it = dumped.kind == "float" and dumped.storage.kind == "u"
    is_view = stored.data_type.name in (f"uint{8 * dumped.itemsize}", f"int{8 * dumped.itemsize}")
    if numpy_lacks_it and is_view and not _holds_small_integers(stored):
        return dumped  # the only way that plain NumPy can save bfloat16 or an 8-bit float
    return stored.data_type


def _holds_small_integers(stored: Stored) -> bool:
    """Return whether an int16 array makes no sense as the bits of bfloat16 values."""
    if stored.data_type is not dtypes.KNOWN["int16"]:
        return False
    numbers = np.frombuffer(stored.data, "<i2")
    is_small = numbers.min(initial=0) > -_LEAST_BITS and numbers.max(initial=0) < _LEAST_BITS
    return bool(is_small and not np.isin(numbers, _MASK_BITS).all())


def _text_as(stored: Stored, forced: DataType | None, dumped: DataType, place: str) -> tuple[DataType, Array]:
    """Return the type and the raw values of numbers that were read from text. A forced type converts them."""
    assert stored.data_type
    numbers, wanted = stored.data_type.from_bytes(stored.data), forced or dumped
    if wanted.kind == "float":
        data_type = forced or dtypes.KNOWN["float64"]
        return data_type, data_type.nearest(numbers.astype("f8", copy=False))
    largest = 5 / max(relative_error([stored.rounding]), 5 * 2**-53)  # up to which the text has every whole number
    if wanted is not dtypes.BYTES and numbers.dtype.kind == "f" and (np.abs(numbers) > largest).any():
        template = "{place}: it has too few digits for whole numbers of this size; save them with fmt='%d'"
        raise InputError(Text(template, place=place))
    with np.errstate(invalid="ignore"):
        fits = forced and not forced.packed and (numbers.astype(forced.storage) == numbers).all()
    return (wanted, numbers.astype(wanted.storage)) if fits else (stored.data_type, numbers)


def merged(goldens: Sequence[Golden]) -> Golden:
    """Several files as one golden, in the order given. A single one stays as it is."""
    if len(goldens) == 1:
        return goldens[0]
    by_path = {golden.name: golden for golden in goldens}
    by_name = {os.path.basename(os.path.normpath(path)): golden for path, golden in by_path.items()}
    return joined(", ".join(by_path), by_name if len(by_name) == len(by_path) else by_path)


def joined(name: str, files: dict[str, Golden]) -> Golden:
    """`files` has the names that keys are made from. A forced type holds for the raw files, or for all if none is."""
    any_raw = any(golden.is_raw for golden in files.values())
    uses = Counter(_key_of(file, key) for file, golden in files.items() for key in golden.tensors)
    tensors: dict[str | None, Stored] = {}
    passed_over: list[str] = []
    for file, golden in files.items():
        if golden.doubt:
            raise golden.doubt
        passed_over += golden.passed_over
        for own_key, stored in golden.tensors.items():
            key = _key_of(file, own_key)
            if uses[key] > 1:
                key = f"{file}/{key}"
            if key in tensors:
                raise InputError(Text("{file}: two arrays would have the key {key!r}; rename one", file=name, key=key))
            takes_forced = golden.forced and (stored.data_type is None or not any_raw)
            tensors[key] = stored._replace(forced=golden.forced) if takes_forced else stored
    unread = tuple(name for golden in files.values() for name in golden.unread)
    forced = {stored.forced for stored in tensors.values()}
    notes = tuple(note for golden in files.values() for note in golden.notes)
    shared = forced.pop() if len(forced) == 1 else None
    return Golden(name, tensors, shared, passed_over=passed_over, unread=unread, notes=notes)


def _key_of(file: str, key: str | None) -> str:
    return without_suffix(file) if key is None else key


def without_suffix(file: str) -> str:
    return os.path.splitext(without_compression_suffix(file))[0]
