"""What was inferred about a checkpoint, in words."""

import numpy as np

from dumpview import messages
from dumpview.messages import Text, joined, plural
from dumpview.model.names import core_list
from dumpview.model.records import CUBE, VECTOR
from dumpview.tensors.infer.groups import Doubt, Group
from dumpview.tensors.infer.score import Match
from dumpview.tensors.infer.sides import Tiles
from dumpview.tensors.tiling import Extent, TileLayout, Tiling

_DOUBT_TEMPLATES = {
    Doubt.NO_GOLDEN: (
        "it is the last checkpoint and equals no golden, while {golden} is unused. So it may be a result in which "
        "every value is wrong. If it should equal {golden}, give that golden {key}. If not, dump the result too, or "
        "choose the checkpoints with --desc"
    ),
    Doubt.REPEATS: (
        "it is the last checkpoint and only repeats an earlier tensor, while {golden} is unused. So a step may have "
        "been skipped. If it should equal {golden}, give that golden {key}. If not, leave that golden out"
    ),
    Doubt.EARLIER_STEP: (
        "it is the last checkpoint and has the size of {golden}, but it equals an earlier step. Either the kernel "
        "skips the last steps, or the dump ends before them. If this is the kernel's result, it is wrong. If not, "
        "dump the result too"
    ),
    Doubt.RESEMBLES: (
        "it is the last checkpoint and resembles the step {golden}, but differs from it. Either it is wrong, or it is "
        "a step that the script does not have. Dump the result too, to find out which"
    ),
    Doubt.BLANK: (
        "it holds only zeros, NaN or infinities, while {golden} has its size and is unused. So a copy may have failed. "
        "If it should equal {golden}, give that golden {key}. If not, leave that golden out"
    ),
    Doubt.UNPLACED: (
        "its values do not show where it lies in {golden}: {sizes}. Give --core-stride and --loop-stride, or list the "
        "tiles in a labels file, or use test data with more varied values"
    ),
    Doubt.RUNNER_UP: (
        "some of its tiles are wrong in the most likely tiling of {golden}, but another tiling fits nearly as well. "
        "Give --core-stride and --loop-stride, or list the tiles in a labels file"
    ),
}
_SEQUENCES = {
    "core by core": Text("core by core"),
    "in turn": Text("given to the cores in turn"),
    "to and fro": Text("given to the cores in zigzag order"),
}


def doubt_in_words(group: Group, golden: str, sizes: str) -> Text:
    assert group.doubt is not None
    first = group.rows.record(0)
    name = first.label or (None if first.desc is None else f"desc{first.desc}")
    key = Text("the key {name}", name=name) if name else Text("the checkpoint's label as its key")
    return Text(_DOUBT_TEMPLATES[group.doubt], golden=golden, key=key, sizes=sizes)


def describe(group: Group, tiling: Tiling, *, by_address: bool = False, is_sample: bool = False) -> Text:
    """`3 rows of 777 (+7 padding) per tile, core by core`"""
    variants = tiling.take(tiling.placed).variants()
    layout, valid, _ = max(variants, key=lambda variant: (len(variant[2]) * np.prod(variant[1]), variant[1]))
    template = "the start of each tile ({size})" if is_sample else "{size} per tile" if len(tiling) > 1 else "{size}"
    parts = [Text(template, size=_size(layout, valid))]
    if layout.order != "nd":
        parts.append(Text("in {order} order", order=layout.order.upper()))
    if len(tiling) > 1:
        parts.append(Text("by GM address") if by_address else _order(group.tiles, tiling))
    if len(group.running):
        parts.append(Text("without {tiles} of partial results", tiles=messages.tiles(len(group.running))))
    return joined(parts)


def _size(layout: TileLayout, valid: Extent) -> Text:
    size = messages.values(valid.columns)
    if not layout.is_flat:
        size = plural(valid.rows, "1 row of {columns:,}", "{count:,} rows of {columns:,}", columns=valid.columns)
    if valid.columns < layout.columns:
        size = Text("{size} (+{padding:,} padding)", size=size, padding=layout.columns - valid.columns)
    return Text("{planes} matrices of {size}", planes=valid.planes, size=size) if valid.planes > 1 else size


def _order(tiles: Tiles, tiling: Tiling) -> Text:
    starts, placed = tiling.starts, tiling.placed
    if len(tiles.cores) > 1 and (starts == starts[tiles.index_in_core % tiles.per_core[0]]).all():
        return Text("the same on every core")
    stride = np.maximum(tiling.layout_field("row_stride").max(), 1)
    for places, by_column in ((starts, False), (starts % stride * (starts.max() + 1) + starts, True)):
        for name, number in tiles.sequences.items():
            sequence = np.empty_like(number)
            sequence[number] = np.arange(len(number))
            if (np.diff(places[sequence][placed[sequence]]) > 0).all():
                order = _SEQUENCES[name] if len(tiles.cores) > 1 else Text("one after the other")
                return Text("down the columns, {order}", order=order) if by_column else order
    repeats = len(np.unique(starts[placed])) < np.count_nonzero(placed)
    return Text("some of them loaded several times" if repeats else "in an irregular order")


def idle_cores(tiles: Tiles) -> list[Text]:
    """Return a sentence on the cores that ran but dumped none of these tiles, if there are any."""
    kind = tiles.cores[0].kind
    numbers = [core.number for core in tiles.idle_cores]
    if not numbers or kind not in (CUBE, VECTOR):
        return []
    return [Text("{cores} dumped no tile", cores=core_list(f"{'AIC' if kind == CUBE else 'AIV'}-{n}" for n in numbers))]


def guesses_of(match: Match) -> list[str]:
    if match.bits <= 0:
        return [Text("the values do not show where its tiles lie, so they were placed in the usual order")]
    if count := int(np.count_nonzero(match.guessed & match.wrong)):
        return [Text("{tiles} could not be found by value, and went into the free places", tiles=messages.tiles(count))]
    return []
