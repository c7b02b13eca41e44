"""Cores that wrote fewer records than their peers, where an uneven split of the work does not explain it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import TypeVar

import numpy as np

from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.analysis.select import Filtered
from dumpview.messages import Text, plural
from dumpview.model.batch import ABSENT, NO_VALUES, Batch, TensorRows
from dumpview.model.columns import Ints, group_rows
from dumpview.model.records import CUBE, VECTOR, CoreLaunch, Tensor, Timestamp, core_rank

T = TypeVar("T")
_DIGITS = b"-0123456789abcdef"  # hex digits and the sign too
_VERSION_LINES = tuple(text.translate(None, _DIGITS) for text in (b"CANN Version:", b"[WARNING]: CANN TimeStamp"))


@dataclass
class _Calls:
    """What one core wrote. A call is known by its desc, or by its text without the numbers."""

    counts: Counter[Hashable] = field(default_factory=Counter)  # in the order of their first records
    last: Hashable = None

    def add(self, counts: Counter[Hashable], last: Hashable) -> None:
        self.counts.update(counts)
        self.last = last

    def goes_on_after(self, call: Hashable) -> bool:
        """Whether the call is in the middle of this core's work. A core with no work ends before the loop."""
        calls = list(self.counts)
        loop_start = next((at for at, one in enumerate(calls) if self.counts[one] > 1), 0)
        return call != self.last and call in calls[loop_start:] and not _is_version_line(call)


class StoppedEarly:
    """Counts all records of the selected cores: one that a filter leaves out was still written."""

    def __init__(self) -> None:
        self._tensors: dict[CoreLaunch, _Calls] = defaultdict(_Calls)
        self._messages: dict[CoreLaunch, _Calls] = defaultdict(_Calls)  # time stamps too
        self._last: dict[CoreLaunch, Tensor] = {}
        self._cores_are_selected = False  # the slots of the others are then not read

    def add(self, batch: Filtered) -> None:
        tensors, wanted = batch.whole.tensors, batch.selection.wants_core_launch
        self._cores_are_selected = batch.selection.core is not None
        for key, own in tensors.grouped_by(lambda shared: shared._core_launch):
            if wanted(key):
                self._tensors[key].add(_tensor_calls(tensors, own), _calls_of(tensors, own[-1:])[0])
                self._last[key] = replace(tensors.record(own[-1]), _raw=NO_VALUES)
        for key, calls in _message_calls(batch.whole).items():
            if wanted(key):
                self._messages[key].add(Counter(calls), calls[-1])

    def findings(self, overflowed: Collection[CoreLaunch]) -> Iterator[Finding]:
        peer_groups: dict[tuple[str, int | None, int], list[CoreLaunch]] = defaultdict(list)
        for key in dict.fromkeys([*self._tensors, *self._messages]):
            kind = core_rank(key.core).kind
            if kind in (CUBE, VECTOR) and key not in overflowed:
                peer_groups[key.source, key.launch, kind].append(key)
        for peers in peer_groups.values():
            yield from self._short_among(sorted(peers, key=lambda key: core_rank(key.core)))

    def _short_among(self, peers: list[CoreLaunch]) -> Iterator[Finding]:
        # Where only one core dumps tensors, as is common, the messages and time stamps have to tell.
        by_tensors = 2 * sum(key in self._tensors for key in peers) > len(peers)
        calls = self._tensors if by_tensors else self._messages
        template = (
            "the core stopped after {records}, but other selected cores of its type wrote {expected:,}"
            if self._cores_are_selected
            else "the core stopped after {records}, but other cores of its type wrote {expected:,}"
        )
        for at, count, expected in _stopped([calls.get(key, _Calls()) for key in peers]):
            key = peers[at]
            if by_tensors:
                records = plural(count, "1 tensor", "{count:,} tensors")
            else:
                records = plural(count, "1 message", "{count:,} messages")
            text = Text(template, records=records, expected=expected)
            if by_tensors and key in self._last:
                text = Text("{stopped}; this is its last tensor", stopped=text)
                yield finding_at(self._last[key], "stopped_early", text)
            else:
                yield Finding(kind="stopped_early", message=text, **key._asdict())


def _stopped(cores: list[_Calls]) -> Iterator[tuple[int, int, int]]:
    """The index of each core that stopped early, its number of records, and that of its peers."""
    totals = [core.counts.total() for core in cores]
    usual = _most_common(sorted(totals, reverse=True))
    fullest_first = sorted(cores, key=lambda core: -core.counts.total())
    usual_end = _most_common(core.last for core in fullest_first)
    finished = next(core for core in fullest_first if core.last == usual_end)
    most = finished.counts.total()
    most_before, most_after = list(accumulate(totals, max)), list(accumulate(reversed(totals), max))[::-1]
    for at, (core, total) in enumerate(zip(cores, totals, strict=True)):
        # An uneven split leaves less to the last cores, or under a causal mask to the first. Each finishes its loop.
        is_between_fuller = total < min(usual, most_before[at], most_after[at])
        if is_between_fuller or (total < most and finished.goes_on_after(core.last)):
            yield at, total, usual if total < usual else most


def _most_common(items: Iterable[T]) -> T:
    """Of equally common ones, the first."""
    return Counter(items).most_common(1)[0][0]


def _tensor_calls(tensors: TensorRows, rows: Ints) -> Counter[Hashable]:
    firsts, group = group_rows(tensors.desc[rows], tensors.shared_index[rows])
    counts: Counter[Hashable] = Counter()
    for call, count in zip(_calls_of(tensors, rows[firsts]), np.bincount(group).tolist(), strict=True):
        counts[call] = counts.get(call, 0) + count
    return counts


def _calls_of(tensors: TensorRows, rows: Ints) -> list[Hashable]:
    """A tensor that has no desc is known by its label."""
    pairs = zip(rows.tolist(), tensors.desc[rows].tolist(), strict=True)
    return [tensors.shared_of(row).label if desc == ABSENT else desc for row, desc in pairs]


def _message_calls(batch: Batch) -> dict[CoreLaunch, list[Hashable]]:
    """The printf calls and time stamps of each core, in their order."""
    rows = batch.messages
    stamps = [(order, record) for order, record in batch.others if isinstance(record, Timestamp)]
    owners = [shared._core_launch if shared.type == "print" else None for shared in rows.shared_fields]
    texts = [text.encode(errors="replace").translate(None, _DIGITS) for text in rows.texts]  # str is far slower
    printed: list[tuple[CoreLaunch | None, Hashable]]
    printed = list(zip(map(owners.__getitem__, rows.shared_index.tolist()), texts, strict=True))
    stamped: list[tuple[CoreLaunch | None, Hashable]] = [(stamp._core_launch, stamp.desc) for _, stamp in stamps]
    calls = defaultdict(list)
    for key, call in Batch(messages=rows, others=list(stamps)).interleave([], printed, stamped):
        if key:
            calls[key].append(call)
    return calls


def _is_version_line(call: Hashable) -> bool:
    """An idle core prints it too."""
    return isinstance(call, bytes) and call.startswith(_VERSION_LINES)
