"""Values that prove a checkpoint neither right nor wrong."""

import numpy as np

from dumpview.analysis.diff.mask import Mask
from dumpview.analysis.diff.measure import Errors
from dumpview.analysis.diff.noise import Noise, one_sided
from dumpview.analysis.diff.segments import bounds_of
from dumpview.analysis.diff.tolerance import Rule
from dumpview.messages import Text, plural
from dumpview.model.batch import TensorRows

_TIES = 0.05  # of the values: an error of a float16 step before the cast moves about that many over a tie
_CHANCE_TIES = 8  # so few ties can all go one way
_TAIL = 0.01  # of the values, which is the most that the tail of a correct kernel's noise is taken to be
_SOME = 1024  # values, which show a NaN or a mask among zeros
_MOST_DOUBTED = 1 << 21  # values; of more, a sample tells
_NEAR = 2  # times the ceiling
_QUANTISED = ("int4", "int8", "uint8")
_CROWDED = 0.25  # of one tile's values; ties and noise are scattered


def too_few_digits(rule: Rule, *, is_last: bool) -> Text | None:
    """A kernel may well dump zeros on its way. But zeros at its end may be a result that the log cannot show."""
    printed = max(rule.actual.decimal_error, rule.expected.decimal_error)
    if (
        is_last
        and rule.expected.decimal_error
        and not (rule.exact or rule.typical or rule.expected.sample(_SOME).any())
    ):
        return Text(
            "the text shows only zeros, but it has too few digits to show a value below {size:.1g}. "
            "Compare binary files",
            size=printed,
        )
    if rule.exact or not 0 < rule.typical <= 2 * printed:
        return None
    template = (
        "the text has too few digits to tell values of about {typical:.2g} from zero. "
        "Compare binary files, or scale the values up before printing them"
    )
    return Text(template, typical=rule.typical)


def is_quantised(rule: Rule) -> bool:
    return rule.expected.data_type.name in _QUANTISED or rule.actual.data_type.name in _QUANTISED


def beyond_ties(rule: Rule, wrong: Mask, rows: TensorRows) -> Mask:
    """Return the wrong values of a quantised checkpoint, without the tiles that may have only rounding ties."""
    far = Mask(len(wrong), lambda block: wrong[block] & ~(rule.distance(*rule.widened(block)) <= 1))
    bounds = bounds_of(rows)
    is_wrong = (far.count_between(bounds) > 0) | (wrong.count_between(bounds) > _CROWDED * rows.count / 2)
    return wrong.only_in(is_wrong, bounds) if is_wrong.any() else wrong


def may_be_rounding(rule: Rule, errors: Errors, noise: Noise | None, rows: TensorRows) -> Text | None:
    """Return why a few wrong values may come from a correct kernel, or None."""
    count, is_standard = errors.wrong.count, rule.contest or rule.threshold
    if is_standard or errors.non_finite or count > max(1, (_TIES if is_quantised(rule) else _TAIL) * len(errors.wrong)):
        return None
    if (errors.wrong.count_between(bounds_of(rows)) > np.maximum(_CROWDED * rows.count, 1)).any():
        return None
    a, g = rule.at(errors.wrong.sample(_MOST_DOUBTED))
    distance = rule.distance(a, g)
    if is_quantised(rule) and distance.max() <= 1 and (count < _CHANCE_TIES or not one_sided(a, g, 1)):
        return plural(
            count,
            "1 value is off by one, which rounding near .5 can cause. --atol 1 accepts that",
            "{count:,} values are off by one, which rounding near .5 can cause. --atol 1 accepts that",
        )
    if noise and (distance <= np.minimum(_NEAR * rule.allowance(g), noise.bound.at(np.abs(g)))).all():
        return plural(
            count,
            "1 value is just beyond the tolerance, but it may be rounding noise like the other errors. "
            "Give --rtol and --atol to decide",
            "{count:,} values are just beyond the tolerance, but they may be rounding noise like the other errors. "
            "Give --rtol and --atol to decide",
        )
    return None
