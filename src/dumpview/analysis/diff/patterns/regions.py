"""Where a checkpoint's wrong values lie: its tail, some cores, loops, rows or columns; and a map of them."""

import math
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.cores import Cores
from dumpview.analysis.diff.mask import Mask
from dumpview.analysis.diff.outcome import ErrorMap
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.segments import bounds_of
from dumpview.messages import Text, joined, plural, values
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.names import core_list, number_list

_BY_CHANCE = 0.01  # a region is named only if scattered errors would fall into one like it less often than this
_DENSE = 0.4  # of a tail; where the golden is zero, as after ReLU, an unwritten value looks right
_MAP_WIDTH, _MAP_HEIGHT = 48, 12
_LARGEST_SCATTER = 1 << 22  # values; more are not laid out to find their rows and columns
_AT_ONCE = 1 << 19  # values, which stay in the cache
_CORE_TEMPLATES = ("each core", "one core", "each of {count:,} cores")
_TENSOR_TEMPLATES = ("each tensor", "one tensor", "each of {count:,} tensors")
_ONLY_IN_TEMPLATES = {
    "loops": ("only in loop {numbers}", "only in loops {numbers}"),
    "descs": ("only at desc {numbers}", "only at descs {numbers}"),
    "rows": ("only in row {numbers}", "only in rows {numbers}"),
    "columns": ("only in column {numbers}", "only in columns {numbers}"),
}


def _only_in(name: str, numbers: Ints) -> Text:
    return plural(len(numbers), *_ONLY_IN_TEMPLATES[name], numbers=number_list(numbers.tolist()))


def _stands_out(hit: Array, sizes: Array, wrong: int) -> bool:
    """Whether it says something that only these groups are hit."""
    groups, count, share = np.count_nonzero(sizes), np.count_nonzero(hit), sizes[hit].sum() / sizes.sum()
    ways = math.lgamma(groups + 1) - math.lgamma(count + 1) - math.lgamma(groups - count + 1)
    return bool(0 < share < 1 and ways + wrong * math.log(share) < math.log(_BY_CHANCE))


class _Tail(NamedTuple):
    length: int
    message: str


class _Matrix(NamedTuple):
    """Marks that are laid out in rows. The map has a cell for each `down` rows and `across` columns."""

    in_rows: Ints  # how many are marked in each
    in_columns: Ints
    in_cells: Ints
    down: int
    across: int

    @staticmethod
    def of(mask: Mask, width: int) -> "_Matrix":
        height = len(mask) // width
        down, across = -(-height // _MAP_HEIGHT), -(-width // _MAP_WIDTH)
        in_rows, in_columns = np.zeros(height, np.min_scalar_type(width)), np.zeros(width, np.min_scalar_type(height))
        in_cells = np.zeros((-(-height // down), -(-width // across)), np.int64)
        step = max(_AT_ONCE // width, 1)
        for band, top in enumerate(range(0, height, down)):
            for first in range(top, bottom := min(top + down, height), step):
                marks = mask[first * width : min(first + step, bottom) * width].view("u1").reshape(-1, width)
                if marks.any():
                    in_rows[first : first + len(marks)] = marks.sum(axis=1, dtype=in_rows.dtype)
                    in_columns += (counts := marks.sum(axis=0, dtype=np.min_scalar_type(len(marks))))
                    in_cells[band] += np.add.reduceat(counts, np.arange(0, width, across), dtype="i8")
        return _Matrix(in_rows, in_columns, in_cells, down, across)


class _Laid(NamedTuple):
    wrong: _Matrix
    compared: _Matrix | None  # None if all values are
    whose: str


class Regions:
    def __init__(self, pairing: Pairing, wrong: Mask) -> None:
        self._pairing, self._rows, self._wrong = pairing, pairing.rows, wrong
        self._bounds = bounds_of(self._rows)
        self._per_tile = wrong.count_between(self._bounds)
        self._total = int(self._per_tile.sum())
        self._cores = Cores(self._rows)
        self._core_bounds = self._bounds[np.append(self._cores.first_rows, len(self._rows))]
        self.tile_shape = _common_shape(self._rows)
        self._in_rows_of = cache(partial(_Matrix.of, wrong))

    def patterns(self) -> Iterator[Pattern]:
        if tail := self._tail():
            yield Pattern("tail", tail.message)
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
            template = "only the tail: the last {count:,} of {total:,} values"
            return _Tail(length, Text(template, count=length, total=len(self._wrong)))
        if self._total < 4:
            return None  # so few are at some tile's end by chance often enough
        for bounds, what in ((self._core_bounds, _CORE_TEMPLATES), (self._bounds, _TENSOR_TEMPLATES)):
            hit = np.flatnonzero(np.diff(np.append(0, np.cumsum(self._per_tile))[self._bounds.searchsorted(bounds)]))
            length = self._tail_length(bounds, hit)
            # One wrong tile that happens to be its core's last is no tail.
            if length and (len(hit) > 1 or not self._whole_tiles()):
                which = Text(what[0]) if len(hit) == len(bounds) - 1 else plural(len(hit), what[1], what[2])
                template = "only the tail: the last {values} of {which}"
                return _Tail(length, Text(template, values=values(length), which=which))
        return None

    def _tail_length(self, bounds: Ints, hit: Ints) -> int | None:
        """The length of the stretch before each bound that holds all the wrong values, if it is full of them."""
        span = int(np.diff(bounds)[hit].max())
        longest = min(int(self._rows.count.max()), 3 * span // 4, self._total / (_DENSE * len(hit)))
        if self._total > longest * len(hit):
            return None  # they would not fit
        length, nearest = 0, span
        for positions in self._wrong.blocks_from_last():
            to_end = bounds[bounds.searchsorted(positions, "right")] - positions
            length, nearest = max(length, int(to_end.max())), min(nearest, int(to_end.min()))
            if length > longest:
                return None
        by_chance = self._total * math.log(length / span) > math.log(_BY_CHANCE)
        return None if by_chance or self._total < 2 or nearest > length // 4 + 1 else length

    @cached_property
    def _golden_matrix(self) -> _Laid | None:
        """The wrong values where they lie in the golden."""
        shape, expected = self._pairing.golden_shape, self._pairing.expected
        if not shape or len(shape) < 2 or expected is None:
            return None
        if expected.is_whole():
            return _Laid(self._in_rows_of(shape[-1]), None, Text("the golden"))
        if len(expected) > _LARGEST_SCATTER:
            return None
        places, size = expected.places(np.arange(len(expected))), math.prod(shape)
        masks = (Mask.marking(size, np.sort(some)) for some in (places[self._wrong[:]], places))
        wrong, compared = (_Matrix.of(mask, shape[-1]) for mask in masks)
        return _Laid(wrong, compared, Text("the golden"))

    def _lines(self) -> Iterator[Pattern]:
        if self._whole_tiles():
            return  # whole cores or loops are rows too, but that is no news
        for name, field in (("rows", "in_rows"), ("columns", "in_columns")):
            for hit, sizes, whose in self._hit_lines(field):
                if _stands_out(hit, sizes, self._total):
                    lines = _only_in(name, np.flatnonzero(hit))
                    yield Pattern(name, Text("{lines} of {whose}", lines=lines, whose=whose) if whose else lines)
                    break

    def _hit_lines(self, field: str) -> Iterator[tuple[Array, Array, str]]:
        """Yield which rows or columns have wrong values, and their sizes: first in the tiles, then in the golden."""
        if shape := self.tile_shape:
            length = shape[-2] if field == "in_rows" else shape[-1]
            hit = np.asarray(getattr(self._in_rows_of(shape[-1]), field).reshape(-1, length).any(axis=0))
            yield hit, np.broadcast_to(1, length), Text("a tensor") if len(self._wrong) > math.prod(shape[-2:]) else ""
        if golden := self._golden_matrix:
            hit = getattr(golden.wrong, field) > 0
            yield (
                hit,
                getattr(golden.compared, field) if golden.compared else np.broadcast_to(1, len(hit)),
                golden.whose,
            )

    def _whole_tiles(self) -> bool:
        return len(self._rows) > 1 and self._total > 0.9 * self._rows.count[self._per_tile > 0].sum()

    def error_map(self) -> ErrorMap:
        golden = self._golden_matrix
        if golden and min(len(golden.wrong.in_rows), len(golden.wrong.in_columns)) > 1:
            return _matrix_map(*golden)
        if self.tile_shape and len(self._rows) == 1:
            return _matrix_map(self._in_rows_of(self.tile_shape[-1]), None, Text("the tensor"))
        bounds = self._core_bounds
        cores = np.flatnonzero(np.diff(bounds))
        title = Text("each core's values, in the order dumped" if any(self._cores.names) else "the order of its values")
        if len(cores) > _MAP_HEIGHT:
            hit = np.flatnonzero(self._wrong.count_between(bounds))
            cores = hit[:_MAP_HEIGHT]
            title = Text("{title}; {shown} of {count} wrong cores", title=title, shown=len(cores), count=len(hit))
        width = min(_MAP_WIDTH, np.diff(bounds)[cores].min())
        rows = [self._wrong.shares(width, slice(bounds[core], bounds[core + 1])) for core in cores]
        return ErrorMap(title, [self._cores.names[core] or "" for core in cores], np.array(rows))


def _common_shape(rows: TensorRows) -> tuple[int, ...] | None:
    """The shape of every tile, if they are whole matrices or more."""
    shapes = {shared.shape for shared in rows.shared_in_use()}
    shape = shapes.pop() if len(shapes) == 1 else None
    return shape if shape and len(shape) > 1 and (rows.count == math.prod(shape)).all() else None


def _matrix_map(wrong: _Matrix, compared: _Matrix | None, whose: str) -> ErrorMap:
    height, width, down, across = len(wrong.in_rows), len(wrong.in_columns), wrong.down, wrong.across
    tops, lefts = np.arange(0, height, down), np.arange(0, width, across)
    sizes = compared.in_cells if compared else np.outer(np.diff(tops, append=height), np.diff(lefts, append=width))
    with np.errstate(invalid="ignore"):
        cells = wrong.in_cells / sizes
    title = [whose, f"{height}x{width}"]
    if down * across > 1:
        title.append(Text("{down}x{across} values per cell", down=down, across=across))
    return ErrorMap(joined(title), [Text("row {number}", number=top) for top in tops.tolist()], cells)
