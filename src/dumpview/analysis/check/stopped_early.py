"""Cores that wrote fewer records than their peers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.analysis.select import Filtered
from dumpview.model.batch import NO_VALUES
from dumpview.model.names import counted
from dumpview.model.records import CUBE, VECTOR, CoreLaunch, Tensor, Timestamp, core_rank


class StoppedEarly:
    """Counts all records of the selected cores: one that a filter leaves out was still written."""

    def __init__(self) -> None:
        self._tensors: Counter[CoreLaunch] = Counter()
        self._messages: Counter[CoreLaunch] = Counter()  # time stamps too
        self._last: dict[CoreLaunch, Tensor] = {}
        self._peers = "its peers"

    def add(self, batch: Filtered) -> None:
        tensors, messages, wanted = batch.whole.tensors, batch.whole.messages, batch.selection.wants_core_launch
        if batch.selection.core is not None:
            self._peers = "its peers among the selected cores"  # the others' slots are not read
        for key, own in tensors.grouped_by(lambda shared: shared._core_launch):
            if wanted(key):
                self._tensors[key] += len(own)
                self._last[key] = replace(tensors.record(own[-1]), _raw=NO_VALUES)
        for shared, count in zip(messages.shared_fields, np.bincount(messages.shared_index).tolist(), strict=False):
            if count and shared.type == "print" and wanted(shared):
                self._messages[shared._core_launch] += count
        stamps = Counter(record._core_launch for _, record in batch.whole.others if isinstance(record, Timestamp))
        self._messages.update({key: count for key, count in stamps.items() if wanted(key)})

    def findings(self, overflowed: Collection[CoreLaunch]) -> Iterator[Finding]:
        peer_groups: dict[tuple[str, int | None, int], list[CoreLaunch]] = defaultdict(list)
        for key in dict.fromkeys([*self._tensors, *self._messages]):
            kind = core_rank(key.core).kind
            if kind in (CUBE, VECTOR) and key not in overflowed:
                peer_groups[key.source, key.launch, kind].append(key)
        for peers in peer_groups.values():
            yield from self._short_among(peers)

    def _short_among(self, peers: list[CoreLaunch]) -> Iterator[Finding]:
        # Where only one core dumps tensors, as is common, the messages and time stamps have to tell.
        by_tensors = 2 * sum(key in self._tensors for key in peers) > len(peers)
        counts, noun = (self._tensors, "tensor") if by_tensors else (self._messages, "message")
        frequency = Counter(counts[key] for key in peers)
        usual = max(frequency, key=lambda count: (frequency[count], count))
        for key in peers:
            if counts[key] >= usual:
                continue
            text = f"it stopped after {counted(counts[key], noun)}, where {self._peers} have {usual:,}"
            if by_tensors and key in self._last:
                yield finding_at(self._last[key], "stopped_early", f"{text}; this is its last")
            else:
                yield Finding(kind="stopped_early", message=text, **key._asdict())
