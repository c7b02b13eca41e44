"""Where a fault happened, in words: its source line, its core, and its instruction."""

from collections.abc import Iterator

from dumpview.messages import Text, joined
from dumpview.model.names import short_list
from dumpview.model.records import FURTHEST_STOP, Fault

_CORE_TYPES = {"AIC": "cube core", "AIV": "vector core"}
_MOST_CALLERS = 4


def place_lines(fault: Fault) -> Iterator[str]:
    if fault.location:
        template = "near {location}" if fault.approximate else "at {location}"
        yield Text(
            template + (", in its call of {call}" if fault.call else ""), location=fault.location, call=fault.call
        )
    if fault.line_text:
        yield f"    {fault.line_text}"
    if fault.callers:
        yield Text("called from {callers}", callers=short_list(list(fault.callers), _MOST_CALLERS))
    for parts in (list(_core(fault)), list(_instruction(fault))):
        if parts:
            yield joined(parts)


def offset_hint(fault: Fault) -> Text | None:
    """Say where the line came from, or how to get one."""
    if fault.remark:
        return Text("{remark}.", remark=fault.remark)
    if fault.origin == "device" and fault.kernel and fault.pc_offset is not None and not fault.location:
        return Text("For the source line, add --binary with the kernel's .o or its build folder.")
    return None


def _core(fault: Fault) -> Iterator[Text]:
    if fault.block is not None:
        yield Text(
            "blocks {first}..{last}" if fault.last_block else "block {first}", first=fault.block, last=fault.last_block
        )
    if fault.sub_block:
        yield Text("sub-block {number}", number=fault.sub_block)
    if fault.core_type in _CORE_TYPES:
        yield Text(_CORE_TYPES[fault.core_type])
    if fault.core_id is not None:
        yield Text("physical core id {number}", number=fault.core_id)


def _instruction(fault: Fault) -> Iterator[Text]:
    offset, stop = fault.pc_offset, fault.stop_offset
    if offset is not None and fault.approximate:
        yield Text("the core stopped at offset {offset:#x}", offset=offset)
    elif offset is not None and stop is not None and abs(offset - stop) > FURTHEST_STOP:
        template = (
            "the core stopped at offset {stop:#x}; its registers blame {offset:#x}, which is implausibly far away"
        )
        yield Text(template, stop=stop, offset=offset)
    elif offset is not None:
        yield Text("pc offset {offset:#x}", offset=offset)
    if fault.symbol:
        yield Text("in {symbol}", symbol=fault.symbol)
    elif fault.address is not None:
        yield Text("address {address:#x} in the kernel's binary", address=fault.address)
