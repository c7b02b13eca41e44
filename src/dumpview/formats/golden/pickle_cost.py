"""Refuse a pickle that would crash or hang `pickle`, from its opcodes alone.

Hashing a key walks all of it, in C and without a limit. A tuple that is nested deeply overflows the stack there, and
one that holds the same tuple twice at each level never ends. So each object is measured as if nothing were shared.
"""

import pickletools
import sys
from dataclasses import dataclass
from typing import IO, Any

from dumpview.messages import Text
from dumpview.model.errors import InputError

_DEEPEST = 100  # a tensor in 32 levels of containers needs about 40
_MOST_WORK = 20_000_000  # 200,000 tensors take about 8 million
_FILLING = ("APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD")  # these change their first operand
# `pickle` looks extensions up by itself. The others are written only for an object that holds itself.
_REFUSED = ("EXT1", "EXT2", "EXT4", "POP", "POP_MARK", "DUP")
_DAMAGED = Text("its pickle is damaged")


@dataclass(slots=True)
class _Object:
    size: int
    depth: int = 0
    is_held: bool = False  # by another object, whose size would be out of date if this one grew


def check_cost(file: IO[bytes]) -> None:
    """Read the next pickle in the file, and raise if it is not safe to load."""
    machine = _Machine()
    try:
        for opcode, argument, _ in pickletools.genops(file):
            machine.run(opcode, argument)
    except (MemoryError, LookupError):
        raise InputError(_DAMAGED) from None


class _Machine:
    """The stack machine of `pickle`, with measures in place of the objects."""

    def __init__(self) -> None:
        self._stack: list[_Object] = []
        self._marks: list[int] = []
        self._memo: dict[int, _Object] = {}
        self._work = 0

    def run(self, opcode: pickletools.OpcodeInfo, argument: Any) -> None:
        name = opcode.name
        self._work += 1
        if name == "MARK":
            self._marks.append(len(self._stack))
        elif name == "MEMOIZE" or name.endswith("PUT"):
            index = len(self._memo) if argument is None else argument
            if index > self._work:  # `pickle` sets memory aside for any index that is claimed
                raise InputError(_DAMAGED)
            self._memo[index] = self._stack[-1]
        elif name.endswith("GET"):
            self._stack.append(self._memo[argument])
            self._work += self._memo[argument].size
        elif name in _REFUSED:
            raise InputError(_DAMAGED)
        elif opcode.stack_after:
            self._build(opcode, argument)
        if self._work > _MOST_WORK:
            template = "it has over {most:,} objects, counting a shared object each time it is used"
            raise InputError(Text(template, most=_MOST_WORK))

    def _build(self, opcode: pickletools.OpcodeInfo, argument: Any) -> None:
        operands = opcode.stack_before
        if pickletools.markobject in operands:
            start = self._marks.pop() - operands.index(pickletools.markobject)
        else:
            start = len(self._stack) - len(operands)
        parts, size = self._stack[start:], _size_of(argument)
        made = parts.pop(0) if opcode.name in _FILLING else _Object(size)
        for part in parts:
            made.size += part.size
            made.depth = max(made.depth, part.depth + 1)
            part.is_held = True
        if made.is_held or made.depth > _DEEPEST:
            raise InputError(
                Text("an object in it contains itself, or it has over {most} levels of objects", most=_DEEPEST)
            )
        self._stack[start:] = [made]
        self._work += size - 1


def _size_of(argument: Any) -> int:
    if isinstance(argument, str | bytes | bytearray):
        return 1 + len(argument) // 16
    # Larger integers can be chosen to have the same hash, which makes a dict take quadratic time.
    if isinstance(argument, int) and abs(argument) >= sys.hash_info.modulus:
        return argument.bit_length() ** 2
    return 1
