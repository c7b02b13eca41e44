"""The tiles of one kernel's launches, and which earlier tile a name stands for."""

import keyword
import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from dumpview.analysis.steps.syntax import CONSTANTS, MODULES, VARIABLES, Operand
from dumpview.model import dtypes
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import Ints, group_rows, ints, ranks_within, rows_by_group
from dumpview.model.dtypes import Array, DataType
from dumpview.model.records import Tensor, core_rank
from dumpview.model.rounding import decimal_error, relative_error
from dumpview.tensors.collect import launches_in, numbered, values_at

NO_TILE = -1
_DESC_NAME = re.compile(r"d(\d{1,10}|0x[0-9a-f]{1,8})", re.ASCII)


def is_name(word: str | None) -> bool:
    """Return whether a label or a variable of the kernel can stand in a rule."""
    if not word or not word.isidentifier():
        return False
    return not (keyword.iskeyword(word) or word in (*VARIABLES, *CONSTANTS, *MODULES) or _DESC_NAME.fullmatch(word))


def runs_in(rows: TensorRows, chosen: Array, *, has_losses: bool) -> Iterator["Run"]:
    """`rows` are in dump order. Launches with the same checkpoints are taken for those of one kernel."""
    kernels: dict[frozenset[tuple[int, str]], list[Ints]] = {}
    for _, own in launches_in(rows):
        if not chosen[own].any():  # so a filter can part two kernels that have the same checkpoints
            continue
        firsts = own[group_rows(rows.shared_index[own], rows.desc[own])[0]].tolist()
        kernels.setdefault(frozenset((rows.desc[row], rows.shared_of(row).data_type) for row in firsts), []).append(own)
    for launches in kernels.values():
        kept = slice(None) if sum(map(len, launches)) == len(rows) else np.concatenate(launches)
        yield Run(rows.take(kept), chosen[kept], has_losses=has_losses)


class Run:
    """A *tile* is a row of `rows`. A *lane* is one core in one launch. `chosen` marks the tiles to judge."""

    def __init__(self, rows: TensorRows, chosen: Array, *, has_losses: bool) -> None:
        self.rows, self.chosen, self.has_losses = rows, chosen, has_losses
        self.lane = numbered(rows, lambda shared: shared._core_launch)
        self.launch = numbered(rows, lambda shared: (shared.source, shared.launch))
        self.type_number = numbered(rows, lambda shared: shared.data_type)
        self.form = numbered(rows, lambda shared: (shared.data_type, shared.shape, id(shared._dumped_at)))
        self.block = ints(rows.broadcast([core_rank(shared.core).number for shared in rows.shared_fields]))
        roundings = {shared.rounding for shared in rows.shared_fields}
        self.decimal_error, self.relative_error = decimal_error(roundings), relative_error(roundings)
        # A label joins its descs into one checkpoint.
        labels = numbered(rows, lambda shared: shared.label if is_name(shared.label) else None)
        is_labelled = rows.broadcast([is_name(shared.label) for shared in rows.shared_fields])
        self._firsts, self.checkpoint = group_rows(labels, np.where(is_labelled, ABSENT, rows.desc))
        self.names = [self._name(rows.shared_of(tile), int(rows.desc[tile])) for tile in self._firsts.tolist()]
        self._tiles = dict(zip(self.names, rows_by_group(self.checkpoint), strict=True))
        self._tiles.pop("", None)

    @staticmethod
    def _name(shared: Tensor, desc: int) -> str:
        return str(shared.label) if is_name(shared.label) else "" if desc == ABSENT else f"d{desc}"

    @property
    def checkpoints(self) -> list[str]:
        """Their names, in the order in which the cores first dump them."""
        return sorted(self._tiles, key=lambda name: self.rows.order[self._tiles[name]].min())

    @cached_property
    def variables(self) -> dict[str, str]:
        """For each checkpoint, the variable of the kernel that it dumps, if no other checkpoint dumps that too."""
        dumped = {name: self.rows.shared_of(tiles[0]).expression for name, tiles in self._tiles.items()}
        every = [*dumped.values(), *dumped]
        return {name: str(word) for name, word in dumped.items() if is_name(word) and every.count(word) == 1}

    def tiles_of(self, name: str) -> Ints:
        """The name is a label, a desc such as `d5`, or a variable of the kernel."""
        if name in self._tiles:
            return self._tiles[name]
        if found := _DESC_NAME.fullmatch(name):
            return np.flatnonzero(self.rows.desc == int(found[1], 16 if "x" in name else 10))
        return next((self._tiles[own] for own, word in self.variables.items() if word == name), ints())

    def latest(self, operand: Operand, tiles: Ints) -> Ints:
        """Return for each of these tiles the one that the operand stands for, or `NO_TILE`."""
        if not len(own := self.tiles_of(operand.name)):
            return np.full(len(tiles), NO_TILE)
        at = own.searchsorted(tiles) - 1 - operand.back
        found = own.take(at, mode="clip")
        return np.where((at >= 0) & (self.lane[found] == self.lane[tiles]), found, NO_TILE)

    def has_values(self, tiles: Ints) -> Array:
        return (tiles != NO_TILE) & (self.rows.count[tiles] > 0)

    def is_new(self, name: str, tiles: Ints) -> Array:
        """`tiles` are all those of one checkpoint. Return for each whether `name` was dumped since the one before."""
        latest = self.latest(Operand(name), tiles)
        return (latest != NO_TILE) & (np.diff(latest, prepend=NO_TILE) != 0)

    def places(self, tiles: Ints) -> dict[Operand, Array]:
        """Return `loop`, `block` and `last` for all the tiles of one checkpoint."""
        is_last = np.diff(self.lane[tiles], append=NO_TILE) != 0
        loop = ranks_within(np.diff(np.flatnonzero(is_last), prepend=-1))
        return dict(zip(map(Operand, VARIABLES), (loop, self.block[tiles], is_last), strict=True))

    def type_of(self, tile: int) -> DataType:
        return dtypes.named(self.rows.shared_of(tile).data_type)

    def values(self, tiles: Ints) -> Array:
        """Return a row for each of these tiles, which have one type and one size."""
        data_type = self.type_of(tiles[0])
        numbers = data_type.widen(self.rows.take(tiles).raw(data_type))
        return numbers.astype("f8", copy=False).reshape(len(tiles), self.rows.count[tiles[0]])

    def values_at(self, tiles: Ints, index: int) -> Array:
        """Return one value of each of these tiles, and NaN for `NO_TILE`."""
        return np.where(tiles == NO_TILE, np.nan, values_at(self.rows.take(tiles), ints([index]), np.nan)[:, 0])
