"""JSON as every command writes it: valid whatever the data, and streamed."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import orjson

from dumpview.output.terminal import Terminal

_PAGE = 256  # items to a write
# JSON lets these stand unescaped, but a terminal would act on them.
_RAW_CONTROL = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # an integer beyond 64 bits, or a lone surrogate
        return json.dumps(value, separators=(",", ":")).encode()


def number(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as strings."""
    if isinstance(value, float):
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(repr(value), value)
    return value


def array(items: Iterable[Any]) -> Iterator[bytes]:
    """One item to a line. Nothing comes out before the first item is known."""
    opening, texts = b"[\n", map(dumps, items)
    while page := b",\n".join(islice(texts, _PAGE)):
        yield opening + page
        opening = b",\n"
    yield b"[]" if opening == b"[\n" else b"\n]"


def lines(items: Iterable[Any]) -> Iterator[bytes]:
    return (dumps(item) + b"\n" for item in items)


def document(value: Any) -> Iterator[bytes]:
    """A whole document. Lists and iterators, also as an object's values, are written an item to a line."""
    if isinstance(value, dict):
        opening = b"{"
        for key, inner in value.items():
            parts = array(inner) if isinstance(inner, list | Iterator) else iter([dumps(inner)])
            yield opening + dumps(key) + b":" + next(parts)
            yield from parts
            opening = b",\n"
        yield b"}\n"
    else:
        yield from array(value)
        yield b"\n"


def write(terminal: Terminal, parts: Iterable[bytes]) -> None:
    for part in parts:
        if terminal.interactive:
            part = _RAW_CONTROL.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), part)
        terminal.write(part)
