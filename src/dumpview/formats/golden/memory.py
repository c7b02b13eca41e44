"""Reference tensors that a Python program hands over."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from dumpview.formats.golden.golden import Golden
from dumpview.formats.golden.stored import Stored, from_array, known_type, row_major_bytes
from dumpview.formats.golden.trace import Trace
from dumpview.messages import COLON, Text
from dumpview.model.dtypes import DataType
from dumpview.model.errors import InputError

_NAME = Text("the golden")


def from_memory(value: Any, forced: DataType | None = None) -> Golden:
    """An array or a PyTorch tensor, a mapping of them, or a trace."""
    if isinstance(value, Trace):
        name = Text("the trace of {name}", name=value.name)
        return Golden(name, dict(value.tensors.items()), forced, notes=value.notes)
    items = [(str(key), item) for key, item in value.items()] if isinstance(value, Mapping) else [(None, value)]
    others = [key for key, item in items if key and (item is None or isinstance(item, str))]
    try:
        tensors = {key: _stored(item) for key, item in items if key not in others}
        return Golden(_NAME, tensors, forced, passed_over=others)
    except (InputError, ValueError) as error:
        raise InputError(_NAME + COLON + str(error)) from None


def _stored(value: Any) -> Stored:
    if not hasattr(value, "detach"):
        return from_array(np.asarray(value))
    data_type = known_type(str(value.dtype).removeprefix("torch."))
    flat = value.detach().cpu().contiguous().reshape(-1)
    as_bytes = flat.view(sys.modules["torch"].uint8)  # whoever has a tensor has imported PyTorch
    return Stored(row_major_bytes(as_bytes.numpy()), data_type, tuple(value.shape))
