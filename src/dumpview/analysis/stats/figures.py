"""A few figures of each tensor, by which it is compared with its peers."""

import numpy as np

from dumpview.model.batch import TensorRows
from dumpview.model.columns import chunks, rows_by_group
from dumpview.model.dtypes import Array, DataType

_CHUNK = 1 << 17  # values at a time
_SAMPLE = 1024  # a tensor's first values give its scale, as padding comes last
_OPENING = 8
_NAN_RUN = 4  # random bytes hardly ever read as so many NaN in a row
_HUGE = 64

FIGURES = np.dtype(
    [
        ("peers", "i4"),  # the same for tensors that are compared with each other
        ("core", "i4"),
        ("loop", "i8"),
        ("count", "i8"),
        ("low", np.longdouble),  # of the finite values, exact for 64-bit integers too; NaN if there is none
        ("high", np.longdouble),
        ("nan", "?"),
        ("inf", "?"),  # positive only, as negative infinity is how scores are masked
        ("non_finite_run", "?"),
        ("non_zero", "i8"),
        ("opens_with_zeros", "?"),
        ("huge", "?"),  # some values are far above the rest, as in padding that was never set
        ("sampled", "i2"),  # how many values the next three figures come from
        ("scale", "f4"),  # log2 of the median magnitude
        ("opening_scale", "f4"),  # the same of the first few values
        ("spread", "f4"),  # log2 of the ratio of the quartiles of the magnitudes
    ]
)


def figures_of(rows: TensorRows, data_type: DataType) -> Array:
    """The tensors are of this one type, and none is empty. `peers` and `core` are left to the caller."""
    figures = np.zeros(len(rows), FIGURES)
    figures["loop"], figures["count"] = rows.loop, rows.count
    for alike in rows_by_group(rows.count):
        for chunk in chunks(rows.count[alike], _CHUNK):
            some = alike[chunk]
            part = figures[some]
            with np.errstate(all="ignore"):
                _measure(part, rows.take(some).raw(data_type).reshape(len(some), -1), data_type)
            figures[some] = part
    return figures


def _measure(figures: Array, raw: Array, data_type: DataType) -> None:
    """`raw` has a row for each tensor."""
    figures["low"] = figures["high"] = np.nan
    for start in range(0, raw.shape[1], _CHUNK):
        values = data_type.widen(raw[:, start : start + _CHUNK].ravel()).reshape(len(raw), -1)
        figures["non_zero"] += np.count_nonzero(values, axis=1)
        if not np.isfinite(values.sum()):
            _note_non_finite(figures, values)
            values = np.where(np.isfinite(values), values, np.nan)
        figures["low"] = np.fmin(figures["low"], np.fmin.reduce(values, axis=1))
        figures["high"] = np.fmax(figures["high"], np.fmax.reduce(values, axis=1))
        if start == 0:
            figures["opens_with_zeros"] = ~values[:, :_OPENING].any(axis=1)
            _measure_scale(figures, values[:, :_SAMPLE])
    peak = np.fmax(-figures["low"], figures["high"])
    figures["huge"] = (peak > _HUGE) & (peak > _HUGE * np.exp2(np.fmin(figures["scale"], figures["opening_scale"])))


def _note_non_finite(figures: Array, values: Array) -> None:
    nan, inf = np.isnan(values), values == np.inf
    figures["nan"] |= nan.any(axis=1)
    figures["inf"] |= inf.any(axis=1)
    either = nan | inf
    length = min(_NAN_RUN, values.shape[1])
    starts = values.shape[1] - length + 1
    runs = np.logical_and.reduce([either[:, step : step + starts] for step in range(length)])
    figures["non_finite_run"] |= runs.any(axis=1)


def _measure_scale(figures: Array, values: Array) -> None:
    """Zeros and a negative minimum are left out, as masks and padding are filled with them."""
    lowest = np.fmin.reduce(values, axis=1, keepdims=True)
    magnitudes = np.abs(values.astype("f4"))
    magnitudes[~(magnitudes > 0) | ((values == lowest) & (lowest < 0))] = np.inf
    figures["opening_scale"] = _log_quartiles(magnitudes[:, :_OPENING])[1]
    lower, figures["scale"], upper = _log_quartiles(magnitudes)
    figures["spread"] = upper - lower
    figures["sampled"] = np.isfinite(magnitudes).sum(axis=1)


def _log_quartiles(magnitudes: Array) -> list[Array]:
    """Of each row's finite values; NaN if it has none."""
    ordered, counts = np.sort(magnitudes, axis=1), np.isfinite(magnitudes).sum(axis=1)
    rows = np.arange(len(ordered))
    return [np.where(counts > 0, np.log2(ordered[rows, counts * quarter // 4]), np.nan) for quarter in (1, 2, 3)]
