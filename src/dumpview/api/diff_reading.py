"""Reading the sides of a `diff` into memory, and keeping what the readers have to say."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dumpview.analysis.select import Selection
from dumpview.api.source import Filters, Listener, Reading, Source
from dumpview.model.batch import Batch, TensorRows
from dumpview.model.dtypes import Array
from dumpview.model.errors import DamagedInputError, InputError
from dumpview.model.records import Notice
from dumpview.tensors.collect import collect_tensors

_MOST_NOTICES = 5  # of the readers, in the notes


class AllTensors(NamedTuple):
    rows: TensorRows
    chosen: Array  # which of them the filters keep


def without(filters: Filters, *names: str) -> Filters:
    return {name: value for name, value in filters.items() if name not in names}


def no_tensors(selection: Selection, rows: TensorRows) -> InputError:
    return InputError(selection.no_match() if len(rows) else "there are no tensors to compare")


class Collector:
    """With `strict`, damaged input raises."""

    def __init__(self, listener: Listener, *, strict: bool) -> None:
        self._listener, self._strict = listener, strict
        self._notices: dict[str, None] = {}

    def tensors(self, source: Source, filters: Filters) -> TensorRows:
        reading = Reading(source, filters, self._listener, order_within_core=True)
        return collect_tensors(self._keeping_notices(reading))

    def tensors_of_each(self, sources: Sequence[Source], filters: Filters) -> tuple[TensorRows, list[slice]]:
        """The tensors of all sources together, and the rows of each."""
        rows_of_each: list[slice] = []

        def batches() -> Iterator[Batch]:
            stop = 0
            for source in sources:
                start = stop
                for batch in self._keeping_notices(Reading(source, filters, self._listener, order_within_core=True)):
                    stop += len(batch.tensors)
                    yield batch
                rows_of_each.append(slice(start, stop))

        return collect_tensors(batches()), rows_of_each

    def all_tensors(self, source: Source, filters: Filters) -> AllTensors:
        """`--as` retypes the chosen checkpoints, on every core and in every loop, and no others."""
        lifted = ("core", "loop", "desc") if source.labels.by_name else ("core", "loop")
        reading = Reading(source, without(filters, *lifted), self._listener, order_within_core=True)
        masks = [np.zeros(0, bool)]

        def kept_then_the_rest() -> Iterator[Batch]:
            for batch in reading.before_and_after():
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

    def notes(self) -> list[str]:
        notes = list(self._notices)
        if len(notes) > _MOST_NOTICES:
            notes[_MOST_NOTICES:] = [f"the readers have {len(notes) - _MOST_NOTICES:,} more warnings or problems"]
        return notes

    def _keeping_notices(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        problems: list[Notice] = []
        for batch in batches:
            for notice in batch.notices():
                core = f" ({notice.core})" if notice.core else ""
                self._notices[f"{notice.place}{core}: {notice.message}"] = None
                if notice.type == "problem" and self._strict:
                    problems.append(notice)
            yield batch
        if problems:
            more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
            raise DamagedInputError(f"{problems[0].place}: {problems[0].message}{more}")
