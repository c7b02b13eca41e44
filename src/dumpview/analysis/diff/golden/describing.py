"""An inferred tiling in words."""

import numpy as np

from dumpview.model.names import core_list, counted
from dumpview.model.records import CUBE, VECTOR, core_rank
from dumpview.tensors.finding.infer import Inference
from dumpview.tensors.finding.sides import Tiles
from dumpview.tensors.tiling import Extent, TileLayout, Tiling


def describe(tiles: Tiles, tiling: Tiling, *, by_address: bool = False, is_sample: bool = False) -> str:
    """`3 rows of 777 (+7 padding) a tile, core by core`"""
    placed = tiling.take(np.flatnonzero(tiling.placed))
    layout, valid, _ = max(placed.variants(), key=lambda variant: (len(variant[2]) * np.prod(variant[1]), variant[1]))
    size = _size(layout, valid)
    parts = [f"the start of each tile ({size})" if is_sample else f"{size} a tile" if len(tiles) > 1 else size]
    if layout.order != "nd":
        parts.append(f"in {layout.order.upper()} order")
    if len(tiles) > 1:
        parts.append("by GM address" if by_address else _order(tiles, tiling))
    return ", ".join(parts)


def _size(layout: TileLayout, valid: Extent) -> str:
    padding = f" (+{layout.columns - valid.columns:,} padding)" if valid.columns < layout.columns else ""
    if layout.is_flat:
        return f"{counted(valid.columns, 'value')}{padding}"
    rows = f"{counted(valid.rows, 'row')} of {valid.columns:,}{padding}"
    return f"{valid.planes} times {rows}" if valid.planes > 1 else rows


def _order(tiles: Tiles, tiling: Tiling) -> str:
    starts, placed = tiling.starts, tiling.placed
    distinct = len(np.unique(starts[placed]))
    if len(tiles.per_core) > 1 and (starts == starts[tiles.at_turn(0 * tiles.core, tiles.turn)]).all():
        return "the same on every core"
    if distinct < np.count_nonzero(placed):
        return "some of them loaded several times"
    to_and_fro = np.lexsort((np.where(tiles.turn % 2, -tiles.core, tiles.core), tiles.turn))
    stride = np.maximum(tiling.layout_field("row_stride").max(), 1)
    by_column = starts % stride * (starts.max() + 1) + starts
    sequences = {
        "core by core" if len(tiles.per_core) > 1 else "one after the other": np.arange(len(tiles)),
        "dealt out to the cores in turn": tiles.loop_by_loop,
        "dealt out to and fro": to_and_fro,
    }
    for places, way in ((starts, ""), (by_column, "down the columns, ")):
        for words, sequence in sequences.items():
            if (np.diff(places[sequence][placed[sequence]]) > 0).all():
                return way + words
    return "in an order of the kernel's own"


def idle_cores(tiles: Tiles) -> str:
    """A sentence on the cores that dumped none of these tiles though later ones did, or nothing."""
    ranks = {core_rank(name) for name in tiles.core_names}
    highest = {rank.kind: rank.number for rank in sorted(ranks) if rank.kind in (CUBE, VECTOR) and rank.number < 1024}
    idle = [
        f"{'AIC' if kind == CUBE else 'AIV'}-{n}"
        for kind, last in highest.items()
        for n in range(last)
        if (kind, n) not in ranks
    ]
    return f"{core_list(idle)} dumped no tile. " if idle else ""


def guesses_of(inference: Inference) -> list[str]:
    if order := inference.assumed:
        how = (
            f"like those of {order.sibling}"
            if order.sibling
            else "by address"
            if order.kind == "address"
            else "end to end"
        )
        return [f"the values do not say where its tiles lie, so they are laid {how}"]
    if inference.by_rank:
        return ["its tiles are placed where their values rise and fall with the golden's"]
    left = np.count_nonzero(inference.tiling.placed & ~inference.found)
    if left and not inference.by_address:
        return [f"{counted(int(left), 'tile')} placed by the neighbours or in the holes, and not by values"]
    return []
