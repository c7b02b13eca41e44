"""Where a checkpoint's wrong values lie: its tail, some cores, loops, rows or columns; and a map of them."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.cores import Cores
from dumpview.analysis.diff.measure import shares
from dumpview.analysis.diff.outcome import ErrorMap
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.result import Pattern
from dumpview.analysis.diff.segments import bounds_of, count_between
from dumpview.messages import Text, plural, values
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks_of, ints
from dumpview.model.dtypes import Array
from dumpview.model.names import core_list, number_list

_BY_CHANCE = 0.01  # a region is named only if scattered errors would fall into one like it less often than this
_DENSE = 0.4  # of a tail; where the golden is zero, as after ReLU, an unwritten value looks right
_MAP_WIDTH, _MAP_HEIGHT = 48, 12
_LARGEST_SCATTER = 1 << 22  # values; more are not laid out to find their rows and columns
_CORES, _TENSORS = ("each core", "one core", "{count:,} cores"), ("each tensor", "one tensor", "{count:,} tensors")
_ONLY_IN = {
    "loops": ("only in loop {numbers}", "only in loops {numbers}"),
    "descs": ("only at desc {numbers}", "only at descs {numbers}"),
    "rows": ("only in row {numbers}", "only in rows {numbers}"),
    "columns": ("only in column {numbers}", "only in columns {numbers}"),
}


def _only_in(name: str, numbers: Ints) -> Text:
    return plural(len(numbers), *_ONLY_IN[name], numbers=number_list(numbers.tolist()))


def _stands_out(hit: Array, sizes: Array, wrong: int) -> bool:
    """Whether it says something that only these groups are hit."""
    groups, count, share = np.count_nonzero(sizes), np.count_nonzero(hit), sizes[hit].sum() / sizes.sum()
    ways = math.lgamma(groups + 1) - math.lgamma(count + 1) - math.lgamma(groups - count + 1)
    return bool(0 < share < 1 and ways + wrong * math.log(share) < math.log(_BY_CHANCE))


class _Tail(NamedTuple):
    length: int
    words: str


class _Matrix(NamedTuple):
    wrong: Array
    compared: Array | None  # None if all are
    whose: str


class Regions:
    def __init__(self, pairing: Pairing, wrong: Array) -> None:
        self._pairing, self._rows, self._wrong = pairing, pairing.rows, wrong
        self._bounds = bounds_of(self._rows)
        self._per_tile = count_between(wrong, self._bounds)
        self._total = int(self._per_tile.sum())
        self._cores = Cores(self._rows)
        self._core_bounds = self._bounds[np.append(self._cores.first_rows, len(self._rows))]
        self.tile_shape = _common_shape(self._rows)

    def patterns(self) -> Iterator[Pattern]:
        if tail := self._tail():
            yield Pattern("tail", Text("only the tail: the last {part}", part=tail.words))
        if (hit := self._hit(self._cores.of_row)) is not None:
            yield Pattern(
                "cores", Text("only on {cores}", cores=core_list(self._cores.names[core] for core in hit.tolist()))
            )
        for name, column in (("loops", self._rows.loop), ("descs", self._rows.desc)):
            distinct, group = np.unique(column, return_inverse=True)
            if (hit := self._hit(ints(group))) is not None:
                yield Pattern(name, _only_in(name, distinct[hit]))
        if not tail:
            yield from self._lines()
        elif self.tile_shape and tail.length % self.tile_shape[-1] == 0:
            yield from (line for line in self._lines() if line.name == "rows")

    def _hit(self, group: Ints) -> Ints | None:
        hit = np.bincount(group, self._per_tile) > 0
        return np.flatnonzero(hit) if _stands_out(hit, np.bincount(group, self._rows.count), self._total) else None

    def _tail(self) -> _Tail | None:
        if length := self._tail_length(self._bounds[[0, -1]], hit=ints([0])):
            return _Tail(length, Text("{count:,} of {total:,} values", count=length, total=len(self._wrong)))
        if self._total < 4:
            return None  # so few are at some tile's end by chance often enough
        for bounds, what in ((self._core_bounds, _CORES), (self._bounds, _TENSORS)):
            hit = np.flatnonzero(np.diff(np.append(0, np.cumsum(self._per_tile))[self._bounds.searchsorted(bounds)]))
            length = self._tail_length(bounds, hit)
            # One wrong tile that happens to be its core's last is no tail.
            if length and (len(hit) > 1 or not self._whole_tiles()):
                which = Text(what[0]) if len(hit) == len(bounds) - 1 else plural(len(hit), what[1], what[2])
                return _Tail(length, Text("{values} of {which}", values=values(length), which=which))
        return None

    def _tail_length(self, bounds: Ints, hit: Ints) -> int | None:
        """The length of the stretch before each bound that holds all the wrong values, if it is full of them."""
        span = int(np.diff(bounds)[hit].max())
        longest = min(int(self._rows.count.max()), 3 * span // 4, self._total / (_DENSE * len(hit)))
        length, nearest = 0, span
        for chunk in chunks_of(len(self._wrong)):
            if len(positions := np.flatnonzero(self._wrong[chunk]) + chunk.start):
                to_end = bounds[bounds.searchsorted(positions, "right")] - positions
                length, nearest = max(length, int(to_end.max())), min(nearest, int(to_end.min()))
            if length > longest:
                return None
        by_chance = self._total * math.log(length / span) > math.log(_BY_CHANCE)
        return None if by_chance or self._total < 2 or nearest > length // 4 + 1 else length

    @cached_property
    def _golden_matrix(self) -> _Matrix | None:
        """The wrong values where they lie in the golden."""
        shape, expected = self._pairing.golden_shape, self._pairing.expected
        if not shape or len(shape) < 2 or expected is None:
            return None
        if expected.is_whole():
            return _Matrix(self._wrong.reshape(-1, shape[-1]), None, "the golden")
        if len(expected) > _LARGEST_SCATTER:
            return None
        wrong, compared = np.zeros((2, math.prod(shape)), bool)
        for chunk in chunks_of(len(expected)):
            places = expected.places(np.arange(chunk.start, chunk.stop))
            wrong[places[self._wrong[chunk]]] = compared[places] = True
        return _Matrix(wrong.reshape(-1, shape[-1]), compared.reshape(-1, shape[-1]), "the golden")

    def _lines(self) -> Iterator[Pattern]:
        if self._whole_tiles():
            return  # whole cores or loops are rows too, but that is no news
        matrices = []
        if self.tile_shape:
            tiles = self._wrong.reshape(-1, *self.tile_shape[-2:])
            matrices.append(_Matrix(np.asarray(tiles.any(axis=0)), None, "a tensor" if len(tiles) > 1 else ""))
        if self._golden_matrix:
            matrices.append(self._golden_matrix)
        for name, axis in (("row", 1), ("column", 0)):
            for wrong, compared, whose in matrices:
                hit = np.asarray(wrong.any(axis=axis))
                sizes = np.ones(len(hit)) if compared is None else compared.sum(axis=axis)
                if _stands_out(hit, sizes, self._total):
                    lines = _only_in(f"{name}s", np.flatnonzero(hit))
                    yield Pattern(
                        f"{name}s", Text("{lines} of {whose}", lines=lines, whose=Text(whose)) if whose else lines
                    )
                    break

    def _whole_tiles(self) -> bool:
        return len(self._rows) > 1 and self._total > 0.9 * self._rows.count[self._per_tile > 0].sum()

    def error_map(self) -> ErrorMap:
        golden = self._golden_matrix
        if golden and min(golden.wrong.shape) > 1:
            return _matrix_map(*golden)
        if self.tile_shape and len(self._rows) == 1:
            return _matrix_map(self._wrong.reshape(-1, self.tile_shape[-1]), None, "the tensor")
        bounds = self._core_bounds
        cores = np.flatnonzero(np.diff(bounds))
        title = "each core's values, in the order dumped" if any(self._cores.names) else "the order of its values"
        if len(cores) > _MAP_HEIGHT:
            hit = np.flatnonzero(count_between(self._wrong, bounds))
            cores, title = hit[:_MAP_HEIGHT], f"{title}; {min(len(hit), _MAP_HEIGHT)} of {len(hit)} wrong cores"
        width = min(_MAP_WIDTH, np.diff(bounds)[cores].min())
        rows = [shares(self._wrong[bounds[core] : bounds[core + 1]], width) for core in cores]
        return ErrorMap(title, [self._cores.names[core] or "" for core in cores], np.array(rows))


def _common_shape(rows: TensorRows) -> tuple[int, ...] | None:
    """The shape of every tile, if they are whole matrices or more."""
    shapes = {shared.shape for shared in rows.shared_in_use()}
    shape = shapes.pop() if len(shapes) == 1 else None
    return shape if shape and len(shape) > 1 and (rows.count == math.prod(shape)).all() else None


def _matrix_map(wrong: Array, compared: Array | None, whose: str) -> ErrorMap:
    down, across = (-(-size // most) for size, most in zip(wrong.shape, (_MAP_HEIGHT, _MAP_WIDTH), strict=True))
    tops, lefts = range(0, wrong.shape[0], down), np.arange(0, wrong.shape[1], across)

    def counts(mask: Array) -> Array:
        return np.array([np.add.reduceat(mask[top : top + down].sum(axis=0), lefts) for top in tops])

    with np.errstate(invalid="ignore"):
        cells = counts(wrong) / counts(np.broadcast_to(True, wrong.shape) if compared is None else compared)
    title = f"{whose}, {wrong.shape[0]}x{wrong.shape[1]}"
    if down * across > 1:
        title += f", {down}x{across} values to a cell"
    return ErrorMap(title, [f"row {top}" for top in tops], cells)
