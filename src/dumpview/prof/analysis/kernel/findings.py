"""One answer about a launch, with its evidence and the rule that it rests on."""

from typing import NamedTuple

from dumpview.prof.formats.opprof.launch import Launch

# How an answer turned out.
FINE, NOTABLE, SEVERE, UNKNOWN = "fine", "notable", "severe", "unknown"
_THRESHOLDS = (70, 80, 85)  # percent


class Finding(NamedTuple):
    topic: str
    level: str
    text: str
    rule: str | None = None  # whose it is, and what it says


def whole_percent(share: float) -> str:
    """A share just below a threshold never reads as the threshold."""
    rounded = round(100 * share)
    if rounded in _THRESHOLDS and not reaches(share, rounded / 100):
        rounded -= 1
    return f"{rounded}%"


def reaches(share: float, threshold: float) -> bool:
    return share >= threshold - 1e-6  # the files have six decimals


def exceeds(share: float, threshold: float) -> bool:
    return share > threshold + 1e-6


def cannot_tell(topic: str, why: str) -> Finding:
    return Finding(topic, UNKNOWN, f"Cannot tell: {why}.")


def lacking(launch: Launch, metric: str) -> str:
    """Why the figures of this CSV file are not at hand."""
    if metric in launch.metrics:
        return f"{metric}.csv lacks the figures"
    if metric == "OpBasicInfo":
        return "there is no OpBasicInfo.csv"
    return f"there is no {metric}.csv; add {metric} to --aic-metrics"
