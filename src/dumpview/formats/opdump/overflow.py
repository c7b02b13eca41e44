"""The status records in an overflow report."""

from typing import NamedTuple

from construct import Int32ul, Int64ul, Padding

from dumpview.io.layout import Layout

ADDRESSES = ("pc_start", "para_base", "kernel_code", "src_addr", "dst_addr")
NEW_MAGIC = 0x5A5A5A5A
OLD_SIZE = 2048


class Report(NamedTuple):
    unit: str
    fields: dict[str, int]


class _OldUnit(NamedTuple):
    task_at: int
    status_at: int
    status: Layout


class _NewUnit(NamedTuple):
    name: str
    layout: Layout


def _words(names: str) -> Layout:
    return Layout(*(name / Int64ul for name in names.split()))


_TASK = "model_id stream_id task_id task_type"
OldTask = _words(f"{_TASK} pc_start para_base")
OLD_UNITS = {
    "DHA Atomic Add": _OldUnit(task_at=0, status_at=512, status=_words("status")),
    "L2 Atomic Add": _OldUnit(task_at=128, status_at=768, status=_words("status")),
    "AI Core": _OldUnit(task_at=256, status_at=1024, status=_words("kernel_code block_idx status")),
}
NewHead = Layout("magic" / Int32ul, "version" / Int32ul, "valid" / Int32ul, "unit" / Int32ul, Padding(8))
_CORE = _words(f"{_TASK} context_id thread_id pc_start para_base core_id block_id status")
NEW_UNITS = {
    0: _NewUnit("AIC", _CORE),
    1: _NewUnit("AIV", _CORE),
    2: _NewUnit("AICPU", _words(f"{_TASK} context_id cpu_id thread_id status")),
    3: _NewUnit("SDMA", _words(f"{_TASK} context_id thread_id src_addr dst_addr channel_id status")),
}


def read_reports(data: bytes) -> list[Report] | None:
    """None if the bytes are neither the older nor the newer record."""
    if len(data) >= NewHead.size and (head := NewHead.read(data)).magic == NEW_MAGIC:
        if head.unit not in NEW_UNITS or len(data) < NewHead.size + NEW_UNITS[head.unit].layout.size:
            return None
        unit, layout = NEW_UNITS[head.unit]
        return [Report(unit, {**vars(layout.read(data, NewHead.size)), "valid": head.valid})]
    if len(data) < OLD_SIZE:
        return None
    return [
        Report(unit, {**vars(OldTask.read(data, task_at)), **vars(layout.read(data, status_at))})
        for unit, (task_at, status_at, layout) in OLD_UNITS.items()
    ]


def describe(report: Report) -> str:
    unit, fields = report
    words = (f"{name}={value:#x}" if name in ADDRESSES else f"{name}={value}" for name, value in fields.items())
    return f"overflow report of {unit}: {', '.join(words)}\n"
