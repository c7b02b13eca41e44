"""The rows that `stats` gives."""

from dataclasses import dataclass

from dumpview.analysis.stats.summary import Summary
from dumpview.model.records import VECTOR, Located, core_rank


@dataclass(slots=True, kw_only=True)
class CoreRow:
    core: str | None
    source: str | None
    launch: int | None
    records: int = 0
    bytes_used: int | None = None
    peak_use: float | None = None  # the fullest that its buffer was in one launch, from 0 to 1
    overflowed: bool = False


@dataclass(slots=True, kw_only=True)
class TensorRow:
    core: str | None
    source: str | None
    launch: int | None
    desc: int | None
    loop: int | None
    label: str | None
    location: str | None
    data_type: str
    dumps: int
    summary: Summary


def forget_differing_origin(row: CoreRow | TensorRow, record: Located | TensorRow) -> None:
    """A row that spans several sources or launches names none."""
    row.source = row.source if row.source == record.source else None
    row.launch = row.launch if row.launch == record.launch else None


def core_order(core: str | None) -> tuple[bool, int, int]:
    """Vector cores first, as the runtime prints them."""
    rank = core_rank(core)
    return rank.kind != VECTOR, rank.kind, rank.number
