"""Reading the sides of a `diff` into memory, and keeping what the readers have to say."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dumpview.analysis.check.allowed import Allowed
from dumpview.analysis.check.failures import Failures
from dumpview.analysis.check.findings import INCOMPLETE, Finding, opening_words
from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.diff.source_lines import kernel_lines
from dumpview.analysis.select import Filtered, Selection
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.messages import COLON, Text, joined, up_to
from dumpview.model.batch import Batch, TensorRows
from dumpview.model.dtypes import Array
from dumpview.model.errors import DamagedInputError, InputError
from dumpview.model.records import CoreRank, Head, Notice, core_rank
from dumpview.tensors.collect import collect_tensors
from dumpview.tensors.fractal import likely_position
from dumpview.tensors.source_names import without_source_labels
from dumpview.tensors.view import View

if TYPE_CHECKING:
    from dumpview.formats.kernel_source.calls import KernelSource

_MOST_NOTICES = 5  # of the readers, in the notes
_MOST_BLOCKS = 128  # more than any chip has cores
_GUESSED_POSITIONS = Text(
    "the input names no positions, so a cube core's 32-bit values are assumed to be in L0C, and its others in L1"
)
NO_TENSORS = Text("there are no tensors to compare")


class AllTensors(NamedTuple):
    rows: TensorRows
    chosen: Array  # which of them the filters keep


def without(filters: Filters, *names: str) -> Filters:
    return {name: value for name, value in filters.items() if name not in names}


class NothingToCompare(InputError):
    """No error if the run failed before it dumped anything: the failure is then the verdict."""


def no_tensors(selection: Selection, rows: TensorRows) -> InputError:
    selection.mask(rows)  # so that it can say what there is instead
    return NothingToCompare(selection.no_match() if len(rows) else NO_TENSORS)


def _why_incomplete(notice: Notice) -> str | None:
    if notice.type == "problem":
        return Text("part of the input is damaged")
    if notice.kind == "overflow":
        return Text("the device lost records, so loop numbers may be wrong")
    if notice.kind in (INCOMPLETE, "mixed"):
        return opening_words(notice)
    return None


class Collector:
    """With `strict`, damaged input raises."""

    def __init__(self, listener: Listener, *, strict: bool) -> None:
        self._listener, self._strict = listener, strict
        self._notices: dict[str, None] = {}
        self.not_read: dict[str, None] = {}
        self.unsure: dict[str | None, str] = {}  # why a core's loops may be misnumbered; None stands for all cores
        self._failures: dict[int, Failures] = {}  # by the `id` of each run's source
        self._heads: dict[tuple[str, int | None], dict[CoreRank, int]] = defaultdict(dict)  # with their block dims

    def tensors(self, source: Source, filters: Filters) -> TensorRows:
        return collect_tensors(self._kept_batches(source, filters))

    def tensors_of_each(self, sources: Sequence[Source], filters: Filters) -> tuple[TensorRows, list[slice]]:
        """The tensors of all sources together, and the rows of each."""
        rows_of_each: list[slice] = []

        def batches() -> Iterator[Batch]:
            stop = 0
            for source in sources:
                start = stop
                for batch in self._kept_batches(source, filters):
                    stop += len(batch.tensors)
                    yield batch
                rows_of_each.append(slice(start, stop))

        return collect_tensors(batches()), rows_of_each

    def all_tensors(self, source: Source, filters: Filters, *, must_match: bool | None = False) -> AllTensors:
        """`--as` retypes the chosen checkpoints, on every core and in every loop, and no others."""
        lifted = ("core", "loop", "desc") if source.labels.by_name else ("core", "loop")
        reading = Reading(
            source, without(filters, *lifted), self._listener, order_within_core=True, must_match=must_match
        )
        masks = [np.zeros(0, bool)]

        def kept_then_the_rest() -> Iterator[Batch]:
            for batch in self._watched(reading, source):
                masks.append(batch.selection.passing(batch.whole.tensors))
                yield batch.kept
                if not masks[-1].all():
                    yield Batch(batch.whole.tensors.take(~masks[-1]))

        rows = collect_tensors(self._keeping_notices(kept_then_the_rest()))
        kept = np.concatenate(masks)
        if not kept.all():
            batch_number = np.repeat(np.arange(len(masks)), [len(mask) for mask in masks])
            rows = rows.take(np.argsort(np.lexsort((~kept, batch_number))))  # back into the input's order
        rest = Selection(**without(filters, "type", "data_type"))  # `kept` has tested the type in the file
        return AllTensors(rows, kept & rest.passing(rows) if len(rows) else kept)

    def cores(self) -> dict[tuple[str, int | None], set[CoreRank]]:
        """Return the cores that ran, by source and launch. In a MIX kernel, the block dim does not tell them."""
        cores = {launch: set(heads) for launch, heads in self._heads.items()}
        for launch, heads in self._heads.items():
            if len(kinds := {core.kind for core in heads}) == 1:
                blocks = min(max(heads.values()), _MOST_BLOCKS)
                cores[launch].update(CoreRank(kind, number) for kind in kinds for number in range(blocks))
        return cores

    def add_findings(self, result: Outcome, allowed: Allowed, view: View, kernel: "KernelSource | None") -> None:
        """Add to a comparison what the readers have found, and the kernel's lines."""
        for judged in result.judged if kernel else ():
            judged.kernel_lines = kernel_lines(judged.point, kernel)
        result.notes = [*self._notes(), *view.warnings(), *result.notes]
        result.not_read = [*self.not_read, *result.not_read]
        result.allow_incomplete = allowed.covers(INCOMPLETE)
        for found in self.failures():
            if found.severity == "error" and not allowed.covers(found.kind):
                result.failures.append(found)
            else:
                result.notes.append(up_to("\n", found.message))

    def _notes(self) -> list[str]:
        notes = list(self._notices)
        if len(notes) > _MOST_NOTICES:
            template = "the input has {count:,} more warnings or problems"
            notes[_MOST_NOTICES:] = [Text(template, count=len(notes) - _MOST_NOTICES)]
        return notes

    def failures(self) -> list[Finding]:
        """Return the faults and failed asserts of all runs, and what a checker only suspects."""
        found = (one for failures in self._failures.values() for one in failures.findings())
        return list({(one.source, one.message): one for one in found}.values())

    def _kept_batches(self, source: Source, filters: Filters) -> Iterator[Batch]:
        reading = Reading(source, filters, self._listener, order_within_core=True)
        return self._keeping_notices(batch.kept for batch in self._watched(reading, source))

    def _watched(self, reading: Reading, source: Source) -> Iterator[Filtered]:
        failures = self._failures[id(source)] = Failures(whatever_the_type=True)
        for batch in reading.before_and_after():
            failures.add(batch)
            for head in (record for _, record in batch.whole.others if isinstance(record, Head)):
                self._heads[head.source, head.launch][core_rank(head.core)] = head.block_dim or 0
            yield batch

    def _with_positions(self, batch: Batch) -> Batch:
        """A tree has none, and without one a cube core's tiles would not be looked for in fractal order."""
        shared_fields = list(batch.tensors.shared_fields)
        for index, shared in enumerate(shared_fields):
            if shared.position is None and shared.rounding is None and (position := likely_position(shared)):
                shared_fields[index] = replace(shared, position=position)
                self._notices[_GUESSED_POSITIONS] = None
        return replace(batch, tensors=replace(batch.tensors, shared_fields=shared_fields))

    def _keeping_notices(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        problems: list[Notice] = []
        for batch in batches:
            for notice in batch.notices():
                place = notice.place + f" ({notice.core})" if notice.core else notice.place
                self._notices[joined([place, notice.message], COLON)] = None
                if why := _why_incomplete(notice):
                    self.not_read[why] = None
                # A ring that overflows is overwritten, which also changes the order of its records.
                if notice.kind in ("misnumbered", "mixed") or (
                    notice.kind == "overflow" and notice.physical_core is not None
                ):
                    self.unsure.setdefault(notice.core, notice.message)
                if notice.type == "problem" and self._strict:
                    problems.append(notice)
            yield self._with_positions(replace(batch, tensors=without_source_labels(batch.tensors)))
        if problems:
            first, more = joined([problems[0].place, problems[0].message], COLON), len(problems) - 1
            raise DamagedInputError(Text("{first} (and {more} more)", first=first, more=more) if more else first)
