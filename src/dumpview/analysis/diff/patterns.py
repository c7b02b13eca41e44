"""What became of a checkpoint's wrong values: zeros, a factor, an offset, a shift, or another order."""

import math
from collections.abc import Iterator

import numpy as np

from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.result import Pattern
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.diff.tolerance import Rule
from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.tensors.fractal import FRACTAL_LAYOUTS, Blocks, block_width

SAMPLE = 1 << 14  # of the wrong values, spread evenly, if there are more
_FEWEST = 4  # wrong values, below which any rule would fit
_FARTHEST_SHIFT = 1 << 16
_BLOCK = 1 << 20


def _spread(values: Array, count: int) -> Array:
    return values[:: -(-len(values) // count)]


def _sample(wrong: Array) -> Ints:
    step = -(-np.count_nonzero(wrong) // SAMPLE) | 1 if np.count_nonzero(wrong) > SAMPLE else 1
    return np.concatenate([np.flatnonzero(wrong[at : at + _BLOCK])[::step] + at for at in range(0, len(wrong), _BLOCK)])


class WrongValues:
    def __init__(self, pairing: Pairing, expected: Segments, wrong: Array, rule: Rule) -> None:
        self._pairing, self._rule = pairing, rule
        self._actual, self._expected = Segments.of(pairing.rows), expected
        self._whole = expected.whole() if pairing.golden else expected
        self._bounds = np.append(0, np.cumsum(pairing.rows.count))
        self._wrong = _sample(wrong)
        self._a, self._g = self._actual.at(self._wrong).astype("f8"), expected.at(self._wrong).astype("f8")
        # A rule that moves values must also hold for those that happen to be right, between the wrong ones.
        first, tile_end = self._wrong[0], self._bounds[self._bounds.searchsorted(self._wrong[0], "right")]
        self._stretch = np.arange(first, first + np.flatnonzero(wrong[first : min(tile_end, first + 4096)])[-1] + 1)
        self._probes = np.concatenate([self._stretch, self._wrong])

    def patterns(self, tile_shape: tuple[int, ...] | None) -> Iterator[Pattern]:
        a, g = self._a, self._g
        if not a.any():
            yield Pattern("zeros", "the wrong values are zero, as if never written")
        elif not np.isfinite(a).any():
            yield Pattern("non_finite", "the wrong values are NaN or infinite")
        elif len(a) >= _FEWEST and (a == a[0]).all() and (g != g[0]).any():
            yield Pattern("constant", f"the wrong values are all {a[0]:g}")
        elif len(a) >= _FEWEST:
            with np.errstate(all="ignore"):
                scaled = self._factor()
                found = [scaled, None if scaled else self._offset()]
            if len(np.unique(a)) >= _FEWEST - 1:
                found += [self._shift(), self._order(tile_shape)]
            yield from filter(None, found)

    def _factor(self) -> Pattern | None:
        a, g = self._a, self._g
        if not np.isfinite(a).all() or not np.isfinite(g).all() or not g.any():
            return None
        fitted = float((a * g).sum() / (g * g).sum())
        for factor in (float(f"{fitted:.{digits}g}") for digits in (1, 2, 3, 4, 6, 17)):
            telling = abs(factor - 1) > 4 * self._rule.rtol and np.abs(a).max() > 10 * self._rule.atol
            if telling and self._nearly(a, g * factor):
                return Pattern("factor", f"the wrong values are {factor:.6g} times the expected ones")
        return None

    def _offset(self) -> Pattern | None:
        fitted = float(np.median(self._a - self._g))
        for offset in (float(f"{fitted:.{digits}g}") for digits in (1, 2, 3, 4, 6, 17)):
            telling = abs(offset) > 4 * np.median(self._rule.atol + self._rule.rtol * np.abs(self._g))
            if telling and self._nearly(self._a, self._g + offset):
                return Pattern("offset", f"the wrong values are off by a constant {offset:+.6g}")
        return None

    def _nearly(self, actual: Array, guessed: Array) -> bool:
        """The guess starts from rounded values and is rounded again, so a strict tolerance would miss it."""
        step = 0 if self._rule.exact else max(2 * self._actual.data_type.eps, 2**-21)
        return bool(
            (np.abs(actual - guessed) <= step * np.abs(guessed) + 1e-12)[~self._rule.close(actual, guessed)].all()
        )

    def _in_whole(self, positions: Ints) -> Ints:
        return self._expected.places(positions) if self._pairing.golden else positions

    def _came_from(self, positions: Ints, sources: Ints) -> Array:
        """Whether each actual value is the one expected at that place of the whole."""
        inside = (sources >= 0) & (sources < len(self._whole))
        return inside & self._rule.close(self._actual.at(positions), self._whole.at(np.where(inside, sources, 0)))

    def _shift(self) -> Pattern | None:
        distances: dict[int, None] = {}
        for anchors in (self._stretch[:4], self._stretch[-4:], self._stretch[len(self._stretch) // 2 :][:4]):
            here = self._in_whole(anchors)
            shifts = here[0] - np.arange(
                max(here[0] - _FARTHEST_SHIFT, 0), min(here[0] + _FARTHEST_SHIFT, len(self._whole))
            )
            for anchor, place in zip(anchors, here, strict=True):
                shifts = shifts[self._came_from(ints([anchor]), place - shifts)]
            distances.update(dict.fromkeys(sorted(shifts.tolist(), key=abs)[:3]))
        tile = self._bounds.searchsorted(self._probes, "right") - 1
        index, size = self._probes - self._bounds[tile], self._pairing.rows.count[tile]
        for shift in sorted(distances.keys() - {0}, key=abs):
            sources = self._in_whole(self._probes) - shift
            fits = self._came_from(self._probes, sources)
            # What a shift pulls in from beyond a tile's edge can be anything.
            excused = ((index - shift < 0) | (index - shift >= size)) & (abs(shift) < size)
            excused |= (sources < 0) | (sources >= len(self._whole))
            explained = np.count_nonzero(fits[len(self._stretch) :])
            if (fits | excused).all() and explained >= max(_FEWEST, len(self._wrong) / 2):
                way = f"{counted(abs(shift), 'place')} {'earlier' if shift > 0 else 'later'}"
                return Pattern("shift", f"shifted: each wrong value is the one that belongs {way}")
        return None

    def _order(self, tile_shape: tuple[int, ...] | None) -> Pattern | None:
        if len(self._wrong) < 2 * _FEWEST - 2:
            return None
        rows, few = self._pairing.rows, _spread(self._wrong, 12)
        size = int(rows.count[self._bounds.searchsorted(self._wrong[0], "right") - 1])
        c0 = block_width(self._actual.data_type, rows.shared_in_use()[0].position)
        units = [("each tensor", size, tile_shape), ("the whole", len(self._whole), self._pairing.golden_shape)]
        for unit, count, shape in (
            units if len(rows) > 1 else [("the tensor", count, shape) for _, count, shape in units]
        ):
            for layout, blocks in _orders(count, shape, c0):
                if all(self._reordered(probes, blocks, unit == "the whole") for probes in (few, self._probes)):
                    matrix = f"{blocks.padded[0]}x{blocks.padded[1]}"
                    if layout == "transposed":
                        return Pattern(layout, f"{unit} is the transpose of the expected {matrix} matrix")
                    if layout in FRACTAL_LAYOUTS:
                        undo = f"; --shape {matrix} --layout {layout} undoes it" if unit != "the whole" else ""
                        return Pattern("fractal", f"{unit} is a {matrix} matrix in {layout.upper()} order{undo}")
                    return Pattern("fractal", f"the expected values are a {matrix} matrix in {layout} order")
        return None

    def _reordered(self, positions: Ints, blocks: Blocks, whole: bool) -> bool:
        here = self._in_whole(positions)
        index = here if whole else positions - self._bounds[self._bounds.searchsorted(positions, "right") - 1]
        index = index % blocks.size
        return bool(self._came_from(positions, here - index + blocks.element_at(index)).all())


def _orders(count: int, shape: tuple[int, ...] | None, c0: int) -> Iterator[tuple[str, Blocks]]:
    """Every order that `count` values can be in, those of the known shape first. A name in capitals is an inverse."""
    small = [rows for rows in range(2, min(math.isqrt(count), 1 << 14) + 1) if count % rows == 0]
    shapes = [(rows, count // rows) for rows in small] + [(count // rows, rows) for rows in reversed(small)]
    known = [shape[-2:], shape[:-3:-1]] if shape and len(shape) > 1 else []
    for layouts in (("transposed",), FRACTAL_LAYOUTS):
        for matrix in dict.fromkeys([*known, *shapes]):
            for layout in layouts:
                blocks = Blocks.of(layout, matrix, c0)
                if blocks.padded == matrix:
                    yield layout, blocks
                    if layout != "transposed" and matrix in known:
                        yield layout.upper(), blocks.inverse()
