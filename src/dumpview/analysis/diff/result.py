"""What a comparison finds. The fields are the JSON keys."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dumpview.model.dtypes import Array

Kind = Literal["value", "missing", "extra", "size"]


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
    golden_index: int | None = None
    golden_coordinates: tuple[int, ...] | None = None
    _rank: tuple[Any, ...] = field(default=(), repr=False, compare=False)


class Pattern(NamedTuple):
    name: str
    message: str


class ErrorMap(NamedTuple):
    title: str
    labels: list[str]
    shares: Array  # of wrong values, a row for each label; NaN where nothing was compared


@dataclass
class Checkpoint:
    """The tensors of one desc or label, in one launch."""

    source: str | None
    launch: int | None
    core: str | None
    desc: int | None
    label: str | None
    data_type: str | None
    dumps: int = 0
    compared: int = 0
    mismatched: int = 0
    flaws: Counter[str] = field(default_factory=Counter)  # the differences that are not of values, by kind
    max_abs: float | None = None
    max_rel: float | None = None
    max_ulp: int | None = None
    tolerance: str | None = None
    first: Difference | None = None  # None if it passes
    patterns: list[Pattern] = field(default_factory=list)
    strip: list[float] = field(default_factory=list)  # the share that is wrong in each part, in order
    error_map: ErrorMap | None = None
    doubts: list[str] = field(default_factory=list)  # about how it was compared
    rank: tuple[Any, ...] = ()


@dataclass
class Result:
    checkpoints: list[Checkpoint]
    notes: list[str]

    @property
    def worst(self) -> Checkpoint | None:
        """The checkpoint that goes wrong first."""
        wrong = [(point.first._rank, number) for number, point in enumerate(self.checkpoints) if point.first]
        return self.checkpoints[min(wrong)[1]] if wrong else None

    @property
    def compared(self) -> int:
        return sum(point.compared for point in self.checkpoints)

    @property
    def mismatched(self) -> int:
        return sum(point.mismatched for point in self.checkpoints)
