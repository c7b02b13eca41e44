"""Putting the files of one folder together as launches."""

import math
import re
from collections import defaultdict

from dumpview.prof.formats.opprof import simulator
from dumpview.prof.formats.opprof.device import METRICS, read_notes, read_tables
from dumpview.prof.formats.opprof.launch import Launch
from dumpview.prof.formats.opprof.traces import Activity, core_named
from dumpview.prof.formats.opprof.values import Reading, Report
from dumpview.prof.formats.opprof.visualize import read_visualize_data
from dumpview.prof.formats.packed import CapturePath

VISUALIZE_DATA, TRACE = "visualize_data.bin", "trace.json"
METRIC_FILE = re.compile(rf"({'|'.join(METRICS)})(_[0-9]+)?\.csv")
CORE_FILE = re.compile(r"(core[0-9]{1,9}(?:\.(?:cube|vec)core[0-9])?)_(instr|code)_exe(?:_[0-9]+)?\.csv")
_SHARED_FACTS = ("name", "op_type", "chip", "device", "duration", "block_dim", "mix_block_dim", "clock", "rated_clock")


def launch_in_visualize_data(path: CapturePath, report: Report) -> Launch:
    launch = Launch(path=str(path))
    read_visualize_data(path, Reading(launch, report))
    return launch


def _is_same(launch: Launch, other: Launch) -> bool:
    if launch.name and other.name and launch.name != other.name:
        return False
    if launch.duration and other.duration and not math.isclose(launch.duration, other.duration, rel_tol=0.01):
        return False
    return not other.simulated


def _complete(launch: Launch, other: Launch) -> None:
    """Takes from visualize_data.bin what the CSV files do not tell."""
    for fact in _SHARED_FACTS:
        if getattr(launch, fact) is None:
            setattr(launch, fact, getattr(other, fact))
    launch.roofline, launch.advice = other.roofline, other.advice
    launch.files += other.files
    launch.damaged |= other.damaged
    cores = {core.name: core for core in launch.cores}
    for spare in other.cores:
        core = cores.setdefault(spare.name, spare)
        core.time = spare.time if core.time is None else core.time
        core.busy = core.busy or spare.busy
        if core.stalled is None:
            core.stalled, core.stall_causes = spare.stalled, spare.stall_causes
    launch.cores = sorted(cores.values(), key=lambda core: (core.block, core.unit))


def _metric_sets(files: list[CapturePath]) -> list[dict[str, CapturePath]]:
    """One set, unless the files of several launches were copied together; their stamps then tell them apart."""
    by_stamp: dict[str, dict[str, CapturePath]] = defaultdict(dict)
    for file in files:
        if match := METRIC_FILE.fullmatch(file.name):
            by_stamp[match[2] or ""][match[1]] = file
    sets: list[dict[str, CapturePath]] = []
    for stamp in sorted(by_stamp):
        if not sets or sets[-1].keys() & by_stamp[stamp].keys():
            sets.append({})
        sets[-1].update(by_stamp[stamp])
    return sets


def device_launches(folder: CapturePath, files: list[CapturePath], report: Report) -> list[Launch]:
    launches, sets = [], _metric_sets(files)
    for metrics in sets:
        reading = Reading(Launch(path=str(folder if len(sets) == 1 else next(iter(metrics.values())))), report)
        read_notes(folder, reading)
        read_tables(metrics, reading)
        launches.append(reading.launch)
    if (folder / VISUALIZE_DATA).is_file():
        other = launch_in_visualize_data(folder / VISUALIZE_DATA, report)
        if same := [launch for launch in launches if _is_same(launch, other)]:
            _complete(same[0], other)
        else:
            launches.append(other)
    return launches


def _name_simulated(folder: CapturePath, reading: Reading) -> None:
    if folder.name == "simulator":
        read_notes(folder.parent, reading)
        if folder.parent.name.isdecimal() and folder.parent.parent.parent.name.startswith(("OPPROF_", "device")):
            reading.launch.name = reading.launch.name or folder.parent.parent.name


def simulated_launch(folder: CapturePath, files: list[CapturePath], report: Report) -> Launch:
    """`files` are those in the folder and in its cores' folders."""
    reading = Reading(Launch(path=str(folder), simulated=True), report)
    _name_simulated(folder, reading)
    names: set[str] = set()
    traced: dict[str, Activity] = {}
    for file in files:
        if (match := CORE_FILE.fullmatch(file.name)) and (core := core_named(match[1])):
            names.add(match[1])
            read = simulator.read_instructions if match[2] == "instr" else simulator.read_lines
            read(file, core.name, reading)
        elif file.name == TRACE and core_named(file.parent.name):
            names.add(file.parent.name)
            traced |= simulator.read_trace(file, file.parent.name, reading)
    # The joint trace repeats the others, and is large.
    if (not names or names - traced.keys()) and folder / TRACE in files and not core_named(folder.name):
        traced = simulator.read_trace(folder / TRACE, None, reading) | traced
    simulator.set_cores(reading.launch, names, traced)
    if folder / VISUALIZE_DATA in files:  # it repeats the other files, so it needs no reading, here or on its own
        reading.launch.files.append(str(folder / VISUALIZE_DATA))
    return reading.launch
