"""Faults and failed asserts: what says that a run did not come to its end. `diff` leads with these too."""

from dumpview.analysis.check.asserts import Asserts
from dumpview.analysis.check.crash_dumps import CrashDumps
from dumpview.analysis.check.faults import Faults
from dumpview.analysis.check.findings import Finding
from dumpview.analysis.check.last_output import LastOutputs
from dumpview.analysis.select import Filtered
from dumpview.model.records import Fault, Message


class Failures:
    """Give it every batch of a run, then ask for the findings."""

    def __init__(self, *, whatever_the_type: bool = False) -> None:
        """`--type` can ask `check` to pass over asserts; to `diff` it says nothing about them."""
        self._whatever_the_type = whatever_the_type
        self._faults, self._asserts, self._outputs = Faults(), Asserts(), LastOutputs()
        self._crash_dumps = CrashDumps()

    def add(self, batch: Filtered) -> None:
        """A crash is no less a crash when the filters ask for something else."""

        def is_assert(shared: Message) -> bool:
            return shared.type == "assert" and batch.selection.is_affected_by(shared)

        self._outputs.add(batch.whole)
        for _, record in batch.whole.others:
            if isinstance(record, Fault):
                self._faults.add(record)
        messages = (batch.whole if self._whatever_the_type else batch.kept).messages
        for message in messages.where(is_assert):
            self._asserts.add(message)
        self._crash_dumps.add(batch)

    def findings(self) -> list[Finding]:
        """Errors first. A checker's warning has the severity `note`. A message may have several lines."""
        found = [*self._asserts.findings(self._faults.trap_of), *self._faults.findings(self._outputs)]
        found += self._crash_dumps.findings(has_report=self._faults.has_report)
        return sorted(found, key=lambda one: one.severity != "error")
