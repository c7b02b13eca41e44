"""Several runs of one kernel vote on each tile of their dumps, or on each value of their plain arrays."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from dumpview import messages
from dumpview.analysis.diff.difference import Difference, Kind
from dumpview.analysis.diff.dumps import checkpoints_of, match_keys, pair_partners
from dumpview.analysis.diff.mask import Mask
from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.diff.pairing import Pairing, earliest
from dumpview.analysis.diff.segments import Segments, bounds_of
from dumpview.analysis.diff.tolerance import Rule, Tolerance
from dumpview.formats.golden.reader import Golden, Stored
from dumpview.messages import Text, joined, values
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, group_rows, index_of_each, ints, ranks_in_groups, rows_by_group
from dumpview.model.dtypes import Array, DataType
from dumpview.model.names import short_list
from dumpview.model.records import Tensor
from dumpview.model.verdict import Verdict
from dumpview.tensors.collect import core_order, numbered

EXACT_BY_DEFAULT = Text(
    "runs of one kernel must agree exactly, because a race may change only the last digit. "
    "Atomic adds change it too; if the kernel uses them, give --rtol and --atol"
)
_LACKING = -1


class Run(NamedTuple):
    name: str
    rows: slice  # of the tensors of all runs
    sources: list[str]
    partners: dict[str, str]  # for each of its sources that has one, that of the first run


class Vote:
    """The tables have a row for each run and a column for each tile.

    The runs that agree on a tile have one *version* of it, which goes by the number of the first of them.
    """

    def __init__(self, rows: TensorRows, runs: Sequence[Run], tolerance: Tolerance) -> None:
        self._rows, self._runs, self._tolerance = rows, runs, tolerance
        self._sources, self._type_numbers = self._source_numbers(), numbered(rows, attrgetter("data_type"))
        self._table = self._rows_of_tiles()
        self._present = self._table != _LACKING
        self._tiles = np.arange(self._table.shape[1])
        self._versions = self._group_agreeing_runs()
        votes = np.array([(self._versions == run).sum(axis=0) for run in range(len(runs))])
        self._winner = votes.argmax(axis=0)
        self._dissents = self._present & (self._versions != self._winner)
        self._is_extra = 2 * self._present.sum(axis=0) < len(runs)
        self._first_rows = self._table[self._present.argmax(axis=0), self._tiles]
        self._expected = self._table[self._winner, self._tiles]
        self._actual = self._worst_rows()

    def _source_numbers(self) -> dict[str, int]:
        """Files that are partners share a number."""
        partners = {theirs: ours for run in self._runs for theirs, ours in run.partners.items()}
        names = {shared.source: partners.get(shared.source, shared.source) for shared in self._rows.shared_fields}
        numbers = index_of_each(names.values())
        return {source: numbers[name] for source, name in names.items()}

    def _rows_of_tiles(self) -> Ints:
        """The tiles are in the order of dumping."""
        rows, run = self._rows, np.zeros(len(self._rows), np.int64)
        for number, one in enumerate(self._runs):
            run[one.rows] = number
        keys = match_keys(rows, self._sources, {})
        repeats = ranks_in_groups(group_rows(run, *keys)[1])  # edited JSON can hold a key twice
        firsts, tile = group_rows(*keys, repeats)
        table = np.full((len(self._runs), len(firsts)), _LACKING)
        table[run, tile] = np.arange(len(rows))
        return table[:, np.lexsort((rows.order[firsts], core_order(rows, self._sources)[firsts]))]

    def _group_agreeing_runs(self) -> Ints:
        versions = np.full(self._table.shape, _LACKING)
        for first in range(len(self._runs)):
            opens = self._present[first] & (versions[first] == _LACKING)
            versions[first, opens] = first
            for later in range(first + 1, len(self._runs)):
                tiles = np.flatnonzero(opens & self._present[later] & (versions[later] == _LACKING))
                unequal = self._count_unequal(self._table[later, tiles], self._table[first, tiles])
                versions[later, tiles[unequal == 0]] = first
        return versions

    def _worst_rows(self) -> Ints:
        """For each tile the dissenter with the most other values, or without one the last run that has the tile."""
        unequal = np.zeros(self._table.shape, np.int64)
        for run, dissents in enumerate(self._dissents):
            unequal[run, dissents] = self._count_unequal(self._table[run, dissents], self._expected[dissents])
        last = len(self._runs) - 1 - self._present[::-1].argmax(axis=0)
        return ints(self._table[np.where(unequal.any(axis=0), unequal.argmax(axis=0), last), self._tiles])

    def _count_unequal(self, ours: Ints, theirs: Ints) -> Ints:
        """For each two rows. If their lengths differ, all their values count."""
        rows, types = self._rows, self._type_numbers
        counts = np.maximum(rows.count[ours], rows.count[theirs])
        alike = np.flatnonzero(rows.count[ours] == rows.count[theirs])
        for some in rows_by_group(group_rows(types[ours[alike]], types[theirs[alike]])[1]):
            pairs = alike[some]
            counts[pairs] = _unequal_values(rows.take(ours[pairs]), rows.take(theirs[pairs]), self._tolerance)
        return counts

    def pairings(self) -> Iterator[Pairing]:
        rows, types = self._rows, self._type_numbers
        members = rows.take(self._first_rows)
        alike = (types[self._actual], types[self._expected])
        for key, tiles in checkpoints_of(members, self._sources, self._tiles, *alike):
            shared = tiles[~self._is_extra[tiles]]
            pairing = pair_partners(key.source, rows.take(self._actual[shared]), rows, self._expected[shared])
            pairing.members = members.take(tiles)
            self._add_absences(pairing, shared[~self._present[:, shared].all(axis=0)], "missing")
            self._add_absences(pairing, tiles[self._is_extra[tiles]], "extra")
            yield pairing

    def _add_absences(self, pairing: Pairing, tiles: Ints, kind: Kind) -> None:
        if not len(tiles):
            return
        rows = self._rows.take(self._first_rows[tiles])
        row = earliest(rows)
        size, present = int(rows.dump_size[row]), self._present[:, tiles[row]]
        if kind == "missing":
            text = Text(
                "{runs} did not dump it: 0 values, where {expected:,} are expected",
                runs=self._names(~present),
                expected=size,
            )
            first = pairing.add_flaw(rows, kind, Verdict.DIFFERENT, text, actual=0, expected=size).difference
            lacking = self._runs[int(present.argmin())]
            own_source = {self._sources[source]: source for source in lacking.sources}
            first.source = own_source.get(self._sources[rows.shared_of(row).source], lacking.name)
        else:
            text = Text(
                "only {runs} dumped it: {actual}, where 0 are expected", runs=self._names(present), actual=values(size)
            )
            pairing.add_flaw(rows, kind, Verdict.DIFFERENT, text, actual=size, expected=0)

    def explain(self, result: Outcome) -> None:
        """Add to the judged pairings who dissents."""
        firsts = [point.first for point in result.checkpoints if point.first and point.first.kind in ("value", "size")]
        judged = self._rows.take(self._actual)
        candidates = self._dissents.any(axis=0) & np.isin(judged.loop, [first.loop or 0 for first in firsts])
        tile_at = {_place(judged.record(tile)): tile for tile in np.flatnonzero(candidates).tolist()}
        for first in firsts:
            if (tile := tile_at.get(_place(first))) is not None:
                first.message = Text("{difference}; {vote}", difference=first.message, vote=self._outcome(tile))
        result.notes.insert(0, self._summary())

    def _outcome(self, tile: int) -> str:
        agreeing = self._versions[:, tile] == self._winner[tile]
        dissenters, total = self._names(self._dissents[:, tile]), len(self._runs)
        if 2 * agreeing.sum() > total:
            template = "{count} of {total} runs agree, but not {dissenters}"
            return Text(template, count=int(agreeing.sum()), total=total, dissenters=dissenters)
        template = (
            "there is no majority: the {total} runs have {count} versions of this tile, "
            "and that of {runs} is used as the expected one"
        )
        count = len(np.unique(self._versions[self._present[:, tile], tile]))
        return Text(template, total=total, count=count, runs=self._names(agreeing))

    def _summary(self) -> str:
        odd = np.where(self._is_extra, self._present, self._dissents | ~self._present)
        changing, runs, tiles = int(odd.any(axis=0).sum()), len(self._runs), messages.tiles(len(self._tiles))
        if not changing:
            return Text("all {runs} runs agree on {tiles}", runs=runs, tiles=tiles)
        decided = 2 * odd.sum(axis=0) < runs
        counts = zip(self._runs, (odd & decided).sum(axis=1).tolist(), strict=True)
        template = "{run} differs from the majority in {tiles}"
        parts = [Text(template, run=run.name, tiles=messages.tiles(count)) for run, count in counts if count]
        if not decided.all():
            parts.insert(0, Text("no majority in {tiles}", tiles=messages.tiles(int(np.count_nonzero(~decided)))))
        template = "the {runs} runs disagree on {count:,} of {tiles}: {who}"
        return Text(template, runs=runs, count=changing, tiles=tiles, who=joined(parts))

    def _names(self, runs: Array) -> str:
        return short_list([self._runs[run].name for run in np.flatnonzero(runs).tolist()])


def _place(found: Tensor | Difference) -> tuple[object, ...]:
    return found.source, found.launch, found.core, found.desc, found.label if found.desc is None else None, found.loop


def _unequal_values(ours: TensorRows, theirs: TensorRows, tolerance: Tolerance) -> Ints:
    """For each row. Each side has one type, and partners have one length."""
    actual, expected = Segments.of(ours), Segments.of(theirs)
    rule = Rule(tolerance, actual, expected, typical=0, upstream=None)  # a given tolerance needs no scale

    def unequal_in(block: slice) -> Array:
        our_raw, their_raw = actual.raw(block.start, block.stop), expected.raw(block.start, block.stop)
        if actual.data_type is expected.data_type and our_raw.tobytes() == their_raw.tobytes():
            return np.zeros(len(our_raw), bool)
        return ~rule.close(actual.data_type.widen(our_raw), expected.data_type.widen(their_raw))

    return Mask(len(actual), unequal_in).count_between(bounds_of(ours))


def are_runs(files: Sequence[Golden]) -> bool:
    """Return whether these are three or more files with the same keys. A single array has none."""
    return len(files) > 2 and all(file.tensors.keys() == files[0].tensors.keys() for file in files)


def majority(runs: Sequence[Golden], as_type: DataType | None) -> Golden:
    """Where there is no majority, the earliest of the most common values stands in, and a note says so."""
    voted = {key: _most_common([run.tensors[key] for run in runs], as_type) for key in runs[0].tensors}
    notes = [Text("the {runs} runs vote on each value, and the most common one is expected", runs=len(runs))]
    if ties := sum(count for _, count in voted.values()):
        template = "there is no majority for {values}. For those, the earliest run is used as the expected one"
        notes.append(Text(template, values=values(ties)))
    return Golden(Text("the majority"), {key: stored for key, (stored, _) in voted.items()}, notes=tuple(notes))


def _most_common(versions: list[Stored], as_type: DataType | None) -> tuple[Stored, int]:
    """Also return for how many values there is a tie."""
    sizes = [len(one.data) for one in versions]
    size = max(sizes, key=sizes.count)
    versions = [one for one in versions if len(one.data) == size]
    width = (as_type or versions[0].data_type or dtypes.BYTES).itemsize
    columns = [np.frombuffer(one.data, f"u{width}" if size % width == 0 else "u1") for one in versions]
    differ = np.flatnonzero(np.logical_or.reduce([column != columns[0] for column in columns]))
    table = np.stack([column[differ] for column in columns])
    votes = np.stack([(table == row).sum(axis=0) for row in table])
    common = columns[0].copy()
    common[differ] = table[votes.argmax(axis=0), np.arange(len(differ))]
    is_tied = ((votes == votes.max(axis=0)) & (table != common[differ])).any(axis=0)
    return versions[0]._replace(data=common.view("u1").data), int(is_tied.sum())
