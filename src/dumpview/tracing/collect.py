"""Turn what was recorded into the steps of a trace: join the values of loops, and keep equal arrays once."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from dumpview.formats.golden.stored import Stored
from dumpview.formats.golden.trace_notes import trace_note
from dumpview.model import dtypes
from dumpview.model.steps import Step
from dumpview.tracing.recorder import Recorder
from dumpview.tracing.store import Series, Shape

_COMPARED_FIRST = 256  # bytes. Most arrays differ within these, and then need no checksum.
_MOST_PLACES = 12  # that a note names
_MOST_SEPARATE = 8  # so few values, each of its own shape, are test cases and not the blocks of one array


@dataclass
class _Entry:
    series: Series
    step: Step
    shape: Shape
    axis: int = 0  # along which the values are joined
    start: int = 0  # in the series, in values
    result_key: str | None = None

    def stored(self) -> Stored:
        data_type = dtypes.KNOWN[self.series.data_type]
        data, at = np.empty(self.series.size, "u1"), 0
        for block in self.series.blocks():
            data[at : at + len(block)] = np.frombuffer(block, "u1")
            at += len(block)
        values = data.view(f"u{data_type.itemsize}")[self.start : self.start + math.prod(self.shape)]
        if self.axis:
            shapes = [shape for shape, times in self.series.shapes for _ in range(times)]
            pieces = np.split(values, np.cumsum([math.prod(shape) for shape in shapes[:-1]]))
            values = np.concatenate(list(map(np.reshape, pieces, shapes)), self.axis).ravel()
        width = 1 if data_type.packed else None
        return Stored(values.view("u1").data, data_type, self.shape, width, None, self.step, bool(self.result_key))


def _entries(series: Series) -> list[_Entry]:
    shapes, count = [shape for shape, _ in series.shapes], sum(times for _, times in series.shapes)
    if len(shapes) == 1:
        return [_Entry(series, series.step._replace(stacked=count), (count, *shapes[0]) if count > 1 else shapes[0])]
    joined = series.step._replace(joined=count)
    axes = [axis for axis, lengths in enumerate(zip(*shapes, strict=False)) if len(set(lengths)) > 1]
    if len(axes) == 1 and len(set(map(len, shapes))) == 1:
        (axis,) = axes
        length = sum(shape[axis] * times for shape, times in series.shapes)
        return [_Entry(series, joined, (*shapes[0][:axis], length, *shapes[0][axis + 1 :]), axis)]
    sizes = [math.prod(shape) * times for shape, times in series.shapes]
    if count == len(set(shapes)) <= _MOST_SEPARATE:
        return [_Entry(series, series.step, shape, start=sum(sizes[:n])) for n, shape in enumerate(shapes)]
    return [_Entry(series, joined, (sum(sizes),))]


def _alike(entries: list[_Entry]) -> Iterator[list[_Entry]]:
    """Group the entries whose types and bytes are equal."""
    by_start = defaultdict(list)
    for entry in entries:
        start = next(entry.series.blocks())[:_COMPARED_FIRST]
        by_start[entry.series.data_type, math.prod(entry.shape), start].append(entry)
    for group in by_start.values():
        identities = [(entry.series.identity(), entry.start) for entry in group]
        distinct = dict(zip(identities, group, strict=True))
        sums = {key: len(distinct) > 1 and hashlib.sha256(one.stored().data).digest() for key, one in distinct.items()}
        by_sum: dict[Hashable, list[_Entry]] = defaultdict(list)
        for key, entry in zip(identities, group, strict=True):
            by_sum[sums[key]].append(entry)
        yield from by_sum.values()


def _without_repeats(group: list[_Entry]) -> list[_Entry]:
    """Another shape is kept too, because it shows where the rows end. A flat array or a stack shows nothing new."""
    kept: list[_Entry] = []
    for entry in group:
        lengths = [n for n in entry.shape if n != 1]
        any_shape = (len(lengths) <= 1 or entry.step.stacked > 1) and not entry.result_key
        first = next((one for one in kept if any_shape or lengths == [n for n in one.shape if n != 1]), None)
        if first is None or (first.result_key and entry.result_key):
            kept.append(entry)
            continue
        if first.step.inside and not entry.step.inside and first.step.location == entry.step.location:
            first.step, first.shape = entry.step, entry.shape  # the call's own value
        elif not first.step.name and not first.step.inside:
            first.step = first.step._replace(name=entry.step.name)
        if entry.result_key:
            first.result_key, first.shape = entry.result_key, entry.shape
            first.step = first.step._replace(stacked=1)
    return kept


def collect(recorder: Recorder, results: Mapping[str, Series]) -> Iterator[tuple[str, Stored]]:
    """Yield each step with its key. Its values are read only then."""
    entries = [entry for series in recorder.store.series.values() if series.size for entry in _entries(series)]
    entries += [_Entry(series, series.step, series.shapes[0][0], result_key=key) for key, series in results.items()]
    entries.sort(key=lambda entry: entry.step.order)
    kept = [entry for group in _alike(entries) for entry in _without_repeats(group)]
    uses: Counter[str] = Counter()
    for order, entry in enumerate(sorted(kept, key=lambda entry: (entry.step.order, entry.start))):
        step = entry.step = entry.step._replace(order=order)
        what = step.name or (f"{step.inside}.{step.operation}" if step.inside else "step")
        key = entry.result_key or f"{what}@{step.location.rpartition(':')[2]}"
        uses[key] += 1
        yield key if uses[key] == 1 else f"{key}#{uses[key]}", entry.stored()


def notes_of(recorder: Recorder, option: str) -> list[str]:
    """Return sentences that say what the trace lacks. `option` is how the user gives a larger budget."""
    lost = [series.step for series in recorder.store.series.values() if series.left_out]
    if not lost:
        return list(recorder.notes)
    places = list(dict.fromkeys(step.location for step in lost))
    shown = ", ".join(places[:_MOST_PLACES]) + ", ..." * (len(places) > _MOST_PLACES)
    kind, mib = "lost step" if len(lost) == 1 else "lost steps", recorder.store.budget / (1 << 20)
    return [trace_note(kind, mib=mib, count=len(lost), places=shown, option=option), *recorder.notes]
