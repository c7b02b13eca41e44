"""Compute what a rule expects of each tile, and hand that to the comparison of `diff`."""

import ast
import inspect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.steps.evaluate import Evaluation
from dumpview.analysis.steps.run import NO_TILE, Run
from dumpview.analysis.steps.syntax import Operand, Rule, RuleError, parameter_operand
from dumpview.messages import Text, joined
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, chunks, group_rows, ints, rows_by_group, starts_of
from dumpview.model.dtypes import Array, DataType
from dumpview.model.names import place_name
from dumpview.tensors.scale import is_mask
from dumpview.tensors.tiling import gathered

_AT_ONCE = 1 << 16  # values in one array, which then stays in the cache
_ARRAYS_AT_ONCE = 64  # of that size; a rule that computes more takes fewer tiles at once
_FREE_WORK = 1 << 27  # values that all rules together may compute, which takes about a second
_WORK_A_VALUE = 256  # and so many more for each value of the dump
_WORK_A_BATCH = 1 << 13  # values, which take as long as setting up one evaluation
_WORK_A_RULE, _WORK_A_JUDGED = 1 << 17, 16  # the same for judging a rule, and for each value that it is about
_FLOAT32_NOISE = 2.0**-22  # the rounding of a few steps, as a share of a value


class Budget:
    """Keeps the time that the rules take in proportion to the dump."""

    def __init__(self, rows: TensorRows) -> None:
        for_rules = 2 * _WORK_A_RULE * len(np.unique(rows.desc))  # so that each checkpoint can have a rule
        self._left = _FREE_WORK + _WORK_A_VALUE * int(rows.count.sum()) + for_rules

    def spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise RuleError(None, Text("the rules compute far more values than the dump has, so they were stopped"))


@dataclass
class Batch:
    """Tiles whose operands have the same sizes. `index` has the places in a tile that the rule is about."""

    tiles: Ints
    index: Ints
    expected: Array  # a row for each tile
    is_exact: Array  # for each tile, whether all its values lie within the rounding of their own type


@dataclass
class Checked:
    """`tiles` are all those of the rule's checkpoint. The ones that no batch has are not judged."""

    run: Run
    rule: Rule
    tiles: Ints
    batches: list[Batch] = field(default_factory=list)
    misfits: Ints = field(default_factory=ints)  # the tiles whose sizes a found rule does not fit
    has_exceptions: bool = False  # whether some tiles are far from what a found rule expects
    doubt: str | None = None  # why its wrong tiles may be those of a correct kernel

    @property
    def judged(self) -> Ints:
        return np.sort(np.concatenate([ints(), *(batch.tiles for batch in self.batches)]))

    @property
    def is_running(self) -> bool:
        """Whether an operand comes from the turn before, so that each core's first tile lacks it."""
        return any(self.run.latest(operand, self.tiles[:1])[0] == NO_TILE for operand in self.rule.operands)

    def leave_out(self, tiles: Ints) -> None:
        for batch in self.batches if len(tiles) else ():
            kept = ~np.isin(batch.tiles, tiles)
            batch.tiles, batch.expected, batch.is_exact = batch.tiles[kept], batch.expected[kept], batch.is_exact[kept]
        self.batches = [batch for batch in self.batches if len(batch.tiles)]


def check(run: Run, rule: Rule, budget: Budget | None) -> Checked:
    """A rule without a budget is a found one. Sizes that do not fit it are then no error."""
    checked = Checked(run, rule, tiles := run.tiles_of(rule.name))
    operands = rule.all_operands
    sources = {operand: run.latest(operand, tiles) for operand in operands if not operand.is_new}
    places = run.places(tiles) | {operand: run.is_new(operand.name, tiles) for operand in operands if operand.is_new}
    if (own := Operand(rule.name)) in sources and own not in rule.operands:  # as in `if size(d5) == 64`
        sources[own] = tiles
    usable = np.flatnonzero(
        np.logical_and.reduce([run.rows.count[tiles] > 0, *(_is_there(run, one) for one in sources.values())])
    )
    keys = [column[some[usable]] for some in (tiles, *sources.values()) for column in (run.form, run.rows.count)]
    keys += [column[usable] for column in places.values()] * rule.indexes_by_loop
    for alike in (usable[some] for some in rows_by_group(group_rows(*keys)[1])):
        own_sources, own_places = ({key: one[alike] for key, one in part.items()} for part in (sources, places))
        like = _Tiles(run, rule, tiles[alike], own_sources, own_places, budget)
        try:
            like.spend(0 if checked.batches else _WORK_A_RULE)
            checked.batches += like.batches()
        except RuleError as error:
            if budget:
                raise rule.error(error, like.sizes()) from None
            checked.misfits = np.append(checked.misfits, tiles[alike])
    return checked


def _is_there(run: Run, sources: Ints) -> Array:
    """If records were lost, an operand that is usually new for each tile may be missing where it is not."""
    is_there, is_repeated = run.has_values(sources), np.diff(sources, prepend=NO_TILE) == 0
    return is_there & ~is_repeated if run.has_losses and 4 * is_repeated.sum() < len(sources) else is_there


@dataclass
class _Tiles:
    run: Run
    rule: Rule
    tiles: Ints
    sources: dict[Operand, Ints]
    places: dict[Operand, Array]
    budget: Budget | None

    def sizes(self) -> Text:
        rows, first = self.run.rows, self.run.rows.record(self.tiles[0])
        named = {Operand(self.rule.name): self.tiles} | self.sources
        sizes = (rows.shared_of(tiles[0]).shape or [int(rows.count[tiles[0]])] for tiles in named.values())
        listed = joined(
            [Text("{name} is {shape}", name=name, shape=list(size)) for name, size in zip(named, sizes, strict=True)]
        )
        place = place_name(None, first.launch, first.core, first.desc, None, first.loop)
        return Text("at {place}: {sizes}", place=place, sizes=listed)

    def batches(self) -> Iterator[Batch]:
        """The first tile shows how large the arrays get, and so how many tiles can go at once."""
        kept = np.arange(len(self.tiles))
        if self.rule.condition:
            kept = np.concatenate([part[self._holds(part)] for part in self._parts(kept, self.rule.condition)])
        if not len(kept):
            return
        index, own_type = self._index(int(kept[0])), self.run.type_of(self.tiles[0])
        self.spend(_WORK_A_JUDGED * len(kept) * len(index))
        expected = np.empty(
            (len(kept), len(index)), "f4" if own_type.kind == "float" and own_type.itemsize < 8 else "f8"
        )
        is_exact, done = np.empty(len(kept), bool), 0
        for part in self._parts(kept, self.rule.right):
            with np.errstate(all="ignore"):
                expected[done : done + len(part)], is_exact[done : done + len(part)] = self._compared(
                    part, index, own_type
                )
            done += len(part)
        yield Batch(self.tiles[kept], index, expected, is_exact)

    def _parts(self, kept: Ints, node: object) -> Iterator[Ints]:
        trial, sizes = Evaluation(self._operands(kept[:1])), (self.tiles, *self.sources.values())
        if isinstance(node, ast.expr):
            trial.of(node)
            self.spend(trial.work)
        counts = (int(self.run.rows.count[tiles[0]]) for tiles in sizes)
        largest = max(trial.largest, trial.work // _ARRAYS_AT_ONCE, *counts)
        return (kept[part] for part in chunks(np.full(len(kept), largest), _AT_ONCE))

    def _operands(self, part: Ints) -> dict[Operand, Array]:
        values = {
            operand: self._shaped(self.run.values(tiles[part]), tiles[0]) for operand, tiles in self.sources.items()
        }
        return values | {name: column[part].astype("f8") for name, column in self.places.items()}

    def _shaped(self, values: Array, tile: int) -> Array:
        return values.reshape(len(values), *self.run.rows.shared_of(tile).shape or [-1])

    def _holds(self, part: Ints) -> Array:
        assert self.rule.condition is not None
        holds = self._computed(self.rule.condition, self._operands(part))
        if holds.size > len(holds):
            raise RuleError(self.rule.condition, Text("a condition must be one value for each tile"))
        return np.broadcast_to(holds.ravel() != 0, len(part))

    def _computed(self, node: ast.expr, operands: dict[Operand, Array]) -> Array:
        values = (evaluation := Evaluation(operands)).of(node)
        self.spend(_WORK_A_BATCH + evaluation.work + sum(one.size for one in operands.values()))
        return values

    def spend(self, work: int) -> None:
        if self.budget:
            self.budget.spend(work)

    def _index(self, first: int) -> Ints:
        every = self._shaped(np.arange(self.run.rows.count[self.tiles[0]], dtype="f8")[None], self.tiles[0])
        values = self._operands(ints([first])) | {Operand(self.rule.name): every}
        return ints(self._computed(self.rule.left, values).ravel())

    def _expected(self, operands: dict[Operand, Array], count: int, size: int) -> Array:
        right = self.rule.right
        if callable(right):
            arguments = [operands[parameter_operand(name)] for name in inspect.signature(right).parameters]
            values = np.array([right(*(one[tile] for one in arguments)) for tile in range(count)], "f8")
        else:
            values = self._computed(right, operands)
        if (found := math.prod(values.shape[1:])) != size and (values.ndim > 1 or not size):
            template = "the right side has the size {found:,}, and the left side has {size:,}"
            raise RuleError(None if callable(right) else right, Text(template, found=found, size=size))
        return np.broadcast_to(values.reshape(len(values), -1), (count, size))

    def _compared(self, part: Ints, index: Ints, own_type: DataType) -> tuple[Array, Array]:
        """Return the expected values, and which tiles are exact. What the operands' rounding explains is expected."""
        actual, operands = self.run.values(self.tiles[part]), self._operands(part)
        if len(index) < actual.shape[1] or (np.diff(index) != 1).any():
            actual = actual[:, index]
        expected = self._expected(operands, len(part), len(index))
        error = np.where(np.isinf(expected), np.nan, np.abs(actual - expected))  # a share of infinity allows anything
        is_off = ~(error <= own_type.usual_rtol * np.abs(expected) + own_type.smallest_step)
        if len(some := np.flatnonzero(is_off.any(axis=1))):
            actual, theirs, expected = actual[some], expected[some], expected.copy()
            slack = self._slack({name: values[some] for name, values in operands.items()}, theirs)
            is_same = (actual == theirs) | (np.isnan(actual) & np.isnan(theirs)) | (is_mask(actual) & is_mask(theirs))
            is_same |= own_type.widen(own_type.nearest(theirs)) == actual if own_type.kind == "float" else False
            is_same |= np.isinf(slack)
            is_explained = is_off[some] & (is_same | (error[some] <= slack + own_type.usual_rtol * np.abs(theirs)))
            expected[some], is_off[some] = np.where(is_explained, actual, theirs), is_off[some] & ~is_explained
        return expected, np.asarray(~is_off.any(axis=1))

    def _slack(self, operands: dict[Operand, Array], expected: Array) -> Array:
        """Return how far the result moves if each operand moves by its rounding. `1 / d5` can magnify that a lot.

        It is infinite where the operands' digits say nothing of the result, as if a log has 0.000000 for that `d5`.
        """
        run, slack = self.run, np.full(expected.shape, 2 * self.run.decimal_error)
        share, rng = _FLOAT32_NOISE + run.relative_error, np.random.default_rng(0)
        for operand in (one for one, tiles in self.sources.items() if run.type_of(tiles[0]).kind == "float"):
            values = operands[operand]
            step, most = share * np.abs(values) + 2 * run.decimal_error, np.zeros(expected.shape)
            for signs in (1, -1, rng.choice((-1, 1), values.shape)):
                moved = self._expected(operands | {operand: values + signs * step}, *expected.shape)
                most = np.fmax(most, np.where(np.isnan(expected) & ~np.isnan(moved), np.inf, np.abs(moved - expected)))
            slack += most
        return slack


def pairings_of(checked: Checked, sources: Sequence[str]) -> Iterator[Pairing]:
    """Yield one for each launch and type."""
    run, judged = checked.run, checked.judged
    for some in rows_by_group(group_rows(run.launch[judged], run.type_number[judged])[1]):
        tiles = judged[some]
        every, rows = checked.tiles, run.rows.take(tiles)
        is_alike = (run.launch[every] == run.launch[tiles[0]]) & (run.type_number[every] == run.type_number[tiles[0]])
        members = run.rows.take(every[is_alike])  # an accumulator's first tile is not judged, but begins its flow
        own = [(batch, np.flatnonzero(np.isin(batch.tiles, tiles))) for batch in checked.batches]
        parts = [(batch, slice(None) if len(kept) == len(batch.tiles) else kept) for batch, kept in own if len(kept)]
        order = np.argsort(np.concatenate([batch.tiles[kept] for batch, kept in parts]))
        counts = np.concatenate([np.full(len(batch.tiles[kept]), len(batch.index)) for batch, kept in parts])
        stores = [batch.expected[kept].ravel() for batch, kept in parts]
        store, starts = stores[0] if len(stores) == 1 else np.concatenate(stores), starts_of(counts)[order]
        if any(not np.array_equal(batch.index, np.arange(run.rows.count[batch.tiles[0]])) for batch, _ in parts):
            rows = _viewed(rows, [(tiles.searchsorted(one.tiles[kept]), one.index) for one, kept in parts])
        yield Pairing(
            source=sources.index(members.shared_of(0).source),
            members=members,
            rows=rows,
            judged=run.chosen[tiles],
            expected=Segments(dtypes.named(store.dtype.name), store, starts, counts[order]),
            doubt=checked.doubt,
        )


def _viewed(rows: TensorRows, parts: list[tuple[Ints, Ints]]) -> TensorRows:
    """Return the rows with only some of their values. Each part is some rows, and the places to keep in them."""
    columns = {name: getattr(rows, name).copy() for name in ("shared_index", "start", "count")}
    viewed = replace(rows, shared_fields=[], **columns)
    for some, index in parts:
        firsts, number = group_rows(rows.shared_index[some])
        viewed.shared_index[some], viewed.count[some] = len(viewed.shared_fields) + number, len(index)
        for shared in (rows.shared_of(row) for row in some[firsts]):
            viewed.shared_fields.append(replace(shared, shape=None, _dumped_at=shared._dumped_index(index)))
    return gathered(rows, viewed, parts)
