"""The lines in which the runtime itself names the failing instruction, its symbol and its source line."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from dumpview.formats.log.faults.base import Line, add_text, is_users_code
from dumpview.formats.log.faults.registers import offset_from
from dumpview.model.records import Fault

_OF_CORE = re.compile(r"Error (?:PC|symbol) information\. coreId=(?P<id>\d{1,9}), coreType=(?P<type>\d)")
_OF_GROUP = re.compile(r"Group\[\d+\] (?:summary \(|oFile=|outerSrc=|cores=\[)")
_NUMBER = re.compile(r"\b(\w+PC(?:Offset)?)=(0x[0-9a-fA-F]{1,16})\b")
_SYMBOL = re.compile(r"\bsymbol=(\S{1,2000}\+0x[0-9a-fA-F]{1,16})\b")
_SOURCE = re.compile(r"\b(innerSrc|outerSrc|source)=([^=]{1,1000}?:[1-9]\d{0,8})(?::\d+)?(?= |$)")
_LISTED_CORE = re.compile(r"\{id=(\d{1,9}), ?type=(\d)\}")
_CORE_TYPES = {"0": "AIC", "1": "AIV"}

# Given a core's id, type and stop offset where they are known, it returns the fault of that core's report or a new one.
FaultOfCore = Callable[[Line, int | None, str | None, int | None], Fault]


@dataclass
class _Group:
    """Cores that failed at one address. Their list comes last."""

    first: Line
    text: str


class LocatedLines:
    def __init__(self, fault_of_core: FaultOfCore) -> None:
        self._fault_of_core = fault_of_core
        self._groups: dict[str | None, _Group] = {}  # by plog's process
        self._by_address: dict[tuple[str | None, int], list[Fault]] = {}

    def take(self, line: Line) -> bool:
        if found := line.find(_OF_CORE):
            self._read_core(line, found)
        elif found := line.find(_OF_GROUP):
            self._read_group(line, line.text[found.start() :].strip())
        else:
            return False
        return True

    def pause(self) -> None:
        for pid in list(self._groups):
            self._end_group(pid)

    def _read_core(self, line: Line, core: re.Match[str]) -> None:
        text = line.text[core.start() :]
        numbers = _numbers_in(text)
        stop, failing = (_from_entry(numbers, name) for name in ("originalCurrentPC", "fixedCurrentPC"))
        fault = self._fault_of_core(line, int(core["id"]), _CORE_TYPES.get(core["type"]), stop)
        if stop is not None and failing is not None:
            # With no unit at fault the runtime has nothing to correct, and repeats where the core stopped.
            fault.approximate = failing == stop
            fault.stop_offset, fault.pc_offset = stop, failing
        _read_place(fault, text)
        if "fixedPCOffset" in numbers:
            self._by_address.setdefault((line.plog_pid, numbers["fixedPCOffset"]), []).append(fault)

    def _read_group(self, line: Line, text: str) -> None:
        if "summary (" in text:
            return
        if "oFile=" in text:
            self._end_group(line.plog_pid)
        self._groups.setdefault(line.plog_pid, _Group(line, "")).text += f"{text} "
        if "cores=[" in text:
            self._end_group(line.plog_pid)

    def _end_group(self, pid: str | None) -> None:
        if not (group := self._groups.pop(pid, None)):
            return
        faults = self._by_address.pop((pid, _numbers_in(group.text).get("fixedPCOffset", -1)), [])
        listed = [
            self._fault_of_core(group.first, int(core_id), _CORE_TYPES.get(kind), None)
            for core_id, kind in _LISTED_CORE.findall(group.text)
        ]
        # A log that was cut has lost the list.
        for fault in listed or faults or [self._fault_of_core(group.first, None, None, None)]:
            _read_place(fault, group.text)


def _numbers_in(text: str) -> dict[str, int]:
    return {name: int(value, 16) for name, value in _NUMBER.findall(text)}


def _from_entry(numbers: dict[str, int], name: str) -> int | None:
    """The runtime's own offset counts from the start of the file instead."""
    known = name in numbers and "originalStartPC" in numbers
    return offset_from(numbers["originalStartPC"], numbers[name]) if known else None


def _read_place(fault: Fault, text: str) -> None:
    if text.strip() not in fault.text:
        add_text(fault, text)
    fault.address = _numbers_in(text).get("fixedPCOffset", fault.address)
    if symbol := _SYMBOL.search(text):
        fault.symbol = symbol[1]
    places = [place for _, place in sorted(_SOURCE.findall(text)) if not place.startswith(("unknown:", "??"))]
    if places:  # the inner one first
        fault.location = next(filter(is_users_code, places), places[0])
