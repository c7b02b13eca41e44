"""One tensor's data for the page: whole, or as an overview that is exact around its errors."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.diff.worst import largest_errors
from dumpview.analysis.report.entries import Entry
from dumpview.analysis.report.layout import Layout
from dumpview.analysis.report.tiles import cores_of, finite_size_order, largest_cell, non_finite
from dumpview.model.columns import Ints, chunks_of, ints, opens_run
from dumpview.model.dtypes import Array, DataType
from dumpview.render.report.budget import Need
from dumpview.render.report.packing import Json, number, packed_bytes, packed_counts, packed_mask, packed_share

_MOST_CELLS = (1 << 31) - 1  # the page counts them in 32 bits
_MOST_EMPTY_CELLS = 1 << 26  # of a stack, which is as wide as its longest tile
_WINDOW = 256  # cells that stay exact together
_IN_SIGHT = 8  # rows and columns on each side of a cell that the page has jumped to
_SHARE_OF_OVERVIEW = 0.2  # of a tensor's room
_BASE64 = 4 / 3


class _Ranges(NamedTuple):
    start: Ints
    length: Ints


def can_be_drawn(layout: Layout) -> bool:
    if layout.assembled.pairing.golden:
        return layout.cells <= _MOST_CELLS
    return layout.cells <= min(len(layout.assembled.actual_values) + _MOST_EMPTY_CELLS, _MOST_CELLS)


class TensorWriter:
    """An *error* is a wrong value or, where nothing was compared, NaN or infinity.

    `linked` are the cells that the page's links lead to. The first error among them counts as the tensor's first.
    """

    def __init__(self, entry: Entry, layout: Layout, linked: list[int]) -> None:
        self._layout, self._compared = layout, entry.point.compared > 0
        self._sides = {"actual": (layout.assembled.actual_values.data_type, layout.actual)}
        if self._compared:
            self._sides["expected"] = (layout.assembled.expected_values.data_type, layout.expected)
        errors = layout.wrong if self._compared else non_finite(*self._sides["actual"])
        self._errors = errors if errors is not None and errors.any() else None
        self._first = None
        if self._errors is not None:
            self._first = next((cell for cell in linked if self._errors[cell]), int(self._errors.argmax()))
        # A link to a missing tile leads to a cell that no tile has.
        self._first_hole = next((cell for cell in linked if not layout.is_covered(cell)), None)
        self._worst = None if self._compared else largest_cell(layout)
        if entry.judged and entry.point.mismatched:
            self._worst = entry.cell_at(largest_errors(Outcome([entry.judged]), 1)[0])
        self._landmarks = ints([cell for cell in (self._first, self._worst, *linked) if cell is not None] or [0])
        self._cell_size = _BASE64 * sum(raw.itemsize * packed_share(raw) for _, raw in self._sides.values())
        # A tensor with only one long axis is wrapped at a power of two, so that tiles and 32-byte blocks line up.
        self._is_wrapped = sum(size > 1 for size in layout.shape) <= 1
        wrapped = min(layout.cells, max(8, 1 << (layout.cells.bit_length() - 1) // 2))
        self._columns = wrapped if self._is_wrapped else int(layout.shape[-1])

    @cached_property
    def need(self) -> Need:
        whole = math.ceil(self._layout.cells * self._cell_size)
        in_wrong_tiles = int(self._layout.rows.count[self._layout.wrong_in_tiles > 0].sum())
        return Need(whole, min(whole, int(in_wrong_tiles * self._cell_size / (1 - _SHARE_OF_OVERVIEW))))

    def outline(self) -> Json:
        """Return all but the values."""
        layout, rows, owners = self._layout, self._layout.rows, self._layout.owners
        names, core = cores_of(rows)
        is_complete = rows.broadcast([shared.complete for shared in rows.shared_fields])
        padding = np.where(is_complete, np.maximum(rows.dump_size - rows.count, 0), 0)
        tiles = {key: packed_counts(one) for key, one in (("core", core), ("loop", rows.loop), ("padding", padding))}
        runs = {"start": layout.runs.start, "length": layout.runs.length}
        runs |= {"tile": owners.tile, "index": owners.element, "step": owners.step}
        desc = packed_counts(rows.desc) if np.ptp(rows.desc) else None
        return {
            "shape": [int(size) for size in layout.shape],
            "wrapped_at": self._columns if self._is_wrapped else None,
            "stacked": layout.assembled.pairing.golden is None,
            "layered": layout.layers > 1,
            "errors": None if self._errors is None else packed_mask(self._errors),
            "error_count": 0 if self._errors is None else int(np.count_nonzero(self._errors)),
            "first_error": self._first,
            "worst_error": self._worst,
            "first_hole": self._first_hole,
            "tiles": {"count": len(rows), "core_names": names, "desc": desc, **tiles},
            "runs": {key: packed_counts(column) for key, column in runs.items()},
        }

    def values(self, room: int) -> Json:
        """`room` is in bytes of the file."""
        data: Json = {"expected": None, "overview": None}
        exact = samples = None
        if room < self.need.whole:
            cells = room / self._cell_size
            block = math.ceil(self._layout.cells / max(cells * _SHARE_OF_OVERVIEW, 1))
            exact, all_errors_exact = self._exact_ranges(int(cells * (1 - _SHARE_OF_OVERVIEW)) // _WINDOW)
            samples = self._samples(block)
            data["overview"] = {
                "block": block,
                "exact_start": packed_counts(exact.start),
                "exact_length": packed_counts(exact.length),
                "all_errors_exact": all_errors_exact,
            }
        return data | {name: _values(*side, exact, samples) for name, side in self._sides.items()}

    def _exact_ranges(self, most_windows: int) -> tuple[_Ranges, bool]:
        """Return them, and whether they hold every error."""
        layout, runs = self._layout, self._layout.runs
        starts = np.arange(0, layout.cells, _WINDOW)
        errors = ints([] if self._errors is None else np.flatnonzero(np.logical_or.reduceat(self._errors, starts)))
        errors = np.roll(errors, -int(errors.searchsorted(self._landmarks[0] // _WINDOW)))  # from the first one on
        is_wrong = layout.wrong_in_tiles[layout.owners.tile] > 0
        begun, ended = runs.start[is_wrong], (runs.start + runs.length)[is_wrong]
        in_wrong_tiles = np.flatnonzero(begun.searchsorted(starts + _WINDOW) > ended.searchsorted(starts, "right"))
        landmarks = self._in_sight_of(self._landmarks)
        # The most wanted come first. All that is left of the room widens the surroundings.
        wanted = [landmarks, errors, self._in_sight_of(errors[:most_windows] * _WINDOW, _WINDOW), in_wrong_tiles]
        wanted.append(_nearest_first(len(starts), np.union1d(errors, self._landmarks // _WINDOW)))
        windows, firsts = np.unique(np.concatenate(wanted), return_index=True)
        kept = np.sort(windows[np.argsort(firsts)[: max(most_windows, np.count_nonzero(firsts < len(landmarks)))]])
        opening = np.flatnonzero(opens_run(kept - np.arange(len(kept))))
        lengths = np.add.reduceat(np.minimum(layout.cells - starts[kept], _WINDOW), opening)
        return _Ranges(starts[kept[opening]], lengths), bool(np.isin(errors, kept).all())

    def _in_sight_of(self, cells: Ints, width: int = 1) -> Ints:
        """Return the windows that the page shows around some stretches of cells."""
        rows = np.arange(-_IN_SIGHT, _IN_SIGHT + 1)[:, None] * self._columns
        around = cells[:, None] + (rows + ints([-_IN_SIGHT, 0, width - 1 + _IN_SIGHT])).ravel()
        return ints(around.ravel().clip(0, self._layout.cells - 1) // _WINDOW)

    def _samples(self, block: int) -> Ints:
        """Return the cell that stands for each block: a wrong one, or else the one with the largest finite value."""
        (data_type, raw), wrong, parts = self._sides["actual"], self._layout.wrong, []
        for chunk in chunks_of(len(raw), block * max((1 << 18) // block, 1)):
            chosen = _in_blocks(finite_size_order(data_type, raw[chunk]), block).argmax(axis=1)
            if wrong is not None and wrong[chunk].any():
                marks = _in_blocks(wrong[chunk] & ~non_finite(data_type, raw[chunk]), block)
                at = marks.argmax(axis=1)
                chosen = np.where(marks[np.arange(len(at)), at], at, chosen)
            parts.append(np.arange(chunk.start, chunk.stop, block) + chosen)
        return ints(np.concatenate(parts))


def _nearest_first(count: int, marked: Ints) -> Ints:
    every, after = np.arange(count), marked.searchsorted(np.arange(count))
    distances = (np.abs(marked.take(at, mode="clip") - every) for at in (after - 1, after))
    return ints(np.argsort(np.minimum(*distances), kind="stable"))


def _in_blocks(values: Array, block: int) -> Array:
    missing = -len(values) % block
    return (np.pad(values, (0, missing)) if missing else values).reshape(-1, block)


def _values(data_type: DataType, raw: Array, exact: _Ranges | None, samples: Ints | None) -> Json:
    data = {
        "data_type": data_type.name,
        "kind": data_type.kind,
        "itemsize": data_type.itemsize,
        "table": [number(value) for value in data_type.value_table.tolist()] if data_type.itemsize == 1 else None,
    }
    if exact is None or samples is None:
        return data | {"bytes": packed_bytes(raw), "rest": None}
    # NaN and infinity stay in their own cells, and never stand for others.
    is_odd, kept, blocks = non_finite(data_type, raw), Segments(data_type, raw, *exact), raw[samples]
    blocks[is_odd[samples]] = 0
    rest = {"blocks": packed_bytes(blocks), "non_finite": packed_mask(is_odd), "its_bytes": packed_bytes(raw[is_odd])}
    return data | {"bytes": packed_bytes(kept.raw(0, len(kept))), "rest": rest}
