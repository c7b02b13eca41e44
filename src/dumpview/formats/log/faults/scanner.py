"""Take the lines of crashes and checkers' reports out of a log, before they can pass for a kernel's output."""

import re
from functools import partial

from dumpview.formats.log.collector import Collector, Process
from dumpview.formats.log.faults import may_occur_in
from dumpview.formats.log.faults.base import Line, OriginReader

# Some line of every report, and every line that tells more of one, has a match. Most lines of a log have none.
WORTH_READING = re.compile(
    r"rror|ERROR|5070|failed|====|\[#|###|EZ\d|Signal|Fault: |TraceBack|\[[ASRTFm][SUETBs]|Group\[|CPU exec| Block "
)
# How the host's text opens, where it continues the line of a printf that had no newline.
_HOSTS_TEXT = re.compile(
    r"\[(?:ERROR|SUCCESS|NPUCHECK|mssanitizer)|E[A-Z3]\d{4}\b|RuntimeError|====== |The error from|An error occurs"
)
_HOSTS_CALL = re.compile(r"acl(?:rt|nn|Error)|ACL ")
_GLUED_CALL = re.compile(rf"(?<=[a-z0-9.!])(?:{_HOSTS_CALL.pattern})")
_CORES_PRINT = re.compile(r"\[AI[VC] Block \d|^AI[VC]-\d+: |^PrintInfo: ")
_MAX_LINE = 8000  # characters, counted from the end, where the host's text is


class FaultScanner:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._readers: dict[str, list[OriginReader]] = {}  # by rank
        self.is_watching = False  # whether lines need to come here at all
        self.knows_the_run = False  # whether any line was a tool's, which makes even a clean run valid input
        self._lines_taken = 0

    @property
    def checked_by(self) -> str | None:
        return next((reader.checked_by for reader in self._all_readers() if reader.checked_by), None)

    def look_ahead(self, text: str) -> None:
        """Takes the text whose lines come next."""
        self.is_watching = self.knows_the_run or may_occur_in(text)

    def take(self, text: str, process: Process) -> str | None:
        """None if the line is no report's. Else what it also holds of a kernel's output, which is mostly nothing."""
        if "DumpHead" in text or " Block " in text:
            for reader in self._readers.get(process.rank, ()):
                reader.kernel_output_follows()
        if not WORTH_READING.search(text):
            return None
        if _CORES_PRINT.search(text) and not (_HOSTS_TEXT.search(text) or _HOSTS_CALL.search(text)):
            return None
        collector = self._collector
        launch = partial(collector.launch_number, process)
        line = Line(text[-_MAX_LINE:], collector.source, collector.line_number, process.plog_pid, launch)
        if not any(reader.take(line) for reader in self._readers_of(process.rank)):
            return None
        self.knows_the_run = True
        self._lines_taken += 1
        return _kernels_part(text)

    def finish(self, growing: bool) -> None:
        for reader in self._all_readers():
            if growing:
                reader.pause()
            else:
                reader.close()

    def _all_readers(self) -> list[OriginReader]:
        return list(dict.fromkeys(reader for readers in self._readers.values() for reader in readers))

    def _readers_of(self, rank: str) -> list[OriginReader]:
        if rank not in self._readers and self._lines_taken == 1 and list(self._readers) == [""]:
            self._readers[rank] = self._readers[""]  # a paste can start after the tag of its first line
        elif rank not in self._readers:
            self._readers[rank] = [origin(self._collector.add_as_is) for origin in _origins()]
        return self._readers[rank]


def _origins() -> list[type[OriginReader]]:
    # Imported late, since most logs have no use for their many patterns.
    from dumpview.formats.log.faults.cpu_mode import CpuAborts
    from dumpview.formats.log.faults.device import DeviceCrashes
    from dumpview.formats.log.faults.npuchk import NpuchkErrors
    from dumpview.formats.log.faults.own_text import OwnText
    from dumpview.formats.log.faults.sanitizer import SanitizerReports

    return [OwnText, DeviceCrashes, CpuAborts, NpuchkErrors, SanitizerReports]


def _kernels_part(text: str) -> str:
    call = _HOSTS_CALL if _CORES_PRINT.search(text) else _GLUED_CALL
    hosts = _HOSTS_TEXT.search(text) or call.search(text)
    before = text[: hosts.start()].rstrip(" ") if hosts else ""
    _, marker, condition = text[len(before) :].partition("[ASSERT]")
    is_own_line = "Fault: origin=" in text  # its assert has a line of its own
    return marker + condition if marker and not is_own_line else before
