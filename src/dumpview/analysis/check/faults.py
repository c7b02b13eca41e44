"""Crashes and checkers' reports. The copies of one from all cores and ranks make one finding."""

from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.model.records import Fault


class Faults:
    def __init__(self) -> None:
        self._first: dict[tuple[str | None, ...], Fault] = {}

    def add(self, fault: Fault) -> None:
        self._first.setdefault((fault.origin, fault.kernel, fault.reason, fault.location), fault)

    def findings(self) -> list[Finding]:
        errors = [fault for fault in self._first.values() if fault.severity == "error"]
        return [finding_at(fault, "fault", fault.reason or fault.text) for fault in errors]
