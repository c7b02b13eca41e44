"""One checkpoint's tensors beside the values that they should have."""

from collections import Counter
from dataclasses import dataclass, field

from dumpview.analysis.diff.result import Difference, Kind, Rank
from dumpview.analysis.diff.segments import Segments
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints
from dumpview.model.records import core_rank

# At one place, a record that is not there explains a wrong size, and that a wrong value.
_PRECEDENCE = {"missing": 0, "extra": 0, "size": 1, "value": 2}


def earliest(rows: TensorRows) -> int:
    """Among rows that are in dump order and of one launch."""
    return int(rows.order.argmin())


@dataclass(kw_only=True)
class Pairing:
    source: int  # which of the inputs, counting from 0
    members: TensorRows = field(default_factory=TensorRows)  # all that name this checkpoint, compared or not
    rows: TensorRows = field(default_factory=TensorRows)  # those compared, in dump order; `count` says how far
    # By shared index, for tensors that were reordered or trimmed: where each of their values was in the dump.
    dumped_places: dict[int, Ints] = field(default_factory=dict)
    expected: Segments | None = None
    in_golden: bool = False  # then the expected values' store is the golden, of this shape
    golden_shape: tuple[int, ...] | None = None
    flaws: Counter[str] = field(default_factory=Counter)  # the differences that are not of values, by kind
    first_flaws: list[Difference] = field(default_factory=list)

    def rank_of(self, rows: TensorRows, row: int, kind: Kind) -> Rank:
        shared = rows.shared_of(row)
        return Rank(self.source, shared.launch or 0, int(rows.order[row]), core_rank(shared.core), _PRECEDENCE[kind])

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
            _rank=self.rank_of(rows, row, kind),
        )

    def add_flaw(self, first: Difference, count: int = 1) -> None:
        self.flaws[first.kind] += count
        self.first_flaws.append(first)
