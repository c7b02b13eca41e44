"""`--print-values`: add to the records a tensor for each series of printed values."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace

import numpy as np

from dumpview.formats.printed import numbers
from dumpview.formats.printed.lines import Call, Line, LineJoiner
from dumpview.formats.printed.series import Series, SeriesFinder
from dumpview.model import dtypes
from dumpview.model.batch import Batch, MessageRows
from dumpview.model.dtypes import Array
from dumpview.model.names import counted, short_list
from dumpview.model.records import EXACT, Details, Located, Message, Notice, Record, Tensor, notice_at
from dumpview.model.rounding import with_decimals


def find_series(messages: Iterable[MessageRows]) -> SeriesFinder:
    joiner, finder = LineJoiner(), SeriesFinder()
    for number, rows in enumerate(messages):
        for line in joiner.add(rows, number):
            finder.add(line)
    for line in joiner.finish():
        finder.add(line)
    return finder


def with_printed_values(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Each tensor follows the message with its last value. Only the input's end tells which that is, so all is held."""
    held = list(batches)
    additions = _Additions(held)
    for number, batch in enumerate(held):
        added = additions.by_batch.get(number)
        yield replace(Batch.of(_with_added(batch, added)), chip=batch.chip) if added else batch


def _with_added(batch: Batch, after_row: dict[int, list[Record]]) -> Iterator[Record]:
    message_rows = batch.interleave([-1] * len(batch.tensors), [*range(len(batch.messages))], [-1] * len(batch.others))
    for record, row in zip(batch.records(), message_rows, strict=True):
        yield record
        yield from after_row.get(row, ())


class _Additions:
    """The tensors and warnings that follow each message."""

    def __init__(self, batches: list[Batch]) -> None:
        self.by_batch: dict[int, dict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
        self._batches = batches
        self._decimals: dict[tuple[str, str], int] = {}  # by source and name
        finder = find_series(batch.messages for batch in batches)
        self._warn_of_mangled(finder.mangled)
        all_series = self._readable(self._not_yet_tensors(finder.found()))
        loops: Counter[object] = Counter()
        misplaced: dict[str, list[Series]] = defaultdict(list)  # by source
        for series, values in zip(all_series, _values_of(all_series), strict=True):
            message = self._message(series.first.first)
            tensor = _tensor(series, values, message, self._decimals[message.source, series.name])
            tensor.loop = loops[series.first.core_launch, series.name]
            loops[series.first.core_launch, series.name] += 1
            self._add(series.last.last, tensor)
            if tensor.details:
                misplaced[tensor.source].append(series)
        for of_source in misplaced.values():
            self._warn(of_source[0].first, _misplaced_text(of_source))

    def _message(self, call: Call) -> Message:
        return self._batches[call.batch].messages.record(call.row)

    def _add(self, call: Call, record: Record) -> None:
        self.by_batch[call.batch][call.row].append(record)

    def _warn(self, line: Line, text: str) -> None:
        """It stands for all cores, so it names none, and no filter drops it."""
        notice: Notice = replace(notice_at(self._message(line.first), "warning", text), core=None)
        self._add(line.last, notice)

    def _warn_of_mangled(self, lines: list[Line]) -> None:
        if lines:
            specifiers = short_list(list(dict.fromkeys(one for line in lines for one in line.specifiers)))
            text = f"no values are taken from {counted(len(lines), 'line')} with {specifiers} left in the text"
            self._warn(lines[0], f"{text}, where conversions can get the wrong arguments; dumpview check says more")

    def _not_yet_tensors(self, found: list[Series]) -> list[Series]:
        """Our own output holds both the text and the tensors that were made of it."""
        shared_fields = [shared for batch in self._batches for shared in batch.tensors.shared_fields]
        made = {(shared._core_launch, shared.label) for shared in shared_fields if shared.desc is None}
        return [series for series in found if (series.first.core_launch, series.name) not in made]

    def _readable(self, found: list[Series]) -> list[Series]:
        """One odd value casts doubt on all of its name: beside `1f`, a `10` is sixteen."""
        by_name: dict[tuple[str, str], list[Series]] = defaultdict(list)
        for series in found:
            by_name[series.first.core_launch.source, series.name].append(series)
        for key, alike in by_name.items():
            first, words = alike[0], [word for series in alike for word in series.words]
            # Only a binary dump can honour a precision. In a log, `0.5` is the host's.
            is_binary = self._message(first.first.first).line is None
            decimals = numbers.fixed_decimals(words) if is_binary else numbers.PLAIN_DECIMALS
            if word := numbers.first_unreadable(words, decimals):
                text = f"no tensors are made of {first.name}, as {word[:24]!r} is not one value as %d or %f prints it"
                self._warn(first.first, text)
            else:
                self._decimals[key] = decimals
        return [series for series in found if (series.first.core_launch.source, series.name) in self._decimals]


def _values_of(all_series: list[Series]) -> list[Array]:
    """The integers of one name get one type, and so do its floats."""
    members: dict[tuple[str, bool], list[int]] = defaultdict(list)
    for number, series in enumerate(all_series):
        members[series.name, numbers.are_integers(series.words)].append(number)
    values: dict[int, Array] = {}
    for alike in members.values():
        together = numbers.to_array([word for number in alike for word in all_series[number].words])
        ends = np.cumsum([len(all_series[number].words) for number in alike])
        values.update(zip(alike, np.split(together, ends[:-1]), strict=True))
    return [values[number] for number in range(len(all_series))]


def _tensor(series: Series, values: Array, message: Message, decimals: int) -> Tensor:
    shape = numbers.shape_filled_by(series.indices) if series.indices else None
    details: Details = ()
    if series.indices and not shape:
        details = (("indices", tuple(map(_index_text, series.indices))),)
    return Tensor(
        **{key.name: getattr(message, key.name) for key in fields(Located)},
        label=series.name,
        data_type=values.dtype.name,
        dump_size=len(values),
        shape=shape if shape and len(shape) > 1 else None,
        rounding=with_decimals(decimals) if values.dtype.kind == "f" else EXACT,
        details=details,
        _raw=values.view(dtypes.named(values.dtype.name).storage),
    )


def _index_text(indices: tuple[int, ...]) -> str:
    return "".join(f"[{index}]" for index in indices)


def _misplaced_text(misplaced: list[Series]) -> str:
    names = short_list(list(dict.fromkeys(series.name for series in misplaced)))
    example = misplaced[0]
    shown = short_list([example.name + _index_text(indices) for indices in example.indices])
    return (
        f"the printed indices of {names} skip or do not start at 0, as in {shown}. Each tensor holds its values "
        "end to end, so an index in a report counts these"
    )
