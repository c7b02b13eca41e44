"""The status records in an overflow report."""

from construct import Int32ul, Int64ul, Padding

from dumpview.io.layout import Layout

Report = tuple[str, dict[str, int]]  # a unit and its fields
ADDRESSES = ("pc_start", "para_base", "kernel_code", "src_addr", "dst_addr")
NEW_MAGIC = 0x5A5A5A5A
OLD_SIZE = 2048


def _words(names: str) -> Layout:
    return Layout(*(name / Int64ul for name in names.split()))


_TASK = "model_id stream_id task_id task_type"
OldTask = _words(f"{_TASK} pc_start para_base")
# Unit: where its task lies, where its status lies, and what that is.
OLD_UNITS = {
    "DHA Atomic Add": (0, 512, _words("status")),
    "L2 Atomic Add": (128, 768, _words("status")),
    "AI Core": (256, 1024, _words("kernel_code block_idx status")),
}
NewHead = Layout("magic" / Int32ul, "version" / Int32ul, "valid" / Int32ul, "unit" / Int32ul, Padding(8))
_CORE = _words(f"{_TASK} context_id thread_id pc_start para_base core_id block_id status")
NEW_UNITS = {
    0: ("AIC", _CORE),
    1: ("AIV", _CORE),
    2: ("AICPU", _words(f"{_TASK} context_id cpu_id thread_id status")),
    3: ("SDMA", _words(f"{_TASK} context_id thread_id src_addr dst_addr channel_id status")),
}


def read_reports(data: bytes) -> list[Report] | None:
    """None if the bytes are neither the older nor the newer record."""
    if len(data) >= NewHead.size and (head := NewHead.read(data)).magic == NEW_MAGIC:
        if head.unit not in NEW_UNITS or len(data) < NewHead.size + NEW_UNITS[head.unit][1].size:
            return None
        unit, layout = NEW_UNITS[head.unit]
        return [(unit, {**vars(layout.read(data, NewHead.size)), "valid": head.valid})]
    if len(data) < OLD_SIZE:
        return None
    return [
        (unit, {**vars(OldTask.read(data, task_at)), **vars(layout.read(data, status_at))})
        for unit, (task_at, status_at, layout) in OLD_UNITS.items()
    ]


def describe(report: Report) -> str:
    unit, fields = report
    words = (f"{name}={value:#x}" if name in ADDRESSES else f"{name}={value}" for name, value in fields.items())
    return f"overflow report of {unit}: {', '.join(words)}\n"
