"""All that a comparison has found, with its working state, and the verdict that follows from it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dumpview.analysis.check.findings import Finding
from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.pairing import Claim, Flaw, InGolden, Pairing
from dumpview.analysis.diff.result import Checkpoint
from dumpview.model.dtypes import Array
from dumpview.model.verdict import Verdict, decide

_PLACE = ("source", "launch", "desc", "descs", "label", "location", "golden_key", "golden_location")


class Line(NamedTuple):
    location: str
    text: str


class ErrorMap(NamedTuple):
    title: str
    labels: list[str]
    shares: Array  # of wrong values, a row for each label; NaN where nothing was compared


@dataclass(eq=False)
class Judged:
    """A checkpoint's public row, and what the views need beyond it."""

    point: Checkpoint
    pairing: Pairing
    flow: int = 0  # its place in the flow of data
    assembled: Assembled | None = None  # None if nothing was compared
    flaws: list[Flaw] = field(default_factory=list)  # the first one is the row's `first`
    picture: ErrorMap | None = None
    kernel_lines: list[Line] = field(default_factory=list)  # the calls that can have dumped it
    is_bracketed: bool = False  # whether it is wrong in that it is the first checkpoint after the last right one

    @property
    def golden(self) -> InGolden | None:
        return self.pairing.golden

    @property
    def script_line(self) -> Line | None:
        step = self.golden.step if self.golden else None
        return Line(step.location, step.line_text) if step else None

    @property
    def is_partly_covered(self) -> bool:
        """A step can be much larger than what a kernel has of it, and that limits no verdict."""
        point, is_step = self.point, self.golden and self.golden.claim is Claim.STEP
        return bool(point.coverage is not None and point.coverage < 1 and point.compared and not is_step)

    @property
    def other_flaws(self) -> list[Difference]:
        return [flaw.difference for flaw in self.flaws[1:] if flaw.difference.kind != "value"]


@dataclass
class Outcome:
    judged: list[Judged] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unused_goldens: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)  # the names of checkpoints
    without_golden: list[tuple[int, Pairing]] = field(default_factory=list)  # those, with their places in the flow
    origin: str | None = None  # in words: where the fault began, and what only follows from it
    failures: list[Finding] = field(default_factory=list)  # faults and failed asserts that are not allowed
    not_read: list[str] = field(default_factory=list)  # in a few words, why the input is not all of the run
    between: list[Line] = field(default_factory=list)  # the script's lines from the last right step to a wrong one
    allow_incomplete: bool = False
    passed: Verdict = Verdict.EQUAL  # the word for a pass

    @property
    def checkpoints(self) -> list[Checkpoint]:
        return [one.point for one in self.judged]

    @property
    def verdict(self) -> Verdict:
        return decide([self.verdict_of_values, *[Verdict.FAILED] * bool(self.failures)])

    @property
    def verdict_of_values(self) -> Verdict:
        """The verdict if the run had not failed."""
        evidence = [flaw.verdict for one in self.judged for flaw in one.flaws]
        evidence += [Verdict.INCOMPLETE] * bool(self.not_read) + [self.passed] * bool(self.compared)
        return decide(evidence, allow_incomplete=self.allow_incomplete)

    @property
    def equal(self) -> bool:
        return self.verdict.passes

    @property
    def complete(self) -> bool:
        flaws = (flaw for one in self.judged for flaw in one.flaws)
        return not self.not_read and all(flaw.verdict is not Verdict.INCOMPLETE for flaw in flaws)

    @property
    def first_wrong(self) -> Judged | None:
        """A missing part that the user allows is not wrong."""
        wrong = min((one for one in self.judged if one.flaws), key=lambda one: one.flaws[0].priority, default=None)
        return None if self.verdict_of_values.passes else wrong

    @property
    def first(self) -> Difference | None:
        """A wrong tensor was dumped before the run ended, so it comes before a failure. A missing one does not."""
        wrong = self.first_wrong
        if wrong and not (self.failures and wrong.flaws[0].verdict is Verdict.INCOMPLETE):
            return wrong.point.first
        if not self.failures:
            return None
        failure = self.failures[0]
        place = (failure.source, failure.launch, failure.core, None, None, None)
        return Difference("assert" if failure.kind == "assert" else "fault", *place, None, None, failure.message)

    @property
    def right_before_first(self) -> list[Judged]:
        """The checkpoints that were compared and are right, and come before the first wrong one in its launch."""
        if not (wrong := self.first_wrong):
            return []
        launch = (wrong.point.source, wrong.point.launch)
        earlier = (one for one in self.judged if one.flow < wrong.flow and one.point.compared)
        return [one for one in earlier if (one.point.source, one.point.launch) == launch and one.point.equal]

    @property
    def last_right(self) -> dict[str, Any] | None:
        """What names the last of those."""
        right = self.right_before_first
        return {key: getattr(right[-1].point, key) for key in _PLACE} if right else None

    @property
    def compared(self) -> int:
        return sum(one.point.compared for one in self.judged)

    @property
    def mismatched(self) -> int:
        return sum(one.point.mismatched for one in self.judged)
