"""The lines of the kernel's printf, asserts and faults, for the page."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dumpview.analysis.check.findings import Finding
from dumpview.model.batch import Batch
from dumpview.model.columns import opens_run
from dumpview.model.records import CoreLaunch, Fault
from dumpview.render.report.budget import thinned
from dumpview.render.report.launches import launch_names
from dumpview.render.report.packing import Json, packed_json, words

_Line = str | tuple[str, str]  # a printed line, or the type and the text of another


class _CoreLines:
    def __init__(self) -> None:
        self.lines: list[_Line] = []
        self.kinds: set[str] = set()
        self._open_on: object = None  # the thread whose last line has no line end yet

    def add(self, kind: str, text: str, thread: object = (), *, goes_on: bool = False) -> None:
        """`goes_on` says that no tensor was dumped since the text before."""
        if not text:
            return
        if kind == "print" and goes_on and self._open_on == thread:
            text = str(self.lines.pop()) + text
        self.kinds.add(kind)
        lines = text.removesuffix("\n").split("\n")
        self.lines += lines if kind == "print" else [(kind, line) for line in lines]
        self._open_on = thread if kind == "print" and not text.endswith("\n") else None

    def rows(self, most: int) -> list[_Line | int]:
        """A number counts the lines that are left out in its place. Asserts and faults always stay."""
        failures = (at for at, line in enumerate(self.lines) if not isinstance(line, str))
        rows: list[_Line | int] = []
        for span, is_kept in thinned(len(self.lines), most, failures if most < len(self.lines) else ()):
            rows += self.lines[span.start : span.stop] if is_kept else [len(span)]
        return rows


class MessageWriter:
    """Several printf calls can make one line, as they do on the console."""

    def __init__(self, batches: Sequence[Batch]) -> None:
        self._cores: dict[CoreLaunch, _CoreLines] = defaultdict(_CoreLines)
        for batch in batches:
            self._add(batch)
        self._kinds = {kind for core in self._cores.values() for kind in core.kinds}
        self._core_names = {key.core for key in self._cores if key.core}

    def _add(self, batch: Batch) -> None:
        messages, texts = batch.messages, list(batch.messages.texts)
        is_assert = np.array([shared.type != "print" for shared in messages.shared_fields], bool)
        tensors_before = np.sort(batch.tensors.place).searchsorted(messages.place)
        goes_on = np.diff(tensors_before, prepend=0) == 0
        starts = np.flatnonzero(opens_run(messages.shared_index) | ~goes_on | is_assert[messages.shared_index]).tolist()
        for start, stop in zip(starts, [*starts[1:], len(texts)], strict=False):
            shared, text = messages.shared_fields[messages.shared_index[start]], "".join(texts[start:stop])
            lines = self._cores[shared._core_launch]
            lines.add(shared.type, text, (shared.block, shared.thread), goes_on=goes_on[start])
        for _, record in batch.others:
            if isinstance(record, Fault):
                self._cores[record._core_launch].add("fault", record.text or record.reason or "")

    def target_of(self, found: Finding) -> Json | None:
        """Return the filters that show a finding's own lines, or else those of its core, if there are any."""
        if found.kind in self._kinds:
            return {"type": found.kind, "core": ""}
        return {"type": "", "core": found.core} if found.core in self._core_names else None

    def data(self, share: float) -> Json:
        """Below a share of 1, each core keeps its first and its last lines."""
        counts = [len(core.lines) for core in self._cores.values()]
        most, names = int(share * max(counts, default=0)), launch_names(key[:2] for key in self._cores)
        rows = {key: core.rows(most) for key, core in self._cores.items()}
        left_out = sum(row for own in rows.values() for row in own if isinstance(row, int)) if share < 1 else 0
        cores = [{"launch": words(names[key[:2]]), "core": key.core or "", "rows": rows[key]} for key in rows]
        return {"count": sum(counts), "left_out": left_out, "cores": packed_json(cores)}
