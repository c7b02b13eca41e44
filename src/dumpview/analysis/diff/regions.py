"""Where a checkpoint's wrong values lie: its tail, some cores, loops, rows or columns; and a map of them."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from dumpview.analysis.diff.measure import count_between, shares
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.result import ErrorMap, Pattern
from dumpview.model.columns import Ints, group_rows, index_of_each, ints
from dumpview.model.dtypes import Array
from dumpview.model.names import core_list, counted, number_list, plural

_BY_CHANCE = 0.01  # a region is named only if scattered errors would fall into one like it less often than this
_DENSE = 0.4  # of a tail; where the golden is zero, as after ReLU, an unwritten value looks right
_MAP_WIDTH, _MAP_HEIGHT = 48, 12
_LARGEST_SCATTER = 1 << 22


def _stands_out(hit: Array, sizes: Array, wrong: int) -> bool:
    """Whether it says something that only these groups are hit."""
    groups, count, share = np.count_nonzero(sizes), np.count_nonzero(hit), sizes[hit].sum() / sizes.sum()
    ways = math.lgamma(groups + 1) - math.lgamma(count + 1) - math.lgamma(groups - count + 1)
    return bool(0 < share < 1 and ways + wrong * math.log(share) < math.log(_BY_CHANCE))


def _tail_length(reversed_mask: Array, wrong: int, longest: int, tiles: int = 1) -> int | None:
    """The length of the stretch at the start, if that holds all the wrong values and is full of them."""
    length = len(reversed_mask) - int(reversed_mask[::-1].argmax())
    reaches_end = length <= longest and reversed_mask[: length // 4 + 1].any()
    return length if reaches_end and wrong >= _DENSE * length * tiles and 4 * length <= 3 * len(reversed_mask) else None


class Regions:
    def __init__(self, pairing: Pairing, wrong: Array) -> None:
        self._pairing, self._rows, self._wrong = pairing, pairing.rows, wrong
        self._bounds = np.append(0, np.cumsum(self._rows.count))
        self._per_tile = count_between(wrong, self._bounds)
        self._total = int(self._per_tile.sum())
        numbers = index_of_each(shared.core for shared in self._rows.shared_fields)
        self._core_starts, self._core = group_rows(
            self._rows.broadcast([numbers[f.core] for f in self._rows.shared_fields])
        )
        self._cores = [
            self._rows.shared_fields[shared].core for shared in self._rows.shared_index[self._core_starts].tolist()
        ]
        shapes = {shared.shape for shared in self._rows.shared_in_use()}
        shape = shapes.pop() if len(shapes) == 1 else None
        self.tile_shape = shape if shape and len(shape) > 1 and (self._rows.count == math.prod(shape)).all() else None

    def patterns(self) -> Iterator[Pattern]:
        length, words = self._tail() or (0, "")
        if length:
            yield Pattern("tail", f"only the tail: the last {words}")
        if (hit := self._hit(self._core)) is not None:
            yield Pattern("cores", f"only on {core_list(self._cores[core] for core in hit.tolist())}")
        for name, words, column in (("loops", "in loop", self._rows.loop), ("descs", "at desc", self._rows.desc)):
            values, group = np.unique(column, return_inverse=True)
            if (hit := self._hit(ints(group))) is not None:
                yield Pattern(name, f"only {plural(len(hit), words)} {number_list(values[hit].tolist())}")
        whole_rows = self.tile_shape and length % self.tile_shape[-1] == 0
        yield from (line for line in self._lines() if not length or (whole_rows and line.name == "rows"))

    def _hit(self, group: Ints) -> Ints | None:
        hit = np.bincount(group, self._per_tile) > 0
        return np.flatnonzero(hit) if _stands_out(hit, np.bincount(group, self._rows.count), self._total) else None

    def _tail(self) -> tuple[int, str] | None:
        """Its length, which is at most a tile's, and where it is."""
        longest = int(self._rows.count.max())
        if length := _tail_length(self._wrong[::-1], self._total, longest):
            return length, f"{length:,} of {len(self._wrong):,} values"
        if self._total < 4:
            return None  # so few are at some tile's end by chance often enough
        by_core = self._bounds[np.append(self._core_starts, len(self._rows))]
        for bounds, what in ((by_core, "core"), (self._bounds, "tensor")):
            hit = np.flatnonzero(count_between(self._wrong, bounds))
            ends = np.zeros(np.diff(bounds)[hit].max(), bool)
            for start, stop in zip(bounds[hit].tolist(), bounds[hit + 1].tolist(), strict=True):
                ends[: stop - start] |= self._wrong[start:stop][::-1]
                if ends[-1]:
                    break
            if length := _tail_length(ends, self._total, longest, len(hit)):
                which = "each" if len(hit) == len(bounds) - 1 else "one" if len(hit) == 1 else f"{len(hit):,}"
                return (
                    length,
                    f"{counted(length, 'value')} of {which} {what if which == 'each' else plural(len(hit), what)}",
                )
        return None

    @cached_property
    def _golden_matrix(self) -> tuple[Array, Array | None] | None:
        """The wrong values where they lie in the golden, and the compared ones unless that is all."""
        shape, expected = self._pairing.golden_shape, self._pairing.expected
        if not shape or len(shape) < 2 or expected is None:
            return None
        if expected.is_whole():
            return self._wrong.reshape(-1, shape[-1]), None
        if len(expected) > _LARGEST_SCATTER:
            return None
        places, (wrong, compared) = expected.places(np.arange(len(expected))), np.zeros((2, math.prod(shape)), bool)
        wrong[places[self._wrong]] = compared[places] = True
        return wrong.reshape(-1, shape[-1]), compared.reshape(-1, shape[-1])

    def _lines(self) -> Iterator[Pattern]:
        matrices: list[tuple[Any, Array | None, str]] = []
        if self.tile_shape:
            tiles = self._wrong.reshape(-1, *self.tile_shape[-2:])
            matrices.append((tiles.any(axis=0), None, " of a tensor" if len(tiles) > 1 else ""))
        if golden := self._golden_matrix:
            matrices.append((*golden, " of the golden"))
        for name, axis in (("row", 1), ("column", 0)):
            named = []
            for wrong, compared, whose in matrices:
                hit = wrong.any(axis=axis)
                sizes = np.ones(len(hit)) if compared is None else compared.sum(axis=axis)
                # Whole cores or loops are rows too, but that is no news.
                if _stands_out(hit, sizes, self._total) and not self._whole_tiles():
                    named.append(f"{plural(int(hit.sum()), name)} {number_list(np.flatnonzero(hit).tolist())}{whose}")
            if named:
                yield Pattern(f"{name}s", f"only in {named[0]}")

    def _whole_tiles(self) -> bool:
        return len(self._rows) > 1 and self._total > 0.9 * self._rows.count[self._per_tile > 0].sum()

    def error_map(self) -> ErrorMap:
        golden = self._golden_matrix
        if golden and min(golden[0].shape) > 1:
            return _matrix_map("the golden", *golden)
        if self.tile_shape and len(self._rows) == 1:
            return _matrix_map("the tensor", self._wrong.reshape(-1, self.tile_shape[-1]))
        bounds = self._bounds[np.append(self._core_starts, len(self._rows))]
        cores = np.flatnonzero(np.diff(bounds))
        title = "each core's values, in the order dumped"
        if len(cores) > _MAP_HEIGHT:
            hit = np.flatnonzero(count_between(self._wrong, bounds))
            cores, title = hit[:_MAP_HEIGHT], f"{title}; {min(len(hit), _MAP_HEIGHT)} of {len(hit)} wrong cores"
        width = min(_MAP_WIDTH, np.diff(bounds)[cores].min())
        rows = [shares(self._wrong[bounds[core] : bounds[core + 1]], width) for core in cores]
        return ErrorMap(title, [self._cores[core] or "" for core in cores], np.array(rows))


def _matrix_map(whose: str, wrong: Array, compared: Array | None = None) -> ErrorMap:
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
