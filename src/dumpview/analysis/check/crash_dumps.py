"""An operator's exception dump: which kernel crashed, and what its arguments held at that moment."""

import re
from dataclasses import dataclass, field

import numpy as np

from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.analysis.select import Filtered
from dumpview.messages import COLON, Text, joined, plural
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.dtypes import Array
from dumpview.model.records import Head, Message, Tensor
from dumpview.output.quantities import short_number

# The argument words, and the writer's progress. Neither says what went wrong.
_ROUTINE = re.compile(
    r"\[AIC_INFO\] args ?\(\d+ to \d+\)|\[Dump\]\[Exception\] (?:(?:begin|end) to load|exception info dump args data)"
)
_MOST_LINES, _MOST_TENSORS, _MOST_WORDS = 8, 24, 12
_LEAST_ZEROS = 16  # in a row, to be worth a word
_NO_REASON = Text(
    "This dump does not hold the reason, the block or the offset. They are in the run's log: give check the log too."
)
_ROLES = {
    "input": Text("the input"),
    "output": Text("the output"),
    "workspace": Text("the workspace"),
    "tiling": Text("the tiling data"),
}


@dataclass
class _CrashDump:
    message: Message
    op_type: str | None
    tensors: dict[str, Text] = field(default_factory=dict)  # in words, by label

    def finding(self, has_report: bool) -> Finding:
        kernel = dict(self.message.details).get("kernel") or self.op_type
        said = [line.strip() for line in self.message.text.splitlines() if line.strip() and not _ROUTINE.search(line)]
        template = "{kernel} crashed on the device" if kernel else "a kernel crashed on the device"
        lines = [joined([Text(template, kernel=kernel), *said[:1]], COLON), *said[1:_MOST_LINES]]
        lines += list(self.tensors.values())[:_MOST_TENSORS]
        if len(said) > _MOST_LINES or len(self.tensors) > _MOST_TENSORS:
            lines.append(Text("Run dumpview parse to see the rest."))
        if not said and not has_report:
            lines.append(_NO_REASON)
        found = finding_at(self.message, "fault", joined(lines, "\n"))
        found.more = {"kernel": kernel}
        return found


class CrashDumps:
    def __init__(self) -> None:
        self._by_source: dict[str, _CrashDump] = {}
        self._op_types: dict[str, str | None] = {}

    def add(self, batch: Filtered) -> None:
        def is_fault(shared: Message) -> bool:
            return ("kind", "fault") in shared.details and batch.selection.is_affected_by(shared)

        for _, record in batch.whole.others:
            if isinstance(record, Head) and record.core is None:
                self._op_types[record.source] = record.op_type
        for message in batch.whole.messages.where(is_fault):
            self._by_source.setdefault(message.source, _CrashDump(message, self._op_types.get(message.source)))
        if self._by_source:
            self._add_tensors(batch.kept.tensors)

    def _add_tensors(self, rows: TensorRows) -> None:
        are_arguments = [one.source in self._by_source and one.core is None for one in rows.shared_fields]
        for row in np.flatnonzero(rows.broadcast(are_arguments)).tolist() if any(are_arguments) else ():
            tensor = rows.record(row)
            self._by_source[tensor.source].tensors[tensor.label or ""] = _in_words(tensor)

    def findings(self, *, has_report: bool) -> list[Finding]:
        """`has_report` says that a core's report was among the inputs."""
        return [dump.finding(has_report) for dump in self._by_source.values()]


def _in_words(tensor: Tensor) -> Text:
    details, data_type = dict(tensor.details), dtypes.named(tensor.data_type)
    name, role = details.get("argument"), details.get("role", "")
    title = tensor.label or ""
    if name:
        title = joined([title, _ROLES.get(role, role) + ("" if name == role else f" {name}")])
    numbers = data_type.numbers(tensor._raw)
    size = plural(len(numbers), "1 byte", "{count:,} bytes")
    if data_type.kind != "bytes":
        parts = [f"{data_type.name} {list(tensor.shape)}" if tensor.shape else data_type.name, _contents(numbers)]
    elif role == "tiling" and len(numbers) and len(numbers) % 8 == 0:
        parts = [size, Text("as 64-bit words {words}", words=_words(numbers))]
    else:
        parts = [Text("{size} of unknown type", size=size)] if numbers.any() else [size, Text("all zero")]
        if tensor.shape:
            parts.append(Text("shape {shape}", shape=list(tensor.shape)))
    return joined([title, joined(parts)], COLON)


def _words(data: Array) -> str:
    words = np.frombuffer(data[: 8 * _MOST_WORDS].tobytes(), "<u8").tolist()
    more = ["..."] if len(data) > 8 * _MOST_WORDS else []
    return ", ".join([*(hex(word) if word >> 32 else str(word) for word in words), *more])


def _contents(numbers: Array) -> Text:
    if not numbers.any():
        return Text("all zero" if len(numbers) else "empty")
    parts, finite = [], np.isfinite(numbers)
    if not finite.all():
        template = "{count:,} NaN or infinite, the first at index {index}"
        parts.append(Text(template, count=int((~finite).sum()), index=int(finite.argmin())))
    if finite.any() and numbers.dtype.kind != "c":
        least, most = (short_number(end(numbers[finite]).item() + 0) for end in (np.min, np.max))
        parts.append(Text("from {least} to {most}", least=least, most=most))
    # In an output, a stretch of zeros is often the part that no core wrote.
    edges = np.flatnonzero(np.diff(numbers == 0, prepend=False, append=False)).reshape(-1, 2)
    start, end = edges[np.diff(edges).argmax()].tolist() if len(edges) else (0, 0)
    if end - start >= _LEAST_ZEROS:
        parts.append(Text("only zeros at indices {first}..{last}", first=start, last=end - 1))
    return joined(parts)
