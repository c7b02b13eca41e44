"""What the collector copies from the host's /proc and from iotop. A value stands at its interval's start."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from dumpview.prof.formats.folder import Folder, integer
from dumpview.prof.formats.samples import Sample, with_intervals

AVERAGE = "Avg"  # in place of a CPU's number
_PAGE = 4096
_BYTES_A_SECOND = {"B/s": 1, "K/s": 1 << 10, "M/s": 1 << 20, "G/s": 1 << 30}
_MEGABIT = 125_000
_UTIME, _STIME, _PROCESSOR = 11, 12, 36  # in /proc/PID/stat, counted from the field after the name


class _Thread(NamedTuple):
    ticks: int
    cpu: int


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)) or abs(number) > 1e18:
        raise ValueError(text)
    return number


def _blocks(
    folder: Folder, kind: str, parse: Callable[[str], tuple[Any, Any] | None], opener: str = "time"
) -> list[Sample]:
    """A line with the time, and the key and value of each line below it."""
    blocks: list[Sample] = []

    def read(line: str) -> None:
        if line.split()[0] == opener:
            blocks.append(Sample(time=int(folder.clock.monotonic(integer(line.split()[1]))), entries=[]))
        elif entry := parse(line):
            blocks[-1].entries.append(entry)

    list(folder.lines(kind, read))
    return blocks


def cpu(folder: Folder) -> Iterator[Sample]:
    def parse(line: str) -> tuple[Any, Any]:
        if ")" not in line:
            return "uptime", _finite(line.split()[0])
        fields = line.rpartition(")")[2].split()  # from the third on; a thread's name can hold anything
        return line.split()[0], _Thread(
            ticks=integer(fields[_UTIME]) + integer(fields[_STIME]), cpu=integer(fields[_PROCESSOR])
        )

    cpus, hertz = folder.info.integer("cpuNums"), folder.info.integer("sysClockFreq")
    for block, before, _ in with_intervals(_blocks(folder, "host_cpu.data", parse)):
        now, then, busy = dict(block.entries), dict(before.entries if before else ()), Counter[int]()
        ticks = (now.pop("uptime", -math.inf) - then.pop("uptime", math.inf)) * hertz
        if before and ticks > 0:
            for thread in now.keys() & then.keys():
                busy[now[thread].cpu] += now[thread].ticks - then[thread].ticks
            shares: dict[Any, float] = {**dict(sorted(busy.items())), AVERAGE: busy.total() / max(cpus, 1)}
            yield from (
                Sample(time=before.time, cpu=n, cpus=cpus, usage=round(100 * shares[n] / ticks, 6)) for n in shares
            )


def memory(folder: Folder) -> Iterator[Sample]:
    def parse(line: str) -> Sample:
        stamp, _, resident = map(integer, line.split()[:3])
        return Sample(time=int(folder.clock.monotonic(stamp)), used=resident * _PAGE)

    total = folder.info.integer("memoryTotal") * 1024
    for sample, before, _ in with_intervals(list(folder.lines("host_mem.data", parse))):
        if before and total:
            yield Sample(time=before.time, used=sample.used, total=total, usage=100 * sample.used / total)


def disk(folder: Folder) -> Iterator[Sample]:
    def parse(line: str) -> tuple[Any, Any] | None:
        if len(words := line.split()) > 1 and not words[1].isdigit():
            return None  # iotop's titles and totals
        read, write = (_finite(words[at]) * _BYTES_A_SECOND[words[at + 1]] for at in (4, 6))
        return (read, write), _finite(words[10])

    step = 1e9 / (folder.sample.rate("host_disk_freq") or 50)
    for block in _blocks(folder, "host_disk.data", parse, "start_time"):
        for number, ((read, write), usage) in enumerate(block.entries):
            yield Sample(time=block.time + int(min(number * step, 1e18)), read=read, write=write, usage=usage)


def network(folder: Folder) -> Iterator[Sample]:
    def parse(line: str) -> tuple[Any, Any] | None:
        name, _, rest = line.partition(":")
        return None if "|" in line else (name.strip(), integer(rest.split()[0]) + integer(rest.split()[8]))

    cards = {card.text("netCardName"): card.integer("speed") * _MEGABIT for card in folder.info.each("netCard")}
    for block, before, seconds in with_intervals(_blocks(folder, "host_network.data", parse)):
        now, then = dict(block.entries), dict(before.entries if before else ())
        if before and (names := [name for name in now if name in then and cards.get(name)]):
            rate = sum(now[name] - then[name] for name in names) / seconds / len(names)
            speed = sum(cards[name] for name in names) / len(names)
            yield Sample(time=before.time, rate=rate, speed=speed, usage=100 * rate / speed)
