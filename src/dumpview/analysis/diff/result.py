"""The public objects of a comparison. Each field of `Difference` and `Checkpoint` is a JSON key."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dumpview.analysis.diff.causes import CAUSES
from dumpview.analysis.diff.checkpoint_arrays import CheckpointArrays
from dumpview.model.html import html_table
from dumpview.model.names import checkpoint_name, number_list

Kind = Literal["value", "missing", "extra", "size", "unplaced", "assert", "fault"]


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
    location: str | None = None  # the kernel's file:line
    golden_location: str | None = None  # the script's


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


@dataclass(kw_only=True)
class Checkpoint(CheckpointArrays):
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
