"""Which pipe bounds a kernel, if any does, and what its copies could gain."""

from statistics import fmean
from typing import NamedTuple

from dumpview.model.chips import capacity_of
from dumpview.model.names import counted
from dumpview.prof.analysis.kernel.cores import kind_of, slowest_time, time_of, why_incomplete
from dumpview.prof.analysis.kernel.findings import NOTABLE, Finding, cannot_tell, lacking, reaches, whole_percent
from dumpview.prof.formats.opprof.launch import PREFIXES, Core, Launch

_AT_PEAK, _FAR_FROM_PEAK = 0.85, 0.7
_SMALL_COPY = 16 << 10  # bytes; a rule of thumb for the least copy that runs at full speed


class Traffic(NamedTuple):
    """Bytes a second between global memory and all cores."""

    read: float
    written: float
    limit: float | None

    @property
    def is_full(self) -> bool:
        return bool(self.limit and reaches((self.read + self.written) / self.limit, _FAR_FROM_PEAK))


def traffic_of(launch: Launch, time: float) -> Traffic | None:
    """`time` is that of all waves."""
    if any(core.read is None for core in launch.cores):
        return None
    read, written = sum(core.read or 0 for core in launch.cores), sum(core.written or 0 for core in launch.cores)
    capacity = capacity_of(launch.likely_chip)
    return Traffic(read / time * 1e6, written / time * 1e6, capacity.memory_rate if capacity else None)


def _rate(rate: float) -> str:
    return f"{rate / 1e12:.1f} TB/s" if rate >= 999.5e9 else f"{rate / 1e9:.3g} GB/s"


def _traffic_finding(traffic: Traffic, launch: Launch) -> Finding:
    text = f"All cores together read {_rate(traffic.read)}"
    text += f" and write {_rate(traffic.written)}." if traffic.written else "."
    if not traffic.limit or not traffic.is_full:
        return Finding("bound", NOTABLE, text)
    chip = launch.chip or f"a {launch.likely_chip}"
    text += (
        f" They share the memory, which gives about {_rate(traffic.limit)} on {chip}, apart from the L2 cache."
        " Move less data, or reuse it while it is in that cache."
    )
    return Finding("bound", NOTABLE, text, "dumpview's rule: 70% of the memory's assumed bandwidth")


def _copy_findings(cores: list[Core]) -> list[Finding]:
    """For cores that are bound by their copies in, while the memory is not known to be full."""
    usages = [core.copy_in_usage for core in cores if core.copy_in_usage is not None]
    if not usages:
        return []
    usage, counted = fmean(usages), [core for core in cores if core.read and core.copies_in]
    text = f"The copies reach {whole_percent(usage)} of a core's peak bandwidth."
    if reaches(usage, _AT_PEAK):
        text += " A core can only become faster by moving less data."
    elif counted and not reaches(usage, _FAR_FROM_PEAK):
        size = sum(core.read or 0 for core in counted) / sum(core.copies_in or 0 for core in counted)
        advice = "so try copies of 16 KiB or more" if size < _SMALL_COPY else "which is large enough"
        text += f" A copy moves {size / 1024:,.1f} KiB on average, {advice}."
    return [Finding("bound", NOTABLE, text, "rule of thumb: 85% is the limit, under 70% is poor")]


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
    return Finding("bound", NOTABLE, text, _RULE)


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
    return Bound(None, None, [cannot_tell("bound", why)])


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
    memory = [_traffic_finding(traffic, launch)] if traffic and (copies or (is_full and not is_bound)) else []
    if is_bound:
        peers = [core for core in long_running if core.side == busiest.core.side]
        memory += _copy_findings(peers) if busiest.pipe == "mte2" and not is_full else []
        return Bound(busiest.name, busiest, [_bound_finding(busiest, peers, launch, waves), *memory])
    if incomplete or not all(core.busy for core in long_running):
        return _unknown(incomplete or "some of the slowest cores have no figures for their pipes")
    text = f"No pipe bounds it: the busiest, {busiest.name}, works {where}."
    text += "" if is_full else _advice_without_a_bound(busiest)
    return Bound(None, busiest, [Finding("bound", NOTABLE, text, _RULE), *memory])
