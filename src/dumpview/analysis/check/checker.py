"""Pass every batch to each of the checks, and gather what they find."""

from dataclasses import replace

import numpy as np

from dumpview.analysis.check.allowed import Allowed
from dumpview.analysis.check.asserts import without_core
from dumpview.analysis.check.failures import Failures
from dumpview.analysis.check.findings import INCOMPLETE, Checked, Finding, finding_at, opening_words
from dumpview.analysis.check.hints import Hints, PrintfFormats
from dumpview.analysis.check.non_finite import NonFinite, contents_of
from dumpview.analysis.check.stopped_early import StoppedEarly
from dumpview.analysis.select import Filtered
from dumpview.messages import COLON, joined
from dumpview.model.batch import MessageRows, TensorRows
from dumpview.model.records import OVERFLOW_WARNING, OVERFLOWED, CoreLaunch, Head, Message, Notice, Timestamp
from dumpview.tensors.padding import Padding


class Checker:
    """Give it every batch of a run. A tensor's `order` must be its place in its core."""

    def __init__(self, allowed: Allowed, padding: Padding) -> None:
        self._allowed = allowed
        self._padding = padding
        self._tensor_count = 0
        self._cores: set[str | None] = set()
        self._stamped: set[str | None] = set()  # the cores that have time stamps
        self._non_finite = NonFinite(allowed)
        self._failures = Failures()
        self._stopped_early = StoppedEarly()
        self._hints = Hints()
        self._printf_formats = PrintfFormats()
        self._overflows: dict[CoreLaunch, Finding] = {}
        self._reported: list[Finding] = []  # overflow reports, damage, and what else was not read
        self._not_read: dict[str, None] = {}
        self._checked_by: str | None = None

    def add(self, batch: Filtered) -> None:
        self._checked_by = self._checked_by or batch.whole.checked_by
        self._add_tensors(batch)
        self._add_cores(batch.kept.messages)
        self._stamped |= {record.core for _, record in batch.kept.others if isinstance(record, Timestamp)}
        self._failures.add(batch)
        self._stopped_early.add(batch)
        self._printf_formats.add(batch.kept.messages)
        self._add_reports(batch)
        self._add_losses(batch)

    def _add_cores(self, rows: TensorRows | MessageRows) -> None:
        in_use = np.flatnonzero(np.bincount(rows.shared_index))
        self._cores.update(rows.shared_fields[index].core for index in in_use.tolist())

    def _add_tensors(self, batch: Filtered) -> None:
        if not len(batch.whole.tensors):
            return
        tensors = batch.kept.tensors
        valid = self._padding.leave_out(tensors)
        contents = contents_of(valid, self._allowed)
        self._non_finite.add(valid, contents, self._padding.leave_out(batch.tensors_left_out()))
        if len(tensors):
            self._tensor_count += len(tensors)
            self._add_cores(tensors)
            self._hints.add(tensors, contents.all_zero)

    def _add_reports(self, batch: Filtered) -> None:
        """An operator's overflow counts even when the filters ask for tensors."""

        def reports_overflow(shared: Message) -> bool:
            details = dict(shared.details)
            is_report = details.get("kind") == "overflow_report" and bool(details.get("status"))
            return is_report and batch.selection.is_affected_by(shared)

        for message in batch.whole.messages.where(reports_overflow):
            self._reported.append(finding_at(message, "overflow", without_core(message.text)))

    def _add_losses(self, batch: Filtered) -> None:
        overflows: list[Head | Notice] = [head for head in batch.heads() if head.rsv == OVERFLOWED]
        for notice in batch.kept.notices():
            if notice.type == "problem":
                self._reported.append(replace(_finding_of(notice, "damage"), is_a_loss=True))
            elif notice.kind == "overflow":
                overflows.append(notice)
            elif notice.kind in (INCOMPLETE, "mixed") and not self._allowed.covers(INCOMPLETE):
                self._reported.append(_finding_of(notice, INCOMPLETE))
                self._not_read[opening_words(notice)] = None
        for record in overflows:
            text = record.message if isinstance(record, Notice) else OVERFLOW_WARNING
            self._overflows.setdefault(
                record._core_launch, replace(finding_at(record, "overflow", text), is_a_loss=True)
            )

    def checked(self) -> Checked:
        errors = [*self._failures.findings(), *self._non_finite.findings(), *self._overflows.values(), *self._reported]
        notes = [*self._stopped_early.findings(self._overflows), *self._hints.findings()]
        notes += self._printf_formats.findings()
        findings = [found for found in errors + notes if not self._allowed.covers(found.kind, found.desc, found.label)]
        findings.sort(key=lambda found: found.severity != "error")
        return Checked(
            findings=findings,
            tensors=self._tensor_count,
            cores=len((self._cores | self._stamped) - {None}),
            has_stamps=bool(self._stamped),
            not_read=list(self._not_read),
            allow_incomplete=self._allowed.covers(INCOMPLETE),
            checked_by=self._checked_by,
        )


def _finding_of(notice: Notice, kind: str) -> Finding:
    return finding_at(notice, kind, joined([notice.place, notice.message], COLON))
