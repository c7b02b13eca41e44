"""Time whole processes, in alternation, so that a change in the machine's load affects all of them alike."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

DUMPVIEW = str(Path(sys.executable).with_name("dumpview"))
ROUNDS = int(os.environ.get("ROUNDS", 5))

# A process inherits its parent's peak memory, so a small launcher starts and measures it.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_utime, usage.ru_stime, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""

Clock = Literal["wall", "cpu", "user"]


class Cost(NamedTuple):
    seconds: float
    mib: float


def command(words: str, *paths: Path) -> list[object]:
    return [DUMPVIEW, *words.split(), *paths]


def run_once(command: Sequence[object], clock: Clock, statuses: Sequence[int]) -> Cost:
    done = subprocess.run([sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)], capture_output=True)
    wall, user, system, peak, status = map(float, done.stdout.split())
    if status not in statuses:
        sys.exit(f"{command} failed: {done.stderr.decode()}")
    seconds = {"wall": wall, "cpu": user + system, "user": user}[clock]
    return Cost(seconds, peak / (1 << (20 if sys.platform == "darwin" else 10)))


def best(
    *commands: Sequence[object], rounds: int = ROUNDS, clock: Clock = "wall", statuses: Sequence[int] = (0, 1)
) -> list[Cost]:
    """For each command, its shortest time and its highest peak of memory."""
    runs = zip(*([run_once(command, clock, statuses) for command in commands] for _ in range(rounds)), strict=True)
    return [Cost(min(cost.seconds for cost in costs), max(cost.mib for cost in costs)) for costs in runs]


def report(work: str, cost: Cost, *, figure: float | None = None, unit: str = "") -> None:
    comparison = "" if figure is None else f" {figure:7.2f} {unit}"
    print(f"{work:42} {cost.seconds:6.2f} s {cost.mib:5.0f} MiB{comparison}", flush=True)


def report_growth(work: str, once: Sequence[object], tenfold: Sequence[object], rounds: int = 3) -> None:
    small, large = best(once, tenfold, rounds=rounds, clock="cpu", statuses=(0,))
    report(work, small)
    report("  ten times as much", large, figure=large.seconds / small.seconds, unit="x the time")
