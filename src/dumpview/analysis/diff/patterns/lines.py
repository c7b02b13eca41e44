"""An error that is constant down each column or along each row: `column_factor`, `row_offset` and the like."""

from typing import NamedTuple

import numpy as np

from dumpview.analysis.diff.compared import Compared
from dumpview.analysis.diff.patterns.causes import Pattern
from dumpview.analysis.diff.patterns.values import FEWEST, FITTING, UNEXPLAINED, unexplained_share
from dumpview.messages import Text
from dumpview.model.columns import Ints, divisors
from dumpview.model.dtypes import Array
from dumpview.tensors.scale import MORE_THAN_A_DUMP, even_places, even_sample

_MOST_LINES, _MOST_IN_LINE = 16, 48  # that are sampled; every row length is tried, so each try must be cheap
_CLEARLY = 10  # times the squared residue, by which a fit must beat that across two lines
_BETTER = 2  # times the squared residue, by which one pattern must beat another
_SHOWN = 3
_TEMPLATES = {
    "column_factor": "each column is off by its own factor, in rows of {length:,}: {amounts} from column {first:,} on",
    "column_offset": "each column is off by its own amount, in rows of {length:,}: {amounts} from column {first:,} on",
    "row_factor": "each row of {length:,} is off by its own factor: {amounts} from row {first:,} on",
    "row_offset": "each row of {length:,} is off by its own amount: {amounts} from row {first:,} on",
}


class _Lines(NamedTuple):
    """Some rows or columns: the values of line `n` lie at `n * step + along`."""

    kind: str
    length: int  # of a row
    numbers: Ints
    step: int
    along: Ints

    def positions(self, numbers: Ints) -> Ints:
        return numbers[:, None] * self.step + self.along


class _Fit(NamedTuple):
    amounts: Array  # a factor or an offset for each line
    residue: float  # the share of the squared errors that is left
    holds: bool


class LineErrors:
    """`wrong` is a sample of the wrong values' positions."""

    def __init__(self, compared: Compared, wrong: Ints) -> None:
        self._rule, self._is_wrong = compared.rule, compared.errors.wrong
        if len(self._is_wrong) > MORE_THAN_A_DUMP:  # each try would read from all over its file
            wrong = self._is_wrong.sample(len(wrong), slice(wrong[0], wrong[0] + MORE_THAN_A_DUMP // 8))
        self._wrong, self._size = even_sample(wrong, _MOST_LINES * _MOST_IN_LINE), len(self._is_wrong)
        self._known = [length for length in (compared.pairing.golden_shape or ())[-1:] if self._size % length == 0]

    def pattern(self) -> Pattern | None:
        # Two rows taken as one fit as columns too, and so does half a row as a row.
        lengths = divisors(self._size)[1:-1].tolist()
        columns = [self._lines("column", length) for length in self._known + lengths]
        rows = [self._lines("row", length) for length in self._known + lengths[::-1]]
        fits = [self._first_fit(tried, error) for tried in (columns, rows) for error in ("factor", "offset")]
        found = sorted(filter(None, fits))
        if not found or (len(found) > 1 and found[1][0] <= _BETTER * found[0][0] + np.finfo("f8").eps):
            return None
        return found[0][1]

    def _lines(self, kind: str, length: int) -> _Lines:
        rows, columns = map(np.unique, np.divmod(self._wrong, length))
        if kind == "column":
            return _Lines(kind, length, even_sample(columns, _MOST_LINES), 1, even_sample(rows, _MOST_IN_LINE) * length)
        along = even_places(length, min(length, _MOST_IN_LINE))
        return _Lines(kind, length, even_sample(rows, _MOST_LINES), length, along)

    def _first_fit(self, tried: list[_Lines], error: str) -> tuple[float, Pattern] | None:
        for lines in tried:
            positions = lines.positions(lines.numbers)
            if len(positions) < 2 or self._is_wrong.at(positions).sum(axis=1).mean() < FEWEST:
                continue
            if not (fit := self._fit(positions, error)).holds:
                continue
            # An error that changes smoothly is nearly constant in any short piece, and across two of them too.
            positions[:, 1::2] = (positions[:, 1::2] + lines.step) % self._size
            if self._fit(positions, error).residue > _CLEARLY * fit.residue:
                return fit.residue, self._described(lines, error)
        return None

    def _fit(self, positions: Ints, error: str) -> _Fit:
        rule = self._rule
        a, g = rule.actual.at(positions).astype("f8"), rule.expected.at(positions).astype("f8")
        if error == "factor":
            amounts = np.nan_to_num((a * g).sum(axis=1, keepdims=True) / (g * g).sum(axis=1, keepdims=True), nan=1)
            guessed, gain, cast = g * amounts, np.abs(amounts), 1 + np.abs(amounts)
        else:
            amounts = (a - g).mean(axis=1, keepdims=True)
            guessed, gain, cast = g + amounts, 1, 0.5
        # Both sides were rounded, and a factor multiplies the golden's rounding. `cast` is that of integers.
        step = cast if rule.exact else rule.actual.data_type.eps * (np.abs(a) + gain * np.abs(g))
        allowed = rule.allowance(a) + gain * rule.allowance(g) + step
        residue = unexplained_share(a, g, guessed)
        is_near = rule.excess(a, guessed, np.abs(a - guessed)) <= allowed
        return _Fit(amounts.ravel(), residue, bool(residue < UNEXPLAINED and is_near.mean() >= FITTING))

    def _described(self, lines: _Lines, error: str) -> Pattern:
        row, column = divmod(int(self._is_wrong.first(1)[0]), lines.length)
        first, count = (row, self._size // lines.length) if lines.kind == "row" else (column, lines.length)
        amounts = self._fit(lines.positions(np.arange(first, min(first + _SHOWN, count))), error).amounts
        shown = ", ".join(format(amount, ".4g" if error == "factor" else "+.4g") for amount in amounts)
        name = f"{lines.kind}_{error}"
        return Pattern(name, Text(_TEMPLATES[name], length=lines.length, amounts=shown, first=first))
