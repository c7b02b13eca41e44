"""What a comparison finds. Each public attribute of `Difference` and `Checkpoint` is a JSON key."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from dumpview.model.dtypes import Array
from dumpview.model.records import CoreRank

if TYPE_CHECKING:
    from dumpview.analysis.diff.pairing import InGolden

Kind = Literal["value", "missing", "extra", "size", "unplaced"]


class Rank(NamedTuple):
    """Sorts by what happened first."""

    source: int
    launch: int = 0
    order_within_core: int = 0
    core: CoreRank = CoreRank(0, 0)
    precedence: int = 0


NEVER_DUMPED = Rank(source=1 << 62)  # after every place that is known


@dataclass
class Difference:
    """For a `value`, `actual` and `expected` are the two values; for the other kinds, counts of elements."""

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
    _rank: Rank = field(default=NEVER_DUMPED, repr=False, compare=False)


class Pattern(NamedTuple):
    name: str
    message: str


class ErrorMap(NamedTuple):
    title: str
    labels: list[str]
    shares: Array  # of wrong values, a row for each label; NaN where nothing was compared


@dataclass(kw_only=True)
class Checkpoint:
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
    patterns: list[Pattern] = field(default_factory=list)
    error_map: list[float] = field(default_factory=list)  # the share that is wrong in each part, in order
    _picture: ErrorMap | None = field(default=None, repr=False)
    _doubts: list[str] = field(default_factory=list, repr=False)  # about how it was compared
    _golden: "InGolden | None" = field(default=None, repr=False)
    _flow: int = field(default=0, repr=False)  # its place in the flow of data
    _rank: Rank = field(default=NEVER_DUMPED, repr=False)

    @property
    def equal(self) -> bool:
        return self.first is None


@dataclass
class Result:
    checkpoints: list[Checkpoint]
    notes: list[str]

    @property
    def first_wrong(self) -> Checkpoint | None:
        wrong = [(point.first._rank, number) for number, point in enumerate(self.checkpoints) if point.first]
        return self.checkpoints[min(wrong)[1]] if wrong else None

    @property
    def compared(self) -> int:
        return sum(point.compared for point in self.checkpoints)

    @property
    def mismatched(self) -> int:
        return sum(point.mismatched for point in self.checkpoints)
