"""Aborts in CPU mode. Each core is a process, so the lines of their reports can interleave."""

import re
from dataclasses import dataclass

from dumpview.formats.log.faults.base import Emit, Line, OriginReader, add_text, is_users_code
from dumpview.model.records import Fault

_CORE = r"\[(?P<kind>(?i:CORE)|AIC|AIV)_(?P<number>\d{1,9})\]"
_EXIT = re.compile(rf"\[(?:ERROR|SUCCESS)\]{_CORE}\[pid (?P<pid>\d+)\] (?P<outcome>error happened|exit success)")
_REASON = re.compile(
    rf"\[ERROR\](?:\[Block_(?P<block>\d{{1,9}})\])?{_CORE}"
    r"(?:\[(?P<location>[^\]]{1,500}:\d+)\]\[.{0,300}?\]\[(?P<pid>\d+)\] ?| ?(?=\[ASSERT\]))(?P<reason>.*)"
)
_REASON_OF_ANY_CORE = re.compile(r"\[NPUCHECK ERROR\]: ?(?P<reason>(?!%s).+)")
_ASSERT = re.compile(r"\[ASSERT\].*")
_SIGNAL = re.compile(r"(?P<signal>SIG[A-Z]{2,6} Signal \(.{0,80}\)) catched, backtrace info")
_FRAME = re.compile(r"\[#\d+\] 0x[0-9a-f]+: (?:.* at (?P<location>[^?]\S*:\d+))?.*")
_MAX_HELD = 4096


@dataclass
class _Abort:
    fault: Fault
    pid: str | None = None
    has_exited: bool = False
    has_signal: bool = False


class CpuAborts(OriginReader):
    def __init__(self, emit: Emit) -> None:
        super().__init__(emit)
        self._held: list[_Abort] = []
        self._tracing: _Abort | None = None
        self._last_assert: str | None = None

    def take(self, line: Line) -> bool:
        if found := line.find(_EXIT):
            self._read_exit(line, found)
        elif found := line.find(_REASON):
            self._read_reason(line, found)
        elif found := line.find(_REASON_OF_ANY_CORE):
            abort = self._hold(line)
            abort.fault.reason = found["reason"].strip()
            add_text(abort.fault, found[0])
        elif found := line.find(_SIGNAL):
            self._read_signal(line, found)
        elif self._tracing and (found := _FRAME.search(line.text)):
            _read_frame(self._tracing, found)
        else:
            if found := line.find(_ASSERT):
                self._last_assert = found[0].strip()
            return False
        return True

    def pause(self) -> None:
        for abort in self._held:
            self.emit(abort.fault)
        self._held = []

    def _hold(self, line: Line) -> _Abort:
        if len(self._held) >= _MAX_HELD:
            self.pause()
        self._held.append(_Abort(Fault(**line.place(), origin="cpu_mode")))
        return self._held[-1]

    def _read_reason(self, line: Line, found: re.Match[str]) -> None:
        abort = self._hold(line)
        abort.pid, fault = found["pid"], abort.fault
        _name_core(fault, found)
        if found["block"]:  # the number after the core's type is then the sub-block
            fault.block, fault.sub_block = int(found["block"]), int(found["number"])
        fault.reason = found["reason"].strip() or None
        if found["location"] and is_users_code(found["location"]):
            fault.location = found["location"]
        add_text(fault, found[0])

    def _read_exit(self, line: Line, found: re.Match[str]) -> None:
        waiting = [abort for abort in self._held if not abort.has_exited]
        own = [abort for abort in waiting if abort.pid == found["pid"]]
        for abort in own:
            abort.has_exited = True
        if found["outcome"] == "exit success":
            for abort in own:  # the core complained, and carried on
                abort.fault.severity = "warning"
            return
        of_any_core = [abort for abort in waiting if abort.pid is None]
        if own:
            abort = own[-1]
        elif of_any_core:
            abort = of_any_core[0]
        else:
            abort = self._hold(line)
            abort.fault.reason, self._last_assert = self._last_assert, None
        for earlier in own[:-1]:
            earlier.has_signal = True  # only the last complaint gets the backtrace
        abort.has_exited = True
        _name_core(abort.fault, found)
        add_text(abort.fault, found[0])

    def _read_signal(self, line: Line, found: re.Match[str]) -> None:
        waiting = [abort for abort in self._held if not abort.has_signal and abort.fault.severity == "error"]
        waiting.sort(key=lambda abort: not abort.has_exited)
        abort = self._tracing = waiting[0] if waiting else self._hold(line)
        abort.has_signal = True
        abort.fault.reason = abort.fault.reason or found["signal"]
        add_text(abort.fault, found[0])


def _name_core(fault: Fault, core: re.Match[str]) -> None:
    kind, number = core["kind"].upper(), int(core["number"])
    fault.core_type = None if kind == "CORE" else kind
    if fault.block is not None:
        return
    if kind == "AIV":
        fault.block, fault.sub_block = divmod(number, 2)
    else:
        fault.block = number


def _read_frame(abort: _Abort, frame: re.Match[str]) -> None:
    add_text(abort.fault, frame[0])
    if frame["location"] and is_users_code(frame["location"]):
        abort.fault.location = abort.fault.location or frame["location"]
