"""The one score of a tiling: its evidence, less what it costs to describe its schedule and its faults, in bits.

The hypothesis that a checkpoint has no golden scores zero.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dumpview.model.columns import Ints, ints, most_common
from dumpview.model.dtypes import Array
from dumpview.tensors.infer.evidence import Agreement, agreement
from dumpview.tensors.infer.extents import Grid, is_sample
from dumpview.tensors.infer.sides import Target, Tiles
from dumpview.tensors.tiling import NOWHERE, Coverage, Tiling

# What each kind of fault costs to describe. Only the order of these matters much, and each comment gives it.
_FAULT_BITS = 16  # to say that the kernel is wrong at all, so that chance blames it once in 65,000 tries at most
_WRONG_BITS = 2  # to point at each wrong tile
_PADDING_BITS = 3  # for each padded tile while a hole remains, which is more than calling it wrong costs
_MISPLACED_BITS = 12  # to say where a wrong tile's values came from, or which hole it belongs in
_NO_ROOM_BITS = 16  # for each tile that has no place, which is more than putting it into a hole costs
_SAMPLE_BITS = 24  # to call wrong tiles a sample, as any two or three tiles can be forced onto a pitch
_HOLE_BITS = 48  # to leave holes, which is more than two misplaced tiles cost
_REPEAT_BITS = 48  # for each tile that repeats another while a hole remains, which is more than misplacing it costs

HALF = 0.5  # of a tile's values match at a place where it is partly right, and fewer do by chance
FOUND_SHARE = 0.9  # of a tile's values, which allows for a few at its edges
MOSTLY_RIGHT = 0.7  # the share of right tiles from which a checkpoint equals a golden, and does not just resemble it
_CERTAIN_CORRELATION = 0.85  # different steps of a kernel, such as a term and its sum, usually stay below this
SAME_STEP = 0.98  # as a correlation; among the steps of a script, a weaker likeness is that of any neighbour
_CERTAIN_FOUND = 0.3  # of the tiles; a step on the way can equal a golden in its first tiles
_CERTAIN_SHARE = 0.6  # of the values; a ReLU or a selection leaves half of them as they were
_CERTAIN_STEADY = 0.25  # of each tile, always the same part; a ReLU leaves other values in each tile
_CLOSE_LIKENESS = 0.999  # as a correlation, which no wrong layout reaches
_MUCH_PADDED = 0.55  # of the dumped values are valid, or fewer; a ragged edge on both axes leaves more
_SAME_EVIDENCE = 0.85  # as a share; less means that a tiling misses a part of the tile
_ONE_SHIFT = 0.9  # if this share of the tiles is misplaced by one distance, that is described only once


@dataclass
class Located:
    """Where each tile's values are found, whatever the schedule, and how well they agree there."""

    starts: Ints
    bits: Array
    share: Array
    is_complete: bool = False  # whether the tiles are all right there and fill the golden, so that no more can be found

    @property
    def is_found(self) -> Array:
        return self.starts != NOWHERE


@dataclass(eq=False)
class Match:
    """A checkpoint laid into a golden in one way."""

    grid: Grid
    tiling: Tiling
    located: Located
    schedule: str
    cost: float  # of the schedule
    guessed: Array = field(default_factory=ints)  # marks the tiles that were put into a hole, for want of another place
    shares_holes: bool = False  # whether it has just the holes of the sibling whose tiling it follows
    is_unsure: bool = False  # whether a close runner-up would give another verdict
    blameless: "Match | None" = field(default=None, repr=False)  # the best way in which no tile is wrong
    stricter: "Match | None" = field(default=None, repr=False)  # with the overlaps compared, of which some are wrong

    def __post_init__(self) -> None:
        if not len(self.guessed):
            self.guessed = np.zeros(len(self.tiling), bool)

    @property
    def tiles(self) -> Tiles:
        return self.grid.tiles

    @property
    def target(self) -> Target:
        return self.grid.target

    @cached_property
    def agreement(self) -> Agreement:
        return agreement(self.tiles, self.target, self.tiling)

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage.of(self.tiling, self.target.size)

    @cached_property
    def is_whole(self) -> bool:
        """Whether it covers the golden, or is a sample of it."""
        return not self.coverage.uncovered or is_sample(self.tiles, self.target, self.tiling)

    @cached_property
    def repeats(self) -> int:
        """The number of tiles that lie on an earlier one."""
        starts = np.sort(self.tiling.starts[self.tiling.placed])
        return int(np.count_nonzero(starts[1:] == starts[:-1]))

    @property
    def is_padded_much(self) -> bool:
        """Whether more is called padding than alignment and ragged edges explain."""
        width = self.grid.usual.row_stride or self.tiling.counts.max()
        return bool(self.tiling.sizes.sum() < _MUCH_PADDED * self.tiling.counts.sum() and width > self.tiles.c0)

    @property
    def fills(self) -> bool:
        """Whether every tile has a place of its own, and together they are the golden."""
        return not (self.coverage.uncovered or self.repeats) and bool(self.tiling.placed.all())

    @property
    def could_be_whole(self) -> bool:
        """Whether it has holes that nothing explains, although enough values were dumped."""
        return not (self.is_whole or self.shares_holes) and bool(self.tiling.counts.sum() >= self.target.size)

    @property
    def is_misordered(self) -> bool:
        """Whether the tiles are transposed, or fractal outside a cube buffer. A few columns are transposed rows."""
        usual = self.grid.usual
        is_column = usual.columns == 1 < usual.row_stride and usual.rows > 1 and self.coverage.uncovered > 0
        return not usual.is_flat and (usual.order not in self.tiles.orders or is_column)

    @property
    def wrong(self) -> Array:
        return ~self.agreement.equal | self.is_misordered

    @property
    def right_share(self) -> float:
        return float(1 - self.wrong.mean())

    @property
    def misplaced(self) -> Array:
        """The wrong tiles that fit better elsewhere in the golden."""
        located = self.located
        is_elsewhere = (located.share >= FOUND_SHARE) & (located.starts != self.tiling.starts)
        return self.wrong & is_elsewhere & ((located.bits > self.agreement.evidence) | located.is_complete)

    @property
    def is_one_shift(self) -> bool:
        """Whether nearly all tiles are misplaced by the same distance."""
        shifts = (self.located.starts - self.tiling.starts)[self.misplaced]
        return bool(np.count_nonzero(shifts == most_common(shifts)) >= _ONE_SHIFT * len(self.tiling))

    @property
    def found_share(self) -> float:
        """The share of the tiles that equal the golden, at their place or at another."""
        return float(((self.agreement.equal & (self.agreement.bits > 0)) | self.misplaced).mean())

    @property
    def is_settled(self) -> bool:
        """Whether it leaves nothing to explain."""
        return not self.wrong.any() and self.score == self.bits > 0

    @property
    def is_plain(self) -> bool:
        """Whether it fills the golden, in a layout that a sibling or a close likeness has proved."""
        is_alike = self.agreement.correlation > _CLOSE_LIKENESS and not self.agreement.bits.any()
        is_followed = self.schedule == "sibling" and np.average(~self.wrong, weights=self.tiling.counts) >= MOSTLY_RIGHT
        return self.fills and not self.is_padded_much and bool(is_alike or is_followed)

    def is_certain(self, *, as_result: bool = False) -> bool:
        """Return whether the values leave no doubt that this is the checkpoint's golden, however wrong they are."""
        is_sparse = 2 * self.coverage.covered <= self.target.size and not self.is_whole and not self.shares_holes
        if self.bits <= 0 or (self.is_padded_much and is_sparse):
            return False
        return bool(
            self.agreement.correlation >= _CERTAIN_CORRELATION
            or self.agreement.share.mean() >= _CERTAIN_SHARE
            or self.found_share > (0 if as_result else _CERTAIN_FOUND)
            or (as_result and self.fills and self.agreement.steady_share >= _CERTAIN_STEADY)
        )

    @cached_property
    def bits(self) -> float:
        """How much better this explains the values than having no golden does."""
        located, starts, wrong, misplaced = self.located, self.tiling.starts, self.wrong, self.misplaced
        evidence, is_found = self.agreement.evidence, located.share >= FOUND_SHARE
        # Other probes, or a halo, give the same tile some bits more or less. That must not decide between tilings.
        is_same = is_found & (evidence >= _SAME_EVIDENCE * located.bits)
        is_same |= ~wrong & (located.starts == starts) & (not self.coverage.uncovered)
        has_other_stride = wrong & is_found & ~misplaced & ~is_same
        evidence = np.where(misplaced | has_other_stride | is_same, np.maximum(located.bits, evidence), evidence)
        if located.is_complete:  # any more comes from padding that holds an earlier tile
            evidence = np.minimum(evidence, located.bits)
        if self.repeats and wrong.any():  # a place of the golden explains only one tile that merely resembles it
            order = np.lexsort((-np.arange(len(wrong)), wrong, starts))
            later = order[1:][np.diff(starts[order]) == 0]
            evidence[later[(wrong & ~misplaced & (self.agreement.share < FOUND_SHARE))[later]]] = 0
        cost = self.cost + _FAULT_BITS * wrong.any() + _WRONG_BITS * wrong.sum()
        cost += _MISPLACED_BITS * ((1 if self.is_one_shift else misplaced.sum()) + has_other_stride.sum())
        return float(evidence.sum() - cost - _NO_ROOM_BITS * (wrong & ~self.tiling.placed).sum())

    @cached_property
    def score(self) -> float:
        """What ranks it among others. The holes of a sibling's tiling have been paid for there."""
        if not self.coverage.uncovered or self.shares_holes:
            return self.bits
        cost = _REPEAT_BITS * self.repeats
        if self.is_whole:
            return self.bits - cost - _SAMPLE_BITS * bool(self.wrong.any())
        cost += _HOLE_BITS + _MISPLACED_BITS * int(np.count_nonzero(self.guessed & self.wrong))
        return self.bits - cost - _PADDING_BITS * int(np.count_nonzero(self.tiling.sizes < self.tiling.counts))

    def forget_score(self) -> None:
        for name in ("bits", "score"):
            vars(self).pop(name, None)
