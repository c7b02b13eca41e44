"""How the blocks of a launch fill the chip's cores, and whether those take equally long."""

import heapq
import math
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from dumpview.model.chips import capacity_of
from dumpview.model.names import counted
from dumpview.output.quantities import duration, percent
from dumpview.prof.analysis.kernel.findings import (
    FINE,
    NOTABLE,
    SEVERE,
    Finding,
    cannot_tell,
    exceeds,
    lacking,
    reaches,
)
from dumpview.prof.formats.opprof.launch import CUBE, VECTOR, Core, Launch

_NOTABLE, _SEVERE = 0.1, 0.3
_SPREAD_RULE = "rule of thumb: a spread under 10% is good, over 30% severe"
_IDLE_SHARE = 0.1  # of the slowest core's time
_LEAST_GAIN = 0.05  # of the slowest core's time; one short last block among many costs less than this
_LEAST_GAP = 1.0  # microseconds; cores that do the same work differ by a fraction of this


def time_of(core: Core) -> float:
    return core.time or 0.0


def slowest_time(launch: Launch) -> float:
    return max(map(time_of, launch.cores), default=0.0)


def is_idle(core: Core, slowest: float) -> bool:
    return core.time is not None and core.time < _IDLE_SHARE * slowest


def cores_by_side(launch: Launch) -> dict[str, list[Core]]:
    sides = {side: [core for core in launch.cores if core.side == side] for side in (CUBE, VECTOR)}
    return {side: cores for side, cores in sides.items() if cores}


def kind_of(cores: list[Core], waves: int) -> str:
    """In several waves a core runs several blocks, and each of those has a row."""
    noun = "block" if waves > 1 else "core"
    return noun if cores[0].unit == "core" else f"{cores[0].side} {noun}"


def spread(cores: list[Core]) -> float | None:
    """(slowest - fastest) / slowest, of those that have a time."""
    times = [core.time for core in cores if core.time is not None]
    if not times or len(times) == 1 < len(cores):
        return None
    return (max(times) - min(times)) / max(times) if max(times) else 0.0


def why_incomplete(launch: Launch) -> str | None:
    """Why a core that we know nothing of could be the slowest."""
    untimed = sum(core.time is None for core in launch.cores)
    blocks = len({core.block for core in launch.cores})
    if not launch.cores:
        return lacking(launch, "PipeUtilization")
    if untimed:
        return (
            f"{untimed} of {counted(len(launch.cores), 'core')} lack {'a trace.json' if launch.simulated else 'a time'}"
        )
    if launch.block_dim and blocks < launch.block_dim and launch.cores[0].unit != "core":
        return f"the files hold {blocks} of {launch.block_dim} blocks"
    return None


def _who_lags(cores: list[Core], slowest: Core) -> str:
    if idle := sum(is_idle(core, time_of(slowest)) for core in cores):
        return f"{idle} of them {'is' if idle == 1 else 'are'} all but idle, and the slowest is {slowest.name}."
    alike = [time_of(core) for core in cores if core.unit == slowest.unit]
    others = [time_of(core) for core in cores if core.unit != slowest.unit]
    if len(alike) > 1 and others and min(alike) * (1 - _NOTABLE) > max(others):
        return f"In every block {slowest.unit} is the slower one."
    return f"The slowest is {slowest.name}."


def _of_side(cores: list[Core], launch: Launch, waves: int) -> Finding:
    timed = [core for core in cores if core.time is not None]
    slowest, fastest = max(timed, key=time_of), min(timed, key=time_of)
    those, share = counted(len(timed), kind_of(cores, waves)), spread(timed) or 0.0
    if is_idle(slowest, slowest_time(launch)):
        text = f"The {slowest.side} side is all but idle (at most {duration(slowest.time)}), so it is not judged."
        return Finding("balance", FINE, text)
    if len(timed) == 1:
        return Finding(
            "balance", FINE, f"There is only one {kind_of(cores, waves)}, which takes {duration(slowest.time)}."
        )
    evidence = f"{those} take {duration(fastest.time)} to {duration(slowest.time)}, a spread of {percent(share)}"
    gap = time_of(slowest) - time_of(fastest)
    if not reaches(share, _NOTABLE):
        return Finding("balance", FINE, f"Even: {evidence}.", _SPREAD_RULE)
    if gap < _LEAST_GAP:
        text = f"Even enough: {evidence}, but that is only {duration(gap)}."
        return Finding("balance", FINE, text, "dumpview's rule: a gap under 1 us does not count")
    if not reaches(gain := 1 - fmean(map(time_of, timed)) / time_of(slowest), _LEAST_GAIN):
        text = f"Even enough: {evidence}, but equal shares would save only {percent(gain)}."
        return Finding("balance", FINE, text, "dumpview's rule: a gain under 5% does not count")
    level, word = (SEVERE, "Severely uneven") if exceeds(share, _SEVERE) else (NOTABLE, "Uneven")
    return Finding("balance", level, f"{word}: {evidence}. {_who_lags(timed, slowest)}", _SPREAD_RULE)


def balance(launch: Launch, waves: int) -> list[Finding]:
    """The worst side first. Where cores are missing, what is uneven stays so, but nothing is called even."""
    sides = [cores for cores in cores_by_side(launch).values() if any(core.time is not None for core in cores)]
    findings = [_of_side(cores, launch, waves) for cores in sides]
    findings.sort(key=lambda finding: ([SEVERE, NOTABLE, FINE].index(finding.level), finding.rule is None))
    if why := why_incomplete(launch):
        return [finding for finding in findings if finding.level != FINE] + [cannot_tell("balance", why)]
    return findings


_REPLAY_NOISE = 1.05  # the task's time and the cores' times come from different replays
_FEW, _VERY_FEW = 0.5, 0.25  # of the chip's cores
_LEAST_TIME = 10  # microseconds; a launch on all cores costs a few, so a shorter time is no evidence
_WELL_FILLED = 0.8  # of the cores' time


class Schedule(NamedTuple):
    waves: int
    time: float  # from the first block's start to the last one's end
    cores: tuple[int, ...] = ()  # the sizes of chip that explain the task's time, if there are several waves
    filled: float = 1  # the share of their time in which those cores hold a block


def _available_cores(launch: Launch) -> tuple[str, tuple[int, ...]]:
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
    _, counts = _available_cores(launch)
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
        return Finding("cores", FINE, text)
    text += f" The cores have no block for {1 - schedule.filled:.0%} of that time."
    if all(blocks % count for count in schedule.cores):
        text += " Choose a block count that is a multiple of the number of cores."
    return Finding("cores", NOTABLE, text, "dumpview's rule: cores that hold a block under 80% of the time")


def core_findings(launch: Launch, schedule: Schedule | None, *, memory_is_full: bool) -> list[Finding]:
    """Nothing is said of a launch that fills most of the chip once."""
    kind, counts = _available_cores(launch)
    if schedule and schedule.waves > 1:
        return [_waves(launch, schedule, kind)]
    if not counts or not launch.block_dim or launch.block_dim > _FEW * min(counts):
        return []
    available = f"at least {min(counts)}" if len(counts) > 1 else min(counts)
    text = f"It runs on only {counted(launch.block_dim, kind)}, and the chip has {available}."
    if memory_is_full:
        return [Finding("cores", FINE, f"{text} More of them would share the same memory.")]
    if (slowest_time(launch) or launch.duration or 0) < _LEAST_TIME:
        return [Finding("cores", FINE, f"{text} It is so short that more of them may not help.")]
    level = SEVERE if launch.block_dim <= _VERY_FEW * min(counts) else NOTABLE
    rule = "dumpview's rule: at most half of the cores, for 10 us or more"
    return [Finding("cores", level, f"{text} If the work can be split, use more blocks first.", rule)]
