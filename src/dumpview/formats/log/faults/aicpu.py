"""Failures of the AI CPU: a line with the reason, then one with the operator. They name no core, block or pc."""

import re
from collections.abc import Callable

from dumpview.formats.log.faults.base import Line, add_text
from dumpview.model.records import AI_CPU, Fault

_REPORT = re.compile(
    r"an exception occurred during AI ?CPU execution, (?=stream_id: ?\d)"
    r"|(?i:AI ?CPU) kernel execut(?:e|ion) failed, (?=device_id=\d)"
)
_TASK = re.compile(r"stream_id[:=] ?(\d+), ?task_id[:=] ?(\d+)")
_CODE = re.compile(r"\b(?:errcode:|errorCode=) ?(\w{1,20})")
_REASON = re.compile(r"\bmsg: ?(.+?)\s*(?:\[FUNC:|$)")
_NAME = re.compile(r"(?:fault op_name|kernelName)=([^,\s\[]{0,400}[^,\s\[.])")


class AicpuFailures:
    def __init__(self, emit: Callable[[Fault], None]) -> None:
        self._emit = emit
        self.by_task: dict[tuple[str, ...], Fault] = {}  # each line can come twice, from plog and on the console
        self._held: list[Fault] = []

    def take(self, line: Line) -> bool:
        found = line.find(_REPORT)
        if not found:
            return False
        text = line.text[found.start() :].strip()
        task = ids.groups() if (ids := _TASK.search(text)) else ()
        if task not in self.by_task:
            self.by_task[task] = Fault(**line.place(), origin="device", core_type=AI_CPU)
            self._held.append(self.by_task[task])
        fault = self.by_task[task]
        for name, pattern in (("error_code", _CODE), ("reason", _REASON), ("kernel", _NAME)):
            if not getattr(fault, name) and (value := pattern.search(text)):
                setattr(fault, name, value[1])
        if text.partition("[FUNC:")[0] not in fault.text:
            add_text(fault, text)
        return True

    def pause(self) -> None:
        for fault in self._held:
            self._emit(fault)
        self._held = []
