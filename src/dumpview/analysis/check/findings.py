"""What `check` reports."""

from dataclasses import dataclass, field
from typing import Any

from dumpview.model.records import Located, Tensor

ERRORS = ("assert", "non_finite", "overflow", "damage", "fault")
NOTES = ("suspicious", "all_zero", "ub_on_cube", "stopped_early", "desc_changes", "shape_mismatch", "printf_format")


@dataclass(kw_only=True)
class Finding:
    """One that stands for several places names the first."""

    kind: str
    message: str
    source: str | None
    launch: int | None
    core: str | None
    desc: int | None = None
    loop: int | None = None
    label: str | None = None
    index: int | None = None
    more: dict[str, Any] = field(default_factory=dict)

    @property
    def severity(self) -> str:
        return "error" if self.kind in ERRORS else "note"


@dataclass(frozen=True, kw_only=True)
class Verdict:
    findings: list[Finding]  # errors, then notes; none that is allowed
    tensors: int  # how many were checked
    cores: int

    @property
    def failed(self) -> bool:
        return any(found.severity == "error" for found in self.findings)

    @property
    def damaged(self) -> bool:
        return any(found.kind == "damage" for found in self.findings)


def finding_at(record: Located, kind: str, message: str) -> Finding:
    found = Finding(kind=kind, message=message, source=record.source, launch=record.launch, core=record.core)
    if isinstance(record, Tensor):
        found.desc, found.loop, found.label = record.desc, record.loop, record.label
    return found
