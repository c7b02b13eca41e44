"""Wrong tiles that hold what their core had before: `stale` and `accumulated`."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.result import Pattern
from dumpview.analysis.diff.segments import bounds_of
from dumpview.messages import Text
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.tensors.scale import even_sample

_MOST_TILES, _MOST_VALUES = 16, 2048
_FITTING = 0.95  # of a tile's wrong values
_WHICH = {1: Text("the core's previous tile"), 2: Text("the core's tile before the previous one")}


class _Earlier(NamedTuple):
    """The values of an earlier tile, at the places of some wrong ones."""

    values: Array
    as_dumped: bool  # or else as they should have been


class PreviousTiles:
    def __init__(self, compared: Compared) -> None:
        self._compared, self._rule, self._rows = compared, compared.whole_rule, compared.whole.rows
        self._bounds = bounds_of(self._rows)

    def pattern(self) -> Pattern | None:
        """What fits the first wrong tile, or else most of the earliest ones that have a tile before them."""
        wrong_tiles = self._compared.wrong_tiles
        tiles = wrong_tiles[self._compared.cores.index_in_core[wrong_tiles] > 0][:_MOST_TILES].tolist()
        fits = [self._fit(tile) for tile in tiles]
        if not any(fits):
            return None
        if fits[0] and tiles[0] == wrong_tiles[0]:
            best = fits[0]
        else:
            best = Counter(filter(None, fits)).most_common(1)[0][0]
            if 2 * fits.count(best) <= len(fits):
                return None
        if fits.count(best) < len(fits) or tiles[0] != wrong_tiles[0]:
            return best._replace(message=Text("in some tiles, {pattern}", pattern=best.message))
        return best

    def _fit(self, tile: int) -> Pattern | None:
        compared, rule = self._compared, self._rule
        index = even_sample(np.flatnonzero(compared.errors.wrong[compared.span_of(tile)]), _MOST_VALUES)
        a, g = rule.actual.at(self._bounds[tile] + index), rule.expected.at(self._bounds[tile] + index)
        for back in range(1, min(int(compared.cores.index_in_core[tile]), len(_WHICH)) + 1):
            for earlier, as_dumped in self._earlier(tile, tile - back, index):
                if not self._is_telling(earlier):
                    continue
                if (a == earlier if as_dumped else rule.close(a, earlier)).mean() >= _FITTING:
                    return Pattern("stale", Text("the wrong values are those of {tile}", tile=_WHICH[back]))
                if rule.close(a, g + earlier).mean() >= _FITTING:
                    return Pattern(
                        "accumulated", Text("the wrong values are the right ones plus {tile}", tile=_WHICH[back])
                    )
        return None

    def _is_telling(self, values: Array) -> bool:
        """A constant, or a few small integers, would fit by chance. One float32 has digits enough."""
        if len(values) < 3 and self._rule.actual.data_type.eps < 1e-6 and not self._rule.exact:
            return bool((values != np.round(values, 3)).all())
        return len(np.unique(values)) >= 2 and len(values) >= (8 if self._rule.exact else 3)

    def _earlier(self, tile: int, earlier: int, index: Ints) -> Iterator[_Earlier]:
        """In row-major order and, as tiles of two sizes share a buffer in another way, in the order of the dump."""
        if count := self._rows.count[earlier]:
            positions = self._bounds[earlier] + index % count
            yield _Earlier(self._rule.actual.at(positions), as_dumped=True)
            yield _Earlier(self._rule.expected.at(positions), as_dumped=False)
        pairing, data_type = self._compared.whole, self._rule.actual.data_type
        if pairing.golden and pairing.golden.tiles:
            raw = pairing.golden.tiles.take(slice(earlier, earlier + 1)).raw(data_type)
            if len(raw):
                yield _Earlier(data_type.widen(raw[self._rows.shared_of(tile)._dumped_index(index) % len(raw)]), True)
