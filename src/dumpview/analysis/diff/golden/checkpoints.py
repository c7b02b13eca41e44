"""The tiles of one launch, grouped into checkpoints, and what is known of each so far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from dumpview.formats.golden.reader import Golden
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, ints, rows_by_group
from dumpview.model.dtypes import DataType
from dumpview.model.errors import InputError
from dumpview.model.names import checkpoint_name, number_list
from dumpview.tensors.finding.infer import Inference
from dumpview.tensors.finding.search import search
from dumpview.tensors.finding.sides import Target, Tiles
from dumpview.tensors.finding.survey import Survey

Key = str | None


@dataclass(eq=False)
class Group:
    """Tiles of one type that are taken for one checkpoint. `members` indexes all the input's rows, in dump order."""

    all_rows: TensorRows
    members: Ints
    key: Key = None
    has_golden: bool = False
    named: bool = False  # whether the user said which golden it has
    survey: Survey | None = None
    inference: Inference | None = None
    guesses: list[str] = field(default_factory=list)
    some_starts: list[int] | None = None
    unplaced: str | None = None  # why one cannot tell

    @cached_property
    def rows(self) -> TensorRows:
        return self.all_rows.take(self.members)

    @cached_property
    def tiles(self) -> Tiles:
        return Tiles(self.rows)

    @property
    def data_type(self) -> DataType:
        return dtypes.named(self.all_rows.shared_of(self.members[0]).data_type)

    @property
    def label(self) -> str | None:
        return self.all_rows.shared_of(self.members[0]).label

    @property
    def kind(self) -> tuple[str, str | None]:
        """What the tiles of one checkpoint have in common."""
        shared = self.all_rows.shared_of(self.members[0])
        return shared.data_type, shared.position

    @property
    def desc(self) -> int:
        return int(self.all_rows.desc[self.members[0]])

    @property
    def name(self) -> str:
        descs = np.unique(self.rows.desc).tolist()
        if len(descs) > 1:
            return f"descs {number_list(descs)}" + (f" ({self.label})" if self.label else "")
        return checkpoint_name(self.rows.record(0).desc, self.label)

    @cached_property
    def total(self) -> int:
        return int(self.all_rows.count[self.members].sum())

    @cached_property
    def first_dumped(self) -> int:
        """How many tensors a core dumps before the first of these."""
        return int(self.all_rows.order[self.members].min())

    def assign(self, key: Key, survey: Survey | None = None) -> "Group":
        self.key, self.has_golden, self.survey = key, True, survey
        return self

    def release(self) -> None:
        self.key, self.has_golden, self.survey, self.inference = None, False, None, None

    @property
    def starts(self) -> list[int]:
        """Of some of its tiles, where they are found."""
        if self.some_starts is None:
            found = search(self.survey) if self.survey else None
            self.some_starts = found.starts[found.placed][:256].tolist() if found else []
        return self.some_starts

    def part(self, tiles: Ints) -> "Group":
        return Group(self.all_rows, self.members[tiles])


def joined(groups: Sequence[Group]) -> Group:
    if len(groups) == 1:
        return groups[0]
    return Group(groups[0].all_rows, np.sort(np.concatenate([group.members for group in groups])))


def groups_in(rows: TensorRows, members: Ints) -> list[Group]:
    """One for each label, or else desc, with each type and position; in the order in which they are first dumped."""
    kinds = [(shared.label, shared.data_type, shared.position) for shared in rows.shared_fields]
    numbers = index_of_each(kinds)
    labelled = rows.broadcast([shared.label is not None for shared in rows.shared_fields])[members]
    _, group = group_rows(
        rows.broadcast([numbers[kind] for kind in kinds])[members], np.where(labelled, 0, rows.desc[members])
    )
    return sorted((Group(rows, members[some]) for some in rows_by_group(group)), key=lambda one: one.first_dumped)


def chains(groups: Sequence[Group]) -> Iterator[list[Group]]:
    """Runs of descs that could be a base plus the loop: of one kind, rising, and each dumped after the one before."""
    for kind in dict.fromkeys(group.kind for group in groups):
        alike = sorted((group for group in groups if group.kind == kind), key=lambda group: group.desc)
        chain = alike[:1]
        for earlier, later in pairwise(alike):
            if earlier.label or later.label or not _follows(earlier, later):
                yield chain
                chain = []
            chain.append(later)
        yield chain


def _follows(earlier: Group, later: Group) -> bool:
    rows = earlier.all_rows
    core = rows.shared_of(later.members[0]).core
    before = [row for row in earlier.members[:64].tolist() if rows.shared_of(row).core == core]
    return not before or bool(rows.order[ints(before)].max() < rows.order[later.members[0]])


class Goldens:
    """The goldens, each as the target of a search."""

    def __init__(self, golden: Golden) -> None:
        self.golden = golden
        self.ranks = index_of_each(golden.tensors)
        self._targets: dict[tuple[Key, str], Target] = {}

    def target(self, key: Key, dumped: DataType) -> Target:
        """The dump's type matters for a golden that does not name its own."""
        data_type, raw, shape = self.golden.values(key, dumped)
        if (key, data_type.name) not in self._targets:
            self._targets[key, data_type.name] = Target(data_type, raw, shape)
        return self._targets[key, data_type.name]

    def readable(self, keys: Sequence[Key], dumped: DataType) -> dict[Key, Target]:
        """Those that can be read as holding values of this type."""
        targets = {}
        for key in keys:
            try:
                targets[key] = self.target(key, dumped)
            except InputError:
                continue
        return {key: target for key, target in targets.items() if target.size}


def golden_name(key: Key) -> str:
    return "the golden" if key is None else key
