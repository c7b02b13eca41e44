"""How the blocks of a launch fill the chip's cores."""

import heapq
import math
from collections import defaultdict
from typing import NamedTuple

from dumpview.model.chips import capacity_of
from dumpview.model.names import counted
from dumpview.output.quantities import duration
from dumpview.prof.analysis.kernel.balance import slowest_time, time_of, why_incomplete
from dumpview.prof.analysis.kernel.findings import FINE, NOTABLE, SEVERE, Finding, reaches
from dumpview.prof.formats.opprof.launch import CUBE, VECTOR, Launch

_TOPIC = "cores"
_REPLAY_NOISE = 1.05  # the task's time and the cores' times come from different replays
_FEW, _VERY_FEW = 0.5, 0.25  # of the chip's cores
_LEAST_TIME = 10  # microseconds; a launch on all cores costs a few, so a shorter time is no evidence
_WELL_FILLED = 0.8  # of the cores' time


class Schedule(NamedTuple):
    waves: int
    time: float  # from the first block's start to the last one's end
    cores: tuple[int, ...] = ()  # the sizes of chip that explain the task's time, if there are several waves
    filled: float = 1  # the share of their time in which those cores hold a block


def _room(launch: Launch) -> tuple[str, tuple[int, ...]]:
    """The kind of core that a block takes, and how many of them the chip may have."""
    units, op_type = {core.unit for core in launch.cores}, (launch.op_type or "").lower()
    capacity = capacity_of(launch.likely_chip)
    counts = capacity.cube_cores if capacity and (units or op_type) else ()
    if launch.has_one_kind_of_core:
        return "core", counts
    is_vector = op_type == VECTOR or units == {"vector0"} or (launch.name or "").endswith("_mix_aiv")
    return (f"{VECTOR} core", tuple(2 * count for count in counts)) if is_vector else (f"{CUBE} core", counts)


def _on_cores(times: list[float], cores: int) -> Schedule:
    """Each block goes to the core that is free first."""
    ends = [0.0] * cores
    for time in times:
        heapq.heapreplace(ends, ends[0] + time)
    return Schedule(math.ceil(len(times) / cores), max(ends), (cores,), sum(times) / (cores * max(ends)))


def schedule_of(launch: Launch) -> Schedule | None:
    """The waves that explain the task's time. None if the figures do not tell, or contradict each other."""
    if launch.simulated or why_incomplete(launch) or not slowest_time(launch):
        return None
    blocks: dict[int, float] = defaultdict(float)
    for core in launch.cores:
        blocks[core.block] = max(blocks[core.block], time_of(core))
    _, counts = _room(launch)
    if not counts or len(blocks) <= min(counts):
        return Schedule(1, slowest_time(launch))
    possible = (_on_cores(list(blocks.values()), count) for count in counts)
    if not (fitting := [one for one in possible if one.time <= _REPLAY_NOISE * (launch.duration or 0)]):
        return None
    # A smaller chip is assumed only if the launch cannot account for the time that a larger one leaves over.
    explaining = (one for one in reversed(fitting) if (launch.duration or 0) - one.time < _LEAST_TIME)
    waves = next(explaining, fitting[0]).waves
    alike = [one for one in fitting if one.waves == waves]
    return max(alike, key=lambda one: one.filled)._replace(cores=tuple(one.cores[0] for one in alike))


def _waves(launch: Launch, schedule: Schedule, kind: str) -> Finding:
    blocks, cores = len({core.block for core in launch.cores}), " or ".join(map(str, schedule.cores))
    text = f"The {blocks} blocks run in {schedule.waves} waves on {cores} {kind}s, and take {duration(schedule.time)}."
    if not launch.chip:
        text += f" The files name no chip, so a {launch.likely_chip} is assumed."
    if reaches(schedule.filled, _WELL_FILLED):
        return Finding(_TOPIC, FINE, text)
    text += f" The cores have no block for {1 - schedule.filled:.0%} of that time."
    if all(blocks % count for count in schedule.cores):
        text += " Choose a block count that is a multiple of the number of cores."
    return Finding(_TOPIC, NOTABLE, text, "dumpview's rule: cores that hold a block under 80% of the time")


def core_findings(launch: Launch, schedule: Schedule | None, *, memory_is_full: bool) -> list[Finding]:
    """Nothing is said of a launch that fills most of the chip once."""
    kind, counts = _room(launch)
    if schedule and schedule.waves > 1:
        return [_waves(launch, schedule, kind)]
    if not counts or not launch.block_dim or launch.block_dim > _FEW * min(counts):
        return []
    available = f"at least {min(counts)}" if len(counts) > 1 else min(counts)
    text = f"It runs on only {counted(launch.block_dim, kind)}, and the chip has {available}."
    if memory_is_full:
        return [Finding(_TOPIC, FINE, f"{text} More of them would share the same memory.")]
    if (slowest_time(launch) or launch.duration or 0) < _LEAST_TIME:
        return [Finding(_TOPIC, FINE, f"{text} It is so short that more of them may not help.")]
    level = SEVERE if launch.block_dim <= _VERY_FEW * min(counts) else NOTABLE
    rule = "dumpview's rule: at most half of the cores, for 10 us or more"
    return [Finding(_TOPIC, level, f"{text} If the work can be split, use more blocks first.", rule)]
