"""Crashes and checkers' reports. The copies of one from all cores and ranks make one finding."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.analysis.check.asserts import Trap
from dumpview.analysis.check.fault_causes import advice_on, is_of_a_core, is_trap, lacks_report, reason_of
from dumpview.analysis.check.fault_places import offset_hint, place_lines
from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.analysis.check.last_output import LastOutputs
from dumpview.messages import Text
from dumpview.model.names import number_list, plural, short_list
from dumpview.model.records import AI_CPU, Fault, Message

_WHAT_HAPPENED = {
    "device": "{} crashed on the device",
    "cpu_mode": "{} aborted in CPU mode",
    "npuchk": "npuchk on {}",
    "sanitizer": "msSanitizer on {}",
}
_VALUE = re.compile(r"\b(?:0x[0-9a-fA-F]+|\d+)\b")
_MOST_BLOCKS_IN_A_RANGE = 1 << 16
_KEYS_OF_THE_FIRST = (
    *("origin", "kernel", "reason", "block", "sub_block", "core_id", "status", "pc_offset", "stop_offset"),
    *("approximate", "address", "symbol", "location", "call", "callers", "line_text"),
)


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
    # Cores that are stopped on the device stand anywhere, so there the place does not tell mistakes apart.
    place = None if fault.origin == "device" else fault.location or fault.pc_offset
    return _Mistake(fault.origin, fault.severity, fault.kernel, reason, place)


@dataclass(eq=False)
class _Copies:
    first: Fault
    count: int = 0
    blocks: set[int] = field(default_factory=set)
    core_ids: set[int] = field(default_factory=set)
    pc_offsets: set[int] = field(default_factory=set)
    locations: dict[str, None] = field(default_factory=dict)
    sources: set[str] = field(default_factory=set)
    launches: set[int | None] = field(default_factory=set)

    def add(self, fault: Fault) -> None:
        self.count += 1
        self.sources.add(fault.source)
        self.launches.add(fault.launch)
        if fault.location:
            self.first = self.first if self.first.location else fault
            self.locations[fault.location] = None
        if fault.block is not None:
            last = min(max(fault.last_block or 0, fault.block), fault.block + _MOST_BLOCKS_IN_A_RANGE)
            self.blocks.update(range(fault.block, last + 1))
        if fault.core_id is not None:
            self.core_ids.add(fault.core_id)
        if fault.pc_offset is not None:
            self.pc_offsets.add(fault.pc_offset)

    def finding(self, outputs: LastOutputs, consequences: list[Fault]) -> Finding:
        first = self.first
        output = None if first.core_type == AI_CPU else outputs.of(first)
        last_output = output.in_words() if output else None
        lines = [_headline(first), *place_lines(first), self._all_places(), last_output]
        lines += [Text("Probably as a consequence, {failure}", failure=_headline(one)) for one in consequences]
        lines += [advice_on(first), offset_hint(first)]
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
        if len(self.locations) > 1:
            parts.append(Text("lines {lines}", lines=short_list(list(self.locations))))
        return "; ".join(parts)


def _headline(fault: Fault) -> str:
    if fault.core_type == AI_CPU:
        operator = fault.kernel or Text("an operator")
        return Text("{operator} failed on the AI CPU: {reason}", operator=operator, reason=reason_of(fault))
    if lacks_report(fault) and not fault.kernel and fault.status is not None:  # it need not be a kernel's crash
        return Text("the run failed on the device: {reason}", reason=reason_of(fault))
    return f"{_WHAT_HAPPENED[fault.origin].format(fault.kernel or 'the kernel')}: {reason_of(fault)}"


def _is_cores_report(fault: Fault) -> bool:
    return is_of_a_core(fault) and not lacks_report(fault)


def _is_bare(fault: Fault) -> bool:
    """Whether it has nothing to add to a core's report."""
    return lacks_report(fault) and not (fault.symbol or fault.location)


class Faults:
    def __init__(self) -> None:
        self._by_mistake: dict[_Mistake, _Copies] = {}

    def add(self, fault: Fault) -> None:
        self._by_mistake.setdefault(_mistake_of(fault), _Copies(fault)).add(fault)

    @property
    def has_report(self) -> bool:
        return any(_is_cores_report(copies.first) for copies in self._by_mistake.values())

    def findings(self, outputs: LastOutputs) -> list[Finding]:
        """A core that was merely stopped comes after one that did something wrong, and the AI CPU comes last."""
        groups = sorted(self._by_mistake.values(), key=lambda one: (one.first.core_type == AI_CPU, is_trap(one.first)))
        reported = [one for one in groups if _is_cores_report(one.first)]
        explained = {None, *(one.first.kernel for one in reported)} if reported else set()
        groups = [one for one in groups if not (_is_bare(one.first) and one.first.kernel in explained)]
        # An AI CPU program that schedules kernels fails when one of them does.
        sources = reported[0].sources if reported else set()
        consequences = [one for one in groups if one.first.core_type == AI_CPU and one.sources <= sources]
        return [
            one.finding(outputs, [other.first for other in consequences] if reported and one is reported[0] else [])
            for one in groups
            if one not in consequences
        ]

    def trap_of(self, failed_assert: Message) -> Trap | None:
        """What the report of an assert's trap tells, unless the log has several that could be it."""
        traps = [one for one in self._by_mistake.values() if is_trap(one.first) and failed_assert.source in one.sources]
        named = [one for one in traps if one.first.kernel or one.blocks]
        if len(named) > 1:
            named = [one for one in named if failed_assert.launch in one.launches]
        return Trap(named[0].first.kernel, sorted(named[0].blocks)) if len(named) == 1 else None
