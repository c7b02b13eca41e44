"""Build operator dumps, for the samples and the tests."""

from collections.abc import Sequence

import numpy as np
from construct import VarInt

from dumpbuild import Dumped, Printed, workspace
from dumpview.formats.opdump import header

TYPE_CODES = {name: code for code, name in header.DATA_TYPES.items()}
FORMAT_CODES = {name: code for code, name in header.FORMATS.items()}


def field(number: int, value: int | bytes | str | Sequence[int]) -> bytes:
    if isinstance(value, int):
        return VarInt.build(number << 3) + VarInt.build(value % (1 << 64))
    if not isinstance(value, bytes | str):
        value = field(1, b"".join(VarInt.build(size % (1 << 64)) for size in value))  # a shape
    data = value.encode() if isinstance(value, str) else value
    return VarInt.build(number << 3 | 2) + VarInt.build(len(data)) + data


def tensor(values: np.ndarray, layout: str = "ND", **fields) -> dict:
    described = {"data_type": TYPE_CODES[values.dtype.name], "format": FORMAT_CODES[layout], "shape": values.shape}
    return {"data": values.tobytes(), **described, **fields}


def container(op_name: str = "", dfx_message: str = "", **roles: Sequence[dict]) -> bytes:
    """Each role (`input`, `output`, `buffer`, `space`) lists its payloads: `data`, and the header's fields."""
    texts = {"version": "2.0", "op_name": op_name, "dfx_message": dfx_message}
    head, body = b"".join(field(header.HEADER_FIELDS[name], text) for name, text in texts.items() if text), b""
    for role, number in header.ROLES.items():
        for payload in roles.get(role, ()):
            known = {"size": len(payload["data"]), **payload}
            numbers = header.PAYLOAD_FIELDS[role].items()
            head += field(number, b"".join(field(n, known[name]) for name, n in numbers if known.get(name) is not None))
            body += payload["data"]
    return header.Opening.build(header_length=len(head)) + head + body


def example() -> bytes:
    """A gather that crashed on an index out of range."""
    table, indices = np.arange(12, dtype="f2").reshape(4, 3) / 4, np.array([2, 0, 4096], "i4")
    rows = np.vstack([table[indices[:2]], np.zeros((1, 3), "f2")])
    calls = [call for n in range(2) for call in (Printed("row %d\n", (int(indices[n]),)), Dumped(1, rows[n]))]
    return container(
        "embed/gather",
        "AI Core error: the address of an MTE instruction is out of range\n",
        input=[tensor(table, input_type=2), tensor(indices, arg_index=1, input_type=2)],
        output=[tensor(rows, arg_index=2)],
        space=[{"data": workspace({0: [*calls, Printed("row %d\n", (4096,))]}, 1024)}],
    )
