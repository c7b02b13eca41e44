"""Crashes and checkers' reports. The copies of one from all cores and ranks make one finding."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dumpview.analysis.check.asserts import Trap
from dumpview.analysis.check.fault_causes import advice_on, is_of_a_core, is_trap, lacks_report, reason_of
from dumpview.analysis.check.findings import Copies, Finding, finding_at
from dumpview.analysis.check.last_output import LastOutputs
from dumpview.messages import SEMICOLON, Text, joined, plural
from dumpview.model.names import number_list, short_list
from dumpview.model.records import AI_CPU, FURTHEST_STOP, Fault, Message

# By origin: without the kernel's name, and with it.
_HEADLINE_TEMPLATES = {
    "device": ("the kernel crashed on the device: {reason}", "{kernel} crashed on the device: {reason}"),
    "cpu_mode": ("the kernel aborted in CPU mode: {reason}", "{kernel} aborted in CPU mode: {reason}"),
    "npuchk": ("npuchk reports: {reason}", "npuchk reports on {kernel}: {reason}"),
    "sanitizer": ("msSanitizer reports: {reason}", "msSanitizer reports on {kernel}: {reason}"),
}
_CORE_TYPES = {"AIC": Text("cube core"), "AIV": Text("vector core")}
_MOST_CALLERS = 4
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


class _Copies(Copies[Fault]):
    def __init__(self, first: Fault) -> None:
        super().__init__(first)
        self.blocks: set[int] = set()
        self.core_ids: set[int] = set()
        self.pc_offsets: set[int] = set()
        self.locations: dict[str, None] = {}

    def add(self, fault: Fault, count: int = 1) -> None:
        super().add(fault, count)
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
        lines = [_headline(first), *_place_lines(first), self._all_places(), last_output]
        lines += [Text("Probably as a consequence, {failure}", failure=_headline(one)) for one in consequences]
        lines += [advice_on(first), _offset_hint(first)]
        kind = "fault" if first.severity == "error" else "suspicious"
        found = self.without_differing_origin(finding_at(first, kind, joined(filter(None, lines), "\n")))
        found.more = {key: getattr(first, key) for key in _KEYS_OF_THE_FIRST}
        found.more.update(
            count=self.count, blocks=sorted(self.blocks), core_ids=sorted(self.core_ids), last_output=last_output
        )
        return found

    def _all_places(self) -> str | None:
        if self.count == 1:
            return None
        parts = [Text("{count:,} reports in all", count=self.count)]
        if blocks := self.blocks:
            parts.append(plural(len(blocks), "block {numbers}", "blocks {numbers}", numbers=number_list(blocks)))
        if ids := self.core_ids:
            parts.append(plural(len(ids), "core id {numbers}", "core ids {numbers}", numbers=number_list(ids)))
        if len(self.pc_offsets) > 1:
            parts.append(Text("offsets {offsets}", offsets=short_list(list(map(hex, sorted(self.pc_offsets))))))
        if len(self.locations) > 1:
            parts.append(Text("lines {lines}", lines=short_list(list(self.locations))))
        return joined(parts, SEMICOLON)


def _headline(fault: Fault) -> str:
    if fault.core_type == AI_CPU:
        template = (
            "{kernel} failed on the AI CPU: {reason}" if fault.kernel else "an operator failed on the AI CPU: {reason}"
        )
    elif lacks_report(fault) and not fault.kernel and fault.status is not None:  # it need not be a kernel's crash
        template = "the run failed on the device: {reason}"
    else:
        template = _HEADLINE_TEMPLATES[fault.origin][bool(fault.kernel)]
    return Text(template, kernel=fault.kernel, reason=reason_of(fault))


def _place_lines(fault: Fault) -> Iterator[str]:
    if fault.location:
        place = Text("near {location}" if fault.approximate else "at {location}", location=fault.location)
        yield Text("{place}, in its call of {call}", place=place, call=fault.call) if fault.call else place
    if fault.line_text:
        yield f"    {fault.line_text}"
    if fault.callers:
        yield Text("called from {callers}", callers=short_list(list(fault.callers), _MOST_CALLERS))
    for parts in (list(_core(fault)), list(_instruction(fault))):
        if parts:
            yield joined(parts)


def _offset_hint(fault: Fault) -> Text | None:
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
        yield _CORE_TYPES[fault.core_type]
    if fault.core_id is not None:
        yield Text("physical core id {number}", number=fault.core_id)


def _instruction(fault: Fault) -> Iterator[Text]:
    offset, stop = fault.pc_offset, fault.stop_offset
    if offset is not None and fault.approximate:
        yield Text("the core stopped at offset {offset:#x}", offset=offset)
    elif offset is not None and stop is not None and abs(offset - stop) > FURTHEST_STOP:
        template = (
            "the core stopped at offset {stop:#x}; its error registers give {offset:#x}, which is so far away that "
            "it is probably wrong"
        )
        yield Text(template, stop=stop, offset=offset)
    elif offset is not None:
        yield Text("pc offset {offset:#x}", offset=offset)
    if fault.symbol:
        yield Text("in {symbol}", symbol=fault.symbol)
    elif fault.address is not None:
        yield Text("address {address:#x} in the kernel's binary", address=fault.address)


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

    def trap_of(self, failed_assert: Message) -> Trap:
        """What the report of an assert's trap tells, unless the log has several that could be it."""
        traps = [one for one in self._by_mistake.values() if is_trap(one.first) and failed_assert.source in one.sources]
        named = [one for one in traps if one.first.kernel or one.blocks]
        if len(named) > 1:
            named = [one for one in named if failed_assert.launch in one.launches]
        return Trap(named[0].first.kernel, sorted(named[0].blocks)) if len(named) == 1 else Trap(None, [])
