"""The devices of a table of operators. Their starts are kept only if the gaps between them are idle time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dumpview.model.names import counted
from dumpview.prof.formats.codes import KERNEL_ENGINES, NA
from dumpview.prof.formats.exported.operators import OperatorTable
from dumpview.prof.formats.exported.rows import NO_DEVICE, Rows, by_device, device_run, ends, sort_by_start
from dumpview.prof.formats.exported.siblings import Tasks
from dumpview.prof.runs import COMMUNICATION, DeviceRun, OperatorKind, is_housekeeping

Say = Callable[[str, str], None]  # called with a level and a message about the table
_FIFTEEN_DIGITS = 10_000  # ns: what a spreadsheet leaves of a time in microseconds since 1970
_MOST_ROUNDING = 0.05  # of the span, summed over the launches
_VENDORS_ERROR = 1000  # ns; it takes its waits from doubles
_ON_A_CORE = {name for pair in KERNEL_ENGINES.items() for name in pair if "CPU" not in name}
_NO_IDLE_TIME = "so idle time is unknown"


def _time_step(table: OperatorTable) -> int:
    if table.starts_are_text or "start" not in table.rows:
        return 1
    divisor = int(np.gcd.reduce(table.rows["start"]))
    step = max(10**power for power in range(19) if divisor % 10**power == 0)
    if step < _VENDORS_ERROR:
        return 250 if divisor % 50 == 0 else 1  # a double's
    # A few more zeros than a spreadsheet writes are chance.
    return step if table.starts_have_exponent or step > 1000 * _FIFTEEN_DIGITS else min(step, _FIFTEEN_DIGITS)


def _is_too_coarse(rows: Rows, step: int) -> bool:
    span = ends(rows).max() - rows["start"][0]
    return step > _FIFTEEN_DIGITS or (step >= _VENDORS_ERROR and step * len(rows["start"]) > _MOST_ROUNDING * span)


def _holes(rows: Rows, kinds: list[OperatorKind], step: int) -> int:
    """In how many places rows are missing: a row's wait is the time since the row that stood before it."""
    gaps = rows["start"][1:] - np.maximum.accumulate(ends(rows))[:-1]
    waits = rows["wait"][1:]
    # Older exporters count the waits of each stream, and of the collectives, apart.
    may_be_first = (waits == 0) & (np.diff(rows["stream"]) != 0)
    is_collective = np.array([kind.engine == COMMUNICATION for kind in kinds])[rows["kind"][1:]]
    return int(((gaps > waits + _VENDORS_ERROR + 2 * step) & ~may_be_first & ~is_collective).sum())


def _check_starts(rows: Rows, table: OperatorTable, step: int, say: Say) -> None:
    sort_by_start(rows)
    rounded = f"a spreadsheet has rounded the start times to {step / 1000:,.0f} us"
    if _is_too_coarse(rows, step):
        order = ", and the rows are taken to be in the order of the launches" if step > _FIFTEEN_DIGITS else ""
        say("warning", f"{rounded}, {_NO_IDLE_TIME}{order}")
        del rows["start"]
    elif (holes := _holes(rows, table.kinds, step)) > table.bad_rows:
        shown = f"the waits show that rows are missing in {counted(holes, 'place')}, as after filtering"
        say("warning", f"{shown}, {_NO_IDLE_TIME}")
        del rows["start"]
    elif holes:
        say("warning", "the time of the rows that were left out counts as idle")
    elif step >= _VENDORS_ERROR:
        say("warning", f"{rounded}, so idle time is rough")


def _name_engines(rows: Rows, kinds: list[OperatorKind], tasks: Rows, types: list[str]) -> None:
    """At level 0 only the table of tasks says what an operator ran on."""
    is_unknown = np.array([kind.engine == NA for kind in kinds])[rows["kind"]]
    places = tasks["start"].searchsorted(rows["start"]).clip(max=len(tasks["start"]) - 1)
    is_same = (tasks["start"][places] == rows["start"]) & (abs(tasks["duration"][places] - rows["duration"]) <= 1)
    found = np.flatnonzero(is_unknown & is_same)
    pairs = rows["kind"][found].astype(np.int64) * len(types) + tasks["type"][places[found]]
    distinct, inverse = np.unique(pairs, return_inverse=True)
    rows["kind"][found] = len(kinds) + inverse
    kinds += [kinds[pair // len(types)]._replace(engine=types[pair % len(types)]) for pair in distinct.tolist()]


def _check_ends(rows: Rows, tasks: Rows, types: list[str], step: int, say: Say) -> None:
    """Say if the table of tasks has kernels before or after all the operators."""
    first, last = rows["start"][0] - _VENDORS_ERROR - step, ends(rows).max() + step
    is_programs = np.array([not is_housekeeping(name) for name in types])[tasks["type"]]
    starts, task_ends = tasks["start"][is_programs], ends(tasks)[is_programs]
    if not ((starts <= last) & (task_ends >= first)).any():
        say("warning", "the task_time beside it is of another time, and is not used")
        return
    kernels = tasks["start"][np.array([name in _ON_A_CORE for name in types])[tasks["type"]]]
    if later := int((kernels > last).sum()):
        say("problem", f"it is cut or filtered: task_time has {counted(later, 'kernel')} after its last row")
    if earlier := int((kernels < first).sum()):
        say("warning", f"it is filtered: task_time has {counted(earlier, 'kernel')} before its first row")


def of_device(found: dict[int, Rows], number: int | None) -> Rows | None:
    """JSON names no device, which is no loss if there is only one."""
    if number in found:
        return found[number]
    has_no_number = number in (None, NO_DEVICE) or NO_DEVICE in found
    return next(iter(found.values())) if has_no_number and len(found) == 1 else None


def devices_of(table: OperatorTable, tasks: Tasks | None, say: Say) -> list[DeviceRun]:
    step, devices = _time_step(table), []
    for number, rows in by_device(table.rows).items():
        if "start" in rows:
            _check_starts(rows, table, step, say)
        if tasks and "start" in rows and (own := of_device(tasks.by_device, number)):
            _check_ends(rows, own, tasks.types, step, say)
            _name_engines(rows, table.kinds, own, tasks.types)
        devices.append(replace(device_run(number, rows, table.kinds), time_step=step))
    return devices
