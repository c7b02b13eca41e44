"""All that can be said of one launch that `msprof op` profiled."""

from collections import Counter
from dataclasses import dataclass

from dumpview.output.quantities import duration, percent
from dumpview.prof.analysis.kernel.bound import BOUND_SHARE, Busiest, Traffic, bound, traffic_of
from dumpview.prof.analysis.kernel.cores import (
    Schedule,
    balance,
    core_findings,
    cores_by_side,
    is_idle,
    schedule_of,
    slowest_time,
    spread,
    time_of,
    why_incomplete,
)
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

_NOTABLE_OVERHEAD = 0.25
_LONGEST_LAUNCH = 20  # microseconds; a launch takes a few, so more than this has another cause
_NOTABLE_CONFLICTS, _SEVERE_CONFLICTS, _NOTABLE_CAUSE = 0.05, 0.15, 0.03
_SLOW_CLOCK = 0.95
_UNEVEN_WORK = 0.3
_CAUSES = {
    "bankgroup": "UB bank groups: look at the block stride",
    "bank": "UB banks: look at the operands' addresses",
    "resc": "execution units",
    "mte": "copies",
    "stu": "the store unit",
    "ldu": "the load unit",
    "sfu": "the special function unit",
}


@dataclass(frozen=True, kw_only=True)
class Verdict:
    launch: Launch
    source: str  # the path that was named
    kernel: str  # the name without its hash
    spread: dict[str, float | None]
    bound: str | None
    busiest: Busiest | None
    waves: int | None
    traffic: Traffic | None
    overhead: float | None
    conflicts: float | None
    findings: list[Finding]


def _overhead(launch: Launch, schedule: Schedule | None) -> float | None:
    if not schedule or not launch.duration or schedule.time > launch.duration:
        return None
    return launch.duration - schedule.time


def _overhead_finding(launch: Launch, overhead: float | None) -> Finding:
    if not launch.duration:
        return cannot_tell("overhead", lacking(launch, "OpBasicInfo"))
    if overhead is None:
        longer = "the blocks took no time, or longer than the task; the two come from different replays"
        return cannot_tell("overhead", why_incomplete(launch) or longer)
    share, rule = overhead / launch.duration, "rule of thumb: the task's time minus the slowest core's"
    level = NOTABLE if reaches(share, _NOTABLE_OVERHEAD) else FINE
    if overhead > _LONGEST_LAUNCH:
        text = f"The cores' times leave {duration(overhead)} unexplained, {percent(share)} of the task."
        return Finding("overhead", level, f"{text} That is more than a launch usually costs.", rule)
    text = f"The launch costs {duration(overhead)}, {percent(share)} of the task."
    if level == NOTABLE:
        text += " Faster code on the cores does not shorten that part."
    return Finding("overhead", level, text, rule)


def _vector_workers(launch: Launch) -> list[Core]:
    slowest = slowest_time(launch)
    return [core for core in launch.cores if core.unit != "cube0" and core.time and not is_idle(core, slowest)]


def _conflict_share(cores: list[Core]) -> float | None:
    total = sum(time_of(core) for core in cores if core.stalled is not None)
    return sum(core.stalled or 0 for core in cores) / total if total else None


def _conflict_findings(launch: Launch) -> list[Finding]:
    cores = _vector_workers(launch)
    if not cores and slowest_time(launch):  # only the cube works, and conflicts are counted for vector work
        return []
    if (share := _conflict_share(cores)) is None:
        lacks_duration = "ResourceConflictRatio" in launch.metrics and "OpBasicInfo" not in launch.metrics
        return [cannot_tell("conflicts", lacking(launch, "OpBasicInfo" if lacks_duration else "ResourceConflictRatio"))]
    level, word = FINE, "Few"
    if reaches(share, _NOTABLE_CONFLICTS):
        level, word = (SEVERE, "Severe") if exceeds(share, _SEVERE_CONFLICTS) else (NOTABLE, "Notable")
    text = f"{word}: vector work stalls for {100 * share:.1f}% of the working cores' time."
    rule, shares = "rule of thumb: under 5% is good, over 15% severe", max(cores, key=time_of).shares
    if level != FINE and shares.get("vec", 1) < BOUND_SHARE <= max(shares.get("mte2", 0), shares.get("mte3", 0)):
        return [Finding("conflicts", level, f"{text} The copies take longer, so shorten those first.", rule)]
    causes: Counter[str] = Counter()
    for core in cores:
        causes.update(core.stall_causes)
    for cause, stalled in causes.most_common(1):
        if level != FINE or reaches(stalled / sum(map(time_of, cores)), _NOTABLE_CAUSE):
            text += f" The main cause is {_CAUSES[cause]}."
    return [Finding("conflicts", level, text, rule)]


def _clock_findings(launch: Launch) -> list[Finding]:
    if not launch.clock or not launch.rated_clock or exceeds(launch.clock / launch.rated_clock, _SLOW_CLOCK):
        return []
    text = f"Slow: the chip ran at {launch.clock:.0f} of its {launch.rated_clock:.0f} MHz, so the times are too long."
    return [Finding("clock", NOTABLE, text, "the profiler's rule: at most 95% of the rated clock")]


def _instruction_counts(launch: Launch) -> list[Finding]:
    """Without traces, this is all that tells how the work is shared."""
    findings = []
    for side, cores in cores_by_side(launch).items():
        counts = [core.executed for core in cores if core.executed]
        if counts and exceeds(1 - min(counts) / max(counts), _UNEVEN_WORK):
            executed = f"{min(counts):,} to {max(counts):,} instructions"
            text = f"The work looks uneven: {len(counts)} {side} cores execute {executed}."
            findings.append(Finding("balance", NOTABLE, text, "dumpview's rule: counts that differ by over 30%"))
    return findings


def judge(launch: Launch, *, source: str, kernel: str) -> Verdict:
    schedule, sides = schedule_of(launch), cores_by_side(launch)
    waves, traffic = (schedule.waves, traffic_of(launch, schedule.time)) if schedule else (1, None)
    limit, overhead = bound(launch, waves, traffic), _overhead(launch, schedule)
    findings = core_findings(launch, schedule, memory_is_full=bool(traffic and traffic.is_full))
    findings += balance(launch, waves)
    if launch.simulated and why_incomplete(launch):
        findings += _instruction_counts(launch)
    findings += limit.findings
    if launch.roofline:
        findings.append(Finding("roofline", NOTABLE, f'"{launch.roofline}"', "the profiler's own verdict"))
    if not launch.simulated:
        findings += [_overhead_finding(launch, overhead), *_conflict_findings(launch), *_clock_findings(launch)]
    return Verdict(
        launch=launch,
        source=source,
        kernel=kernel,
        spread={side: spread(sides.get(side, [])) for side in (CUBE, VECTOR)},
        bound=limit.pipe,
        busiest=limit.busiest,
        waves=waves if schedule else None,
        traffic=traffic,
        overhead=overhead,
        conflicts=_conflict_share(_vector_workers(launch)),
        findings=findings,
    )
