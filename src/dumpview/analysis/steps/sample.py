"""A few like tiles of one checkpoint, on which guesses are tried, and how a guess is written down."""

import ast
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dumpview.analysis.steps.evaluate import Evaluation
from dumpview.analysis.steps.run import Run
from dumpview.analysis.steps.syntax import Operand
from dumpview.model.columns import Ints, group_rows, most_common
from dumpview.model.dtypes import Array
from dumpview.tensors.fractal import block_width
from dumpview.tensors.scale import even_sample, is_ordinary, typical_size

MOST = 0.45  # of the tiles follow a rule. With two turns of an accumulator, only half of them can.
_ROUNDINGS = 2  # times the usual tolerance of the type, as a rule can stand for a few steps
_NOISE = 4e-5  # as a share of a value; a vector unit's exp or a long float32 sum is no better
_MOST_BITS, _MOST_COUNTED = 16, 512  # that one value is worth; values that are looked at


@cache
def _parsed(formula: str) -> ast.expr:
    return ast.parse(formula.format(a="a", b="b", c="c"), mode="eval").body


def computed(formula: str, *operands: Array) -> Array:
    """`formula` is a text such as `exp({a} - {b})`. The operands all have the same number of axes."""
    return Evaluation(dict(zip(map(Operand, "abc"), operands, strict=False))).of(_parsed(formula))


class View(NamedTuple):
    """Which values of a tile a rule takes: that of row `r` and column `c` lies at `r * row_step + c * column_step`."""

    row_step: int
    column_step: int

    def of(self, values: Array, rows: int, columns: int) -> Array:
        """`values` has a row for each tile. Beyond its end, the last value stands in."""
        index = np.arange(rows)[:, None] * self.row_step + np.arange(columns if self.column_step else 1)
        return values.take(index, axis=1, mode="clip")

    def text(self, name: str, shape: Sequence[int], rows: int, columns: int, *, is_flat: bool = False) -> str:
        """With `is_flat`, the order of the values is enough, and they need no rows."""
        count, step = int(np.prod(shape)), self.row_step if rows > 1 else 0
        flat = name if len(shape) == 1 else f"{name}.ravel()"
        if not step and not self.column_step:
            return f"{flat}[0]"
        if not step or (is_flat and step == columns):
            size = columns * (rows if step else 1)
            return flat if size == count else f"{flat}[:{size}]"
        kept_rows = ":" if rows * step == count else f":{rows}"
        if step == 1:
            return f"{flat}[{kept_rows}, None]"
        width = columns if self.column_step else 1
        kept = f"[{kept_rows}, :{width}]" if width < step else f"[{kept_rows}]" * (kept_rows != ":")
        return (name if tuple(shape[1:]) == (step,) else f"{name}.reshape(-1, {step})") + kept


class Sample:
    """Of `tiles`, those that have all the operands, in their most common sizes."""

    def __init__(self, run: Run, name: str, tiles: Ints, operands: Sequence[Operand], most: int) -> None:
        self.run, self.name, self.operands = run, name, operands
        table = np.array([tiles, *(run.latest(operand, tiles) for operand in operands)])
        table = table[:, run.has_values(table).all(axis=0)]
        kind = group_rows(*run.form[table], *run.rows.count[table])[1]
        table = table[:, even_sample(np.flatnonzero(kind == most_common(kind)), most)]
        self.shapes = [run.rows.shared_of(tile).shape or (int(run.rows.count[tile]),) for tile in table[:, 0]]
        self.blocks = [block_width(run.type_of(tile)) for tile in table[:, 0]]  # the values in 32 bytes
        self.result, *self.values = map(run.values, table)
        self.closeness = Closeness(
            run, int(table[0, 0]), self.result[:, 0] if len(table[0]) > 1 else self.result[0, :8]
        )


class Closeness:
    """How near a guess must come to the values of a checkpoint. `some` of them give their scale."""

    def __init__(self, run: Run, tile: int, some: Array) -> None:
        own_type = run.type_of(tile)
        self._rtol = max(_ROUNDINGS * own_type.usual_rtol, _NOISE) if own_type.kind == "float" else 0
        self._atol = self._rtol * typical_size(some) + 4 * run.decimal_error + own_type.smallest_step or 1e-9

    def distance(self, actual: Array, expected: Array) -> Array:
        """Return it in units of the tolerance."""
        with np.errstate(all="ignore"):
            distance = np.abs(actual - expected) / (self._rtol * np.abs(actual) + self._atol)
        return np.where(actual == expected, 0, np.nan_to_num(distance, nan=np.inf, posinf=np.inf))

    def holds(self, actual: Array, expected: Array) -> Array:
        return self.distance(actual, expected) <= 1

    def bits(self, matched: Array, constants: int) -> float:
        """Return the evidence of these values. Zeros and repeats give none, and each fitted constant uses up one."""
        values = even_sample(matched[is_ordinary(matched)], _MOST_COUNTED)
        if len(values) < 2:
            return 0
        size = float(np.median(np.abs(values)))
        width = 2 * (self._rtol * size + self._atol) if self._rtol else 1
        spread = np.diff(np.quantile(values, (0.1, 0.9)))[0]
        each = np.clip(np.log2(max(spread / width, 1)), 0, _MOST_BITS)
        return float((len(np.unique(np.rint(values / width))) - constants) * each)


class Guess(NamedTuple):
    text: str
    share: float  # of the tiles of the sample in which it holds
    bits: float
    values: int  # of a tile that it is about
    blocks: float  # the share of a tile's blocks of 32 bytes that it is about


def guess_of(
    sample: Sample, left: str, right: str, actual: Array, expected: Array, constants: int = 0, is_evidence: Any = True
) -> Guess:
    """`actual` has the axes tile, row and column."""
    holds = sample.closeness.holds(actual, expected).all(axis=(1, 2))
    (_, rows, columns), block = actual.shape, sample.blocks[0]
    blocks = rows * -(-columns // block) / -(-sample.result.shape[1] // block)
    bits = sample.closeness.bits(np.where(is_evidence, actual, 0)[holds], constants)
    return Guess(f"{left} = {right}", float(holds.mean()), bits, rows * columns, blocks)


def leading(holds: Any) -> int:
    """Return for how many places from the first one on it holds in most tiles. The first axis counts the tiles."""
    return int(np.append(holds.mean(axis=0) >= MOST, False).argmin())
