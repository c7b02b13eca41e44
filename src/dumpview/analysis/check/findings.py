"""What `check` reports."""

from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from dumpview.messages import Text, up_to
from dumpview.model.names import core_list
from dumpview.model.records import Located, Notice, Tensor, core_rank
from dumpview.model.verdict import Verdict, decide

R = TypeVar("R", bound=Located)
ERRORS = ("assert", "non_finite", "overflow", "damage", "fault")
NOTES = ("suspicious", "all_zero", "ub_on_cube", "stopped_early", "desc_changes", "shape_mismatch", "printf_format")
INCOMPLETE = "incomplete"  # the kind of a notice, and of the note that it becomes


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
    location: str | None = None  # of the call that dumped the tensor
    index: int | None = None
    is_a_loss: bool = False  # whether it says only that records are missing, and nothing against the kernel
    more: dict[str, Any] = field(default_factory=dict)

    @property
    def severity(self) -> str:
        return "error" if self.kind in ERRORS else "note"


@dataclass(frozen=True, kw_only=True)
class Checked:
    findings: list[Finding]  # errors, then notes; none that is allowed
    tensors: int  # how many were checked
    cores: int
    not_read: list[str]  # in a few words, why the input is not all of the run
    has_stamps: bool = False  # a log need not name their cores
    allow_incomplete: bool = False
    checked_by: str | None = None  # a vendor's checker that ran

    @property
    def verdict(self) -> Verdict:
        evidence = [
            Verdict.INCOMPLETE if found.is_a_loss else Verdict.FAILED
            for found in self.findings
            if found.severity == "error"
        ]
        evidence += [Verdict.INCOMPLETE] * bool(self.not_read)
        has_output = self.tensors or self.cores or self.has_stamps
        evidence.append(Verdict.OK if has_output or self.checked_by else Verdict.NOTHING_TO_CHECK)
        return decide(evidence, allow_incomplete=self.allow_incomplete)

    @property
    def complete(self) -> bool:
        return not self.not_read and not any(found.is_a_loss for found in self.findings)

    @property
    def damaged(self) -> bool:
        return any(found.kind == "damage" for found in self.findings)


def opening_words(notice: Notice) -> Text:
    """A notice of the kind `incomplete` opens with words for a headline, up to a colon or semicolon."""
    return up_to(r"[:;]\s|[：；]", notice.message)


def finding_at(record: Located, kind: str, message: str) -> Finding:
    found = Finding(kind=kind, message=message, source=record.source, launch=record.launch, core=record.core)
    if isinstance(record, Tensor):
        found.desc, found.loop, found.label = record.desc, record.loop, record.label
        found.location = record.location
    return found


class Copies(Generic[R]):
    """The records that make one finding, such as the same assert on every core."""

    def __init__(self, first: R) -> None:
        self.first = first
        self.count = 0
        self.cores: set[str | None] = set()
        self.sources: set[str] = set()
        self.launches: set[int | None] = set()

    def add(self, record: R, count: int = 1) -> None:
        self.count += count
        self.cores.add(record.core)
        self.sources.add(record.source)
        self.launches.add(record.launch)

    def on_cores(self, what: str) -> str:
        """`3 tensors` becomes `3 tensors on AIV-0..2`, if the cores are known."""
        return Text("{what} on {cores}", what=what, cores=core_list(self.cores)) if self.cores != {None} else what

    def at_first(self, kind: str, message: str, **more: Any) -> Finding:
        found = finding_at(self.first, kind, message)
        found.more = {"count": self.count, "cores": sorted(self.cores, key=core_rank), **more}
        return found

    def without_differing_origin(self, found: Finding) -> Finding:
        found.source = found.source if len(self.sources) == 1 else None
        found.launch = found.launch if len(self.launches) == 1 else None
        return found
