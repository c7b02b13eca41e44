"""The line that `parse` writes for a fault."""

import re
from typing import Any

from dumpview.formats.log.faults.base import Line, OriginReader
from dumpview.formats.log.faults.registers import upgrade
from dumpview.model.records import Fault

_LINE = re.compile(r"Fault: origin=(?P<origin>device|cpu_mode|npuchk|sanitizer)\b(?P<fields>.*)")
_NUMBERS = ("block", "last_block", "sub_block", "core_id", "pc_offset", "stop_offset", "address", "status")
_TEXTS = ("kernel", "core_type", "symbol", "location", "call", "remark", "error_code")
_KEY = re.compile(f", ({'|'.join(['severity', 'approximate', *_NUMBERS, *_TEXTS])})=")
_NUMBER = re.compile(r"-?0x[0-9a-f]{1,15}|0x[0-9a-f]{16}|0|[1-9][0-9]{0,18}")


class OwnText(OriginReader):
    def take(self, line: Line) -> bool:
        found = line.find(_LINE)
        if not found:
            return False
        listed, _, reason = found["fields"].rstrip().partition(", reason=")
        _, *parts = _KEY.split(listed)
        written = dict(zip(parts[::2], parts[1::2], strict=True))
        fields: dict[str, Any] = {name: written.get(name) for name in _TEXTS}
        fields |= {name: int(written[name], 0) for name in _NUMBERS if _NUMBER.fullmatch(written.get(name, ""))}
        fields["origin"] = found["origin"]
        fields["severity"] = "warning" if written.get("severity") == "warning" else "error"
        fields["approximate"] = written.get("approximate") == "True"
        fault = Fault(**line.place(), **fields, reason=reason or None, text=found[0] + "\n")
        if fault.stop_offset is None:
            upgrade(fault)
        self.emit(fault)
        return True
