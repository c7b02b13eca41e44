"""Words, numbers, arrays and long lists in the forms that the page unpacks."""

import base64
import json
import math
import zlib
from typing import Any

import numpy as np

from dumpview.messages import LANGUAGES, translated
from dumpview.model.dtypes import Array

Json = dict[str, Any]
_SAMPLE = 1 << 16  # bytes
_SAMPLED_PARTS = 16
_WORTH_COMPRESSING = 0.8  # of the size; noise gains little, and takes most of the time
_EXACT_IN_JAVASCRIPT = 1 << 53


def words(text: str) -> list[str]:
    """Return a message in each language."""
    return [translated(text, name) for name in LANGUAGES]


def number(value: float | None) -> float | str | None:
    """A string for what JSON or JavaScript cannot hold."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, int):
        return str(value) if abs(value) > _EXACT_IN_JAVASCRIPT else int(value)
    return value


def packed_share(array: Array) -> float:
    """Estimate the share of an array's bytes that is left when it is packed."""
    data = np.ascontiguousarray(array).reshape(-1).view("u1")
    if len(data) <= _SAMPLE:
        return 1.0
    sample = b"".join(part[: _SAMPLE // _SAMPLED_PARTS].tobytes() for part in np.array_split(data, _SAMPLED_PARTS))
    share = len(zlib.compress(sample, 1)) / len(sample)
    return share if share <= _WORTH_COMPRESSING else 1.0


def _deflated(data: bytes) -> str:
    is_noise = len(data) > _SAMPLE and packed_share(np.frombuffer(data, "u1")) == 1
    return base64.b64encode(zlib.compress(data, 0 if is_noise else 1)).decode()


def packed_bytes(array: Array) -> Json:
    return {"type": "uint8", "data": _deflated(array.tobytes()), "differences": False}


def packed_mask(mask: Array) -> Json:
    return packed_bytes(np.packbits(mask, bitorder="little"))


def packed_counts(counts: Array) -> Json:
    """Differences repeat, and so they compress. Negative ones wrap around, as they do in the page."""
    return {
        "type": "uint32",
        "data": _deflated(np.diff(counts, prepend=0).astype("<u4").tobytes()),
        "differences": True,
    }


def packed_floats(values: Array) -> Json:
    with np.errstate(over="ignore"):
        return {"type": "float32", "data": _deflated(values.astype("<f4").tobytes()), "differences": False}


def to_json(content: Any) -> str:
    return json.dumps(content, allow_nan=False, separators=(",", ":"))


def size_of(content: Any) -> int:
    return len(to_json(content))


def packed_json(content: Any) -> Json:
    return {"json": _deflated(to_json(content).encode())}
