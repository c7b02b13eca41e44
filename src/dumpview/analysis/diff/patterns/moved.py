"""Wrong values that are right for another place: `shift`, `misplaced`, `transposed` and `fractal`."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.segments import bounds_of, spans_at
from dumpview.analysis.diff.tolerance import print_rounding
from dumpview.messages import Text, plural
from dumpview.model.columns import Ints, chunks_of, ints
from dumpview.model.dtypes import Array
from dumpview.tensors.fractal import FRACTAL_LAYOUTS, Blocks, block_width
from dumpview.tensors.scale import even_sample
from dumpview.tensors.shapes import coordinates, format_shape

_FEWEST = 4  # wrong values, below which any rule would fit
_FARTHEST_SHIFT = 1 << 16
_MOST_PROBES, _MOST_CHECKED = 48, 4096
_FITTING = 0.9  # of a tile's wrong values


class _Unit(NamedTuple):
    """What may be in another order."""

    name: str
    size: int
    shape: tuple[int, ...] | None
    is_whole: bool


class MovedValues:
    """`wrong` is a sample of the wrong values' positions, and `stretch` runs from a wrong value to one in its tile."""

    def __init__(self, compared: Compared, wrong: Ints, stretch: Ints) -> None:
        self._compared, self._pairing, self._rule = compared, compared.pairing, compared.rule
        self._actual, self._expected = self._rule.actual, self._rule.expected
        self._whole = self._expected.whole() if self._pairing.golden else self._expected
        self._bounds = bounds_of(self._pairing.rows)
        self._wrong, self._stretch = wrong, stretch
        # A rule that moves values must also hold for those that happen to be right, between the wrong ones.
        self._probes = np.concatenate([stretch, wrong])

    def _in_whole(self, positions: Ints) -> Ints:
        return self._expected.places(positions) if self._pairing.golden else positions

    def _tile_of(self, positions: Ints) -> Ints:
        return spans_at(self._bounds, positions)

    def _came_from(self, positions: Ints, sources: Ints) -> Array:
        """Whether each actual value is the one expected at that place of the whole."""
        inside = (sources >= 0) & (sources < len(self._whole))
        return inside & self._rule.close(self._actual.at(positions), self._whole.at(np.where(inside, sources, 0)))

    def _fitting_shifts(self, anchors: Ints, shifts: Ints) -> Ints:
        for anchor, place in zip(anchors, self._in_whole(anchors), strict=True):
            if not len(shifts):
                break
            shifts = shifts[self._came_from(ints([anchor]), place - shifts)]
        return shifts

    def shift(self) -> Pattern | None:
        distances = set()
        for anchors in (self._stretch[:4], self._stretch[-4:], self._stretch[len(self._stretch) // 2 :][:4]):
            here = int(self._in_whole(anchors)[0])
            sources = np.arange(max(here - _FARTHEST_SHIFT, 0), min(here + _FARTHEST_SHIFT, len(self._whole)))
            distances.update(sorted(self._fitting_shifts(anchors, here - sources).tolist(), key=abs)[:3])
        for shift in sorted(distances - {0}, key=abs):
            if self._is_shifted_by(shift):
                return Pattern(
                    "shift", Text("shifted: each wrong value is the one that belongs {way}", way=_way(shift))
                )
        return None

    def _is_shifted_by(self, shift: int) -> bool:
        tile = self._tile_of(self._probes)
        index, size = self._probes - self._bounds[tile], self._pairing.rows.count[tile]
        sources = self._in_whole(self._probes) - shift
        fits = self._came_from(self._probes, sources)
        # What a shift pulls in from beyond a tile's edge can be anything.
        excused = ((index - shift < 0) | (index - shift >= size)) & (abs(shift) < size)
        excused |= (sources < 0) | (sources >= len(self._whole))
        explained = np.count_nonzero(fits[len(self._stretch) :])
        return bool((fits | excused).all() and explained >= max(_FEWEST, len(self._wrong) / 2))

    def misplaced(self) -> Pattern | None:
        """Search all expected values for those of the first wrong tile."""
        span = self._compared.span_of(int(self._compared.wrong_tiles[0]))
        wrong = self._compared.errors.wrong.first(None, slice(span.start, min(span.stop, span.start + (1 << 20))))
        probes = wrong[max(len(wrong) - _MOST_PROBES, 0) // 2 :][:_MOST_PROBES]
        values = self._actual.at(probes).astype("f8")
        kinds = len(np.unique(values))
        if kinds < _FEWEST or not np.isfinite(values).all():
            return None
        if len(probes) * math.log(min(kinds, 8)) < math.log(1000 * len(self._whole)):
            return None  # so few would be found somewhere by chance
        rarest_first = np.argsort(-np.abs(values - np.median(values)))
        probes, checked = probes[rarest_first], even_sample(wrong, _MOST_CHECKED)
        here = int(self._in_whole(probes[:1])[0])
        for sources in self._places_near(values[rarest_first[:1]]):
            for shift in self._fitting_shifts(probes, here - sources)[:8].tolist():
                if self._came_from(checked, self._in_whole(checked) - shift).mean() >= _FITTING:
                    return Pattern(
                        "misplaced",
                        Text("the first wrong tile holds values that belong {where}", where=self._where(span, shift)),
                    )
        return None

    def _places_near(self, value: Array) -> Iterator[Ints]:
        """The places in the whole at which about this value is expected, a part at a time."""
        data_type = self._whole.data_type
        reach = (
            2 * self._rule.allowance(value) + print_rounding(self._actual, value) + print_rounding(self._whole, value)
        )
        low, high = float((value - reach)[0]), float((value + reach)[0])
        for chunk in chunks_of(len(self._whole), 1 << 19):
            raw = self._whole.raw(chunk.start, chunk.stop)
            if data_type.itemsize <= 2:
                near = ((data_type.value_table >= low) & (data_type.value_table <= high)).take(data_type.bits(raw))
            else:
                near = (raw >= low) & (raw <= high)
            yield chunk.start + np.flatnonzero(near)

    def _where(self, span: slice, shift: int) -> str:
        start = int(self._in_whole(ints([span.start]))[0]) - shift
        if not self._pairing.golden or not 0 <= start < len(self._whole):
            return _way(shift)
        return Text("at {place} in the golden", place=list(coordinates(start, self._pairing.golden_shape) or [start]))

    def order(self, tile_shape: tuple[int, ...] | None) -> Pattern | None:
        if len(self._wrong) < 2 * _FEWEST - 2:
            return None
        rows, few = self._pairing.rows, even_sample(self._wrong, 12)
        c0 = block_width(self._actual.data_type, rows.shared_of(0).position)
        tile_size, several = int(rows.count[self._tile_of(self._wrong[:1])[0]]), len(rows) > 1
        units = (
            _Unit(Text("each tensor" if several else "the tensor"), tile_size, tile_shape, False),
            _Unit(
                Text("the assembled tensor" if several else "the tensor"),
                len(self._whole),
                self._pairing.golden_shape,
                several,
            ),
        )
        for unit in units:
            for layout, blocks in _orders(unit.size, unit.shape, c0):
                moves = (blocks.element_at(few % blocks.size) != few % blocks.size).any()
                if moves and all(self._reordered(probes, blocks, unit) for probes in (few, self._probes)):
                    return _order_pattern(unit, layout, blocks)
        return None

    def _reordered(self, positions: Ints, blocks: Blocks, unit: _Unit) -> bool:
        if unit.is_whole:
            here = self._in_whole(positions)
            return bool(
                self._came_from(positions, here - here % blocks.size + blocks.element_at(here % blocks.size)).all()
            )
        tile = self._tile_of(positions)
        index = (positions - self._bounds[tile]) % blocks.size
        sources = positions - index + blocks.element_at(index)
        is_inside = (sources < self._bounds[tile + 1]).all()
        return bool(is_inside and self._rule.close(self._actual.at(positions), self._expected.at(sources)).all())


def _way(shift: int) -> str:
    if shift > 0:
        return plural(shift, "1 place earlier", "{count:,} places earlier")
    return plural(-shift, "1 place later", "{count:,} places later")


def _order_pattern(unit: _Unit, layout: str, blocks: Blocks) -> Pattern:
    if layout == "transposed":
        template = "{unit} is the transpose of the expected {matrix} matrix"
    elif layout not in FRACTAL_LAYOUTS:
        template = "the expected values are a {matrix} matrix in {order} order"
    elif unit.is_whole:
        template = "{unit} is a {matrix} matrix in {order} order"
    else:
        template = "{unit} is a {matrix} matrix in {order} order; --shape {matrix} --layout {layout} converts it"
    text = Text(template, unit=unit.name, matrix=format_shape(blocks.padded), order=layout.upper(), layout=layout)
    return Pattern("transposed" if layout == "transposed" else "fractal", text)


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
