"""One difference, as users see it. Each field is a JSON key."""

from dataclasses import dataclass
from typing import Literal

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
