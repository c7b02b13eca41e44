"""Crashes and checkers' reports. The copies of one from all cores and ranks make one finding."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.analysis.check.asserts import Trap
from dumpview.analysis.check.fault_causes import advice_on, is_trap, lacks_report, reason_of
from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.analysis.check.last_output import LastOutputs
from dumpview.model.names import number_list, plural, short_list
from dumpview.model.records import Fault, Message

_WHAT_HAPPENED = {
    "device": "{} crashed on the device",
    "cpu_mode": "{} aborted in CPU mode",
    "npuchk": "npuchk on {}",
    "sanitizer": "msSanitizer on {}",
}
_VALUE = re.compile(r"\b(?:0x[0-9a-fA-F]+|\d+)\b")
_MOST_BLOCKS_IN_A_RANGE = 1 << 16
_KEYS_OF_THE_FIRST = ("origin", "kernel", "reason", "block", "sub_block", "core_id", "pc_offset", "location", "status")


class _Mistake(NamedTuple):
    """What the copies of a fault have in common."""

    origin: str
    severity: str
    kernel: str | None
    reason: str
    place: str | int | None


def _mistake_of(fault: Fault) -> _Mistake:
    reason = reason_of(fault)
    if fault.origin == "npuchk":
        reason = re.split("[ ,]", reason)[0]  # the error's name
    elif fault.origin != "device":
        reason = _VALUE.sub("", reason)  # sizes and addresses differ from core to core
    # Cores that are stopped on the device stand anywhere, so there the offset does not tell mistakes apart.
    place = fault.location or (fault.pc_offset if fault.origin == "sanitizer" else None)
    return _Mistake(fault.origin, fault.severity, fault.kernel, reason, place)


@dataclass
class _Copies:
    first: Fault
    count: int = 0
    blocks: set[int] = field(default_factory=set)
    core_ids: set[int] = field(default_factory=set)
    pc_offsets: set[int] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    launches: set[int | None] = field(default_factory=set)

    def add(self, fault: Fault) -> None:
        self.count += 1
        self.sources.add(fault.source)
        self.launches.add(fault.launch)
        if fault.block is not None:
            last = min(max(fault.last_block or 0, fault.block), fault.block + _MOST_BLOCKS_IN_A_RANGE)
            self.blocks.update(range(fault.block, last + 1))
        if fault.core_id is not None:
            self.core_ids.add(fault.core_id)
        if fault.pc_offset is not None:
            self.pc_offsets.add(fault.pc_offset)

    def finding(self, outputs: LastOutputs) -> Finding:
        first = self.first
        kernel = first.kernel or "the kernel"
        headline = f"{_WHAT_HAPPENED[first.origin].format(kernel)}: {reason_of(first)}"
        output = outputs.of(first)
        last_output = output.in_words() if output else None
        lines = [headline, _where(first), self._all_places(), last_output, advice_on(first)]
        found = finding_at(
            first, "fault" if first.severity == "error" else "suspicious", "\n".join(filter(None, lines))
        )
        if len(self.sources) > 1:
            found.source = None
        if len(self.launches) > 1:
            found.launch = None
        found.more = {key: getattr(first, key) for key in _KEYS_OF_THE_FIRST}
        found.more.update(
            count=self.count, blocks=sorted(self.blocks), core_ids=sorted(self.core_ids), last_output=last_output
        )
        return found

    def _all_places(self) -> str | None:
        if self.count == 1:
            return None
        parts = [f"{self.count:,} reports in all"]
        if self.blocks:
            parts.append(f"{plural(len(self.blocks), 'block')} {number_list(self.blocks)}")
        if self.core_ids:
            parts.append(f"{plural(len(self.core_ids), 'core id')} {number_list(self.core_ids)}")
        if len(self.pc_offsets) > 1:
            parts.append(f"offsets {short_list([hex(offset) for offset in sorted(self.pc_offsets)])}")
        return "; ".join(parts)


def _where(fault: Fault) -> str | None:
    parts = []
    if fault.block is not None:
        parts.append(f"blocks {fault.block}..{fault.last_block}" if fault.last_block else f"block {fault.block}")
    if fault.sub_block:
        parts.append(f"sub-block {fault.sub_block}")
    if fault.core_type:
        parts.append("cube core" if fault.core_type == "AIC" else "vector core")
    if fault.core_id is not None:
        parts.append(f"physical core id {fault.core_id}")
    if fault.location:
        parts.append(f"at {fault.location}")
    if fault.pc_offset is not None:
        parts.append(f"pc offset {fault.pc_offset:#x}")
    return ", ".join(parts) or None


class Faults:
    def __init__(self) -> None:
        self._by_mistake: dict[_Mistake, _Copies] = {}

    def add(self, fault: Fault) -> None:
        self._by_mistake.setdefault(_mistake_of(fault), _Copies(fault)).add(fault)

    def findings(self, outputs: LastOutputs) -> list[Finding]:
        """A core that was merely stopped comes after one that did something wrong."""
        groups = sorted(self._by_mistake.values(), key=lambda copies: is_trap(copies.first))
        reported = [one.first for one in groups if one.first.origin == "device" and not lacks_report(one.first)]
        explained = {None, *(fault.kernel for fault in reported)} if reported else set()
        return [
            one.finding(outputs) for one in groups if not (lacks_report(one.first) and one.first.kernel in explained)
        ]

    def trap_of(self, failed_assert: Message) -> Trap | None:
        """What the report of an assert's trap tells, unless the log has several that could be it."""
        traps = [one for one in self._by_mistake.values() if is_trap(one.first) and failed_assert.source in one.sources]
        named = [one for one in traps if one.first.kernel or one.blocks]
        if len(named) > 1:
            named = [one for one in named if failed_assert.launch in one.launches]
        return Trap(named[0].first.kernel, sorted(named[0].blocks)) if len(named) == 1 else None
