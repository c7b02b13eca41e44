"""The logs of npuchk: a trace of one core's instructions in CPU mode, with the errors among them."""

import os
import re
from typing import Any

from dumpview.formats.log.faults.base import Emit, Line, OriginReader, add_text
from dumpview.model.records import Fault

_FILE_NAME = re.compile(r"(?P<kernel>.+)_(?P<block>\d{1,9})_(?P<sub_block>\d{1,9})_(?P<unit>vec|cub|mix)_npuchk\.log")
_CORE_TYPES = {"vec": "AIV", "cub": "AIC"}
_INSTRUCTION = re.compile(r"### (?P<name>\w+)(?:<.*>)?\(.*\);")
_TRACE = re.compile(r"\[\w+\] \[(?:RECV_INST|TBUF_STAT|STAT)\] ")
_ERROR = re.compile(r"\[(?P<name>Error[A-Z]\w{0,30})\](?P<detail>.*)")
_DOCUMENTED = re.compile(r"Error(?:(?:Read|Write|Sync|Buffer)\d|Leak|Free)")
_AFTER_ITS_UNIT = re.compile(r"\[[\w ]+\] ?$")
_SUSPICIOUS = ("ErrorRead2", "ErrorWrite3")


class NpuchkErrors(OriginReader):
    def __init__(self, emit: Emit) -> None:
        super().__init__(emit)
        self._in_trace = False
        self._instruction: re.Match[str] | None = None

    def take(self, line: Line) -> bool:
        if (found := line.find(_ERROR)) and self._is_npuchks(line, found):
            self._read_error(line, found)
            return True
        if found := _INSTRUCTION.search(line.text):
            self._instruction = found
        elif line.find(_TRACE):
            self._in_trace, self.checked_by = True, "npuchk"
            return True
        return False

    def _is_npuchks(self, line: Line, error: re.Match[str]) -> bool:
        """Other programs write `[ErrorCode]`, and a manual lists the names."""
        if self._in_trace or _core_in_file_name(line.source):
            return True
        before = line.text[: error.start()]
        return bool(_DOCUMENTED.fullmatch(error["name"]) and (self._instruction or _AFTER_ITS_UNIT.search(before)))

    def _read_error(self, line: Line, error: re.Match[str]) -> None:
        reason = f"{error['name']} {error['detail'].strip()}".strip()
        fault = Fault(**line.place(), **_core_in_file_name(line.source), origin="npuchk", reason=reason)
        if error["name"] in _SUSPICIOUS:
            fault.severity = "warning"
        if self._instruction and error["name"] != "ErrorLeak":  # leaks are counted at the kernel's end
            fault.reason = f"{reason}, at {self._instruction['name']}"
            add_text(fault, self._instruction[0])
        add_text(fault, line.text)
        self.emit(fault)


def _core_in_file_name(source: str) -> dict[str, Any]:
    named = _FILE_NAME.match(os.path.basename(source))
    if not named:
        return {}
    return {
        "kernel": named["kernel"],
        "block": int(named["block"]),
        "sub_block": int(named["sub_block"]),
        "core_type": _CORE_TYPES.get(named["unit"]),
    }
