"""A checkpoint as users see it after a comparison. Each field is a JSON key."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dumpview.analysis.diff.assembled import Assembled, Owner
from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.messages import Text
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError, OptionError
from dumpview.model.html import html_table
from dumpview.model.names import checkpoint_name, number_list


def name_of_descs(descs: list[int], label: str | None) -> str:
    """`desc 5 (scores)`, `descs 100..105`, `input.0`"""
    if len(descs) <= 1:
        return checkpoint_name(descs[0] if descs else None, label)
    name = Text("descs {numbers}", numbers=number_list(descs))
    return name + f" ({label})" if label else name


@dataclass(kw_only=True)
class Checkpoint:
    """The tensors of one desc or label, in one launch."""

    source: str | None = None
    launch: int | None = None
    core: str | None = None
    desc: int | None = None
    descs: list[int] = field(default_factory=list)
    label: str | None = None
    expression: str | None = None  # what the kernel's source dumps; it is also the label if there is no other
    location: str | None = None  # the kernel's file:line
    data_type: str | None = None
    verdict: str = "EQUAL"
    dumps: int = 0
    compared: int = 0
    mismatched: int = 0
    tolerance: str | None = None
    rtol: float | None = None
    atol: float | None = None
    golden_key: str | None = None
    golden_location: str | None = None  # the script's file:line
    rule: str | None = None  # of `steps`, if that and no golden gave the expected values
    coverage: float | None = None  # the share of the golden that was compared
    placement: str | None = None
    guesses: list[str] = field(default_factory=list)
    cosine: float | None = None
    max_abs: float | None = None
    allowed_abs: float | None = None  # the error that the tolerance allows where `max_abs` is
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

    def __post_init__(self) -> None:
        # This is no field, so that `dataclasses.asdict` does not copy the whole dump.
        self._assembled: Assembled | None = None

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

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_assembled"}

    @property
    def _whole(self) -> Assembled:
        if self._assembled is None:
            raise InputError(Text("this checkpoint has no arrays: none of its values were compared, or it is a copy"))
        return self._assembled

    @property
    def actual(self) -> Array:
        """The tiles put together. A hole holds NaN, or 0 in integers and the 8-bit floats; see `covered`."""
        data_type = self._whole.actual_values.data_type
        values = data_type.array(self._whole.raw_actual.copy())
        if data_type.kind == "float" and data_type.itemsize > 1:
            values[~self.covered] = np.nan
        return values

    @property
    def expected(self) -> Array:
        return self._whole.expected_values.data_type.array(self._whole.raw_expected.copy())

    @property
    def mask(self) -> Array:
        """True where a value is wrong."""
        return self._whole.wrong

    @property
    def covered(self) -> Array:
        """True where a tile has a value."""
        return self._whole.covered.copy()

    def tile_at(self, *coordinates: int) -> Owner | None:
        """The dumped tensor that this cell came from, and the index within it; None in a hole."""
        whole = self._whole
        inside = (-size <= index < size for index, size in zip(coordinates, whole.shape, strict=False))
        if len(coordinates) != len(whole.shape) or not all(inside):
            template = "{cell} is not a cell of the shape {shape}"
            raise OptionError(Text(template, cell=list(coordinates), shape=list(whole.shape)))
        return whole.owner_at(int(whole.positions[coordinates])) if whole.covered[coordinates] else None
