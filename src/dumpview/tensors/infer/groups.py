"""The tiles of one launch, grouped into checkpoints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, ints, rows_by_group
from dumpview.model.dtypes import Array
from dumpview.model.records import Tensor
from dumpview.tensors.collect import numbered
from dumpview.tensors.infer.score import Match
from dumpview.tensors.infer.sides import Launch, Target, Tiles
from dumpview.tensors.scale import is_ordinary
from dumpview.tensors.tiling import Tiling
from dumpview.tensors.view import View

_TILES, _VALUES = 64, 256  # that are looked at, to tell a blank checkpoint
_BLANK = 0.25  # of its values can be ordinary ones, as its padding holds anything


class Dumped(NamedTuple):
    """All the tensors of the input in dump order, with what is known of how they are stored."""

    rows: TensorRows
    stored: Tiling
    view: View


class Kind(NamedTuple):
    """What the tiles of one checkpoint have in common."""

    data_type: str
    position: str | None
    label: str | None


class Doubt(Enum):
    """Why one cannot tell whether a checkpoint is right."""

    NO_GOLDEN = auto()  # it ends the flow and equals no golden, while a golden is unused
    REPEATS = auto()  # it ends the flow and only repeats an earlier tensor, while a golden of that size is unused
    EARLIER_STEP = auto()  # it ends the flow and equals a script's step, while a result of that size is unused
    RESEMBLES = auto()  # it ends the flow and only resembles a script's step, while a result is unused
    BLANK = auto()  # it is all zeros, NaN or infinite, and an unused golden has its size
    UNPLACED = auto()  # its golden is known, but not where its tiles lie in it
    RUNNER_UP = auto()  # another tiling that is nearly as good would give another verdict


@dataclass(eq=False)
class Group:
    """Tiles of one type that are taken for one checkpoint. `members` are rows of the input."""

    dumped: Dumped
    members: Ints
    launch: Launch
    target: Target | None = None  # if the user has said which golden it has
    given: Tiling | None = None  # if the user has said where its tiles lie
    running: Ints = field(default_factory=ints)  # further rows, which hold unfinished values
    matches: list[Match] = field(default_factory=list)  # the best one for each golden that was tried, best first
    siblings: list[Match] = field(default_factory=list)  # whose tilings were offered to it
    # What is decided in the end:
    match: Match | None = None
    doubt: Doubt | None = None
    is_repeat: bool = False  # whether another checkpoint has the better claim to its golden
    is_result: bool = False
    may_leave_holes: bool = False

    @cached_property
    def rows(self) -> TensorRows:
        return self.dumped.rows.take(self.members)

    @cached_property
    def tiles(self) -> Tiles:
        asked = self.dumped.view.asked_for(self.rows.shared_of(0).label)
        return Tiles(self.rows, self.dumped.stored.take(self.members), self.launch, asked)

    @cached_property
    def first_dumped(self) -> int:
        """How many tensors a core dumps before the first of these."""
        return int(self.rows.order.min())

    @property
    def kind(self) -> Kind:
        shared = self.rows.shared_of(0)
        return Kind(shared.data_type, shared.position, shared.label)

    @cached_property
    def is_blank(self) -> bool:
        """Whether it is all zeros, NaN or infinite."""
        tiles = self.tiles
        values = tiles.values(tiles.some(_TILES)[:, None], np.arange(min(int(tiles.counts.max()), _VALUES)))
        return bool(((values == 0) | ~np.isfinite(values))[:, 0].all() and is_ordinary(values).mean() < _BLANK)

    def is_copy_of(self, other: "Group") -> bool:
        """Return whether the two have the same values, as before and after a cast."""
        if len(self.members) != len(other.members):
            return False
        index = np.arange(min(self.tiles.c0, other.tiles.c0))  # the first block is the same in every layout
        ours, theirs = (side.tiles.values(side.tiles.some(_TILES)[:, None], index) for side in (self, other))
        return bool(np.allclose(ours, theirs, self.launch.rtol, self.launch.rtol * np.abs(ours).mean()))

    @property
    def best(self) -> Match | None:
        return next((match for match in self.matches if match.bits > 0), None)

    def keep(self, tiles: Array) -> None:
        self.members = self.members[tiles]
        for name in ("rows", "tiles", "first_dumped"):
            vars(self).pop(name, None)

    def part(self, tiles: Array) -> "Group":
        return Group(self.dumped, self.members[tiles], self.launch, self.target)


def joined(groups: Sequence[Group]) -> Group:
    return Group(groups[0].dumped, np.sort(np.concatenate([group.members for group in groups])), groups[0].launch)


def checkpoints_in(rows: TensorRows, members: Ints) -> Iterator[Ints]:
    """Yield the rows of each label, or else desc, with each type and position. Unnamed tiles go by their shape."""

    def kind_of(one: Tensor) -> tuple[object, ...]:
        return one.label, one.data_type, one.position, one.shape if (one.desc, one.label) == (None, None) else None

    is_labelled = rows.broadcast([shared.label is not None for shared in rows.shared_fields])[members]
    kind = numbered(rows, kind_of)[members]
    return (members[some] for some in rows_by_group(group_rows(kind, np.where(is_labelled, 0, rows.desc[members]))[1]))


def ends_of_flow(groups: Sequence[Group]) -> list[Group]:
    """Return the checkpoint that each kind of core dumps last."""
    in_order = sorted(groups, key=lambda group: group.first_dumped)
    return list({group.tiles.cores[0].kind: group for group in in_order}.values())
