"""Wrong values that equal another golden at the same places: the pattern `earlier_step`."""

import numpy as np

from dumpview.analysis.diff.outcome import Judged
from dumpview.analysis.diff.patterns import FEWEST
from dumpview.analysis.diff.result import Pattern
from dumpview.formats.golden.reader import Golden
from dumpview.messages import Text
from dumpview.model.errors import InputError
from dumpview.model.steps import Step
from dumpview.tensors.scale import even_sample, is_ordinary, typical_size

_SAMPLE = 512  # of the wrong values
_ALL, _MOST = 0.95, 0.5  # shares of them
_ROUNDINGS = 4  # times the tolerance of the coarser type, as the kernel has computed the step in its own way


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
    if not assembled or not own or assembled.wrong_by_position is None:
        return None
    ours, theirs = assembled.actual_values, assembled.expected_values
    wrong = even_sample(np.flatnonzero(assembled.wrong_by_position), _SAMPLE)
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
            distance = np.abs(actual - data_type.widen(raw[places]))
            is_equal = distance <= rtol * (np.abs(actual) + typical) + ours.decimal_error
            share = (is_equal & (_ROUNDINGS * distance < np.abs(actual - expected))).mean()
        if share > best_share + 1 - _ALL:
            best, best_share = step_name(key, stored.step), share
    if best is None:
        return None
    if best_share < _ALL:
        return Pattern("earlier_step", Text("most of the wrong values equal {step} at the same places", step=best))
    return Pattern("earlier_step", Text("the wrong values equal {step} at the same places", step=best))
