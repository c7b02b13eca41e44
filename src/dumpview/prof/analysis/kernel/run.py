"""Launches of `msprof op` as a run that can be compared with another."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.prof.formats.opprof.launch import PIPES, PREFIXES, Launch
from dumpview.prof.runs import MSPROF_OP, SIMULATOR, DeviceRun, Launches, OperatorKind, Run

_SYMBOL = re.compile(
    r"(?P<base>.+?)(?:_[0-9a-f]{32}(?:_high_performance|_high_precision)?(?P<key>_[0-9]+)?)?(?:_mix_ai[cv])?", re.S
)
_ENGINES = {"vector": "AI_VECTOR_CORE", "cube": "AI_CORE", "aicore": "AI_CORE", "mix": "MIX_AIC"}
_UNNAMED = "kernel"


def plain_names(launches: Sequence[Launch]) -> list[str]:
    """Without the hash, which changes with each build, and without the tiling key unless a kernel ran with several."""
    symbols = [match for launch in launches if (match := _SYMBOL.fullmatch(launch.name or _UNNAMED))]
    keys: dict[str, set[str | None]] = defaultdict(set)
    for symbol in symbols:
        keys[symbol["base"]].add(symbol["key"])
    return [one["base"] + (one["key"] or "") if len(keys[one["base"]]) > 1 else one["base"] for one in symbols]


def _engine(launch: Launch) -> str:
    if (launch.name or "").endswith("_mix_aiv"):
        return "MIX_AIV"
    sides = {core.side for core in launch.cores}
    op_type = launch.op_type or (sides.pop() if len(sides) == 1 else "mix")
    return _ENGINES.get(op_type.lower(), "AI_CORE")


def _pipe_shares(launch: Launch) -> dict[str, float]:
    """As in op_summary: a pipe's time on all cores of a side, over the time of those cores."""
    shares = {}
    for side, prefix in PREFIXES.items():
        cores = [core for core in launch.cores if core.side == side and core.busy]
        total = sum(core.time or 0 for core in cores)
        for pipe in PIPES:
            if total and any(pipe in core.busy for core in cores):
                shares[f"{prefix}_{pipe}"] = sum(core.busy.get(pipe, 0) for core in cores) / total
    return shares


def _core_times(launch: Launch) -> dict[str, float]:
    """The slowest core of each side, in nanoseconds."""
    times: dict[str, float] = {}
    for core in launch.cores:
        if core.time is not None:
            times[PREFIXES[core.side]] = max(times.get(PREFIXES[core.side], 0), 1000 * core.time)
    return times


def _columns(rows: list[dict[str, float]]) -> dict[str, Array]:
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: np.array([row.get(key, math.nan) for row in rows]) for key in keys}


def _best_duration(launch: Launch) -> float | None:
    return launch.least_duration if launch.duration is None else launch.duration


def _device_run(number: int | None, named: list[tuple[str, Launch]]) -> DeviceRun:
    launches = [launch for _, launch in named]
    each = [OperatorKind(name, None, _engine(launch), None, None) for name, launch in named]
    indices = {kind: index for index, kind in enumerate(dict.fromkeys(each))}
    piece = Launches(
        kind=np.array([indices[kind] for kind in each]),
        start=None,
        duration=np.array([round(1000 * (_best_duration(launch) or 0)) for launch in launches], np.int64),
        pipes=_columns([_pipe_shares(launch) for launch in launches]),
        core_times=_columns([_core_times(launch) for launch in launches]),
    )
    chip = next((launch.chip for launch in launches if launch.chip), None)
    return DeviceRun(number=number, chip=chip, kinds=list(indices), launches=lambda: iter([piece]))


def _profiler(launches: Sequence[Launch]) -> str:
    profiler = SIMULATOR if any(launch.simulated for launch in launches) else MSPROF_OP
    return (
        profiler if all(launch.duration is not None for launch in launches) else f"{profiler} without the task's time"
    )


def _read_from(launches: Sequence[Launch]) -> str:
    simulated = sum(launch.simulated for launch in launches)
    text = "a profile of msprof op"
    if simulated:
        text += ", simulated" if simulated == len(launches) else ", partly simulated"
    if any(launch.duration is None for launch in launches):
        text += ", with times that are only lower limits"
    return text


def run_of_launches(launches: Sequence[Launch], path: str | None = None) -> Run:
    """A launch that tells no time at all is left out. `path` is by default the folder that holds them all."""
    by_device: dict[int | None, list[tuple[str, Launch]]] = defaultdict(list)
    for name, launch in zip(plain_names(launches), launches, strict=True):
        if _best_duration(launch) is not None:
            by_device[launch.device].append((name, launch))
    if path is None:
        paths = [launch.path for launch in launches]
        alike = len({os.path.isabs(one) for one in paths}) == 1
        path = (os.path.commonpath(paths) if alike else "") or os.curdir
    numbers = sorted(by_device, key=lambda number: -1 if number is None else number)
    devices = [_device_run(number, by_device[number]) for number in numbers]
    return Run(path=path, read_from=_read_from(launches), profiler=_profiler(launches), rank=None, devices=devices)
