"""With plog sent to the console, the runtime prints each record twice. Only the first copy is kept."""

from collections import deque
from operator import itemgetter
from typing import NamedTuple

from dumpview.formats.log.clean_tensors import CleanTensors, GapLines, TakenRows
from dumpview.model.records import Head, Message, Record, Tensor, Timestamp

_MAX_UNMATCHED = 64


class _CleanRow(NamedTuple):
    """Becomes a record only if plog does print one."""

    tensors: CleanTensors
    row: int
    taken: TakenRows


def _same(first: object, second: Record) -> bool:
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        alike = (first.core, first.desc, first.addr) == (second.core, second.desc, second.addr)
        return alike and (not (first.complete and second.complete) or first._raw.tobytes() == second._raw.tobytes())
    if isinstance(first, Message) and isinstance(second, Message):
        return first.text.strip() == second.text.strip()
    if isinstance(first, str) and isinstance(second, Message):  # a plain line between clean tensors
        return first.strip() == second.text.strip()
    if isinstance(first, Timestamp) and isinstance(second, Timestamp):
        return (first.desc, first.cycle) == (second.desc, second.cycle)
    if isinstance(first, Head) and isinstance(second, Head):
        return (first.core, first.block_remain_len) == (second.core, second.block_remain_len)
    return False


class CopyFilter:
    def __init__(self) -> None:
        # The latest records of each side whose copy has not come.
        self._console: deque[Record | _CleanRow | str] = deque(maxlen=_MAX_UNMATCHED)
        self._plog: deque[Record | _CleanRow | str] = deque(maxlen=_MAX_UNMATCHED)
        self._copying_pids: set[str | None] = set()

    @property
    def awaits_tensor(self) -> bool:
        """Whether a tensor on the console could be a copy."""
        return bool(self._plog) and any(isinstance(record, Tensor) for record in self._plog)

    @property
    def awaits_copy(self) -> bool:
        """Whether any record on the console could be one."""
        return bool(self._plog)

    def remember_clean_tensors(self, tensors: CleanTensors, taken: TakenRows, lines: GapLines | None) -> None:
        rows = [_CleanRow(tensors, row, taken) for row in taken.rows[-_MAX_UNMATCHED:]]
        if not lines:
            self._console.extend(rows)
            return
        by_line: list[tuple[int, _CleanRow | str]] = [(int(tensors.first_lines[one.row]), one) for one in rows]
        by_line += zip(lines.numbers[-_MAX_UNMATCHED:].tolist(), lines.texts[-_MAX_UNMATCHED:], strict=True)
        self._console.extend(latest for _, latest in sorted(by_line, key=itemgetter(0)))

    def is_copy(self, record: Record, plog_pid: str | None) -> bool:
        own, other = (self._plog, self._console) if plog_pid else (self._console, self._plog)
        for index, earlier in enumerate(other):
            if isinstance(earlier, _CleanRow) and isinstance(record, Tensor):
                earlier = other[index] = earlier.tensors.record(earlier.row, earlier.taken)
            if _same(earlier, record):
                del other[index]
                self._copying_pids.add(plog_pid)
                return True
        if plog_pid and record.type == "print" and plog_pid in self._copying_pids:
            return True  # the two copies of a long or multi-line printf are cut differently
        own.append(record)
        return False
