"""visualize_data.bin: a run of blocks, each with a header and a JSON document."""

from typing import Any, NamedTuple

import orjson
from construct import Int8ul, Int64ul

from dumpview.io.layout import Layout
from dumpview.prof.formats.opprof.values import Reading
from dumpview.prof.formats.packed import CapturePath

HEADER = Layout("length" / Int64ul, "type" / Int8ul, "padding" / Int8ul, "version" / Int8ul, "mark" / Int8ul)
MARK = 0x5A
SOURCE_PATH_SIZE = 4096  # follows the header of a source file, and is not counted in its length
SOURCE, TIMELINE, LINES, INSTRUCTIONS, KERNEL, LOAD_CHART, LOAD_TABLE, MEMORY_MAP, MEMORY_TABLES = range(1, 10)
BALANCE, ROOFLINE = 12, 13
_WANTED = {*range(TIMELINE, MEMORY_TABLES + 1), BALANCE, ROOFLINE}
_LONGEST = 1 << 40


class Block(NamedTuple):
    type: int
    offset: int
    document: Any


def starts_block(data: bytes, offset: int = 0) -> bool:
    if len(data) - offset < HEADER.size:
        return False
    header = HEADER.read(data, offset)
    return bool(header.mark == MARK and header.padding < 4 and header.padding <= header.length < _LONGEST)


def read_blocks(path: CapturePath, reading: Reading) -> list[Block]:
    """Those of the types that we use."""
    data, offset, blocks = reading.read(path) or b"", 0, []
    while offset < len(data):
        if not starts_block(data, offset):
            reading.problem(path, f"byte {offset}: no block starts here, so the rest is left out")
            break
        header = HEADER.read(data, offset)
        start = offset + HEADER.size + (SOURCE_PATH_SIZE if header.type == SOURCE else 0)
        end = start + header.length
        if end > len(data):
            reading.problem(path, f"byte {offset}: the file ends {end - len(data):,} bytes before this block does")
            break
        if header.type in _WANTED:
            try:
                blocks.append(Block(header.type, offset, orjson.loads(data[start : end - header.padding])))
            except ValueError as error:
                reading.problem(path, f"byte {offset}: the block of type {header.type} is no JSON ({error})")
        offset = end
    return blocks
