"""Where a report's offset lies in a binary. Nothing proves that the two belong together, but much can disprove it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dumpview.formats.kernel_binary.elf import Function
from dumpview.formats.kernel_binary.images import UnusableBinaryError
from dumpview.messages import Text
from dumpview.model.records import FURTHEST_STOP, Fault

_HALVES = {"AIC": "_mix_aic", "AIV": "_mix_aiv"}
_INSTRUCTION = 4  # bytes


class Spot(NamedTuple):
    address: int
    symbol: str
    is_where_it_stopped: bool = False  # and not the failing instruction, which lies in no function


def name_to_look_for(fault: Fault) -> str | None:
    """Return a name that every binary which fits has among its bytes."""
    if fault.kernel and fault.pc_offset is not None:
        return _without_half(fault.kernel)
    return fault.symbol.rpartition("+")[0] if fault.symbol else None


def spot_of(fault: Fault, functions: Sequence[Function]) -> Spot:
    """Raises `UnusableBinaryError` if the binary does not fit."""
    if fault.kernel and fault.pc_offset is not None:
        spot = _from_entry(
            fault, fault.pc_offset, _named(_entry_names(fault.kernel, fault.core_type), functions), functions
        )
    else:
        spot = _from_symbol(fault.symbol or "", functions)
    if fault.symbol not in (None, spot.symbol) or fault.address not in (None, spot.address):
        template = "it has the instruction at {address:#x}, in {symbol}, which differs from the runtime's report"
        raise UnusableBinaryError(Text(template, address=spot.address, symbol=spot.symbol))
    return spot


def _without_half(kernel: str) -> str:
    return kernel.removesuffix("_mix_aic").removesuffix("_mix_aiv")


def _entry_names(kernel: str, core_type: str | None) -> list[str]:
    """The report of a MIX kernel names the cube half, whichever core failed."""
    plain, half = _without_half(kernel), _HALVES.get(core_type or "")
    if not half:
        return [plain]
    return [plain, plain + half] if plain == kernel else [plain + half]


def _named(names: list[str], functions: Sequence[Function]) -> Function:
    found = {function for function in functions if function.name in names}
    if len(found) != 1:
        template = "it has several functions named {name}" if found else "it has no function {name}"
        raise UnusableBinaryError(Text(template, name=names[0]))
    return found.pop()


def _from_symbol(symbol: str, functions: Sequence[Function]) -> Spot:
    name, _, offset = symbol.rpartition("+")
    if not re.fullmatch("0x[0-9a-fA-F]+", offset):
        raise UnusableBinaryError(Text("the report's symbol has no offset"))
    function = _named([name], functions)
    return _spot_at(function.start + int(offset, 16), function, functions)


def _from_entry(fault: Fault, offset: int, entry: Function, functions: Sequence[Function]) -> Spot:
    """Some chips seem to keep other things in the registers, which then point far away or to no code at all."""
    address, stop = entry.start + offset, fault.stop_offset
    try:
        return _spot_at(address, entry, functions)
    except UnusableBinaryError:
        is_code = any(function.start <= address < function.end for function in functions)
        if stop is None or (is_code and abs(offset - stop) <= FURTHEST_STOP):
            raise
    return _spot_at(entry.start + stop, entry, functions)._replace(is_where_it_stopped=True)


def _spot_at(address: int, entry: Function, functions: Sequence[Function]) -> Spot:
    around = [function for function in (entry, *functions) if function.start <= address < function.end]
    if not around or address % _INSTRUCTION:
        template = "it has no instruction at offset {offset:#x} from {name}"
        raise UnusableBinaryError(Text(template, offset=address - entry.start, name=entry.name))
    function = around[0]
    if function != entry and _is_entry(function):
        template = "offset {offset:#x} from {name} lies in another kernel, {other}"
        raise UnusableBinaryError(Text(template, offset=address - entry.start, name=entry.name, other=function.name))
    return Spot(address, f"{function.name}+{address - function.start:#x}")


def _is_entry(function: Function) -> bool:
    """A function that a kernel calls is local, or has a mangled name."""
    if function.name.endswith(tuple(_HALVES.values())):
        return True
    return function.is_global and not function.name.startswith("_Z")
