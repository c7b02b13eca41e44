"""Which cells of a placed tile count. Padding is only what falls outside the golden, or on another tile's cells."""

import numpy as np

from dumpview.model.columns import Ints, chunks, ints, ranks_within, starts_of
from dumpview.model.dtypes import Array
from dumpview.tensors.finding.matcher import Matcher, best_prefix
from dumpview.tensors.tiling import Cells, Coverage, TileLayout, Tiling

PLANES, ROWS, COLUMNS = range(3)
_AT_ONCE = 1 << 19  # cells
_REAL_OVERLAP_BITS = 16
_LONGEST_LINE = 512  # cells looked at along one axis; a longer one is sampled, and then narrowed down
_END_OF_MATCH = -4.0  # bits
_NEAR_THE_CORNER = np.array([[0, 0, 0, 0, 0], [0, 0, 1, 0, 2], [0, 1, 0, 2, 0]])  # steps back, by axis
_ACROSS = 5  # lines, so that one that is wrong, or matches by chance, does not decide


def inside_golden(tiling: Tiling, size: int) -> Ints:
    """Each tile's extent up to the ends of the golden's row, plane and whole."""
    starts = tiling.starts
    row_stride, plane_stride = (tiling.layout_field(name) for name in ("row_stride", "plane_stride"))
    row_stride = np.where(row_stride > 0, row_stride, size)
    plane_stride = np.where(plane_stride > 0, plane_stride, size)
    room = (
        -((starts - size) // plane_stride),
        -((starts % plane_stride - plane_stride) // row_stride),
        row_stride - starts % row_stride,
    )
    stored = ints([layout.extent for layout in tiling.layouts])[tiling.layout_index]
    return np.minimum(stored, np.column_stack(room))


def clipped(tiling: Tiling, size: int, wanted: Ints | None = None) -> Ints:
    """Each tile's extent up to where the golden ends or another tile starts; if some are `wanted`, right for those."""
    valid, placed = inside_golden(tiling, size), np.flatnonzero(tiling.placed)
    starts, index = np.unique(tiling.starts[placed], return_inverse=True)
    valid[placed, COLUMNS] = np.minimum(valid[placed, COLUMNS], np.diff(starts, append=size)[index])
    first_row_ends = starts.copy()
    np.maximum.at(first_row_ends, index, starts[index] + valid[placed, COLUMNS])
    for axis, stride in ((ROWS, tiling.layout_field("row_stride")), (PLANES, tiling.layout_field("plane_stride"))):
        several = placed if wanted is None else wanted
        several = several[valid[several, axis] > 1]
        for part in chunks(valid[several, axis], _AT_ONCE):
            tiles = several[part]
            later = valid[tiles, axis] - 1
            step = ranks_within(later) + 1
            places = np.repeat(tiling.starts[tiles], later) + step * np.repeat(stride[tiles], later)
            taken = places < first_row_ends[starts.searchsorted(places, "right") - 1]
            first_taken = np.minimum.reduceat(np.where(taken, step, 1 << 62), starts_of(later))
            valid[tiles, axis] = np.minimum(valid[tiles, axis], first_taken)
    return valid


def sample_cells(valid: Ints, count: int) -> Cells:
    """For each extent, cells from all over it: the first, then the last, then a spread."""
    steps = np.arange(count)
    shares = [steps * ratio % 1 for ratio in (0.8191725134, 0.6710436067, 0.5497004779)]
    for share in shares:
        share[1:2] = 1 - 1e-12
    return Cells(*(ints(valid[:, axis, None] * shares[axis]) for axis in (PLANES, ROWS, COLUMNS)))


def check_cells(matcher: Matcher, tiles: Ints, starts: Ints, layout: TileLayout, cells: Cells) -> tuple[Array, Array]:
    """Whether each cell matches, and whether it was dumped at all."""
    index = layout.index_of(cells)
    golden = matcher.target.at(starts[:, None] + layout.offset_of(cells))
    dumped = index < matcher.tiles.counts[tiles, None]
    return matcher.wanted(tiles[:, None], index).matches(golden) & dumped, dumped


def cell_bits(matcher: Matcher, tiles: Ints, layout: TileLayout, cells: Cells) -> Array:
    return matcher.bits(matcher.wanted(tiles[:, None], layout.index_of(cells)))


def without_overlap_padding(matcher: Matcher, tiling: Tiling) -> Ints:
    """The clipped extents, except where a tile's cells on its neighbours are plainly data, as in a halo."""
    valid, inside = clipped(tiling, matcher.target.size), inside_golden(tiling, matcher.target.size)
    for layout, tiles in tiling.by_layout(np.flatnonzero(tiling.placed & (valid != inside).any(axis=1))):
        last = Cells(*(inside[tiles, axis, None] - 1 for axis in (PLANES, ROWS, COLUMNS)))
        tiles = tiles[check_cells(matcher, tiles, tiling.starts[tiles], layout, last)[0][:, 0]]
        for part in chunks(np.full(len(tiles), 64), _AT_ONCE):
            some = tiles[part]
            real = some[_overlap_matches(matcher, some, tiling.starts[some], layout, (valid[some], inside[some]))]
            valid[real] = inside[real]
    return valid


def without_padding_over_holes(matcher: Matcher, tiling: Tiling) -> Ints:
    """Where a tile is missing, its neighbour's padding lies over the hole. The hole is then the finding."""
    coverage, pieces, valid = Coverage.of(tiling, matcher.target.size), tiling.pieces(), tiling.valid.copy()
    # Rows as wide as the golden's make one piece.
    below = pieces.start + np.maximum(tiling.layout_field("row_stride")[pieces.tile], pieces.length)
    for axis, next_cells in ((COLUMNS, pieces.start + pieces.length), (ROWS, below)):
        near = np.unique(pieces.tile[coverage.in_hole(next_cells)])
        matching = matching_extent(matcher, tiling, near, tiling.valid)[near]
        ends_early = (matching.prod(axis=1) > 2) & (matching.prod(axis=1) < tiling.valid[near].prod(axis=1) - 1)
        valid[near[ends_early], axis] = matching[ends_early, axis]
    return valid


def _overlap_matches(
    matcher: Matcher, tiles: Ints, starts: Ints, layout: TileLayout, extents: tuple[Ints, Ints]
) -> Array:
    valid, inside = extents
    sound, bits = np.ones(len(tiles), bool), np.zeros(len(tiles))
    for axis in (PLANES, ROWS, COLUMNS):
        beyond = inside.copy()
        beyond[:, axis] -= valid[:, axis]
        coordinates = list(sample_cells(beyond, 16))
        coordinates[axis] = coordinates[axis] + valid[:, axis, None]
        cells, overlaps = Cells(*coordinates), beyond[:, axis] > 0
        matched, dumped = check_cells(matcher, tiles, starts, layout, cells)
        sound &= (matched | ~dumped).all(axis=1) | ~overlaps
        # The same cell can be drawn several times, and counts once.
        distinct = np.minimum(beyond.prod(axis=1), 16) / 16
        bits += (cell_bits(matcher, tiles, layout, cells) * matched).sum(axis=1) * distinct
    return sound & (bits >= _REAL_OVERLAP_BITS)


def matching_extent(matcher: Matcher, tiling: Tiling, tiles: Ints, valid: Ints) -> Ints:
    """How far into `valid` the values of these tiles go on matching. Beyond that they may be padding or wrong."""
    valid = valid.copy()
    for layout, group in tiling.by_layout(tiles):
        # Padding can match by chance, above all where both are zero; so only rare values in the last corner vouch.
        last = valid[group, :, None] - 1
        corner = Cells(*(np.maximum(last[:, axis] - steps, 0) for axis, steps in enumerate(_NEAR_THE_CORNER)))
        matched, _ = check_cells(matcher, group, tiling.starts[group], layout, corner)
        vouched = matched.all(axis=1) & (cell_bits(matcher, group, layout, corner)[:, 0] >= 3)
        doubtful = group[~vouched]
        for part in chunks(np.minimum(valid[doubtful].max(axis=1, initial=1), _LONGEST_LINE) * 4, _AT_ONCE):
            some = doubtful[part]
            starts, most = tiling.starts[some], valid[some]
            # The first row gives a first width. Each later step looks across what is known to match by then.
            known = np.ones_like(most)
            for axis in (COLUMNS, ROWS, PLANES, COLUMNS):
                known[:, axis] = most[:, axis]
                known[:, axis] = _matching_length(matcher, some, starts, layout, known, axis)
            valid[some] = known
    return valid


def _matching_length(matcher: Matcher, tiles: Ints, starts: Ints, layout: TileLayout, valid: Ints, axis: int) -> Ints:
    first, length = np.zeros(len(tiles), np.int64), valid[:, axis].copy()
    while (length > 1).any():
        step = -(-length // _LONGEST_LINE)
        along = np.arange(min(int(length.max()), _LONGEST_LINE)) * step[:, None]
        gains = np.zeros(along.shape)
        across = sample_cells(valid, _ACROSS)
        for line in range(min(_ACROSS, int(np.delete(valid, axis, 1).prod(axis=1).max()))):
            coordinates = [coordinate[:, line, None] + 0 * along for coordinate in across]
            coordinates[axis] = first[:, None] + along
            cells = Cells(*coordinates)
            matched, _ = check_cells(matcher, tiles, starts, layout, cells)
            gains += np.where(matched, np.minimum(cell_bits(matcher, tiles, layout, cells), 6) + 1e-6, _END_OF_MATCH)
        _, reached = best_prefix(np.where(along < length[:, None], gains, -np.inf))
        first, length = first + (reached - 1) * step, np.minimum(step, length - (reached - 1) * step)
    return first + 1


def ends_in_a_mismatch(matcher: Matcher, tiling: Tiling) -> bool:
    """Whether some placed tile's last valid cell differs, as it does when padding lies over a hole."""
    for layout, tiles in tiling.by_layout(np.flatnonzero(tiling.placed)):
        last = Cells(*(tiling.valid[tiles, axis, None] - 1 for axis in (PLANES, ROWS, COLUMNS)))
        matched, dumped = check_cells(matcher, tiles, tiling.starts[tiles], layout, last)
        if (dumped & ~matched).any():
            return True
    return False
