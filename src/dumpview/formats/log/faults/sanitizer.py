"""The reports of msSanitizer. Each of their lines opens with six equals signs."""

import re
from dataclasses import dataclass, field, replace

from dumpview.formats.log.faults.base import Emit, Line, OriginReader, add_text, is_users_code
from dumpview.messages import Text
from dumpview.model.records import Fault, Notice

_RUN = re.compile(r"\[mssanitizer\] (?:(?P<start>Start \w+ sanitizer)|Sanitizer finished) on kernel (?P<rest>[^%{].*)")
_NO_TOOL = re.compile(r"\[mssanitizer\] No active sanitizer tool on kernel (?P<rest>[^%{].*)")
_SKIPPED = re.compile(r"\[mssanitizer\] WARN: ?(?P<tools>\w.{0,200}?) (?:is|are) not supported on the kernel")
_HEADER = re.compile(r"(?<!=)====== (?P<level>ERROR|WARNING): (?P<reason>[^%{<\"].*)")
_DOCUMENTED = re.compile(
    r"(?:illegal (?:read|write)|misaligned access|uninitialized read|out of bounds) of size \d|illegal free"
    r"|Sync error detected|LeakCheck: |Potential \w+ hazard detected|Unpaired \w+ instructions|Unused memory of \d"
)
_BODY = re.compile(r"(?<!=)======(?: +(?P<text>.*)|$)")
_RACE = re.compile(r"(?P<reason>.* hazard detected at \w+)(?: in (?P<kernel>.+?))?(?: on device \d+)?:?")
_ACCESS = re.compile(r"PIPE_\w+ (?:Read|Write)")
_KERNEL = re.compile(r"(?:at 0x\w+ on \w+|from \w+ to \w+) in (?!block )(?P<kernel>.+)")
_BLOCK = re.compile(r"in block (?P<type>ai[vc])?\w*\((?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?")
_BLOCK_OF_ACCESS = re.compile(r"in block (?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?(?: \((?P<type>ai[vc]))?")
_PC = re.compile(r"pc current (0x[0-9a-fA-F]{1,15})\b")
_LOCATION = re.compile(r"(?:^#\d+|code in|allocated in|\) at) (?P<location>(?!pc current)[^:]+:\d+)")
_SERIAL = re.compile(r" ?\(serialNo:\d+\)")
_FOUND_ERRORS = "See all detected errors above"


@dataclass
class _Access:
    """One side of a race."""

    name: str
    location: str | None = None


@dataclass
class _Report:
    fault: Fault
    accesses: list[_Access] = field(default_factory=list)


class SanitizerReports(OriginReader):
    def __init__(self, emit: Emit) -> None:
        super().__init__(emit)
        self._start: Line | None = None  # of the kernel that is being checked
        self._kernel: str | None = None
        self._is_running = False
        self._reported = False
        self._report: _Report | None = None
        self._gaps: set[str] = set()  # told already; a kernel can be launched thousands of times

    def take(self, line: Line) -> bool:
        if found := line.find(_RUN):
            self._read_run(line, found)
        elif found := line.find(_NO_TOOL):
            template = "msSanitizer did not check {kernel}: no tool was active. Build it with --cce-enable-sanitizer"
            self._tell_gap(line, Text(template, kernel=_kernel_name(found["rest"])))
        elif found := line.find(_SKIPPED):
            template = "msSanitizer skipped {tools}: the kernel was built without --cce-enable-sanitizer"
            self._tell_gap(line, Text(template, tools=found["tools"]))
        elif (found := line.find(_HEADER)) and (self._is_running or _DOCUMENTED.match(found["reason"])):
            self._read_header(line, found)
        elif self._report and (found := _BODY.search(line.text)):
            self._read_body(self._report, found["text"] or "")
        else:
            return False
        return True

    def kernel_output_follows(self) -> None:
        self.pause()

    def pause(self) -> None:
        report, self._report = self._report, None
        if not report:
            return
        if report.accesses:
            sides = [f"{one.name} at {one.location}" if one.location else one.name for one in report.accesses]
            report.fault.reason = f"{report.fault.reason}: {' and '.join(sides)}"
        self.emit(report.fault)

    def close(self) -> None:
        self.pause()
        if self._start:
            template = "msSanitizer did not finish: the log ends within the check of {kernel}, so errors may be missing"
            self._tell_gap(self._start, Text(template, kernel=self._kernel))

    def _tell_gap(self, line: Line, message: Text) -> None:
        if message not in self._gaps:
            self._gaps.add(message)
            self.emit(Notice(**line.place(), type="warning", kind="incomplete", message=message))

    def _new_fault(self, line: Line, reason: str, *, is_error: bool) -> Fault:
        fault = Fault(**line.place(), origin="sanitizer", kernel=self._kernel, reason=reason)
        fault.severity = "error" if is_error else "warning"
        add_text(fault, line.text)
        return fault

    def _read_run(self, line: Line, found: re.Match[str]) -> None:
        self.pause()
        self._is_running = True
        self._kernel = _kernel_name(found["rest"])
        if found["start"]:
            self._start = line
            return
        if _FOUND_ERRORS in found["rest"] and not self._reported:
            reason = Text("errors were detected, but their reports are not in this log")
            self.emit(self._new_fault(line, reason, is_error=True))
        if self._start or not self._gaps:  # it says that it has finished even if no tool ran
            self.checked_by = "msSanitizer"
        self._start, self._kernel, self._reported = None, None, False

    def _read_header(self, line: Line, header: re.Match[str]) -> None:
        self.pause()
        fault = self._new_fault(line, header["reason"].strip(), is_error=header["level"] == "ERROR")
        if race := _RACE.fullmatch(header["reason"].strip()):
            fault.reason, fault.kernel = race["reason"], race["kernel"] or fault.kernel
        self._report, self._reported = _Report(fault), True

    def _read_body(self, report: _Report, text: str) -> None:
        if text.startswith("SUMMARY:"):
            self.pause()
            return
        if text.startswith("Direct leak") and "Direct leak" in report.fault.text:  # one header stands for all leaks
            self.pause()
            report = self._report = _Report(replace(report.fault, location=None, pc_offset=None, text=""))
        add_text(report.fault, f"====== {text}")
        if access := _ACCESS.match(text):
            report.accesses.append(_Access(access[0]))
        _read_location(report, _SERIAL.sub("", text))
        _read_core(report.fault, text)


def _kernel_name(rest_of_line: str) -> str:
    """A C++ signature stands in quotes."""
    return rest_of_line.partition(". ")[0].strip().removesuffix(".").strip("\"'")


def _read_location(report: _Report, text: str) -> None:
    found = _LOCATION.search(text)
    if found and is_users_code(found["location"]):
        report.fault.location = report.fault.location or found["location"]
        if report.accesses and not report.accesses[-1].location:
            report.accesses[-1].location = found["location"]


def _read_core(fault: Fault, text: str) -> None:
    """A race names two, of which the first is kept."""
    if kernel := _KERNEL.match(text):
        fault.kernel = kernel["kernel"].strip()
    if fault.pc_offset is None and (pc := _PC.search(text)):
        fault.pc_offset = int(pc[1], 16)
    if fault.block is None and (block := _BLOCK.search(text) or _BLOCK_OF_ACCESS.search(text)):
        fault.block = int(block["first"])
        fault.last_block = int(block["last"]) if block["last"] else None
        fault.core_type = block["type"].upper() if block["type"] else None
