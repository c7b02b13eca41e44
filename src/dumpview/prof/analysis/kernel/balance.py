"""Whether the cores of each kind take equally long."""

from statistics import fmean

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

_TOPIC = "balance"
_NOTABLE, _SEVERE = 0.1, 0.3
_RULE = "rule of thumb: a spread under 10% is good, over 30% severe"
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
        return Finding(_TOPIC, FINE, text)
    if len(timed) == 1:
        return Finding(
            _TOPIC, FINE, f"There is only one {kind_of(cores, waves)}, which takes {duration(slowest.time)}."
        )
    evidence = f"{those} take {duration(fastest.time)} to {duration(slowest.time)}, a spread of {percent(share)}"
    gap = time_of(slowest) - time_of(fastest)
    if not reaches(share, _NOTABLE):
        return Finding(_TOPIC, FINE, f"Even: {evidence}.", _RULE)
    if gap < _LEAST_GAP:
        text = f"Even enough: {evidence}, but that is only {duration(gap)}."
        return Finding(_TOPIC, FINE, text, "dumpview's rule: a gap under 1 us does not count")
    if not reaches(gain := 1 - fmean(map(time_of, timed)) / time_of(slowest), _LEAST_GAIN):
        text = f"Even enough: {evidence}, but equal shares would save only {percent(gain)}."
        return Finding(_TOPIC, FINE, text, "dumpview's rule: a gain under 5% does not count")
    level, word = (SEVERE, "Severely uneven") if exceeds(share, _SEVERE) else (NOTABLE, "Uneven")
    return Finding(_TOPIC, level, f"{word}: {evidence}. {_who_lags(timed, slowest)}", _RULE)


def balance(launch: Launch, waves: int) -> list[Finding]:
    """The worst side first. Where cores are missing, what is uneven stays so, but nothing is called even."""
    sides = [cores for cores in cores_by_side(launch).values() if any(core.time is not None for core in cores)]
    findings = [_of_side(cores, launch, waves) for cores in sides]
    findings.sort(key=lambda finding: ([SEVERE, NOTABLE, FINE].index(finding.level), finding.rule is None))
    if why := why_incomplete(launch):
        return [finding for finding in findings if finding.level != FINE] + [cannot_tell(_TOPIC, why)]
    return findings
