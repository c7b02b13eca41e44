"""The folders that `msprof op simulator` writes, one for each core."""

from collections import Counter

import orjson

from dumpview.prof.formats.opprof.launch import Instruction, Launch, SourceLine
from dumpview.prof.formats.opprof.table import Table
from dumpview.prof.formats.opprof.traces import Activity, activities, core_named
from dumpview.prof.formats.opprof.values import MALFORMED, Reading, address, why_malformed
from dumpview.prof.formats.packed import CapturePath


def read_instructions(path: CapturePath, core: str, reading: Reading) -> None:
    for row in Table(path, reading, ("call_count",)).rows(may_be_empty=True):
        calls, cycles = row.number("call_count"), row.number("cycles")
        try:
            where = address(row.text("addr"))
        except ValueError as error:
            row.problem(str(error))
            continue
        if cycles is not None:
            name, pipe, time = row.text("instr"), row.text("pipe"), row.number("running_time(us)")
            reading.launch.instructions.append(Instruction(core, where, name, pipe, int(calls or 0), int(cycles), time))


def read_lines(path: CapturePath, core: str, reading: Reading) -> None:
    for row in Table(path, reading, ("call_count",)).rows(may_be_empty=True):
        if (cycles := row.number("cycles")) is not None:
            calls, time = int(row.number("call_count") or 0), row.number("running_time(us)")
            reading.launch.lines.append(SourceLine(core, row.text("code"), calls, int(cycles), time))
    reading.launch.lacks_debug_info = not reading.launch.lines and not reading.launch.damaged


def read_trace(path: CapturePath, own_core: str | None, reading: Reading) -> dict[str, Activity]:
    if (data := reading.read(path)) is None:
        return {}
    try:
        return activities(orjson.loads(data.removeprefix(b"\xef\xbb\xbf")), own_core)
    except MALFORMED as error:
        reading.problem(path, f"this trace is left out: {why_malformed(error)}")
        return {}


def set_cores(launch: Launch, names: set[str], traced: dict[str, Activity]) -> None:
    """The launch has a duration only if every core has a trace."""
    executed: Counter[str] = Counter()
    for instruction in launch.instructions:
        executed[instruction.core] += instruction.calls
    for name in names | traced.keys():
        if core := core_named(name):
            core.executed = executed.get(core.name)
            if activity := traced.get(name):
                core.time, core.busy = activity.end - activity.start, activity.busy
                core.executed = core.executed or activity.executed
            launch.cores.append(core)
    launch.cores.sort(key=lambda core: (core.block, core.unit))
    if traced and names <= traced.keys():
        launch.duration = max(one.end for one in traced.values()) - min(one.start for one in traced.values())
