"""How many bytes the records of a log took in their core's slot."""

from typing import TypeVar

from dumpview.formats.device import schemas
from dumpview.model.columns import Ints

VERSION_LINE_BYTES = 80
_Sizes = TypeVar("_Sizes", int, Ints)


def tensor_bytes(payload: _Sizes) -> _Sizes:
    """Of the whole record but for its shape, for values that take `payload` bytes."""
    return schemas.DumpTensorHead.size + payload + -payload % schemas.PAYLOAD_ALIGNMENT
