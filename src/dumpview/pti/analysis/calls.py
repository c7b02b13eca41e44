"""Each callback's exit paired with its enter. msPTI gives them no id, so a stack is kept for each thread."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from dumpview.model.columns import Ints, opens_run, stable_order
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, pieces, row_type
from dumpview.pti.formats import schemas
from dumpview.pti.formats.process import Table

LOST = -2  # in place of the exit of a call that must have returned, since one around it has
_LEVELS_AT_ONCE = 4  # of nesting; calls around deeper ones are paired one by one


class Entered(NamedTuple):
    row: int
    function: int  # its domain and id in one number
    row_before: int  # the record before it on its thread, or NO_ROW


class Calls:
    """Of all the callback records of one process, so that no filter can part an exit from its enter."""

    def __init__(self, table: Table) -> None:
        # An enter's exit and an exit's enter; or NO_ROW, or LOST.
        self.partners: Array = np.full(len(table["at"]), NO_ROW, row_type(len(table["at"])))
        self.stacks: dict[int, list[Entered]] = defaultdict(list)  # the open calls by thread, outermost first
        self.last_rows: dict[int, int] = {}  # by thread
        self._open: Counter[tuple[int, int]] = Counter()  # by thread and function
        for block in pieces(len(table["at"])):
            self._pair(table, block.start + stable_order(table["threadId"][block]))

    def _pair(self, table: Table, rows: Ints) -> None:
        """The rows come thread by thread."""
        thread, enters = table["threadId"][rows], table["callbackSite"][rows] == schemas.ENTER
        function = table["domain"][rows].astype(np.int64) << 32 | table["cbid"][rows]
        before = self._rows_before(rows, thread)
        for _ in range(_LEVELS_AT_ONCE):
            alike = (thread[:-1] == thread[1:]) & (function[:-1] == function[1:])
            innermost = np.flatnonzero(enters[:-1] & ~enters[1:] & alike)
            self.partners[rows[innermost]], self.partners[rows[innermost + 1]] = rows[innermost + 1], rows[innermost]
            left = np.ones(len(rows), bool)
            left[innermost] = left[innermost + 1] = False
            rows, thread, enters, function, before = (one[left] for one in (rows, thread, enters, function, before))
        records = map(Entered, rows.tolist(), function.tolist(), before.tolist())
        for record, thread_id, is_enter in zip(records, thread.tolist(), enters.tolist(), strict=True):
            if is_enter:
                self.stacks[thread_id].append(record)
                self._open[thread_id, record.function] += 1
            elif self._open[thread_id, record.function]:
                self._leave(thread_id, record.function, record.row)

    def _rows_before(self, rows: Ints, thread: Array) -> Ints:
        firsts = np.flatnonzero(opens_run(thread))
        threads, before = thread[firsts].tolist(), np.roll(rows, 1)
        before[firsts] = [self.last_rows.get(thread_id, NO_ROW) for thread_id in threads]
        self.last_rows.update(zip(threads, rows[np.append(firsts[1:], len(rows)) - 1].tolist(), strict=True))
        return before

    def _leave(self, thread_id: int, function: int, row: int) -> None:
        while True:
            entered = self.stacks[thread_id].pop()
            self._open[thread_id, entered.function] -= 1
            if entered.function == function:
                self.partners[entered.row], self.partners[row] = row, entered.row
                return
            self.partners[entered.row] = LOST
