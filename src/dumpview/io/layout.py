"""Read a Construct schema as NumPy columns. Construct itself is too slow to call per record."""

from types import SimpleNamespace
from typing import Any

import construct
import numpy as np

from dumpview.model.columns import windows
from dumpview.model.dtypes import Array


def _numpy_type(field: Any) -> Any:
    if isinstance(field, construct.FormatField):
        code = field.fmtstr[1]
        if code in "efd":
            return f"<f{field.length}"
        return f"<u{field.length}" if code.isupper() else f"<i{field.length}"
    if isinstance(field, construct.Array):
        return np.dtype((_numpy_type(field.subcon), (field.count,)))
    if isinstance(field, construct.Struct):
        return dtype_of(field)
    if isinstance(field, construct.Bytes):
        return f"S{field.length}"
    return _numpy_type(field.subcon)  # a wrapper, such as Default


def dtype_of(schema: Any) -> np.dtype[Any]:
    """The packed little-endian dtype of a Struct; padding becomes a gap."""
    names, formats, offsets, at = [], [], [], 0
    for field in schema.subcons:
        if field.name:
            names.append(field.name)
            formats.append(_numpy_type(field.subcon))
            offsets.append(at)
        at += field.sizeof()
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": at})


class Layout:
    """A fixed-size schema with its fast readers."""

    def __init__(self, *fields: Any) -> None:
        self.schema = construct.Struct(*fields)
        self.dtype = dtype_of(self.schema)
        self.size: int = self.dtype.itemsize
        self.names: tuple[str, ...] = self.dtype.names or ()

    @property
    def format(self) -> str:
        """For `struct`, if the fields are plain numbers."""
        return "<" + "".join(field.subcon.fmtstr[1] for field in self.schema.subcons)

    def offset_of(self, name: str) -> int:
        return int(self.dtype.fields[name][1])  # type: ignore[index]

    def read(self, data: bytes, offset: int = 0) -> SimpleNamespace:
        values = np.frombuffer(data, self.dtype, 1, offset)[0].item()
        return SimpleNamespace(**dict(zip(self.names, values, strict=True)))

    def gather(self, data: bytes, offsets: Array) -> Array:
        """The records at these offsets, as one structured array."""
        return windows(data, self.size)[offsets].view(self.dtype)

    def build(self, **values: Any) -> bytes:
        """The bytes of one record; fields that are not given are zero."""
        blank = self.schema.parse(bytes(self.size))
        return bytes(self.schema.build({**blank, **values}))


def placed(size: int, /, **fields: tuple[int, Any]) -> Layout:
    """For a record of which only some fields are known, each given as its offset and its type."""
    parts, at = [], 0
    for offset, name in sorted((offset, name) for name, (offset, _) in fields.items()):
        _, field = fields[name]
        assert offset >= at, name
        parts += [construct.Padding(offset - at), name / field]
        at = offset + field.sizeof()
    return Layout(*parts, construct.Padding(size - at))
