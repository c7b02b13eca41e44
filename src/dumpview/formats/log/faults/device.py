"""Crashes on the device: two lines for each failing core, then the kernel's name. Often only a status survives."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from dumpview.formats.log.faults import STATUS
from dumpview.formats.log.faults.base import Line, OriginReader, add_text
from dumpview.model.records import Fault

_CORE = re.compile(
    r"core id is (?P<core_id>\d{1,9}), error code = (?P<code>0x[0-9a-fA-F]{1,32}|\d{1,20}(?:, ?\d{1,20}\b){0,32})"
)
_OPENING = re.compile(r"The error from device|An error occurs on the device")
_DEVICE = re.compile(r"device ?\(([^)]{0,60})\)")
_SERIAL = re.compile(r"serial number is (\d+)")
_UNIT = re.compile(r"\b(?:aicore|aivec|aivector)\b")
_PC = re.compile(r"pc start: ?(?P<start>0x[0-9a-fA-F]{1,16}),? current: ?(?P<current>0x[0-9a-fA-F]{1,16})")
_PC_MASK = (1 << 48) - 1  # `pc start` can have flags in the bits above
_REASON = re.compile(
    r"(?:errorStr:|error string =) ?(.*?)(?: fixp_error0| subErrType| dump info:|\[FUNC:|$)",
)
_EXTEND = re.compile(r"The extend info: errcode: ?\((?P<code>[0-9a-fA-Fx, ]{1,200})\)")
_BLOCK = re.compile(r"\bblk: ?(?P<block>\d{1,9})(?:, sublk: ?(?P<sub_block>\d{1,9}))?")
_KERNEL = re.compile(
    r"(?:Aicore kernel execute|fftsplus task execute|AI Core kernel execution) failed.{0,400}?"
    r"fault kernel_name=(?P<name>[^,\s%\[]{0,400})(?=[,\s\[]|$)"
)
_STATUS = re.compile(
    r"(?:err(?:or)?(?:[ _]?code)?|failed|runtime result|failed\b.{0,60}?\b(?:ret|status|code|result)\w{0,4})"
    rf"(?: is| with)?[ :=]{{1,3}}(?P<status>{STATUS})(?![\w;]|\.\d)",
    re.IGNORECASE,
)
_PROSE = re.compile(r"\b(?:if|when|whenever|means|indicates|such as|for example|e\.g|you|usually)\b", re.IGNORECASE)
_SAYS_IT_FAILED = re.compile(r"Error\b|ERROR|\bacl[a-z]+[A-Z]")
_PID = re.compile(r"\[PID: ?(\d+)\]")
_REST_OF_REPORT = re.compile(r"\[FUNC:\w+\]\[FILE:|TraceBack \(most recent call last\)|\bEZ\d{4}\b")
_MAX_HELD = 4096


class _Event(NamedTuple):
    """The same in each copy of a core's report."""

    device: str | None
    serial: str | None
    core_id: int | None
    core_type: str | None
    pc_offset: int | None
    pid: str | None


@dataclass
class _Report:
    fault: Fault
    pid: str | None
    on_console: bool  # plog has its copy before the kernel's last output, and the console after it


class DeviceCrashes(OriginReader):
    def __init__(self, emit: Callable[[Fault], None]) -> None:
        super().__init__(emit)
        self._seen: dict[_Event, _Report] = {}
        self._held: list[_Report] = []
        self._awaiting_second_line: dict[str | None, _Report] = {}  # by plog's process, or None for the console
        self._console_pid: str | None = None
        self._kernels: set[str | None] = set()
        self._any_report = False
        self._remains: Fault | None = None  # a status or a kernel's name that no report explains so far
        self._statuses: set[int] = set()

    def take(self, line: Line) -> bool:
        if pid := _PID.search(line.text):
            self._console_pid = pid[1]
        if found := line.find(_CORE):
            self._read_first_line(line, found)
        elif found := line.find(_EXTEND):
            self._read_second_line(line, found)
        elif found := line.find(_KERNEL):
            self._read_kernel(line, found["name"] or None)
        elif (found := line.find(_STATUS)) and (_SAYS_IT_FAILED.search(line.text) or not _PROSE.search(line.text)):
            self._read_status(line, int(found["status"]))
        else:
            return bool((self._held or self._remains) and _REST_OF_REPORT.search(line.text))
        return True

    def kernel_output_follows(self) -> None:
        while self._held and self._held[0].on_console and self._held[0].fault.kernel:
            self.emit(self._held.pop(0).fault)

    def pause(self) -> None:
        for report in self._held:
            if self._remains and not report.fault.kernel:  # its name came first
                report.fault.kernel = self._remains.kernel
            self.emit(report.fault)
        if self._remains and not self._any_report:
            self.emit(self._remains)
        self._held, self._remains = [], None

    def _pid_of(self, line: Line) -> str | None:
        return line.plog_pid or self._console_pid

    def _hold(self, line: Line, fault: Fault) -> _Report:
        self._any_report = True
        if len(self._held) >= _MAX_HELD:
            self.pause()
        self._held.append(_Report(fault, self._pid_of(line), on_console=not line.plog_pid))
        return self._held[-1]

    def _read_first_line(self, line: Line, core: re.Match[str]) -> None:
        text = line.text
        fault = Fault(**line.place(), origin="device", core_id=int(core["core_id"]), error_code=core["code"])
        if units := _UNIT.findall(text, 0, core.start()):
            fault.core_type = "AIC" if units[-1] == "aicore" else "AIV"
        if pc := _PC.search(text):
            offset = (int(pc["current"], 16) & _PC_MASK) - (int(pc["start"], 16) & _PC_MASK)
            fault.pc_offset = offset if offset >= 0 else None
        fault.reason = _first_group(_REASON, text)
        opening = _OPENING.search(text)
        add_text(fault, text[opening.start() :] if opening else text)
        device, serial = _first_group(_DEVICE, text), _first_group(_SERIAL, text)
        event = _Event(device, serial, fault.core_id, fault.core_type, fault.pc_offset, self._pid_of(line))
        report = self._earlier_copy(event)
        if not report:
            report = self._seen[event] = self._hold(line, fault)
        elif not line.plog_pid and not report.on_console:
            report.on_console, report.fault.launch = True, fault.launch
        self._awaiting_second_line[line.plog_pid] = report

    def _earlier_copy(self, event: _Event) -> _Report | None:
        """Not every wording names the process."""
        if event.pid is None:
            return next((report for seen, report in self._seen.items() if seen._replace(pid=None) == event), None)
        return self._seen.get(event) or self._seen.get(event._replace(pid=None))

    def _read_second_line(self, line: Line, extend: re.Match[str]) -> None:
        report = self._awaiting_second_line.pop(line.plog_pid, None)
        text = line.text[extend.start() :].strip()
        if not report:
            if any(text.partition("[FUNC:")[0] in held.fault.text for held in self._held):
                return
            code = extend["code"].partition(",")[0] if "x" in extend["code"] else extend["code"]
            report = self._hold(line, Fault(**line.place(), origin="device", error_code=code))
        fault = report.fault
        if "The extend info" not in fault.text:
            add_text(fault, text)
        fault.reason = _first_group(_REASON, text) or fault.reason
        if block := _BLOCK.search(text):
            fault.block = int(block["block"])
            fault.sub_block = int(block["sub_block"]) if block["sub_block"] else None

    def _read_kernel(self, line: Line, name: str | None) -> None:
        pid = self._pid_of(line)
        own = [held.fault for held in self._held if pid is None or held.pid in (None, pid)]
        unnamed = [fault for fault in own if not fault.kernel]
        for fault in unnamed:
            fault.kernel = name
        if not unnamed and name not in self._kernels:
            if self._kernels and name:  # a further kernel's crash, of which no more is left
                self.emit(Fault(**line.place(), origin="device", kernel=name, text=line.text.strip() + "\n"))
            else:
                self._add_to_remains(line).kernel = name
        self._kernels.add(name)

    def _read_status(self, line: Line, status: int) -> None:
        if status not in self._statuses:
            self._statuses.add(status)
            remains = self._add_to_remains(line)
            remains.status = remains.status or status

    def _add_to_remains(self, line: Line) -> Fault:
        self._remains = self._remains or Fault(**line.place(), origin="device")
        add_text(self._remains, line.text)
        return self._remains


def _first_group(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(text)
    return (found[1].strip(" ,") or None) if found else None
