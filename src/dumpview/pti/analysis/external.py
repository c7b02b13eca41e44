"""Time on the device by external id."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dumpview.model.columns import as_dicts, chunks_of, opens_run
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, SortedKeys
from dumpview.pti.analysis.spans import Spans
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Process

_NOUNS = {schemas.KERNEL: "kernel", schemas.COMMUNICATION: "collective"}
_ROWS_AT_ONCE = 4096


class ExternalIds:
    """Those of one kind in one process. A record has at most one of them: the innermost."""

    def __init__(self, process: Process, external_kind: int) -> None:
        self._links = process.tables[schemas.EXTERNAL]
        self._place = {
            "source": process.source,
            "externalKind": external_kind,
            "external_kind_name": schemas.EXTERNAL_KINDS.get(external_kind, str(external_kind)),
        }
        rows = np.flatnonzero(self._links["externalKind"] == external_kind)
        self._index = SortedKeys(self._links["correlationId"], among=rows)
        ids = np.sort(self._links["externalId"][rows])
        self._ids = ids[opens_run(ids)]
        size = len(self._ids)
        self._counts = {kind: np.zeros(size, np.int64) for kind in _NOUNS}
        self._ns = {kind: np.zeros(size) for kind in _NOUNS}
        self._first, self._last = np.full(size, np.iinfo(np.int64).max), np.zeros(size, np.int64)

    def add(self, spans: Spans) -> None:
        link = self._index.first(spans.table["correlationId"])
        linked = link != NO_ROW
        group = self._ids.searchsorted(self._links["externalId"][link[linked]])
        start, end = spans.table["start"][linked], spans.table["end"][linked]
        np.add.at(self._counts[spans.kind], group, 1)
        np.add.at(self._ns[spans.kind], group, (end - start).astype(float))
        np.minimum.at(self._first, group, start)
        np.maximum.at(self._last, group, end)

    def rows(self) -> Iterator[dict[str, Any]]:
        for piece in chunks_of(len(self._ids), _ROWS_AT_ONCE):
            some = piece.start + np.flatnonzero(self._last[piece])
            columns: dict[str, Array] = {"externalId": self._ids[some]}
            for kind, noun in _NOUNS.items():
                columns.update({f"{noun}s": self._counts[kind][some], f"{noun}_us": self._ns[kind][some] / 1000})
            columns["span_us"] = (self._last[some] - self._first[some]) / 1000
            for row in as_dicts({name: column.tolist() for name, column in columns.items()}):
                yield {**self._place, **row}


def external_ids_of(process: Process) -> list[ExternalIds]:
    return [ExternalIds(process, kind) for kind in np.unique(process.tables[schemas.EXTERNAL]["externalKind"]).tolist()]
