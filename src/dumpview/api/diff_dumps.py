"""The steps of `diff` for a dump against another, against a part of itself, or among several runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from dumpview.analysis.diff.dumps import pair_dumps, renamed_as
from dumpview.analysis.diff.measure import is_exact
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.diff.sources import Side, pair_sources
from dumpview.analysis.diff.tolerance import Tolerance
from dumpview.analysis.diff.voting import Run, Vote
from dumpview.analysis.select import Selection
from dumpview.api.diff_options import DiffOptions
from dumpview.api.diff_reading import NO_TENSORS, Collector, NothingToCompare, no_tensors, without
from dumpview.api.diff_sides import name_of, refuse_the_same_file, same_paths
from dumpview.api.source import Filters, Listener, Source
from dumpview.io.paths import STDIN
from dumpview.messages import Text
from dumpview.model.batch import TensorRows
from dumpview.model.errors import OptionError
from dumpview.tensors.collect import sources_in
from dumpview.tensors.view import View


@dataclass(kw_only=True)
class DumpPairer:
    actual: Source
    options: DiffOptions
    collector: Collector
    view: View
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.options.moves_tiles:
            raise OptionError(
                Text("tiles can be placed only in a golden; two dumps are matched by core, desc and loop")
            )
        against = self.options.against
        lifted = [*against, "label"] if "desc" in against else list(against)
        self._common_filters = without(self.options.filters, *lifted)
        self._their_filters = {**self._common_filters, **against}

    def with_another(self, expected: Source, ours: TensorRows | None = None) -> Iterable[Pairing]:
        """`ours` are the chosen tensors of the actual dump, if it has been read already.

        The default tolerance follows from the whole of both dumps. Equal values need none, so what the filters
        exclude is read only if some differ, or if it cannot be read later.
        """
        options = self.options
        if ours is not None or options.against or options.sets_tolerance or not options.filters:
            return self._chosen_tensors(expected, ours)
        if self.actual.live or expected.live:
            return self._whole_dumps(expected)
        pairings = list(self._chosen_tensors(expected))
        if all(is_exact(Segments.of(one.rows), one.expected) for one in pairings if one.expected):
            return pairings
        pairings.clear()
        # All that there is to say about the chosen tensors has been said.
        silent = replace(self, collector=Collector(Listener(), strict=False), view=replace(self.view), notes=[])
        return silent._whole_dumps(expected)

    def _chosen_tensors(self, expected: Source, ours: TensorRows | None = None) -> Iterable[Pairing]:
        if ours is None:
            ours = self.collector.tensors(self.actual, self.options.filters)
        ours = self.view.apply(ours)
        theirs = self.view.apply(self.collector.tensors(expected, self._their_filters))
        _refuse_piped_golden(ours, theirs, expected)
        partners = self._partners(sources_in(ours), sources_in(theirs), expected)
        return self._pair(ours, theirs, partners)

    def _whole_dumps(self, expected: Source) -> Iterable[Pairing]:
        ours, judged = self.collector.all_tensors(self.actual, self.options.filters)
        theirs, required = self.collector.all_tensors(expected, self.options.filters)
        _refuse_piped_golden(ours, theirs, expected)
        if not judged.any() and not required.any():
            raise NothingToCompare(NO_TENSORS)
        partners = self._partners(sources_in(ours), sources_in(theirs), expected)
        return pair_dumps(self.view.apply(ours), self.view.apply(theirs), partners, judged=judged, required=required)

    def within_itself(self) -> Iterable[Pairing]:
        if not self.options.against:
            raise OptionError(
                Text("name what to compare with: a dump or a golden, or --against-core or --against-desc")
            )
        both = self.view.apply(self.collector.tensors(self.actual, self._common_filters))
        wanted, reference = _selection(self.options.filters), _selection(self._their_filters)
        is_ours, is_theirs = wanted.mask(both), reference.mask(both)
        for selection, mask in ((wanted, is_ours), (reference, is_theirs)):
            if not mask.any():
                raise no_tensors(selection, both)
        partners = {source: source for source in sources_in(both)}
        return self._pair(both.take(is_ours & ~is_theirs), both.take(is_theirs), partners)

    def vote(self, others: Sequence[Source], tolerance: Tolerance) -> Vote:
        sources = [self.actual, *others]
        if self.options.against:
            raise OptionError(
                Text("the --against options take one or two dumps; several runs are compared tile by tile")
            )
        if sum(STDIN in source.paths for source in sources) > 1:
            raise OptionError(Text("only one of the runs can come from standard input"))
        rows, rows_of_each = self.collector.tensors_of_each(sources, self.options.filters)
        if not len(rows):
            raise NothingToCompare(NO_TENSORS)
        dumps = [[*dict.fromkeys(one.source for one in rows.take(some).shared_in_use())] for some in rows_of_each]
        runs = [Run(name_of(self.actual), rows_of_each[0], dumps[0], {})]
        for source, some, theirs in zip(others, rows_of_each[1:], dumps[1:], strict=True):
            runs.append(Run(name_of(source), some, theirs, self._partners(dumps[0], theirs, source)))
        for number, source in enumerate(sources):
            if any(same_paths(source, earlier) for earlier in sources[:number]):
                self.notes.append(Text("{run} is named more than once, and has a vote each time", run=name_of(source)))
        return Vote(self.view.apply(rows), runs, tolerance)

    def _partners(self, ours: list[str], theirs: list[str], expected: Source) -> dict[str, str]:
        partners = pair_sources(Side(self.actual.paths, ours), Side(expected.paths, theirs))
        self.notes += partners.notes
        if not self.options.against:
            refuse_the_same_file(partners.of_expected, self.actual, expected)
        return partners.of_expected

    def _pair(self, ours: TensorRows, theirs: TensorRows, partners: dict[str, str]) -> Iterator[Pairing]:
        against = self.options.against
        if against and not (len(ours) and len(theirs)):
            raise NothingToCompare(Text("at least one side has no tensors to compare"))
        if not len(ours) and not len(theirs):
            raise NothingToCompare(NO_TENSORS)
        for name in against:
            theirs = renamed_as(theirs, ours, name)
        required = None
        if "loop" in against and "loop" not in self.options.filters:
            # Cores and descs differ in how many loops they have, so a loop that nobody named is not missed.
            required = Selection(loop=against["loop"]).passing(theirs)
        return pair_dumps(ours, theirs, partners, required=required, are_two_runs=not against)


def _refuse_piped_golden(ours: TensorRows, theirs: TensorRows, expected: Source) -> None:
    """A pipe can be read only once, so it is taken for a dump unless a golden's type is given."""

    def are_plain_arrays(rows: TensorRows) -> bool:
        return all(one.core is None and one.desc is None and one.line is None for one in rows.shared_in_use())

    if expected.live and len(theirs) and are_plain_arrays(theirs) and not are_plain_arrays(ours):
        template = "{name} is a golden in a pipe; save it as a file, or give --golden-type"
        raise OptionError(Text(template, name=name_of(expected)))


def _selection(filters: Filters) -> Selection:
    """For tensors that are collected, and so have passed the filters of type already."""
    return Selection(**without(filters, "type", "data_type"))
