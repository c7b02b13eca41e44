"""Which pipe bounds a kernel, if any does."""

from typing import NamedTuple

from dumpview.model.names import counted
from dumpview.prof.analysis.kernel.balance import kind_of, slowest_time, time_of, why_incomplete
from dumpview.prof.analysis.kernel.findings import NOTABLE, Finding, cannot_tell, lacking, reaches, whole_percent
from dumpview.prof.analysis.kernel.memory import Traffic, copy_findings, traffic_finding
from dumpview.prof.formats.opprof.launch import PREFIXES, Core, Launch

_TOPIC = "bound"
BOUND_SHARE = 0.8
_LONG_RUNNING = 0.7  # of the slowest core's time; a core that ends sooner holds nothing up
_IMPOSSIBLE_SHARE = 1.5  # a little over 1 can come from replaying the kernel
_RULE = "the profiler's rule: a pipe that is busy 80% of a core's time"
_LEAST_OVERLAP, _LEAST_OVERLAP_TIME = 0.2, 1.0  # what overlapping must be able to save: a share, and microseconds
_MOSTLY_WAITING = 0.5  # of a core's time, for all its pipes together
_WORK = {
    "mac": "matrix instructions",
    "vec": "vector instructions",
    "scalar": "control flow and addresses",
    "mte1": "copies from L1 to L0",
    "mte2": "copies in from global memory",
    "mte3": "copies out to global memory",
    "fixpipe": "copies out of L0C",
}


class Busiest(NamedTuple):
    core: Core
    pipe: str
    share: float

    @property
    def name(self) -> str:
        return f"{PREFIXES[self.core.side]}_{self.pipe}"


class Bound(NamedTuple):
    pipe: str | None
    busiest: Busiest | None  # None if we cannot tell
    findings: list[Finding]


def _bound_finding(busiest: Busiest, peers: list[Core], launch: Launch, waves: int) -> Finding:
    shares = [core.shares.get(busiest.pipe, 0.0) for core in peers]
    text = (
        f"Bound by {busiest.name} ({_WORK[busiest.pipe]}): "
        f"busy {whole_percent(busiest.share)} of the time on {busiest.core.name}"
    )
    if len(peers) > 1:
        over = sum(reaches(share, BOUND_SHARE) for share in shares)
        which = "each of the" if over == len(peers) else f"{over} of the"
        text += f", and 80% or more on {which} {counted(len(peers), 'long-running ' + kind_of(peers, waves))}"
    slowest = max(peers, key=time_of)
    if not reaches(on_slowest := slowest.shares.get(busiest.pipe, 0.0), BOUND_SHARE):
        text += f"; on the slowest, {slowest.name}, only {whole_percent(on_slowest)}"
    text += "."
    if busiest.pipe == "scalar" and len({core.side for core in launch.cores}) > 1:
        text += " In a mixed kernel this may include polling for the other side."
    return Finding(_TOPIC, NOTABLE, text, _RULE)


def _advice_without_a_bound(busiest: Busiest) -> str:
    """Overlapping can at best hide the other pipes' work behind that of the busiest."""
    working = sum(busiest.core.shares.values())
    gain = min(working, 1) - busiest.share
    if working < _MOSTLY_WAITING:
        return f" No pipe of that core works for at least {1 - working:.0%} of the time, so look at what it waits for."
    if reaches(gain, _LEAST_OVERLAP) and gain * time_of(busiest.core) >= _LEAST_OVERLAP_TIME:
        return " The pipes wait for each other, so try to overlap them."
    return " Overlapping the pipes would save little."


def _unknown(why: str) -> Bound:
    return Bound(None, None, [cannot_tell(_TOPIC, why)])


def bound(launch: Launch, waves: int, traffic: Traffic | None) -> Bound:
    """Each core counts on its own and by its own time, as a mean over idle cores would hide a busy one."""
    incomplete = why_incomplete(launch)
    if incomplete and launch.simulated:
        return _unknown(incomplete)
    least = _LONG_RUNNING * slowest_time(launch)
    long_running = [core for core in launch.cores if time_of(core) >= least]
    shares = [Busiest(core, pipe, share) for core in long_running for pipe, share in core.shares.items()]
    if not shares:
        return _unknown("the traces name no pipe" if launch.simulated else lacking(launch, "PipeUtilization"))
    busiest = max(shares, key=lambda one: one.share)
    where = f"{whole_percent(busiest.share)} of the time on {busiest.core.name}"
    if busiest.share > _IMPOSSIBLE_SHARE:
        return _unknown(f"the counters are impossible, with {busiest.name} busy {where}")
    is_bound, is_full = reaches(busiest.share, BOUND_SHARE), bool(traffic and traffic.is_full)
    copies = is_bound and busiest.pipe in ("mte2", "mte3", "fixpipe")
    memory = [traffic_finding(traffic, launch)] if traffic and (copies or (is_full and not is_bound)) else []
    if is_bound:
        peers = [core for core in long_running if core.side == busiest.core.side]
        memory += copy_findings(peers) if busiest.pipe == "mte2" and not is_full else []
        return Bound(busiest.name, busiest, [_bound_finding(busiest, peers, launch, waves), *memory])
    if incomplete or not all(core.busy for core in long_running):
        return _unknown(incomplete or "some of the slowest cores have no figures for their pipes")
    text = f"No pipe bounds it: the busiest, {busiest.name}, works {where}."
    text += "" if is_full else _advice_without_a_bound(busiest)
    return Bound(None, busiest, [Finding(_TOPIC, NOTABLE, text, _RULE), *memory])
