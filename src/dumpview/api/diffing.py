"""`diff`, for the command and the library alike: which kind of comparison the sides call for, and its verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np

from dumpview.analysis.check.allowed import Allowed
from dumpview.analysis.diff.arrays import ArrayPairer
from dumpview.analysis.diff.golden.keys import is_raw_golden, with_their_checkpoints
from dumpview.analysis.diff.golden.pairings import GoldenPairer
from dumpview.analysis.diff.judge import judge
from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.source_lines import add_steps, what_to_dump
from dumpview.analysis.diff.voting import EXACT_BY_DEFAULT, are_runs, majority
from dumpview.analysis.select import Selection
from dumpview.api.diff_dumps import DumpPairer
from dumpview.api.diff_options import DiffOptions
from dumpview.api.diff_reading import Collector, NothingToCompare, no_tensors, without
from dumpview.api.diff_sides import arrays_at, is_lone_raw, may_be_blank_dump, name_of, open_others
from dumpview.api.source import Listener, Source
from dumpview.formats.golden.mapping import mapping_files
from dumpview.formats.golden.reader import DumpWithoutRecords, Golden, from_memory, merged
from dumpview.formats.golden.results import results_of
from dumpview.messages import SEMICOLON, Text, joined
from dumpview.model.batch import TensorRows
from dumpview.model.errors import InputError, OptionError
from dumpview.model.names import short_list
from dumpview.tensors.collect import dump_order
from dumpview.tensors.infer.groups import Dumped
from dumpview.tensors.retype import type_named
from dumpview.tensors.shapes import parse_layout, parse_shape
from dumpview.tensors.tiling import without_padding
from dumpview.tensors.view import View


def diff(
    actual: Source, others: Sequence[Any], options: DiffOptions, listener: Listener, *, in_memory: Any = None
) -> Outcome:
    """Each of `others` is a `Source`, a path, an array or a mapping of arrays. With none, compare within `actual`.

    `in_memory` is an array or a mapping of arrays that takes the place of the paths of `actual`.
    """
    try:
        return _Diff(actual, options, listener).result(others, in_memory)
    finally:
        listener.done_reading()


class _Diff:
    def __init__(self, actual: Source, options: DiffOptions, listener: Listener) -> None:
        self._actual, self._options, self._listener = actual, options, listener
        self._tolerance, self._placement = options.tolerance(), options.placement()
        self._view = View(parse_shape(options.shape), parse_layout(options.layout), actual.labels)
        self._collector = Collector(listener, strict=options.strict)
        self._allowed, self._is_exact_by_default = Allowed(options.allow), False

    def result(self, others: Sequence[Any], in_memory: Any) -> Outcome:
        forced = type_named(self._options.golden_type) if self._options.golden_type else None
        with mapping_files(self._options.may_map):
            arrays = arrays_at(self._actual) if in_memory is None else from_memory(in_memory)._replace(name="actual")
        with mapping_files(self._options.may_map and arrays is not None):  # the search for tiles reads all over
            expected = open_others(self._actual, others, forced)
        try:
            result = self._compare(arrays, expected)
        except NothingToCompare as error:
            result = Outcome(notes=[str(error)])
            if not any(found.severity == "error" for found in self._collector.failures()):
                raise
        if result.mismatched and self._is_exact_by_default:
            result.notes.append(EXACT_BY_DEFAULT)
        self._collector.add_findings(result, self._allowed, self._view, self._actual.kernel)
        if not (result.compared or result.first):
            raise InputError(joined([Text("no values were compared"), *result.notes], SEMICOLON))
        if path := self._options.save_labels:
            from dumpview.api.recipe import save_labels

            save_labels(result, self._actual.labels, path, self._options.force, layout=self._options.layout)
        return result

    def _compare(self, arrays: Golden | None, others: list[Golden] | list[Source]) -> Outcome:
        goldens = [one for one in others if isinstance(one, Golden)]
        dumps = [one for one in others if isinstance(one, Source)]
        if arrays and dumps:
            template = "name the dump first and the golden second: {dump} {golden}"
            self._refuse(arrays, Text(template, dump=name_of(dumps[0]), golden=arrays.name))
        if arrays:
            return self._with_arrays(arrays, goldens)
        if goldens:
            return self._with_golden(merged(goldens))
        if len(dumps) > 1:
            return self._among_runs(dumps)
        return self._with_dump(dumps[0] if dumps else None)

    def _judge(self, pairings: Iterable[Pairing], *, has_steps: bool = False) -> Outcome:
        self._listener.busy(Text("comparing"))
        pairings, has_losses = list(pairings), bool(self._collector.not_read)
        labels, unsure = self._actual.labels, self._collector.unsure
        return judge(
            pairings, self._tolerance, labels=labels, has_losses=has_losses, has_steps=has_steps, unsure=unsure
        )

    def _start_a_vote(self) -> None:
        if not self._options.sets_tolerance:
            self._tolerance, self._is_exact_by_default = replace(self._tolerance, rtol=0, atol=0), True

    def _dump_pairer(self) -> DumpPairer:
        return DumpPairer(actual=self._actual, options=self._options, collector=self._collector, view=self._view)

    def _with_dump(self, expected: Source | None, ours: TensorRows | None = None) -> Outcome:
        pairer = self._dump_pairer()
        pairings = pairer.with_another(expected, ours) if expected else pairer.within_itself()
        result = self._judge(pairings)
        result.notes += pairer.notes
        return result

    def _among_runs(self, others: Sequence[Source]) -> Outcome:
        self._start_a_vote()
        pairer = self._dump_pairer()
        vote = pairer.vote(others, self._tolerance)
        result = self._judge(vote.pairings())
        vote.explain(result)
        result.notes += pairer.notes
        return result

    def _with_golden(self, golden: Golden) -> Outcome:
        rows, chosen = self._collector.all_tensors(self._actual, self._options.filters, must_match=None)
        if golden.doubt and not is_raw_golden(golden, rows, chosen):
            if not isinstance(golden.doubt, DumpWithoutRecords):
                raise golden.doubt
            return self._with_dump(replace(self._actual, paths=(golden.name,)), rows.take(chosen))
        if self._options.against:
            raise OptionError(Text("the --against options compare dumps, and this is a golden"))
        if not chosen.any():
            raise no_tensors(Selection(**self._options.filters), rows)
        self._listener.busy(Text("grouping tiles"))
        # --shape and --layout are meant for the chosen checkpoints, and would only draw complaints about the others.
        order = dump_order(rows)
        if self._view.shape or self._view.layout:
            order = order[with_their_checkpoints(rows, chosen, self._options.filters)[order]]
        if not np.array_equal(order, np.arange(len(rows))):
            rows, chosen = rows.take(order), chosen[order]
        pairer = GoldenPairer(
            dumped=Dumped(*self._view.describe(rows), self._view),
            chosen=chosen,
            golden=golden,
            selection=Selection(**without(self._options.filters, "type", "data_type")),
            placement=self._placement,
            tolerance=self._tolerance,
            coverage=self._options.coverage,
            cores=self._collector.cores(),
            on_progress=partial(self._listener.working, Text("finding tiles")),
        )
        result = self._judge(pairer.pairings(), has_steps=golden.has_steps)
        result.unused_goldens = pairer.unused(result)
        is_picked = bool({"desc", "label"} & {*self._options.filters})
        if golden.has_steps and result.unused_goldens and result.equal and not is_picked:
            result.not_read.append(Text("a result is not in the dump"))
        if not result.equal and (result.without_golden or (result.first and result.first.kind == "unplaced")):
            from dumpview.analysis.steps.narrowing import narrow

            rows = without_padding(pairer.dumped.rows, pairer.dumped.stored)
            narrow(result, rows, self._actual.labels, self._collector.unsure, has_losses=bool(self._collector.not_read))
        add_steps(result, golden)
        _add_passed_over(result, golden)
        return result

    def _with_arrays(self, arrays: Golden, others: list[Golden]) -> Outcome:
        if not others:
            self._refuse(arrays, Text("to compare plain arrays, name a second file"))
        as_type = type_named(self._actual.as_type) if self._actual.as_type else None
        runs = [arrays, *others] if are_runs([arrays, *others]) else [arrays]
        golden = majority(runs, as_type) if len(runs) > 1 else merged(others)
        if only_for_dumps := self._options_for_dumps():
            self._refuse(arrays, Text("{option} is for dumps, and not for plain arrays", option=only_for_dumps[0]))
        if not self._actual.as_type and may_be_blank_dump(arrays, golden):
            self._refuse(arrays, Text("if it holds plain numbers, give their type with --as"))
        self._view = View(self._view.shape, self._view.layout)  # a label's shape and padding are those of tiles
        if self._actual.labels.untold:
            self._listener.say("note", self._actual.labels.untold)
        if len(runs) > 1:
            self._start_a_vote()
        pair = partial(ArrayPairer, golden=results_of(golden), as_type=as_type, view=self._view)
        pairers = [
            pair(actual=run, source=number, selection=Selection(**self._options.filters))
            for number, run in enumerate(runs)
        ]
        try:
            pairings = [pairing for pairer in pairers for pairing in pairer.pairings()]
        except OptionError as error:
            if not self._actual.as_type:
                self._refuse(arrays, str(error))
            raise
        result = self._judge(pairings)
        result.notes += [note for pairer in pairers for note in pairer.notes]
        if len(runs) == 1 and (wrong := result.first_wrong) and wrong.point.mismatched:
            add_steps(result, golden)
            result.notes += [what_to_dump(wrong, golden)] * (None in arrays.tensors)
        _add_passed_over(result, *runs, golden)
        return result

    def _options_for_dumps(self) -> list[str]:
        options = [f"--{name}" for name in without(self._options.filters, "label", "data_type", "type")]
        options += [f"--against-{name}" for name in self._options.against]
        if self._options.save_labels:
            options.append("--save-labels")
        if self._options.moves_tiles:
            options.append(Text("placing tiles"))
        return options

    def _refuse(self, arrays: Golden, reason: str) -> NoReturn:
        """A raw file may have been meant as a dump, so the readers first say why it is none."""
        if is_lone_raw(arrays):
            try:
                self._collector.tensors(self._actual, {})
            except InputError as error:
                raise InputError(joined([str(error), reason], "\n")) from None
            raise OptionError(reason)
        raise OptionError(Text("{name} holds plain arrays; {reason}", name=arrays.name, reason=reason))


def _add_passed_over(result: Outcome, *sides: Golden) -> None:
    for side in sides:
        result.notes += side.notes
        if side.passed_over:
            template = "skipped in {side}, because they are not arrays: {names}"
            result.notes.append(Text(template, side=side.name, names=short_list(side.passed_over)))
    if unread := list(dict.fromkeys(name for side in sides for name in side.unread)):
        result.not_read.append(Text("files that may hold values were skipped: {names}", names=short_list(unread)))
