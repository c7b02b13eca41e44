"""How busy the process kept each of the host's CPUs. A value stands at its interval's start."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dumpview.prof.formats.folder import Folder, integer
from dumpview.prof.sampling.layer import (
    HEADROOM,
    Counters,
    InDatabase,
    InSummary,
    InTimeline,
    Layer,
    Rows,
)
from dumpview.prof.sampling.reading import (
    blocks,
    finite,
    from_rows,
)
from dumpview.prof.sampling.samples import Sample, Samples

_AVERAGE = -1  # in place of a CPU's number
_UTIME, _STIME, _PROCESSOR = 11, 12, 36  # in /proc/PID/stat, counted from the field after the name


class _Thread(NamedTuple):
    ticks: int
    cpu: int


def _parse(line: str) -> tuple[str, float | _Thread]:
    if ")" not in line:
        return "uptime", finite(line.split()[0])
    fields = line.rpartition(")")[2].split()  # from the third on; a thread's name can hold anything
    ticks = integer(fields[_UTIME]) + integer(fields[_STIME])
    return line.split()[0], _Thread(ticks, cpu=integer(fields[_PROCESSOR]))


def _usages(folder: Folder, cpus: int) -> Iterator[tuple[int, int, float]]:
    hertz = folder.info.integer("sysClockFreq")
    for before, block in pairwise(blocks(folder, "host_cpu.data", _parse)):
        now, then, busy = dict(block.entries), dict(before.entries), Counter[int]()
        ticks = (now.pop("uptime", -math.inf) - then.pop("uptime", math.inf)) * hertz
        if block.stamp > before.stamp and ticks > 0:
            for thread in now.keys() & then.keys():
                busy[now[thread].cpu] += now[thread].ticks - then[thread].ticks
            for cpu, used in [*sorted(busy.items()), (_AVERAGE, busy.total() / max(cpus, 1))]:
                yield before.stamp, cpu, round(100 * used / ticks, 6)


def _read(folder: Folder) -> Samples:
    cpus = folder.info.integer("cpuNums")
    return from_rows(_usages(folder, cpus), folder.clock.monotonic, cpu="i8", usage="f8").with_constants(cpus=cpus)


def _counters(sample: Sample) -> Counters:
    return {"CPU Avg" if sample.cpu == _AVERAGE else f"CPU {sample.cpu}": {"Usage(%)": sample.usage}}


def _summary(samples: Samples) -> Rows:
    cpus, is_average = int(samples["cpus"][0]), samples["cpu"] == _AVERAGE
    peak = float(samples["usage"][is_average].max())
    yield cpus, len(np.unique(samples["cpu"][~is_average])), math.ceil(peak / 100 * cpus / HEADROOM)


LAYER = Layer(
    _read,
    InTimeline("CPU Usage", 9, _counters),
    InDatabase(
        "CPU_USAGE(timestampNs NUMERIC, cpuId NUMERIC, usage NUMERIC)",
        lambda sample: None if sample.cpu == _AVERAGE else (sample.cpu, sample.usage),
    ),
    InSummary("host_cpu_usage", "Total Cpu Numbers,Occupied Cpu Numbers,Recommend Cpu Numbers", _summary),
)
