"""One checkpoint's tensors beside the values that they should have."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from dumpview.analysis.diff.difference import Difference, Kind
from dumpview.analysis.diff.segments import Segments, bounds_of, spans_at
from dumpview.formats.golden.stored import Stored
from dumpview.model.batch import TensorRows
from dumpview.model.columns import ints, starts_of
from dumpview.model.dtypes import Array
from dumpview.model.names import tensor_key
from dumpview.model.records import CoreRank, core_rank
from dumpview.model.steps import Step
from dumpview.model.verdict import Verdict
from dumpview.tensors.shapes import Shape, coordinates
from dumpview.tensors.tiling import Tiling


class Rank(NamedTuple):
    """Where a tensor stands in the input."""

    source: int
    launch: int = 0
    order_within_core: int = 0
    core: CoreRank = CoreRank(0, 0)


NEVER_DUMPED = Rank(source=1 << 62)  # after every place that is known


@dataclass
class Flaw:
    """A difference, with the verdict that it calls for."""

    difference: Difference
    verdict: Verdict
    rank: Rank = NEVER_DUMPED
    count: int = 1  # of the tensors that it stands for
    is_stand_in: bool = False  # whether a wrong value takes its place
    priority: tuple[int, ...] = ()  # sorts the flaws by which is to be called the first

    def put_in_doubt(self, doubt: str) -> None:
        self.verdict, self.difference.kind, self.difference.message = Verdict.CANNOT_TELL, "unplaced", doubt


@dataclass
class ValuePlace:
    """Where a compared value lies. The fields are those of a `Difference`."""

    index: int
    coordinates: Shape | None
    golden_key: str | None = None
    golden_index: int | None = None
    golden_coordinates: Shape | None = None


class Claim(Enum):
    """How a checkpoint came by its golden."""

    KNOWN = auto()  # the user said so, or it ends the flow
    FOUND = auto()  # by its values
    SECOND_RESULT = auto()  # by its values, and the golden's key suggests that it is a result too
    REPEAT = auto()  # by its values, but another checkpoint has the better claim
    STEP = auto()  # by its values, and the golden is an optional one
    EARLIER_STEP = auto()  # by its size, as it ends the flow; its values are those of a step before that golden


def earliest(rows: TensorRows) -> int:
    """Among rows that are in dump order and of one launch."""
    return int(rows.order.argmin())


@dataclass(kw_only=True)
class InGolden:
    """How a checkpoint was laid into its golden."""

    key: str | None  # None if the golden is a single array
    rank: int = 0  # of the key among the golden's keys
    shape: tuple[int, ...] | None = None
    coverage: float = 1.0  # the share of the golden that the judged rows cover
    placement: str | None = None  # in words, such as "3 rows of 777 (+7 padding) per tile, core by core"
    guesses: list[str] = field(default_factory=list)  # what the values did not settle
    claim: Claim = Claim.KNOWN
    step: Step | None = None  # where the script computes it
    is_result: bool = False
    doubt: str | None = None  # why wrong values would not prove the kernel wrong
    running: int = 0  # tiles with unfinished values, which are not compared
    series: TensorRows | None = None  # those together with the others, which give its place in the flow
    is_inferred: bool = False  # whether the tiling is
    row_stride: int | None = None  # if the user gave one
    tiles: TensorRows | None = None  # the pairing's rows, as they were dumped
    tiling: Tiling | None = None  # of these tiles

    @property
    def location(self) -> str | None:
        return self.step.location if self.step else None


@dataclass(kw_only=True, eq=False)
class Pairing:
    source: int  # which of the inputs, counting from 0
    # All tensors of this checkpoint as they were dumped, whether or not they have a counterpart.
    members: TensorRows = field(default_factory=TensorRows)
    # Those that have one, in dump order, with only the values to compare.
    rows: TensorRows = field(default_factory=TensorRows)
    judged: Array | None = None  # which rows the filters keep, if not all; the others only inform the judgement
    expected: Segments | None = None  # None for a checkpoint that is not compared
    golden: InGolden | None = None  # then the expected values' store is the golden
    own_goldens: Mapping[str | None, Stored] | None = None  # by `tensor_key`, if each row has a golden of its own
    doubt: str | None = None  # why wrong values would not prove the kernel wrong, where there is no golden to say so
    flaws: list[Flaw] = field(default_factory=list)  # the differences that are not of values

    @property
    def golden_shape(self) -> tuple[int, ...] | None:
        return self.golden.shape if self.golden else None

    @cached_property
    def actual(self) -> Segments:
        """The values of `rows`, once these are final."""
        return Segments.of(self.rows)

    def golden_key_of(self, rows: TensorRows, row: int) -> str | None:
        return tensor_key(rows.record(row)) if self.own_goldens else self.golden.key if self.golden else None

    def place_of(self, position: int) -> ValuePlace:
        bounds = bounds_of(self.rows)
        row = int(spans_at(bounds, position))
        shared, index = self.rows.shared_of(row), position - int(bounds[row])
        dumped = int(shared._dumped_index(index)), coordinates(index, shared.shape)
        if self.golden and self.expected:
            key, shape, index = self.golden.key, self.golden.shape, int(self.expected.places(ints([position]))[0])
        elif self.own_goldens:
            shape = self.own_goldens[key := self.golden_key_of(self.rows, row)].shape
        else:
            return ValuePlace(*dumped)
        return ValuePlace(*dumped, key, index, (coordinates(index, shape) or (index,)) if shape else None)

    def judged_part(self) -> "Pairing":
        """Without the rows that the filters exclude."""
        if self.judged is None or self.judged.all() or self.expected is None:
            return self
        rows = self.rows.take(self.judged)
        expected = self.expected.part(starts_of(self.rows.count)[self.judged], rows.count)
        return replace(self, members=rows if len(rows) else self.members, rows=rows, judged=None, expected=expected)

    def rank_of(self, rows: TensorRows, row: int) -> Rank:
        shared = rows.shared_of(row)
        return Rank(self.source, shared.launch or 0, int(rows.order[row]), core_rank(shared.core))

    def flaw_at(
        self, rows: TensorRows, row: int, kind: Kind, verdict: Verdict, message: str, *, actual: float, expected: float
    ) -> Flaw:
        tensor = rows.record(row)
        place = (tensor.source, tensor.launch, tensor.core, tensor.desc, tensor.loop, tensor._name)
        difference = Difference(kind, *place, actual, expected, message)
        difference.golden_key = self.golden_key_of(rows, row)
        difference.location, difference.golden_location = tensor.location, self.golden.location if self.golden else None
        return Flaw(difference, verdict, self.rank_of(rows, row))

    def add_flaw(
        self, rows: TensorRows, kind: Kind, verdict: Verdict, message: str, *, actual: float, expected: float
    ) -> Flaw:
        """Add one flaw that stands for all these tensors, at the earliest of them."""
        flaw = self.flaw_at(rows, earliest(rows), kind, verdict, message, actual=actual, expected=expected)
        flaw.count = len(rows)
        self.flaws.append(flaw)
        return flaw
