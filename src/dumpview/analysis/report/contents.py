"""All that a report tells, and its one verdict."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dumpview.analysis.check.findings import Checked, Finding
from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.steps.flow import DataFlow
from dumpview.analysis.timeline import Timeline
from dumpview.model.batch import Batch, TensorRows
from dumpview.model.verdict import Verdict

if TYPE_CHECKING:
    from dumpview.formats.kernel_source.calls import KernelSource


@dataclass(kw_only=True)
class Contents:
    version: str  # of dumpview
    inputs: list[str]
    against: list[str]
    result: Outcome | None  # None if there was nothing to compare with
    steps: DataFlow | None = None  # if rules gave the result
    checked: Checked | None = None  # None for plain arrays that `check` cannot read
    notes: list[str] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    tensors: TensorRows = field(default_factory=TensorRows)  # in dump order; none if all were compared
    timeline: Timeline | None = None
    chip: str | None = None  # as the user named it
    kernel: "KernelSource | None" = None
    damaged: bool = False

    @property
    def judged_by_goldens(self) -> set[int | str]:
        """Descs and labels. A golden tells a wrong NaN or infinity from padding or a mask, which `check` cannot."""
        points = [one.point for one in self.result.judged if one.golden and one.assembled] if self.result else []
        labels = {point.label for point in points if point.label and not point.descs}
        return {*labels, *(desc for point in points for desc in point.descs)}

    @property
    def findings(self) -> list[Finding]:
        """Errors first. `diff` adds the failures of the other runs."""
        findings = list(self.checked.findings) if self.checked else []
        if self.result:
            known = {(found.source, found.message) for found in findings}
            findings += [found for found in self.result.failures if (found.source, found.message) not in known]
        return sorted(findings, key=lambda found: found.severity != "error")

    @property
    def verdict(self) -> Verdict:
        """That of `diff` if there was something to compare with, and else that of `check`."""
        judged = self.result or self.checked
        assert judged is not None
        return judged.verdict
