"""What all cores copy together, and what that says of their copies."""

from statistics import fmean
from typing import NamedTuple

from dumpview.model.chips import capacity_of
from dumpview.prof.analysis.kernel.findings import NOTABLE, Finding, reaches, whole_percent
from dumpview.prof.formats.opprof.launch import Core, Launch

_TOPIC = "bound"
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


def traffic_finding(traffic: Traffic, launch: Launch) -> Finding:
    text = f"All cores together read {_rate(traffic.read)}"
    text += f" and write {_rate(traffic.written)}." if traffic.written else "."
    if not traffic.limit or not traffic.is_full:
        return Finding(_TOPIC, NOTABLE, text)
    chip = launch.chip or f"a {launch.likely_chip}"
    text += (
        f" They share the memory, which gives about {_rate(traffic.limit)} on {chip}, apart from the L2 cache."
        " Move less data, or reuse it while it is in that cache."
    )
    return Finding(_TOPIC, NOTABLE, text, "dumpview's rule: 70% of the memory's assumed bandwidth")


def copy_findings(cores: list[Core]) -> list[Finding]:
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
    return [Finding(_TOPIC, NOTABLE, text, "rule of thumb: 85% is the limit, under 70% is poor")]
