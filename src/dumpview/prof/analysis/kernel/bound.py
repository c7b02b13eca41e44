"""Which pipe bounds a kernel, if any does."""

from statistics import fmean
from typing import NamedTuple

from dumpview.model.names import counted
from dumpview.prof.analysis.kernel.balance import kind_of, slowest_time, time_of, why_incomplete
from dumpview.prof.analysis.kernel.findings import NOTABLE, Finding, cannot_tell, lacking, reaches, whole_percent
from dumpview.prof.formats.opprof.launch import PREFIXES, Core, Launch

_TOPIC = "bound"
BOUND_SHARE = 0.8
_LONG_RUNNING = 0.7  # of the slowest core's time; a core that ends sooner holds nothing up
_IMPOSSIBLE_SHARE = 1.5  # a little over 1 can come from replaying the kernel
_RULE = "the profiler's rule: a pipe that is busy 80% of a core's time"
_AT_PEAK, _FAR_FROM_PEAK = 0.85, 0.7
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


def _copy_findings(cores: list[Core]) -> list[Finding]:
    usages = [core.copy_in_usage for core in cores if core.copy_in_usage is not None]
    if not usages:
        return []
    usage = fmean(usages)
    text = f"The copies reach {whole_percent(usage)} of a core's peak bandwidth"
    if reaches(usage, _AT_PEAK):
        text += ", so only moving less data helps"
    elif not reaches(usage, _FAR_FROM_PEAK):
        text += ", which points to small or scattered copies"
    return [Finding(_TOPIC, NOTABLE, f"{text}.", "rule of thumb: 85% is the limit, under 70% is poor")]


def _bound_findings(busiest: Busiest, long_running: list[Core], launch: Launch) -> list[Finding]:
    peers = [core for core in long_running if core.side == busiest.core.side]
    shares = [core.shares.get(busiest.pipe, 0.0) for core in peers]
    text = (
        f"Bound by {busiest.name} ({_WORK[busiest.pipe]}): "
        f"busy {whole_percent(busiest.share)} of the time on {busiest.core.name}"
    )
    if len(peers) > 1:
        over = sum(reaches(share, BOUND_SHARE) for share in shares)
        which = "each of the" if over == len(peers) else f"{over} of the"
        text += f", and 80% or more on {which} {counted(len(peers), 'long-running ' + kind_of(peers))}"
    slowest = max(peers, key=time_of)
    if not reaches(on_slowest := slowest.shares.get(busiest.pipe, 0.0), BOUND_SHARE):
        text += f"; on the slowest, {slowest.name}, only {whole_percent(on_slowest)}"
    text += "."
    if busiest.pipe == "scalar" and len({core.side for core in launch.cores}) > 1:
        text += " In a mixed kernel this may include polling for the other side."
    return [Finding(_TOPIC, NOTABLE, text, _RULE), *(_copy_findings(peers) if busiest.pipe == "mte2" else [])]


def _unknown(why: str) -> Bound:
    return Bound(None, None, [cannot_tell(_TOPIC, why)])


def bound(launch: Launch) -> Bound:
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
    if reaches(busiest.share, BOUND_SHARE):
        return Bound(busiest.name, busiest, _bound_findings(busiest, long_running, launch))
    if incomplete or not all(core.busy for core in long_running):
        return _unknown(incomplete or "some of the slowest cores have no figures for their pipes")
    text = (
        f"No pipe bounds it: the busiest, {busiest.name}, works {where}. "
        "The pipes wait for each other, so try to overlap them."
    )
    return Bound(None, busiest, [Finding(_TOPIC, NOTABLE, text, _RULE)])
