"""One checkpoint's tensors beside the values that they should have."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

from dumpview.analysis.diff.result import Difference, Kind, Pattern, Rank
from dumpview.analysis.diff.segments import Segments
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, starts_of
from dumpview.model.dtypes import Array
from dumpview.model.records import core_rank
from dumpview.tensors.tiling import Tiling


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
    placement: str | None = None  # in words, such as "3 rows of 777 (+7 padding) a tile, core by core"
    guesses: list[str] = field(default_factory=list)  # what the values did not settle
    patterns: list[Pattern] = field(default_factory=list)  # that finding the tiles brought to light
    row_stride: int | None = None  # if the user gave one
    tiles: TensorRows | None = None  # the pairing's rows, as they were dumped
    tiling: Tiling | None = None  # of these tiles, if it was inferred or comes from a recipe


@dataclass(kw_only=True)
class Pairing:
    source: int  # which of the inputs, counting from 0
    # All tensors of this checkpoint as they were dumped, whether or not they have a counterpart.
    members: TensorRows = field(default_factory=TensorRows)
    # Those that have one, in dump order, with only the values to compare.
    rows: TensorRows = field(default_factory=TensorRows)
    # By shared index, for rows that were reordered or trimmed: where each of their values was in the dump.
    dumped_places: dict[int, Ints] = field(default_factory=dict)
    judged: Array | None = None  # which rows the filters keep, if not all; the others only inform the judgement
    expected: Segments | None = None  # None for a checkpoint that is not compared
    golden: InGolden | None = None  # then the expected values' store is the golden
    flaws: Counter[str] = field(default_factory=Counter)  # the differences that are not of values, by kind
    first_flaws: list[Difference] = field(default_factory=list)

    @property
    def golden_shape(self) -> tuple[int, ...] | None:
        return self.golden.shape if self.golden else None

    @cached_property
    def actual(self) -> Segments:
        """The values of `rows`, once these are final."""
        return Segments.of(self.rows)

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

    def difference_at(
        self, rows: TensorRows, row: int, kind: Kind, *, actual: float, expected: float, message: str
    ) -> Difference:
        tensor = rows.record(row)
        return Difference(
            kind=kind,
            source=tensor.source,
            launch=tensor.launch,
            core=tensor.core,
            desc=tensor.desc,
            loop=tensor.loop,
            label=tensor.label,
            actual=actual,
            expected=expected,
            message=message,
            golden_key=self.golden.key if self.golden else None,
            _rank=self.rank_of(rows, row),
        )

    def add_flaw(self, first: Difference, count: int = 1) -> None:
        self.flaws[first.kind] += count
        self.first_flaws.append(first)
