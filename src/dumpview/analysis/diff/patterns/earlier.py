"""Wrong values that were right earlier: `stale` and `accumulated` on their core, `earlier_step` in a golden."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.outcome import Judged
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.patterns.values import FEWEST
from dumpview.analysis.diff.segments import bounds_of
from dumpview.formats.golden.mapping import gather
from dumpview.formats.golden.reader import Golden
from dumpview.messages import Text
from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError
from dumpview.model.steps import Step
from dumpview.tensors.scale import is_ordinary, typical_size

_MOST_TILES, _MOST_VALUES = 16, 2048
_FITTING = 0.95  # of a tile's wrong values
_WHICH = {1: Text("the core's previous tile"), 2: Text("the core's tile before the previous one")}
_SAMPLE = 512  # of the wrong values
_ALL, _MOST = 0.95, 0.5  # shares of them
_ROUNDINGS = 4  # times the tolerance of the coarser type, as the kernel has computed the step in its own way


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
        span = compared.span_of(tile)
        index = compared.errors.wrong.sample(_MOST_VALUES, span) - span.start
        a, g = rule.at(self._bounds[tile] + index)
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


def step_name(key: str | None, step: Step | None) -> Text:
    """`gate (gen_data.py:10)`, `rsqrt inside layer_norm (gen_data.py:13)`"""
    if not step:
        return Text("the golden") if key is None else Text("the golden {key}", key=key)
    if step.inside and step.operation:
        return Text("{operation} inside {inside} ({location})", **step._asdict())
    return Text("`{name}` ({location})", name=step.name or step.text, location=step.location)


def earlier_step(judged: Judged, goldens: Golden) -> Pattern | None:
    """Return the pattern for the earliest of the goldens that fit best, if one fits."""
    assembled, own = judged.assembled, judged.golden
    if not assembled or not own or not assembled.mask.count:
        return None
    ours, theirs = assembled.actual_values, assembled.expected_values
    wrong = assembled.mask.sample(_SAMPLE)
    actual, expected, places = ours.at(wrong).astype("f8"), theirs.at(wrong), theirs.places(wrong)
    if len(np.unique(actual[is_ordinary(actual)])) < FEWEST:  # zeros or a fill equal many things
        return None
    typical, best, best_share = typical_size(actual), None, _MOST
    for key, stored in goldens.tensors.items():
        if key == own.key or (stored.step and own.step and stored.step.order > own.step.order):
            continue
        try:
            data_type, raw, _ = goldens.values(key, ours.data_type)
        except InputError:
            continue
        if len(raw) != len(theirs.store):
            continue
        rtol = _ROUNDINGS * max(ours.data_type.rtol or 0, data_type.rtol or 0)
        with np.errstate(all="ignore"):
            distance = np.abs(actual - data_type.widen(gather(raw, places)))
            is_equal = distance <= rtol * (np.abs(actual) + typical) + ours.decimal_error
            share = (is_equal & (_ROUNDINGS * distance < np.abs(actual - expected))).mean()
        if share > best_share + 1 - _ALL:
            best, best_share = step_name(key, stored.step), share
    if best is None:
        return None
    if best_share < _ALL:
        return Pattern("earlier_step", Text("most of the wrong values equal {step} at the same places", step=best))
    return Pattern("earlier_step", Text("the wrong values equal {step} at the same places", step=best))
