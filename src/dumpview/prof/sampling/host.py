"""The host's use of its CPUs, memory, network and disk."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dumpview.prof.formats.folder import Folder, integer
from dumpview.prof.sampling.layer import (
    HEADROOM,
    KB,
    Counters,
    InDatabase,
    InSummary,
    InTimeline,
    Layer,
    Rows,
    Sample,
    Samples,
    from_rows,
    peak_and_recommended,
    usage_counter,
)

_AVERAGE = -1  # in place of a CPU's number
_UTIME, _STIME, _PROCESSOR = 11, 12, 36  # in /proc/PID/stat, counted from the field after the name


class Block(NamedTuple):
    stamp: int  # the host's monotonic ns
    entries: list[Any]


def blocks(folder: Folder, kind: str, parse: Callable[[str], Any], opener: str = "time") -> Iterator[Block]:
    """A line with the time, and what `parse` makes of the lines below it."""
    block: Block | None = None

    def add(line: str) -> Block | None:
        """The block that this line ends."""
        nonlocal block
        if line.split()[0] == opener:
            ended, block = block, Block(integer(line.split()[1]), [])
            return ended
        if (entry := parse(line)) is not None:
            if block is None:
                raise ValueError(line)
            block.entries.append(entry)
        return None

    yield from folder.lines(kind, add)
    if block is not None:
        yield block


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)) or abs(number) > 1e18:
        raise ValueError(text)
    return number


class _Thread(NamedTuple):
    ticks: int
    cpu: int


def _parse_cpu(line: str) -> tuple[str, float | _Thread]:
    if ")" not in line:
        return "uptime", _finite(line.split()[0])
    fields = line.rpartition(")")[2].split()  # from the third on; a thread's name can hold anything
    ticks = integer(fields[_UTIME]) + integer(fields[_STIME])
    return line.split()[0], _Thread(ticks, cpu=integer(fields[_PROCESSOR]))


def _cpu_usages(folder: Folder, cpus: int) -> Iterator[tuple[int, int, float]]:
    hertz = folder.info.integer("sysClockFreq")
    for before, block in pairwise(blocks(folder, "host_cpu.data", _parse_cpu)):
        now, then, busy = dict(block.entries), dict(before.entries), Counter[int]()
        ticks = (now.pop("uptime", -math.inf) - then.pop("uptime", math.inf)) * hertz
        if block.stamp > before.stamp and ticks > 0:
            for thread in now.keys() & then.keys():
                busy[now[thread].cpu] += now[thread].ticks - then[thread].ticks
            for cpu, used in [*sorted(busy.items()), (_AVERAGE, busy.total() / max(cpus, 1))]:
                yield before.stamp, cpu, round(100 * used / ticks, 6)


def _read_cpu(folder: Folder) -> Samples:
    """How busy the process kept each of the host's CPUs. A value stands at its interval's start."""
    cpus = folder.info.integer("cpuNums")
    return from_rows(_cpu_usages(folder, cpus), folder.clock.monotonic, cpu="i8", usage="f8").with_constants(cpus=cpus)


def _cpu_counters(sample: Sample) -> Counters:
    return {"CPU Avg" if sample.cpu == _AVERAGE else f"CPU {sample.cpu}": {"Usage(%)": sample.usage}}


def _cpu_summary(samples: Samples) -> Rows:
    cpus, is_average = int(samples["cpus"][0]), samples["cpu"] == _AVERAGE
    peak = float(samples["usage"][is_average].max())
    yield cpus, len(np.unique(samples["cpu"][~is_average])), math.ceil(peak / 100 * cpus / HEADROOM)


CPU_USAGE = Layer(
    _read_cpu,
    InTimeline("CPU Usage", 9, _cpu_counters),
    InDatabase(
        "CPU_USAGE(timestampNs NUMERIC, cpuId NUMERIC, usage NUMERIC)",
        lambda sample: None if sample.cpu == _AVERAGE else (sample.cpu, sample.usage),
    ),
    InSummary("host_cpu_usage", "Total Cpu Numbers,Occupied Cpu Numbers,Recommend Cpu Numbers", _cpu_summary),
)


_PAGE = 4096


def _parse_memory(line: str) -> tuple[int, int]:
    stamp, _, resident = map(integer, line.split()[:3])
    return stamp, resident * _PAGE


def _read_memory(folder: Folder) -> Samples | None:
    """The host memory that the process had resident. A value stands at its interval's start."""
    lines = from_rows(folder.lines("host_mem.data", _parse_memory), folder.clock.monotonic, used="f8")
    if not (total_kb := folder.info.integer("memoryTotal")):
        return None
    used = lines["used"][1:]
    samples = Samples(lines.time[:-1], used=used, usage=100 * used / float(total_kb * KB))
    return samples.take(np.diff(lines.time) > 0).with_constants(total_kb=total_kb)


def _memory_summary(samples: Samples) -> Rows:
    yield int(samples["total_kb"][0]), *peak_and_recommended(samples["used"])


MEMORY_USAGE = Layer(
    _read_memory,
    usage_counter("Memory Usage", 10),
    InDatabase("HOST_MEM_USAGE(timestampNs NUMERIC, usage NUMERIC)", lambda sample: (sample.usage,)),
    InSummary("host_mem_usage", "Total Memory(KB),Peak Used Memory(KB),Recommend Memory(KB)", _memory_summary),
)


_MEGABIT = 125_000


def _parse_network(line: str) -> tuple[str, int] | None:
    """A card of /proc/net/dev, and the bytes that it has received and sent."""
    name, _, rest = line.partition(":")
    return None if "|" in line else (name.strip(), integer(rest.split()[0]) + integer(rest.split()[8]))


def _network_usages(folder: Folder) -> Iterator[tuple[int, float, float, float]]:
    cards = {card.text("netCardName"): card.integer("speed") * _MEGABIT for card in folder.info.each("netCard")}
    for before, block in pairwise(blocks(folder, "host_network.data", _parse_network)):
        now, then, seconds = dict(block.entries), dict(before.entries), (block.stamp - before.stamp) / 1e9
        if seconds > 0 and (names := [name for name in now if name in then and cards.get(name)]):
            rate = sum(now[name] - then[name] for name in names) / seconds / len(names)
            speed = sum(cards[name] for name in names) / len(names)
            yield before.stamp, rate, speed, 100 * rate / speed


def _read_network(folder: Folder) -> Samples:
    """The host's network traffic, as a mean over its cards. A value stands at its interval's start."""
    return from_rows(_network_usages(folder), folder.clock.monotonic, rate="f8", speed="f8", usage="f8")


def _network_summary(samples: Samples) -> Rows:
    yield float(samples["speed"][0]) / KB, *peak_and_recommended(samples["rate"])


NETWORK_USAGE = Layer(
    _read_network,
    usage_counter("Network Usage", 11),
    InDatabase(
        "HOST_NETWORK_USAGE(timestampNs NUMERIC, usage NUMERIC, speed NUMERIC)",
        lambda sample: (sample.usage, sample.rate),
    ),
    InSummary(
        "host_network_usage", "Netcard Speed(KB/s),Peak Used Speed(KB/s),Recommend Speed(KB/s)", _network_summary
    ),
)


_BYTES_A_SECOND = {"B/s": 1, "K/s": 1 << 10, "M/s": 1 << 20, "G/s": 1 << 30}
_DISK_HEADER = "Peak Disk Read(KB/s),Recommend Disk Read(KB/s),Peak Disk Write(KB/s),Recommend Disk Write(KB/s)"


def _parse_disk(line: str) -> tuple[float, float, float] | None:
    if len(words := line.split()) > 1 and not words[1].isdigit():
        return None  # iotop's titles and totals
    read, write = (_finite(words[at]) * _BYTES_A_SECOND[words[at + 1]] for at in (4, 6))
    return read, write, _finite(words[10])


def _read_disk(folder: Folder) -> Samples:
    """The process's disk traffic, as iotop printed it."""
    step = 1e9 / (folder.sample.rate("host_disk_freq") or 50)
    rows = (
        (block.stamp + int(min(number * step, 1e18)), *figures)
        for block in blocks(folder, "host_disk.data", _parse_disk, opener="start_time")
        for number, figures in enumerate(block.entries)
    )
    return from_rows(rows, folder.clock.monotonic, read="f8", write="f8", usage="f8")


def _disk_summary(samples: Samples) -> Rows:
    yield *peak_and_recommended(samples["read"]), *peak_and_recommended(samples["write"])


DISK_USAGE = Layer(
    _read_disk,
    usage_counter("Disk Usage", 12),
    InDatabase(
        "HOST_DISK_USAGE(timestampNs NUMERIC, readRate NUMERIC, writeRate NUMERIC, usage NUMERIC)",
        lambda sample: (sample.read, sample.write, sample.usage),
    ),
    InSummary("host_disk_usage", _DISK_HEADER, _disk_summary),
)
