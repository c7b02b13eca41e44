"""Separate the checkpoint where a fault began from those that only follow from it."""

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.result import Checkpoint
from dumpview.messages import SEMICOLON, Text, joined, plural
from dumpview.model.columns import rows_by_group
from dumpview.model.dtypes import Array
from dumpview.model.names import short_list
from dumpview.model.records import CUBE, VECTOR, core_rank

_LATER_TEMPLATES = {
    True: (
        "{names} is wrong only in tiles that depend on its wrong tiles",
        "{names} are wrong only in tiles that depend on its wrong tiles",
    ),
    False: (
        "{names} is also wrong in tiles that do not depend on its wrong tiles",
        "{names} are also wrong in tiles that do not depend on its wrong tiles",
    ),
}


def wrong_turns(compared: Compared) -> dict[str | None, Array]:
    """For each core that has wrong tiles, whether each of its tiles is one."""
    is_wrong = np.zeros(len(compared.whole.rows), bool)
    is_wrong[compared.wrong_tiles] = True
    by_core = zip(compared.cores.names, rows_by_group(compared.cores.of_row), strict=True)
    return {core: is_wrong[tiles] for core, tiles in by_core if is_wrong[tiles].any()}


def is_fed_by(later: Compared, origin: dict[str | None, Array], vectors_per_cube: int) -> bool:
    """Whether each wrong tile of `later` goes with a wrong turn of `origin`, on its core or its partner."""
    for core, wrong in wrong_turns(later).items():
        fed = np.zeros(len(wrong), bool)
        for feeding in _feeding(core, vectors_per_cube):
            if feeding in origin:
                fed |= _stretched(origin[feeding], len(wrong))
        if (wrong & ~fed).any():
            return False
    return True


def _feeding(core: str | None, vectors_per_cube: int) -> list[str | None]:
    kind, number = core_rank(core)
    if kind == CUBE:
        return [core, *(f"AIV-{number * vectors_per_cube + half}" for half in range(vectors_per_cube))]
    return [core, f"AIC-{number // vectors_per_cube}"] if kind == VECTOR else [core]


def _stretched(wrong: Array, count: int) -> Array:
    """For `count` turns over the same work, whether each overlaps a wrong one."""
    before, turns = np.append(0, np.cumsum(wrong)), np.arange(count)
    return before[-(-(turns + 1) * len(wrong) // count)] > before[turns * len(wrong) // count]


def origin_in_words(origin: Checkpoint, later: list[Checkpoint]) -> str:
    parts = [Text("first wrong at {name}", name=_short_name(origin))]
    for follows, templates in _LATER_TEMPLATES.items():
        if names := [_short_name(point) for point in later if point.follows_from_first is follows]:
            parts.append(plural(len(names), *templates, names=short_list(names)))
    return joined(parts, SEMICOLON)


def _short_name(point: Checkpoint) -> str:
    key = point.golden_key
    return point.label or (key if key and not key.isdigit() else point.name)
