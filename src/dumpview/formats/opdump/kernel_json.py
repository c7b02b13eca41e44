"""The names and types of a crashed kernel's arguments, from the JSON that the runtime saves beside an exception dump.

Nothing links a dump to its JSON, and a folder collects many runs. So a JSON counts only if no other one fits.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from dumpview.formats.opdump.header import TILING, Payload
from dumpview.io.paths import File, files_beside, open_stored
from dumpview.model import dtypes
from dumpview.model.errors import InputError

_MOST_BYTES = 16 << 20
_LONGEST_NAME = 400
_PADDED_TO = 32  # bytes


class Argument(NamedTuple):
    name: str
    role: str  # input, output, workspace or tiling
    data_type: str | None = None
    is_optional: bool = False


class Signature(NamedTuple):
    kernel: str
    tensors: tuple[Argument, ...]
    workspaces: int  # at most
    tiling_size: int | None


class Match(NamedTuple):
    kernels: list[str]  # all that fit
    arguments: dict[str, Argument]  # by the payload's label


def signatures_beside(dump: File) -> list[Signature]:
    found = (_signature_in(file) for file in files_beside(dump) if file.path.endswith(".json"))
    return list(dict.fromkeys(filter(None, found)))


def match(payloads: Sequence[Payload], signatures: Sequence[Signature]) -> Match:
    fits = [(one.kernel, arguments) for one in signatures if (arguments := _arguments(payloads, one))]
    return Match([kernel for kernel, _ in fits], fits[0][1] if len(fits) == 1 else {})


def fits_size(payload: Payload, data_type: dtypes.DataType) -> bool:
    """A small tensor seems wider than it is, because sizes are padded."""
    needed = data_type.byte_count(1 if payload.shape is None else math.prod(payload.shape))
    if payload.shape is None:
        return payload.size >= needed
    return payload.size in (needed, -(-needed // _PADDED_TO) * _PADDED_TO)


def _arguments(payloads: Sequence[Payload], signature: Signature) -> dict[str, Argument] | None:
    """They come in the kernel's order. One with a null address is left out, which shows as a gap in `arg_index`."""
    if any(one.input_type == TILING and signature.tiling_size not in (None, one.size) for one in payloads):
        return None
    dumped = [one for one in payloads if one.role == "input" and one.input_type != TILING]
    places = [one.arg_index - dumped[0].arg_index for one in dumped]
    if places != sorted(set(places)):
        places = list(range(len(dumped)))
    declared = [*signature.tensors, *[Argument("workspace", "workspace")] * signature.workspaces]
    required = {place for place, tensor in enumerate(signature.tensors) if not tensor.is_optional}
    if not dumped or places[-1] >= len(declared) or not required <= set(places):
        return None
    pairs = [(payload, declared[place]) for payload, place in zip(dumped, places, strict=True)]
    if all(fits_size(payload, dtypes.named(one.data_type)) for payload, one in pairs if one.data_type):
        return {payload.label: argument for payload, argument in pairs}
    return None


def _signature_in(file: File) -> Signature | None:
    try:
        with open_stored(file) as opened:
            found = orjson.loads(opened.read(_MOST_BYTES))
        info, size = found["supportInfo"], found.get("opParaSize")
        tensors = [_argument(one, role) for role in ("input", "output") for one in info.get(f"{role}s") or ()]
        workspaces = min(int(found.get("workspace", {}).get("num", 1)), 64)
        tiling_size = None if size is None else int(size)
        return Signature(found["kernelName"][:_LONGEST_NAME].strip(), tuple(tensors), workspaces, tiling_size)
    except (InputError, OSError, ValueError, LookupError, TypeError, AttributeError):
        return None  # some other JSON, or a kernel with a list of tensors for an argument


def _argument(described: Any, role: str) -> Argument:
    if described is None:
        return Argument(role, role, is_optional=True)
    data_type = dtypes.canonical_name(described["dtype"])
    name, is_optional = described["name"][:_LONGEST_NAME].strip(), described.get("paramType") == "optional"
    return Argument(name, role, data_type if data_type in dtypes.KNOWN else None, is_optional)
