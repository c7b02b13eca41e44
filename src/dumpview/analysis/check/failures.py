"""Faults and failed asserts: what says that a run did not come to its end. `diff` leads with these too."""

from dumpview.analysis.check.asserts import Asserts
from dumpview.analysis.check.faults import Faults
from dumpview.analysis.check.findings import Finding
from dumpview.analysis.select import Filtered
from dumpview.model.records import Fault


class Failures:
    """Give it every batch of a run, then ask for the findings."""

    def __init__(self) -> None:
        self._faults, self._asserts = Faults(), Asserts()

    def add(self, batch: Filtered) -> None:
        for record in batch.whole.records():
            if isinstance(record, Fault):
                self._faults.add(record)
            elif record.type == "assert":
                self._asserts.add(record)

    def findings(self) -> list[Finding]:
        """Errors first. A checker's warning has the severity `note`. A message may have several lines."""
        return [*self._asserts.findings(), *self._faults.findings()]
