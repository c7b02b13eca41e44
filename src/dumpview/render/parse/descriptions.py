"""The wording of each type of record: its line in `parse`'s text, and beside it its content in `parse`'s table.

A new type of record needs two functions here, and an entry in `DESCRIPTIONS`. Its JSON follows from its dataclass.
"""

import os
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from dumpview.messages import Text, joined
from dumpview.model.records import OVERFLOWED, Fault, Head, Timestamp
from dumpview.output.terminal import one_line

_OVERFLOW = "Remain block space is not enough, printing information may be incomplete!\n"
_ASSERT_ONLY_SLOT = 1024
_HEAD_FIELDS = {
    "CoreType": "core_type",
    "block dim": "block_dim",
    **{name: name for name in ("total_block_num", "block_remain_len", "block_initial_space", "rsv", "magic")},
}
_FAULT_FIELDS = (
    *("origin", "severity", "kernel", "block", "last_block", "sub_block", "core_type", "core_id"),
    *("pc_offset", "stop_offset", "approximate", "address", "symbol", "location", "call", "remark"),
    *("error_code", "status", "reason"),
)


def printable(name: str) -> str:
    return name if name.isprintable() else one_line(name)


def head_line(head: Head, cann: bool) -> str:
    if cann and head.physical_core is not None:  # the runtime prints no head for a ring
        return ""
    line = ""
    if head.op_type and not (cann and head.block_initial_space == _ASSERT_ONLY_SLOT):
        line += f"opType={printable(head.op_type)}, "
    if cann and head.rsv == OVERFLOWED:
        line += _OVERFLOW
    fields = [head.core] if head.core else []
    fields += [f"{key}={value}" for key, name in _HEAD_FIELDS.items() if (value := getattr(head, name)) is not None]
    if not fields:  # an operator dump's own head
        fields = [f"file={os.path.basename(head.source)}"]
    return f"{line}DumpHead: {printable(', '.join(fields))}"


def head_content(head: Head) -> str:
    parts = [head.op_type] if head.op_type else []
    if head.rsv == OVERFLOWED:
        parts.append(Text("OVERFLOWED"))
    if head.block_initial_space and head.block_remain_len is not None:
        parts.append(Text("{count} bytes used", count=head.block_initial_space - head.block_remain_len))
    if head.physical_core is not None:
        parts.append(Text("physical core {number}", number=head.physical_core))
    return joined(parts)


def timestamp_line(stamp: Timestamp, cann: bool) -> str:
    line = f"descId is {stamp.desc}, rsv is 0, timeStamp is {stamp.cycle}"
    if stamp.pc is not None:
        line += f", pcPtr is {stamp.pc}"
    if stamp.entry is not None:
        line += f", entry is {stamp.entry}"
    return f"{line}."


def timestamp_content(stamp: Timestamp) -> str:
    name = f" {stamp.name.removeprefix('TIME_STAMP_')}" if stamp.name else ""
    return f"cycle {stamp.cycle}{name}"


def fault_line(fault: Fault, cann: bool) -> str:
    """The log reader reads this line back. The reason is free text, so it comes last."""
    fields = {name: getattr(fault, name) for name in _FAULT_FIELDS}
    fields |= {name: hex(fields[name]) for name in ("pc_offset", "stop_offset", "address") if fields[name] is not None}
    fields["approximate"] = fault.approximate or None
    return "Fault: " + printable(", ".join(f"{name}={value}" for name, value in fields.items() if value is not None))


def fault_content(fault: Fault) -> str:
    block = None if fault.block is None else f"block {fault.block}"
    status = None if fault.status is None else Text("status {status}", status=fault.status)
    return joined(
        filter(None, [fault.origin, fault.kernel, block, fault.location or fault.symbol, status, fault.reason])
    )


class Description(NamedTuple):
    content: Callable[[Any], str]
    line: Callable[[Any, bool], str] = lambda record, cann: ""  # `cann` asks for the runtime's own text
    style: str = ""


# By a record's `type`. Tensors are not here: one template serves many, and they fill more columns of the table.
# A message is its own text, and a notice goes to standard error, so they have no line.
DESCRIPTIONS = {
    "head": Description(line=head_line, content=head_content, style="bold"),
    "timestamp": Description(line=timestamp_line, content=timestamp_content),
    "print": Description(content=attrgetter("text")),
    "assert": Description(content=attrgetter("text"), style="bold red"),
    "fault": Description(line=fault_line, content=fault_content, style="bold red"),
    "problem": Description(content=attrgetter("message"), style="bold red"),
    "warning": Description(content=attrgetter("message"), style="yellow"),
}
