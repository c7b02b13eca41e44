"""All that a report tells, and its one verdict."""

from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.analysis.check.findings import Finding, Verdict
from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.result import Checkpoint, Result
from dumpview.analysis.timeline import Timeline
from dumpview.model.batch import Batch


class Uncompared(NamedTuple):
    point: Checkpoint
    tiles: Assembled  # stacked


@dataclass(kw_only=True)
class Contents:
    version: str  # of dumpview
    inputs: list[str]
    against: list[str]
    result: Result | None  # None if there was nothing to compare with
    checked: Verdict | None = None  # None for plain arrays that `check` cannot read
    notes: list[str] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    uncompared: list[Uncompared] = field(default_factory=list)
    uncompared_left_out: int = 0
    timeline: Timeline | None = None
    chip: str | None = None  # as the user named it
    damaged: bool = False

    @property
    def findings(self) -> list[Finding]:
        """Errors first. `diff` adds the failures of the other runs, and those that `check` was told to allow."""
        findings = list(self.checked.findings) if self.checked else []
        if self.result:
            known = {(found.source, found.message) for found in findings}
            failures = self.result.failures or self.result.shared_failures
            findings += [found for found in failures if (found.source, found.message) not in known]
        return sorted(findings, key=lambda found: found.severity != "error")

    @property
    def not_read(self) -> list[str]:
        return list(dict.fromkeys(why for part in (self.result, self.checked) if part for why in part.not_read))

    @property
    def comparison(self) -> str | None:
        """What the values alone say."""
        if not self.result or not self.result.checkpoints:
            return None
        wrong = self.result.first_wrong
        if not wrong or not wrong.first:
            return "EQUAL"
        return "CANNOT TELL" if wrong.first.kind == "unplaced" else "DIFFERENT"

    @property
    def verdict(self) -> str:
        """The worst of what `diff` and `check` say."""
        if any(found.severity == "error" for found in self.findings):
            return "FAILED"
        comparison = self.comparison
        if comparison and comparison != "EQUAL":
            return comparison
        if self.not_read or self.damaged:
            return "INCOMPLETE"
        if comparison:
            return comparison
        return "OK" if self.checked and (self.checked.tensors or self.checked.cores) else "NOTHING TO CHECK"
