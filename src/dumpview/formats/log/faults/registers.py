"""The failing instruction. A core runs on before it stops, but the unit at fault keeps bits 17..2 of the real pc."""

import re
from typing import NamedTuple

from dumpview.model.records import Fault

_PC = re.compile(r"pc start: ?(?P<start>0x[0-9a-fA-F]{1,16}),? current: ?(?P<current>0x[0-9a-fA-F]{1,16})")
_PC_MASK = (1 << 48) - 1  # `pc start` can have flags in the bits above
_KEPT_BY_UNIT = 0x3FFFC
_WORD = r"(0x[0-9a-fA-F]{1,16}|0)"
_ERROR_WORDS = re.compile(rf"errcode: ?\({_WORD}, ?{_WORD}, ?{_WORD}\)")  # a 950's decimal list is no mask
_LONGEST_KERNEL = 1 << 31  # bytes


def _mask(*bits: int | tuple[int, int]) -> int:
    spans = [(bit, bit) if isinstance(bit, int) else bit for bit in bits]
    return sum(1 << bit for first, last in spans for bit in range(first, last + 1))


class _Unit(NamedTuple):
    errors: tuple[int, int, int]  # its bits in the three words of `errcode`
    low_register: str  # whose lowest byte is bits 9..2 of the pc
    high_register: str
    high_shift: int  # where bits 17..10 of the pc stand in that one


# Of the A2 and A3, in the order in which the runtime asks them.
_UNITS = (
    _Unit((_mask((9, 19)), _mask(50, 51, 62), _mask(14)), "cube error", "cube error", 24),
    _Unit(
        (_mask((2, 8)), _mask(0, 8, 14, (30, 34), 48, (56, 59), 63), _mask((5, 7), 11, 12)),
        "ccu error",
        "ccu error",
        23,
    ),
    _Unit(
        (_mask((21, 48)), _mask(9, 10, (16, 29), 46, 47, 49, (52, 55), 60, 61), _mask((0, 4), 9, 10, 16)),
        "mte error",
        "mte error",
        32,
    ),
    _Unit((_mask((49, 62)), _mask((1, 7), (11, 13)), _mask((32, 62))), "vec error", "vec error", 32),
    _Unit((0, _mask((36, 44)), _mask(13, 15)), "fixp_error0", "fixp_error1", 0),
)


def offset_from(start: int, pc: int) -> int | None:
    """None if the two are so far apart that one of them must have lost digits."""
    offset = (pc & _PC_MASK) - (start & _PC_MASK)
    return offset if abs(offset) < _LONGEST_KERNEL else None


def read_offsets(fault: Fault) -> None:
    """Set the offsets of a device's fault from its `text`. If no unit tells more, both are where the core stopped."""
    failing = None
    if pc := _PC.search(fault.text):
        start, current = int(pc["start"], 16), int(pc["current"], 16)
        fault.stop_offset = offset_from(start, current)
        if (kept := _bits_of_failing_unit(fault.text)) is not None:
            failing = offset_from(start, current & ~_KEPT_BY_UNIT | kept)
    fault.pc_offset = fault.stop_offset if failing is None else failing
    fault.approximate = failing is None and fault.stop_offset is not None


def upgrade(fault: Fault) -> None:
    """For a record that was stored without `stop_offset`. Its `pc_offset` then meant where the core stopped."""
    if fault.origin == "device":
        fault.stop_offset = fault.pc_offset
        read_offsets(fault)


def _bits_of_failing_unit(text: str) -> int | None:
    words = _ERROR_WORDS.search(text)
    unit = _failing_unit([int(word, 16) for word in words.groups()]) if words else None
    if not unit:  # the registers hold stale values then
        return None
    low, high = _register(unit.low_register, text), _register(unit.high_register, text)
    return None if low is None or high is None else (low & 0xFF) << 2 | (high >> unit.high_shift & 0xFF) << 10


def _failing_unit(words: list[int]) -> _Unit | None:
    halves = [(index, 0xFFFFFFFF << shift) for index in range(len(words)) for shift in (0, 32)]
    return next((unit for index, half in halves for unit in _UNITS if words[index] & half & unit.errors[index]), None)


def _register(name: str, text: str) -> int | None:
    found = re.search(rf"{name} info: ?{_WORD}[,.]", text)  # a value at the end of a line may be cut
    return int(found[1], 16) if found else None
