"""What can be asked of `diff`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from dumpview.analysis.diff.tolerance import Tolerance
from dumpview.api.reading import given_filters
from dumpview.api.source import Filters
from dumpview.model.errors import not_one_of
from dumpview.tensors.placement import Placement

_COVERAGES = ("full", "regular", "any")


@dataclass(frozen=True, kw_only=True)
class DiffOptions:
    """The options of `dumpview diff`, under their own names."""

    filters: Filters = field(default_factory=dict)
    against: Filters = field(default_factory=dict)  # the cores, descs, loops or launches to compare with
    rtol: float | None = None
    atol: float | None = None
    share: float = 0
    standard: str | None = None
    golden_type: str | None = None
    place: str = "auto"
    coverage: str = "regular"
    base: int | None = None
    core_stride: int | None = None
    loop_stride: int | None = None
    row_stride: int | None = None
    offset: int | None = None
    shape: Any = None
    layout: str | None = None
    save_labels: str | os.PathLike[str] | None = None
    force: bool = False
    allow: str | Sequence[str] = ()
    may_map: bool = False  # whether large plain arrays may stay in their files
    strict: bool = False  # whether damaged input raises

    def __post_init__(self) -> None:
        if self.coverage not in _COVERAGES:
            raise not_one_of("coverage", self.coverage, _COVERAGES)

    @classmethod
    def of(cls, given: Mapping[str, Any], filters: Filters) -> "DiffOptions":
        """`given` holds a command's options or a function's arguments. Those that have no field are passed over."""
        against = given_filters(**{name: given.get(f"against_{name}") for name in ("core", "desc", "loop", "launch")})
        named: dict[str, Any] = {one.name: given[one.name] for one in fields(cls) if one.name in given}
        return cls(**{**named, "filters": filters, "against": against})

    def tolerance(self) -> Tolerance:
        return Tolerance(self.rtol, self.atol, self.share, self.standard)

    @property
    def sets_tolerance(self) -> bool:
        return (self.rtol, self.atol, self.standard) != (None, None, None)

    def placement(self) -> Placement:
        return Placement(
            place=self.place,
            base=self.base,
            core_stride=self.core_stride,
            loop_stride=self.loop_stride,
            row_stride=self.row_stride,
            offset=self.offset,
        )

    @property
    def moves_tiles(self) -> bool:
        """Whether the options lay the values out in any other way than end to end."""
        return self.placement() not in (Placement(place="auto"), Placement(place="order"))
