"""`.safetensors`: the length of a JSON header, the header, and the tensors' bytes."""

import json
import math
from typing import IO

from construct import Int64ul

from dumpview.formats.golden.buffers import bytes_left, read_exactly
from dumpview.formats.golden.stored import Contents, Stored, known_type
from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.errors import InputError

_TYPES = {data_type.safetensors_name: name for name, data_type in dtypes.KNOWN.items()}


def read_safetensors(file: IO[bytes]) -> Contents:
    header_size = Int64ul.parse_stream(file)
    header = json.loads(read_exactly(file, header_size, bytes_left(file)).tobytes())
    header.pop("__metadata__", None)
    start, available = file.tell(), bytes_left(file)
    unclaimed = available  # tensors never share bytes, so together they are no larger than the file
    tensors: dict[str | None, Stored] = {}
    for key, entry in header.items():
        first, last = entry["data_offsets"]
        shape = tuple(entry["shape"])
        data_type = known_type(_TYPES.get(entry["dtype"], entry["dtype"]))
        if not all(type(length) is int and length >= 0 for length in shape):
            raise InputError(Text("the tensor {key!r} has an impossible shape", key=key))
        size = data_type.byte_count(math.prod(shape))
        unclaimed -= size
        if not 0 <= first <= last <= available or last - first != size or unclaimed < 0:
            raise InputError(Text("the tensor {key!r} is cut short or has a wrong size", key=key))
        file.seek(start + first)
        tensors[key] = Stored(read_exactly(file, size, size).data, data_type, shape)
    return Contents(tensors)
