"""A quick look at whether a checkpoint's values are in a golden at all, and how close they come."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain

import numpy as np

from dumpview.model.columns import Ints
from dumpview.tensors.finding import matcher as matchers
from dumpview.tensors.finding.matcher import Matcher
from dumpview.tensors.finding.orders import Order, Sibling, sibling_orders, simple_orders
from dumpview.tensors.finding.padding import cell_bits, check_cells, clipped, sample_cells
from dumpview.tensors.finding.probing import Find, find_tile, scattered_share
from dumpview.tensors.finding.sides import Target, Tiles
from dumpview.tensors.tiling import Tiling

BEYOND_CHANCE = 24  # bits
GOOD = 0.9  # the quality of a survey that leaves no doubt
_SAMPLED_TILES = 48
_SCANNED = 1 << 26  # values of the golden, in all the probes of one survey
_FEWEST_PROBES, _MOST_PROBES = 4, 16
_ENOUGH_FINDS = 6


class Effort(Enum):
    ORDERS = auto()  # only the simple orders and the siblings'
    QUICK = auto()  # and a few probes
    THOROUGH = auto()


@dataclass
class Survey:
    matcher: Matcher
    share: float  # of the tiles that seem to be in the golden
    order: Order | None = None  # if most tiles lie so
    finds: list[Find] = field(default_factory=list)
    scattered: bool = False  # whether the matches lie here and there, as those of a ReLU's input and result do

    @property
    def quality(self) -> float:
        return self.share / 2 if self.scattered else self.share


@dataclass
class Trial:
    """How well a sample of the tiles matches at the places of an order."""

    order: Order
    share: float = 0  # of the cells, each weighed by its bits
    bits: float = 0
    plain_share: float = 0  # of the cells


def try_order(matcher: Matcher, order: Order) -> Trial:
    """This also clips the order's tiles, unless a glance shows that it does not fit."""
    tiling, some = order.tiling, matcher.tiles.some(_SAMPLED_TILES)
    placed = some[tiling.placed[some]]
    if 2 * len(placed) < len(some) or _cells_matching(matcher, order, placed, np.minimum(tiling.valid, 4)).share < 0.05:
        return Trial(order)
    tiling.valid = clipped(tiling, matcher.target.size)
    trial = _cells_matching(matcher, order, placed, tiling.valid)
    trial.share *= len(placed) / len(some)
    return trial


def _cells_matching(matcher: Matcher, order: Order, tiles: Ints, valid: Ints) -> Trial:
    matched_bits = all_bits = matched_cells = all_cells = 0.0
    count = max(2048 // len(tiles), 32)
    for layout, some in order.tiling.by_layout(tiles):
        cells = sample_cells(valid[some], count)
        matched, dumped = check_cells(matcher, some, order.tiling.starts[some], layout, cells)
        once = np.minimum(valid[some].prod(axis=1, keepdims=True) / count, 1)  # a small tile's cells are drawn often
        bits = (cell_bits(matcher, some, layout, cells) + 1e-9) * once
        matched_bits, all_bits = matched_bits + (bits * matched).sum(), all_bits + (bits * dumped).sum()
        matched_cells, all_cells = matched_cells + (once * matched).sum(), all_cells + (once * dumped).sum()
    evidence = matched_bits - (all_cells - matched_cells)
    return Trial(order, matched_bits / all_bits, evidence, matched_cells / all_cells)


def _best_order(matcher: Matcher, orders: Iterable[Order]) -> Trial | None:
    best = None
    for order in orders:
        trial = try_order(matcher, order)
        if trial.bits >= BEYOND_CHANCE and (best is None or trial.share > best.share + 0.01):
            best = trial
            if trial.share > 0.995:
                break
    return best


def own_rtol(tiles: Tiles, target: Target) -> float:
    return 2 * max(tiles.data_type.usual_rtol, target.data_type.usual_rtol)


def survey(
    tiles: Tiles,
    target: Target,
    coarsest_rtol: float,
    siblings: Sequence[Sibling] = (),
    effort: Effort = Effort.THOROUGH,
) -> Survey | None:
    """First as close as the tiles' own type allows, and then as close as the coarsest type on the way to them does."""
    ladder = [matchers.within(tiles, target, own_rtol(tiles, target))]
    if tiles.data_type.kind == "float" and 2 * coarsest_rtol > own_rtol(tiles, target):
        ladder.append(matchers.within(tiles, target, 2 * coarsest_rtol))
    elif tiles.data_type.kind == "int" and len(np.unique(target.sample)) > 32:
        ladder.append(matchers.within(tiles, target, 0, whole_steps=1))
    best = None
    for matcher in ladder if effort == Effort.THOROUGH or siblings else ladder[:1]:
        found = survey_with(matcher, siblings, effort)
        if found and (best is None or found.quality > best.quality + 0.05):
            best = found
        if best and best.quality > GOOD:
            break
    return best


def survey_with(matcher: Matcher, siblings: Sequence[Sibling] = (), effort: Effort = Effort.THOROUGH) -> Survey | None:
    tiles, target = matcher.tiles, matcher.target
    trial = _best_order(matcher, chain(simple_orders(tiles, target), sibling_orders(tiles, target, siblings)))
    if trial and trial.share > 0.9:
        return Survey(matcher, trial.share, trial.order)
    finds, probes = ([], 0) if effort == Effort.ORDERS else _probe(matcher, effort)
    if finds:
        scattered = np.median([scattered_share(matcher, found) for found in finds]) > 0.7
        return Survey(matcher, len(finds) / probes, None, finds, bool(scattered))
    if trial and trial.share > 0.3:
        return Survey(matcher, trial.share, trial.order, scattered=trial.share < 0.75)
    return None


def _probe(matcher: Matcher, effort: Effort) -> tuple[list[Find], int]:
    """The finds, and how many tiles were tried."""
    tiles, chance = matcher.tiles, math.log2(matcher.target.size)
    budget = min(max(_SCANNED // matcher.target.size, _FEWEST_PROBES), _MOST_PROBES)
    chosen = _probe_tiles(matcher, budget)
    finds: dict[int, Find] = {}
    tried = set()
    for number in range(budget):
        tile = int(chosen[number % len(chosen)])
        if tile in finds:
            continue
        # Most probes start at a tile's start, which is never padding. Some start further in, as it may be wrong.
        further = number % 3 == 2 or number >= len(chosen)
        start = int(tiles.counts[tile] * (number * 0.618034 % 1) ** 2) if further else 0
        found = find_tile(matcher, tile, start, list(dict.fromkeys(one.layout for one in finds.values())))
        if found and is_beyond_chance(found, chance):
            finds[tile] = found
        if found or not further or tile in tried:
            tried.add(tile)
        if len(finds) >= _ENOUGH_FINDS or (effort == Effort.QUICK and number >= 1 and not finds):
            break
    surplus = sum(found.bits - chance for found in finds.values())
    if len(finds) < 3:  # of many probes, one or two can be lucky
        surplus -= math.log2(budget)
    return (list(finds.values()) if surplus >= BEYOND_CHANCE - 8 else []), max(len(tried), 1)


def is_beyond_chance(found: Find, chance: float) -> bool:
    """By its streak alone, or by all its cells, which have had many layouts to match in."""
    return found.anchor.bits >= chance + 6 or (found.share > 0.25 and found.bits >= chance + 2 * BEYOND_CHANCE)


def _probe_tiles(matcher: Matcher, count: int) -> Ints:
    """The first tile, its neighbours in turn and in core, and tiles from all over; but none that is just a mask."""
    tiles = matcher.tiles
    near = [0, *tiles.at_turn(np.array([0, 1, 0]), np.array([1, 0, 2])).tolist()]
    spread = np.random.default_rng(0).permutation(tiles.some(8 * count)).tolist()
    mixed = [tile for pair in zip(near, spread, strict=False) for tile in pair] + spread + near
    chosen = np.array([tile for tile in dict.fromkeys(mixed) if tile >= 0])
    wanted = matcher.wanted(chosen[:, None], np.arange(24))
    is_telling = (matcher.bits(wanted) >= 2) & np.isfinite(wanted.values)
    is_plain = is_telling.sum(axis=1) < min(8, is_telling.sum(axis=1).max())
    return (chosen if is_plain.all() else chosen[~is_plain])[:count]


def tiles_that_match(matcher: Matcher, tiling: Tiling) -> Ints:
    """The placed tiles in which hardly any of a few cells differs."""
    matching = []
    count = min(max((1 << 21) // len(tiling), 8), 64)
    for layout, group in tiling.by_layout(np.flatnonzero(tiling.placed)):
        for some in np.array_split(group, -(-len(group) * count // (1 << 17))):
            cells = sample_cells(tiling.valid[some], count)
            matched, dumped = check_cells(matcher, some, tiling.starts[some], layout, cells)
            matching.append(some[(dumped & ~matched).sum(axis=1) <= count // 32])
    return np.concatenate(matching) if matching else np.zeros(0, np.int64)


def count_mismatches(matcher: Matcher, tiling: Tiling) -> tuple[int, float]:
    """Among all valid values: how many do not match, and the error of the others."""
    count, error = 0, 0.0
    placed = np.flatnonzero(tiling.placed)
    for layout, valid, group in tiling.take(placed).variants():
        index = layout.valid_places(valid, int(tiling.counts[placed[group[0]]]))
        offsets = layout.offset_of(layout.cells_at(index))
        for some in np.array_split(placed[group], -(-len(group) * max(len(index), 1) // (1 << 17))):
            wanted, golden = (
                matcher.wanted(some[:, None], index),
                matcher.target.at(tiling.starts[some, None] + offsets),
            )
            matched = wanted.matches(golden)
            count += int(np.count_nonzero(~matched))
            finite = matched & np.isfinite(golden)
            error += float(np.abs(golden[finite] - wanted.values[finite]).sum())
    return count, error
