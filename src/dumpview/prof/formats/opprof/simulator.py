"""The folders that `msprof op simulator` writes: for each core, two tables and a trace."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from dumpview.prof.formats.opprof.launch import (
    CUBE,
    MALFORMED,
    VECTOR,
    WAITING,
    Core,
    Instruction,
    Launch,
    Reading,
    SourceLine,
    address,
    number,
    why_malformed,
)
from dumpview.prof.formats.opprof.table import Table
from dumpview.prof.formats.packed import CapturePath

_CORE = re.compile(r"core([0-9]{1,9})(?:\.(cube|vec)core([0-9]))?")
_PIPES = {
    "CUBE": "mac",
    "VECTOR": "vec",
    "VEC": "vec",
    "SCALAR": "scalar",
    "SCALARLDST": "scalar",
    "FLOWCTRL": "scalar",
    "MTE1": "mte1",
    "MTE2": "mte2",
    "MTE3": "mte3",
    "FIXP": "fixpipe",
    "FIXPIPE": "fixpipe",
}
_NO_INSTRUCTIONS = "CACHEMISS"


class _Event(NamedTuple):
    start: float
    end: float
    name: str
    pipe: str


class Activity(NamedTuple):
    start: float
    end: float
    busy: dict[str, float]
    executed: int


def core_named(name: str) -> Core | None:
    """From a name such as `core3.veccore1`."""
    if not (match := _CORE.fullmatch(name)):
        return None
    block, side, index = match.groups()
    return Core(int(block), f"{CUBE if side == 'cube' else VECTOR}{index}" if side else "core")


def _events(records: list[Any], own_core: str | None) -> Iterator[tuple[str, _Event]]:
    pipes = {str(record["pid"]): record["args"]["name"] for record in records if record.get("name") == "process_name"}
    begun: dict[tuple[str, str], list[Any]] = defaultdict(list)
    timed = [record for record in records if record.get("ph") in ("X", "B", "E")]
    for record in sorted(timed, key=lambda record: float(record["ts"])):
        process, lane, time = str(record["pid"]), str(record.get("tid")), number(record["ts"]) or 0.0
        if record["ph"] == "B":
            begun[process, lane].append(record)
            continue
        if record["ph"] == "X":
            first, end = record, time + (number(record.get("dur")) or 0)
        elif begun[process, lane]:
            first, end = begun[process, lane].pop(), time
        else:
            continue
        is_joint = _CORE.fullmatch(process)
        pipe = lane if is_joint else str(pipes.get(process, process))
        yield own_core or process, _Event(float(first["ts"]), end, str(first.get("name")), pipe.upper())


def _union(events: list[_Event]) -> float:
    total, reached = 0.0, -math.inf
    for event in sorted(events):
        total += max(event.end - max(event.start, reached), 0)
        reached = max(reached, event.end)
    return total


def _activity(events: list[_Event]) -> Activity:
    instructions = [event for event in events if event.pipe != _NO_INSTRUCTIONS]
    work: dict[str, list[_Event]] = {}
    for event in instructions:
        if pipe := "vec" if event.pipe.startswith("RVEC") else _PIPES.get(event.pipe):
            work.setdefault(pipe, [])
            if event.name not in WAITING:
                work[pipe].append(event)
    busy = {pipe: _union(alike) for pipe, alike in work.items()}
    return Activity(min(event.start for event in events), max(event.end for event in events), busy, len(instructions))


def activities(trace: Any, own_core: str | None = None) -> dict[str, Activity]:
    """By the core's name in the simulator. `own_core` names it for the trace of one core."""
    events: dict[str, list[_Event]] = defaultdict(list)
    for core, event in _events(trace["traceEvents"], own_core):
        events[core].append(event)
    return {core: _activity(own) for core, own in events.items() if _CORE.fullmatch(core)}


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
