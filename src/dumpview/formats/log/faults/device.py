"""Crashes on the device: two lines for each failing core, then the kernel's name. Often only a status survives."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from dumpview.formats.log.faults import STATUS
from dumpview.formats.log.faults.base import Emit, Line, OriginReader, add_text
from dumpview.formats.log.faults.located import LocatedLines
from dumpview.formats.log.faults.registers import read_offsets
from dumpview.model.records import AI_CPU, Fault

_CORE = re.compile(
    r"core id is (?P<core_id>\d{1,9}), error code = (?P<code>0x[0-9a-fA-F]{1,32}|\d{1,20}(?:, ?\d{1,20}\b){0,32})"
)
_OPENING = re.compile(r"The error from device|An error occurs on the device")
_DEVICE = re.compile(r"device ?\(([^)]{0,60})\)")
_SERIAL = re.compile(r"serial number is (\d+)")
_UNIT = re.compile(r"\b(?:aicore|aivec|aivector)\b")
_REASON = re.compile(
    r"(?:errorStr:|error string =) ?(.*?)(?: fixp_error0| subErrType| dump info:|\[FUNC:|$)",
)
_EXTEND = re.compile(r"The extend info: errcode: ?\((?P<code>[0-9a-fA-Fx, ]{1,200})\)")
_BLOCK = re.compile(r"\bblk: ?(?P<block>\d{1,9})(?:, sublk: ?(?P<sub_block>\d{1,9}))?")
_KERNEL = re.compile(
    r"(?:Aicore kernel execute|fftsplus task execute|AI Core kernel execution) failed.{0,400}?"
    r"fault kernel_name=(?P<name>[^,\s%\[]{0,400})(?=[,\s\[]|$)"
)
_PYPTO = re.compile(
    r"aicore exception, device_id: ?\d.{0,200}?retcode: ?(?P<status>\d{1,9}), kernelName: ?(?P<name>\S*)"
)
_FAILED_TASK = re.compile(
    r"(?:happen error, retCode=0x\w+, |execut(?:e|ion) failed, reason=)\[(?:aicore|aicpu|vector core) exception\]"
)
_STATUS = re.compile(
    r"(?:err(?:or)?(?:[ _]?code)?|failed|runtime result|retcode|failed\b.{0,60}?\b(?:ret|status|code|result)\w{0,4})"
    rf"(?: is| with)?[ :=]{{1,3}}(?P<status>{STATUS})(?![\w;]|\.\d)",
    re.IGNORECASE,
)
_PROSE = re.compile(r"\b(?:if|when|whenever|means|indicates|such as|for example|e\.g|you|usually)\b", re.IGNORECASE)
_SAYS_IT_FAILED = re.compile(r"Error\b|ERROR|\bacl[a-z]+[A-Z]")
_PID = re.compile(r"\[PID: ?(\d+)\]")
_REST_OF_REPORT = re.compile(r"\[FUNC:\w+\]\[FILE:|TraceBack \(most recent call last\)|\bEZ\d{4}\b")
_CORE_STATUS = re.compile(r"5070[13][456]")
_AICPU = re.compile(
    r"an exception occurred during AI ?CPU execution, (?=stream_id: ?\d)"
    r"|(?i:AI ?CPU) kernel execut(?:e|ion) failed, (?=device_id=\d)"
)
_TASK = re.compile(r"stream_id[:=] ?(\d+), ?task_id[:=] ?(\d+)")
_AICPU_CODE = re.compile(r"\b(?:errcode:|errorCode=) ?(\w{1,20})")
_AICPU_REASON = re.compile(r"\bmsg: ?(.+?)\s*(?:\[FUNC:|$)")
_AICPU_NAME = re.compile(r"(?:fault op_name|kernelName)=([^,\s\[]{0,400}[^,\s\[.])")
_MAX_HELD = 4096
_MOST_SEARCHED = 64  # reports of one core id, from as many devices or processes


class _Event(NamedTuple):
    """The same in each copy of a core's report."""

    device: str | None
    serial: str | None
    core_id: int | None
    core_type: str | None
    stop_offset: int | None
    pid: str | None


@dataclass
class _Report:
    fault: Fault
    pid: str | None
    on_console: bool  # plog has its copy before the kernel's last output, and the console after it


class DeviceCrashes(OriginReader):
    def __init__(self, emit: Emit) -> None:
        super().__init__(emit)
        self._seen: dict[_Event, _Report] = {}
        self._held: list[_Report] = []
        self._awaiting_second_line: dict[str | None, _Report] = {}  # by plog's process, or None for the console
        self._console_pid: str | None = None
        self._kernels: set[str | None] = set()
        self._any_report = False
        self._remains: Fault | None = None  # a status or a kernel's name that no report explains so far
        self._statuses: set[int] = set()
        self._by_core: dict[int | None, list[_Report]] = {}
        self._located = LocatedLines(self._fault_of_core)
        self._aicpu: dict[tuple[str, ...], Fault] = {}  # by task; each line can come from plog and on the console
        self._held_of_aicpu: list[Fault] = []

    def take(self, line: Line) -> bool:
        if pid := _PID.search(line.text):
            self._console_pid = pid[1]
        if found := line.find(_CORE):
            self._read_first_line(line, found)
        elif found := line.find(_EXTEND):
            self._read_second_line(line, found)
        elif found := line.find(_KERNEL):
            self._read_kernel(line, found["name"] or None)
        elif self._located.take(line) or self._take_aicpu_line(line):
            pass
        elif found := line.find(_PYPTO):
            self._read_kernel(line, found["name"] or None)
            self._read_status(line, int(found["status"]))
        elif (found := line.find(_STATUS)) and (_SAYS_IT_FAILED.search(line.text) or not _PROSE.search(line.text)):
            self._read_status(line, int(found["status"]))
        elif line.find(_FAILED_TASK):
            self._add_to_remains(line)
        else:
            return bool((self._held or self._remains or self._aicpu) and _REST_OF_REPORT.search(line.text))
        return True

    def kernel_output_follows(self) -> None:
        while self._held and self._held[0].on_console and self._held[0].fault.kernel:
            self.emit(self._held.pop(0).fault)

    def pause(self) -> None:
        self._located.pause()
        self._emit_held()
        if self._remains and not self._is_explained(self._remains):
            self.emit(self._remains)
        for fault in self._held_of_aicpu:
            self.emit(fault)
        self._remains, self._held_of_aicpu = None, []

    def _emit_held(self) -> None:
        for report in self._held:
            if self._remains and not report.fault.kernel:  # its name came first
                report.fault.kernel = self._remains.kernel
            self.emit(report.fault)
        self._held = []

    def _is_explained(self, remains: Fault) -> bool:
        is_of_a_core = remains.kernel or _CORE_STATUS.fullmatch(str(remains.status))
        return self._any_report or bool(self._aicpu and not is_of_a_core)

    def _pid_of(self, line: Line) -> str | None:
        return line.plog_pid or self._console_pid

    def _hold(self, line: Line, fault: Fault) -> _Report:
        self._any_report = True
        if len(self._held) >= _MAX_HELD:
            self._emit_held()
        self._held.append(_Report(fault, self._pid_of(line), on_console=not line.plog_pid))
        self._by_core.setdefault(fault.core_id, []).append(self._held[-1])
        return self._held[-1]

    def _fault_of_core(self, line: Line, core_id: int | None, core_type: str | None, stop: int | None) -> Fault:
        """That of the core's last report, or a new one if `grep` has left that out."""
        pid = self._pid_of(line)
        for report in reversed(self._by_core.get(core_id, [])[-_MOST_SEARCHED:]):
            fault = report.fault
            known = ((report.pid, pid), (fault.core_type, core_type), (fault.stop_offset, stop))
            if all(ours is None or theirs is None or ours == theirs for ours, theirs in known):
                return fault
        return self._hold(line, Fault(**line.place(), origin="device", core_id=core_id, core_type=core_type)).fault

    def _read_first_line(self, line: Line, core: re.Match[str]) -> None:
        text = line.text
        fault = Fault(**line.place(), origin="device", core_id=int(core["core_id"]), error_code=core["code"])
        if units := _UNIT.findall(text, 0, core.start()):
            fault.core_type = "AIC" if units[-1] == "aicore" else "AIV"
        fault.reason = _first_group(_REASON, text)
        opening = _OPENING.search(text)
        add_text(fault, text[opening.start() :] if opening else text)
        read_offsets(fault)
        device, serial = _first_group(_DEVICE, text), _first_group(_SERIAL, text)
        event = _Event(device, serial, fault.core_id, fault.core_type, fault.stop_offset, self._pid_of(line))
        report = self._earlier_copy(event)
        if not report:
            report = self._seen[event] = self._hold(line, fault)
        elif not line.plog_pid and not report.on_console:
            report.on_console, report.fault.launch = True, fault.launch
        self._awaiting_second_line[line.plog_pid] = report
        if extend := _EXTEND.search(text, core.end()):  # the newest runtime writes both on one line
            self._read_second_line(line, extend)

    def _earlier_copy(self, event: _Event) -> _Report | None:
        """Not every wording names the process."""
        if event.pid is None:
            return next((report for seen, report in self._seen.items() if seen._replace(pid=None) == event), None)
        return self._seen.get(event) or self._seen.get(event._replace(pid=None))

    def _read_second_line(self, line: Line, extend: re.Match[str]) -> None:
        report = self._awaiting_second_line.pop(line.plog_pid, None) or self._first_line_without_prefix(extend)
        text = line.text[extend.start() :].strip()
        if not report:
            if any(text.partition("[FUNC:")[0] in held.fault.text for held in self._held):
                return
            code = extend["code"].partition(",")[0] if "x" in extend["code"] else extend["code"]
            report = self._hold(line, Fault(**line.place(), origin="device", error_code=code))
        fault = report.fault
        if "The extend info" not in fault.text:
            add_text(fault, text)
        if fault.address is None:  # else the runtime has told the pc itself
            read_offsets(fault)
        fault.reason = _first_group(_REASON, text) or fault.reason
        if block := _BLOCK.search(text):
            fault.block = int(block["block"])
            fault.sub_block = int(block["sub_block"]) if block["sub_block"] else None

    def _first_line_without_prefix(self, extend: re.Match[str]) -> _Report | None:
        """A paste can start after plog's prefix, and then its first line looks like the console's."""
        report = self._awaiting_second_line.get(None)
        if report and extend["code"].startswith(report.fault.error_code or ""):
            return self._awaiting_second_line.pop(None)
        return None

    def _take_aicpu_line(self, line: Line) -> bool:
        """The AI CPU has a line with the reason, then one with the operator. They name no core, block or pc."""
        if not (found := line.find(_AICPU)):
            return False
        text = line.text[found.start() :].strip()
        task = ids.groups() if (ids := _TASK.search(text)) else ()
        if task not in self._aicpu:
            self._aicpu[task] = Fault(**line.place(), origin="device", core_type=AI_CPU)
            self._held_of_aicpu.append(self._aicpu[task])
        fault = self._aicpu[task]
        for name, pattern in (("error_code", _AICPU_CODE), ("reason", _AICPU_REASON), ("kernel", _AICPU_NAME)):
            if not getattr(fault, name) and (value := pattern.search(text)):
                setattr(fault, name, value[1])
        if text.partition("[FUNC:")[0] not in fault.text:
            add_text(fault, text)
        return True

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
        if line.text.strip() not in self._remains.text:
            add_text(self._remains, line.text)
        return self._remains


def _first_group(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(text)
    return (found[1].strip(" ,") or None) if found else None
