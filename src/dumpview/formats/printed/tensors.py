"""`--print-values`: add to the records a tensor for each series of printed values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from itertools import chain, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from dumpview.formats.log.clean_tensors import numbered
from dumpview.formats.log.collector import concatenated
from dumpview.formats.log.values import shape_filled_by
from dumpview.formats.printed import numbers
from dumpview.formats.printed.series import Line, Series, SeriesFinder
from dumpview.messages import Text, plural
from dumpview.model.batch import ABSENT, NO_VALUES, Batch, TensorRows
from dumpview.model.columns import Ints, group_rows, ints, ranks_in_groups, stable_order, starts_of
from dumpview.model.names import short_list
from dumpview.model.records import EXACT, Located, Message, Notice, Tensor, notice_at
from dumpview.model.rounding import with_decimals

_WARNING, _TENSOR, _LATE_WARNING, _PLACES = range(1, 5)  # what follows a message, in this order


def with_printed_values(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Each tensor follows the message with its last value. Only the input's end tells which that is, so all is held."""
    held = list(batches)
    yield from map(_Additions(held).added_to, range(len(held)))


class _Additions:
    """The tensors and warnings that follow the messages."""

    def __init__(self, batches: list[Batch]) -> None:
        self._batches = batches
        self._first_calls = starts_of(ints([len(batch.messages) for batch in batches]))
        self._warnings: dict[int, list[tuple[int, Notice]]] = defaultdict(list)  # by batch, each with its order
        self._decimals: dict[tuple[str, str], int] = {}  # by source and name
        finder = SeriesFinder(batch.messages for batch in batches)
        self._warn_of_mangled(finder.mangled)
        self._series = series = self._readable(self._not_yet_tensors(finder.found()))
        self._types, self._values = _values_of(series)
        self._shapes = [shape_filled_by(one.indices) if one.indices else None for one in series]
        self._warn_of_misplaced(
            [one for one, shape in zip(series, self._shapes, strict=True) if one.indices and not shape]
        )
        self._loops = ranks_in_groups(numbered([(one.core_launch, one.name) for one in series]))
        self._last_calls = ints([one.last_call for one in series])
        self._by_last_call = stable_order(self._last_calls)
        self._bounds = [*self._last_calls[self._by_last_call].searchsorted(self._first_calls).tolist(), len(series)]
        self._places = np.concatenate([ints(), *(batch.messages.place for batch in batches)])
        self._shared_index = np.concatenate([ints(), *(batch.messages.shared_index for batch in batches)])

    def added_to(self, number: int) -> Batch:
        batch = self._batches[number]
        own = self._by_last_call[self._bounds[number] : self._bounds[number + 1]]
        if not len(own) and not self._warnings[number]:
            return batch
        after = batch.messages.order[self._last_calls[own] - self._first_calls[number]]
        tensors = replace(batch.tensors, order=batch.tensors.order * _PLACES)
        tensors = concatenated(tensors, self._rows(own, order=after * _PLACES + _TENSOR))
        others = [(order * _PLACES, record) for order, record in batch.others] + self._warnings[number]
        return replace(
            batch,
            tensors=tensors.take(stable_order(tensors.order)),
            messages=replace(batch.messages, order=batch.messages.order * _PLACES),
            others=sorted(others, key=itemgetter(0)),
        )

    def _rows(self, own: Ints, order: Ints) -> TensorRows:
        indices = own.tolist()
        series, values = [self._series[index] for index in indices], [self._values[index] for index in indices]
        calls, counts = ints([one.first_line[0] for one in series]), ints([len(one.words) for one in series])
        # A series whose indices fill no shape lists them, and so shares its fields with no other.
        kinds = [
            (one.name, self._types[index], one.indices and (self._shapes[index] or index))
            for one, index in zip(series, indices, strict=True)
        ]
        firsts, shared_index = group_rows(self._batch_of(calls), self._shared_index[calls], numbered(kinds))
        return TensorRows(
            shared_fields=[self._tensor(indices[first]) for first in firsts.tolist()],
            data=b"".join(values),
            shared_index=shared_index,
            order=order,
            place=self._places[calls],
            desc=np.full_like(own, ABSENT),
            loop=self._loops[own],
            addr=np.full_like(own, ABSENT),
            dump_size=counts,
            start=starts_of(ints(list(map(len, values)))),
            count=counts,
        )

    def _tensor(self, index: int) -> Tensor:
        series, shape, data_type = self._series[index], self._shapes[index], self._types[index]
        message = self._message(series.first_line[0])
        return Tensor(
            **{key.name: getattr(message, key.name) for key in fields(Located)},
            label=series.name,
            data_type=data_type,
            shape=shape if shape and len(shape) > 1 else None,
            rounding=with_decimals(self._decimals[message.source, series.name]) if "float" in data_type else EXACT,
            details=(("indices", _index_texts(series)),) if series.indices and not shape else (),
            _raw=NO_VALUES,
        )

    def _batch_of(self, calls: Any) -> Any:
        return self._first_calls.searchsorted(calls, "right") - 1

    def _message(self, call: int) -> Message:
        number = self._batch_of(call)
        return self._batches[number].messages.record(call - self._first_calls[number])

    def _warn(self, line: Line, text: str, place: int = _WARNING) -> None:
        """It stands for all cores, so it names none, and no filter drops it."""
        first_call, last_call = line
        number = int(self._batch_of(last_call))
        after = int(self._batches[number].messages.order[last_call - self._first_calls[number]])
        notice = replace(notice_at(self._message(first_call), "warning", text), core=None)
        self._warnings[number].append((after * _PLACES + place, notice))

    def _warn_of_mangled(self, lines: list[tuple[Line, list[str]]]) -> None:
        if lines:
            specifiers = short_list(list(dict.fromkeys(one for _, of_line in lines for one in of_line)))
            template = (
                "no values are taken from {lines} with {specifiers} left in the text, because the other conversions "
                "there may have printed the wrong arguments; run `dumpview check` for details"
            )
            count = plural(len(lines), "1 line", "{count:,} lines")
            self._warn(lines[0][0], Text(template, lines=count, specifiers=specifiers))

    def _not_yet_tensors(self, found: list[Series]) -> list[Series]:
        """Our own output holds both the text and the tensors that were made of it."""
        shared_fields = [shared for batch in self._batches for shared in batch.tensors.shared_fields]
        made = {(shared._core_launch, shared.label) for shared in shared_fields if shared.desc is None}
        return [series for series in found if (series.core_launch, series.name) not in made]

    def _readable(self, found: list[Series]) -> list[Series]:
        """One odd value casts doubt on all of its name: beside `1f`, a `10` is sixteen."""
        by_name: dict[tuple[str, str], list[Series]] = defaultdict(list)
        for series in found:
            by_name[series.core_launch.source, series.name].append(series)
        for key, alike in by_name.items():
            first, words = alike[0], list(chain.from_iterable(series.words for series in alike))
            # Only a binary dump can honour a precision. In a log, `0.5` is the host's.
            is_binary = self._message(first.first_line[0]).line is None
            decimals = numbers.fixed_decimals(words) if is_binary else numbers.PLAIN_DECIMALS
            if word := numbers.first_unreadable(words, decimals):
                template = "{name} is not read as tensors, because {word!r} is not one value as %d or %f prints it"
                self._warn(first.first_line, Text(template, name=first.name, word=word[:24]))
            else:
                self._decimals[key] = decimals
        return [series for series in found if (series.core_launch.source, series.name) in self._decimals]

    def _warn_of_misplaced(self, misplaced: list[Series]) -> None:
        by_source: dict[str, list[Series]] = defaultdict(list)
        for series in misplaced:
            by_source[series.core_launch.source].append(series)
        for alike in by_source.values():
            first, names = alike[0], short_list(list(dict.fromkeys(series.name for series in alike)))
            shown = short_list([first.name + text for text in _index_texts(first)])
            template = (
                "the printed indices of {names} have gaps or do not start at 0, as in {example}. Each tensor holds "
                "only the printed values, so an index in a result counts those and is not the printed index"
            )
            self._warn(first.first_line, Text(template, names=names, example=shown), _LATE_WARNING)


def _values_of(all_series: list[Series]) -> tuple[list[str], list[bytes]]:
    """Return the data type and the raw values of each. The integers of one name get one type, and so do its floats."""
    members: dict[tuple[str, bool], list[int]] = defaultdict(list)
    for number, series in enumerate(all_series):
        members[series.name, numbers.are_integers(series.words)].append(number)
    types, values = np.empty((2, len(all_series)), object)
    for alike in members.values():
        words = [all_series[number].words for number in alike]
        together = numbers.to_array(list(chain.from_iterable(words)))
        data, bounds = together.tobytes(), ints([0, *map(len, words)]).cumsum() * together.itemsize
        types[alike] = together.dtype.name
        values[alike] = np.fromiter((data[start:end] for start, end in pairwise(bounds.tolist())), object)
    return types.tolist(), values.tolist()


def _index_texts(series: Series) -> tuple[str, ...]:
    return tuple("".join(f"[{index}]" for index in indices) for indices in series.indices or ())
