"""What `msprof op` and its simulator write. Launches are found by their files, whatever the folders are called."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from dumpview.io.text import decode_file
from dumpview.model.errors import InputError
from dumpview.prof.formats.notices import Report
from dumpview.prof.formats.opprof import device, simulator
from dumpview.prof.formats.opprof.device import METRICS, read_notes, read_tables
from dumpview.prof.formats.opprof.launch import Launch, Reading
from dumpview.prof.formats.opprof.simulator import Activity, core_named
from dumpview.prof.formats.opprof.visualize import read_visualize_data, starts_block
from dumpview.prof.formats.packed import CapturePath, Walk, entries_of

VISUALIZE_DATA, TRACE = "visualize_data.bin", "trace.json"
METRIC_FILE = re.compile(rf"({'|'.join(METRICS)})(_[0-9]+)?\.csv")
CORE_FILE = re.compile(r"(core[0-9]{1,9}(?:\.(?:cube|vec)core[0-9])?)_(instr|code)_exe(?:_[0-9]+)?\.csv")
_SHARED_FACTS = ("name", "op_type", "chip", "device", "duration", "block_dim", "mix_block_dim", "clock", "rated_clock")


def _launch_in_visualize_data(path: CapturePath, report: Report) -> Launch:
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


def _device_launches(folder: CapturePath, files: list[CapturePath], report: Report) -> list[Launch]:
    launches, sets = [], _metric_sets(files)
    for metrics in sets:
        reading = Reading(Launch(path=str(folder if len(sets) == 1 else next(iter(metrics.values())))), report)
        read_notes(folder, reading)
        read_tables(metrics, reading)
        launches.append(reading.launch)
    if (folder / VISUALIZE_DATA).is_file():
        other = _launch_in_visualize_data(folder / VISUALIZE_DATA, report)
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


def _simulated_launch(folder: CapturePath, files: list[CapturePath], report: Report) -> Launch:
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


_HEAD_SIZE = 4096
# How a file that was renamed is known. op_summary has many of the same columns, but an `Op Name` beside them.
_HEADERS = {
    device.BASIC: r"^\W*op name\W+op type\W+task duration",
    device.PIPE_USE: r"^\W*(block_id|aic_time).*ai[cv]_scalar_(ratio|time)",
    device.CONFLICTS: r"^\W*(block_id|aic_time).*_cflt_ratio",
    device.MEMORY: r"^\W*(block_id|aic_time).*main_mem_read_bw",
    "ArithmeticUtilization": r"^\W*block_id\W+sub_block_id",  # of the others, only the cores' times are used
}
_SIMULATOR_HEADERS = {
    r"^\W*instr\W+addr\W+pipe": simulator.read_instructions,
    r"^\W*code\W+call_count": simulator.read_lines,
}


@contextmanager
def _unless_unreadable(report: Report) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        report("problem", f"{error}, so any launches in it are left out")


def _files_of(folder: CapturePath, report: Report) -> list[CapturePath]:
    with _unless_unreadable(report):
        return entries_of(folder)[0]
    return []


def _is_simulated(folder: CapturePath, files: list[CapturePath], core_files: list[CapturePath]) -> bool:
    if any(CORE_FILE.fullmatch(file.name) for file in files + core_files):
        return True
    # A device writes a trace.json too, and visualize_data.bin tells more than traces alone.
    traces = core_files + files if folder.name == "simulator" or core_named(folder.name) else core_files
    return any(file.name == TRACE for file in traces) and folder / VISUALIZE_DATA not in files


def _in_folder(folder: CapturePath, report: Report, walk: Walk, depth: int = 0) -> Iterator[Launch]:
    with _unless_unreadable(report):
        if depth and not walk.enters(folder, depth):
            return
        files, folders = entries_of(folder)
        of_cores = [inner for inner in folders if core_named(inner.name)]
        core_files = [file for inner in of_cores for file in _files_of(inner, report)]
        if is_simulated := _is_simulated(folder, files, core_files):
            yield _simulated_launch(folder, files + core_files, report)
            folders = [inner for inner in folders if inner not in of_cores]
        if not is_simulated or any(METRIC_FILE.fullmatch(file.name) for file in files):
            yield from _device_launches(folder, files, report)
        for inner in folders:
            yield from _in_folder(inner, report, walk, depth + 1)


def _by_content(path: CapturePath, head: bytes, report: Report) -> Launch | None:
    text = decode_file(head).lower()
    reading = Reading(Launch(path=str(path)), report)
    for metric, header in _HEADERS.items():
        if re.search(header, text, re.M):
            device.read_tables({metric: path}, reading)
            return reading.launch
    for header, read in _SIMULATOR_HEADERS.items():
        if re.search(header, text, re.M):
            reading.launch.simulated = True
            read(path, "0.core", reading)
            simulator.set_cores(reading.launch, {"core0"}, {})
            return reading.launch
    if re.search(r'"profilingtype": *"op"', text):
        reading.launch.simulated = True
        own_core = path.parent.name if core_named(path.parent.name) else None
        traced = simulator.read_trace(path, own_core, reading)
        if not traced and not reading.launch.damaged:
            traced = simulator.read_trace(path, "core0", reading)
        simulator.set_cores(reading.launch, set(), traced)
        return reading.launch
    return None


def _in_file(path: CapturePath, report: Report) -> list[Launch]:
    """A CSV file under its own name stands for its launch, so the files beside it are read as well."""
    if METRIC_FILE.fullmatch(path.name):
        beside = _device_launches(path.parent, _files_of(path.parent, report), report)
        return [launch for launch in beside if str(path) in launch.files]
    if CORE_FILE.fullmatch(path.name):
        return [_simulated_launch(path.parent, _files_of(path.parent, report), report)]
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_SIZE)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if starts_block(head) or path.name == VISUALIZE_DATA:
        return [_launch_in_visualize_data(path, report)]
    launch = _by_content(path, head, report)
    return [launch] if launch else []


def _is_measured(launch: Launch, report: Report) -> bool:
    if launch.duration or launch.least_duration or (launch.cores and (launch.simulated or launch.damaged)):
        return True
    if not launch.damaged and not launch.simulated:
        report("problem", f"{launch.path}: the run of msprof op failed, as it measured no time; look at its log")
    return False


def find_launches(top: CapturePath, report: Report) -> list[Launch]:
    """Those in a folder at any depth, or that of a lone file, in the natural order of their paths.

    Damage is reported as a `problem`. A launch of which nothing could be read is left out.
    """
    launches: list[Launch] = []
    if top.is_dir():
        launches += _in_folder(top, report, Walk(top))
    elif top.is_file():
        launches += _in_file(top, report)
    return [launch for launch in launches if _is_measured(launch, report)]
