"""What a comparison finds. Each public attribute of `Difference` and `Checkpoint` is a JSON key."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dumpview.analysis.check.findings import Finding
from dumpview.analysis.diff.causes import CAUSES
from dumpview.analysis.diff.checkpoint_arrays import CheckpointArrays
from dumpview.model.dtypes import Array
from dumpview.model.html import html_table
from dumpview.model.names import checkpoint_name, number_list
from dumpview.model.records import CoreRank

Kind = Literal["value", "missing", "extra", "size", "unplaced", "assert", "fault"]


class Rank(NamedTuple):
    """Where a tensor stands in the input."""

    source: int
    launch: int = 0
    order_within_core: int = 0
    core: CoreRank = CoreRank(0, 0)


NEVER_DUMPED = Rank(source=1 << 62)  # after every place that is known


class Priority(NamedTuple):
    """Sorts differences by which is to be called the first."""

    weakness: int = 0  # a complaint about sizes, for one, gives way to any wrong value
    source: int = 0
    launch: int = 0
    flow: int = 0
    turn: int = 0  # how many tiles of this checkpoint the core had dumped before
    core: CoreRank = CoreRank(0, 0)
    is_value: bool = False  # at one place, a record that is not there explains a wrong value


@dataclass
class Difference:
    """For a `value`, `actual` and `expected` are the two values; for sizes, counts of elements."""

    kind: Kind
    source: str | None
    launch: int | None
    core: str | None
    desc: int | None
    loop: int | None
    label: str | None
    actual: float | None
    expected: float | None
    message: str
    index: int | None = None  # in the tensor as it was dumped
    coordinates: tuple[int, ...] | None = None  # in its shape
    golden_key: str | None = None
    golden_index: int | None = None
    golden_coordinates: tuple[int, ...] | None = None
    _from_overlap: bool = field(default=False, repr=False, compare=False)  # a hole that no missing dump explains
    _rank: Rank = field(default=NEVER_DUMPED, repr=False, compare=False)
    _priority: Priority = field(default=Priority(), repr=False, compare=False)


def name_of_descs(descs: list[int], label: str | None) -> str:
    """`desc 5 (scores)`, `descs 100..105`, `input.0`"""
    if len(descs) <= 1:
        return checkpoint_name(descs[0] if descs else None, label)
    return f"descs {number_list(descs)} ({label})" if label else f"descs {number_list(descs)}"


class Pattern(NamedTuple):
    name: str
    message: str

    @property
    def cause(self) -> str | None:
        """What usually lies behind it, as a sentence."""
        return CAUSES.get(self.name)


class ErrorMap(NamedTuple):
    title: str
    labels: list[str]
    shares: Array  # of wrong values, a row for each label; NaN where nothing was compared


@dataclass(kw_only=True)
class Checkpoint(CheckpointArrays):
    """The tensors of one desc or label, in one launch."""

    source: str | None = None
    launch: int | None = None
    core: str | None = None
    desc: int | None = None
    descs: list[int] = field(default_factory=list)
    label: str | None = None
    data_type: str | None = None
    dumps: int = 0
    compared: int = 0
    mismatched: int = 0
    tolerance: str | None = None
    rtol: float | None = None
    atol: float | None = None
    golden_key: str | None = None
    coverage: float | None = None  # the share of the golden that was compared
    placement: str | None = None
    guesses: list[str] = field(default_factory=list)
    cosine: float | None = None
    max_abs: float | None = None
    max_rel: float | None = None
    max_ulp: int | None = None
    missing: int = 0  # these three count tensors
    extra: int = 0
    size_differs: int = 0
    first: Difference | None = None  # None if it passes
    # For a wrong checkpoint after the first: whether it is wrong only in tiles that the first one's wrong tiles fed.
    follows_from_first: bool | None = None
    patterns: list[Pattern] = field(default_factory=list)
    error_map: list[float] = field(default_factory=list)  # the share that is wrong in each part, in order
    _picture: ErrorMap | None = field(default=None, repr=False)
    _other_flaws: list[Difference] = field(default_factory=list, repr=False)  # that `first` outranks
    _flow: int = field(default=0, repr=False)  # its place in the flow of data
    _rank: Rank = field(default=NEVER_DUMPED, repr=False)

    @property
    def equal(self) -> bool:
        return self.first is None

    @property
    def name(self) -> str:
        return name_of_descs(self.descs, self.label)

    @property
    def _state(self) -> str:
        state = f"{self.mismatched:,} of {self.compared:,} values differ"
        return f"{state}; {self.first.message}" if self.first and self.first.kind != "value" else state

    def __repr__(self) -> str:
        return f"<dumpview.Checkpoint {self.name}: {self._state}>"

    def _repr_html_(self) -> str:
        keys = ("golden_key", "data_type", "max_abs", "max_rel", "coverage", "placement")
        return html_table(f"{self.name}: {self._state}", [vars(self)], keys)


@dataclass
class Result:
    checkpoints: list[Checkpoint]
    notes: list[str]
    unused_goldens: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)  # the names of checkpoints
    origin: str | None = None  # in words: where the fault began, and what only follows from it
    failures: list[Finding] = field(default_factory=list)  # faults and failed asserts
    not_read: list[str] = field(default_factory=list)  # in a few words, why the input is not all of the run
    shared_failures: list[Finding] = field(default_factory=list)  # the first run's, if every run failed

    @property
    def equal(self) -> bool:
        return not self.failures and not self.first_wrong

    @property
    def first(self) -> Difference | None:
        """A wrong tensor was dumped before the run ended, so it comes before a failure."""
        if wrong := self.first_wrong:
            return wrong.first
        if not self.failures:
            return None
        failure = self.failures[0]
        return Difference(
            kind="assert" if failure.kind == "assert" else "fault",
            source=failure.source,
            launch=failure.launch,
            core=failure.core,
            desc=None,
            loop=None,
            label=None,
            actual=None,
            expected=None,
            message=failure.message,
        )

    @property
    def first_wrong(self) -> Checkpoint | None:
        wrong = [(point.first._priority, number) for number, point in enumerate(self.checkpoints) if point.first]
        return self.checkpoints[min(wrong)[1]] if wrong else None

    @property
    def compared(self) -> int:
        return sum(point.compared for point in self.checkpoints)

    @property
    def mismatched(self) -> int:
        return sum(point.mismatched for point in self.checkpoints)
