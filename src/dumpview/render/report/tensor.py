"""One tensor's data for the page: whole, or as an overview with its wrong tiles exact."""

from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.report.layout import Layout
from dumpview.analysis.report.tiles import cores_of, size_order
from dumpview.model.columns import Ints, chunks_of, ints
from dumpview.model.dtypes import Array, DataType
from dumpview.render.report.budget import Need, Room
from dumpview.render.report.packing import Json, number, packed_bytes, packed_counts, packed_mask

_MOST_CELLS = (1 << 31) - 1  # the page counts them in 32 bits
_MOST_EMPTY_CELLS = 1 << 26  # of a stack, which is as wide as its longest tile
_WINDOW = 256  # cells that stay exact around a wrong one, when whole tiles do not fit


class _Ranges(NamedTuple):
    start: Ints
    length: Ints


def can_be_drawn(layout: Layout) -> bool:
    if layout.assembled.pairing.golden:
        return layout.cells <= _MOST_CELLS
    return layout.cells <= min(len(layout.assembled.actual_values) + _MOST_EMPTY_CELLS, _MOST_CELLS)


class TensorWriter:
    def __init__(self, layout: Layout, *, compared: bool, first: Difference | None) -> None:
        self._layout, self._compared = layout, compared
        self._actual_type = layout.assembled.actual_values.data_type
        self._expected_type = layout.assembled.expected_values.data_type
        self._cell_size = self._actual_type.itemsize + (self._expected_type.itemsize if compared else 0)
        self._first_cell = self._cell_of(first)
        in_wrong_tile = layout.wrong_in_tiles[layout.owners.tile] > 0
        self._wrong_tiles = _joined(_Ranges(layout.runs.start[in_wrong_tile], layout.runs.length[in_wrong_tile]))
        self.need = Need(layout.cells * self._cell_size, int(self._wrong_tiles.length.sum()) * self._cell_size)

    def _cell_of(self, first: Difference | None) -> int | None:
        wrong = self._layout.wrong
        if first and first.golden_index is not None and wrong is not None and wrong[first.golden_index]:
            return first.golden_index
        return self._layout.first_wrong_cell(first.core if first else None, first.loop if first else None)

    def outline(self) -> Json:
        """All but the values."""
        layout, rows, owners = self._layout, self._layout.rows, self._layout.owners
        names, core = cores_of(rows)
        is_complete = rows.broadcast([shared.complete for shared in rows.shared_fields])
        padding = np.where(is_complete, np.maximum(rows.dump_size - rows.count, 0), 0)
        tiles = {"core": core, "loop": rows.loop, "padding": padding}
        runs = {"start": layout.runs.start, "length": layout.runs.length}
        runs |= {"tile": owners.tile, "index": owners.element, "step": owners.step}
        return {
            "shape": [int(size) for size in layout.assembled.shape],
            "stacked": layout.assembled.pairing.golden is None,
            "wrong": None if layout.wrong is None else packed_mask(layout.wrong),
            "wrong_count": 0 if layout.wrong is None else int(np.count_nonzero(layout.wrong)),
            "first_error": self._first_cell,
            "worst_error": layout.worst_cell,
            "tiles": {"count": len(rows), "core_names": names} | {key: packed_counts(tiles[key]) for key in tiles},
            "runs": {key: packed_counts(column) for key, column in runs.items()},
        }

    def values(self, room: Room | None) -> Json:
        """With no limit, or enough room, every value is exact."""
        exact = samples = overview = None
        if room and not room.holds(self.need):
            block = -(-self._layout.cells // max(room.overview // self._cell_size, 1))
            exact, all_wrong_exact = self._exact_ranges(room.exact // self._cell_size)
            samples = self._samples(block)
            overview = {
                "block": block,
                "exact_start": packed_counts(exact.start),
                "exact_length": packed_counts(exact.length),
                "all_wrong_exact": all_wrong_exact,
            }
        actual = _values(self._actual_type, self._layout.actual, exact, samples)
        expected = _values(self._expected_type, self._layout.expected, exact, samples) if self._compared else None
        return {"actual": actual, "expected": expected, "overview": overview}

    def _exact_ranges(self, most_cells: int) -> tuple[_Ranges, bool]:
        """And whether they hold every wrong value."""
        layout = self._layout
        if layout.wrong is None or self._wrong_tiles.length.sum() <= most_cells:
            return self._wrong_tiles, True
        wrong = np.flatnonzero(np.logical_or.reduceat(layout.wrong, np.arange(0, layout.cells, _WINDOW)))
        first, worst = ((cell or 0) // _WINDOW for cell in (self._first_cell, layout.worst_cell))
        from_the_first = np.roll(wrong, -int(wrong.searchsorted(first)))
        starts = np.union1d(from_the_first[: most_cells // _WINDOW], [first, worst]) * _WINDOW
        return _joined(_Ranges(starts, np.minimum(layout.cells - starts, _WINDOW))), len(starts) >= len(wrong)

    def _samples(self, block: int) -> Ints:
        """The cell that stands for each block: a wrong one, or else the largest."""
        layout, parts = self._layout, []
        for chunk in chunks_of(layout.cells, block * max((1 << 18) // block, 1)):
            chosen = _in_blocks(size_order(self._actual_type, layout.actual[chunk]), block).argmax(axis=1)
            if layout.wrong is not None and layout.wrong[chunk].any():
                wrong = _in_blocks(layout.wrong[chunk], block)
                at = wrong.argmax(axis=1)
                chosen = np.where(wrong[np.arange(len(at)), at], at, chosen)
            parts.append(np.arange(chunk.start, chunk.stop, block) + chosen)
        return ints(np.concatenate(parts))


def _in_blocks(values: Array, block: int) -> Array:
    missing = -len(values) % block
    return (np.pad(values, (0, missing)) if missing else values).reshape(-1, block)


def _joined(ranges: _Ranges) -> _Ranges:
    if not len(ranges.start):
        return ranges
    firsts = np.flatnonzero(np.append(True, ranges.start[1:] != (ranges.start + ranges.length)[:-1]))
    return _Ranges(ranges.start[firsts], np.add.reduceat(ranges.length, firsts))


def _values(data_type: DataType, raw: Array, exact: _Ranges | None, samples: Ints | None) -> Json:
    kept = raw
    if exact is not None:
        segments = Segments(data_type, raw, exact.start, exact.length)
        kept = segments.raw(0, len(segments)) if len(segments) else raw[:0]
    return {
        "data_type": data_type.name,
        "kind": data_type.kind,
        "itemsize": data_type.itemsize,
        "table": [number(value) for value in data_type.value_table.tolist()] if data_type.itemsize == 1 else None,
        "bytes": packed_bytes(kept),
        "block_bytes": None if samples is None else packed_bytes(raw[samples]),
    }
