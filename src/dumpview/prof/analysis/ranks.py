"""Which of several ranks, or devices, the others wait for."""

from statistics import median
from typing import NamedTuple

from dumpview.prof.analysis.overview import Row

SLOW, EVEN, UNCLEAR, UNRELATED = "slow", "even", "unclear", "unrelated"
NOISE = 0.02  # of the span
_CLOCK_SKEW_US = 60e6  # between the machines of one run
_LEAST_COUNT = 0.9  # of another rank's launches, as captures start and stop at different points
_AS_SLOW = 0.1  # a rank that is this near to the slowest, as a share of its lead, is named with it


class _Verdict(NamedTuple):
    verdict: str
    reason: str | None = None  # why they are unrelated, or what the slow one spends its time on
    lead_us: float | None = None
    slow: tuple[int, ...] = ()  # places among the devices


def are_alike(counts: list[float]) -> bool:
    return min(counts) >= _LEAST_COUNT * max(counts)


def _why_unrelated(overviews: list[Row], devices: list[Row]) -> str | None:
    ranks = [overview["rank"] for overview in overviews if overview["rank"] is not None]
    all_known = len(ranks) == len(overviews)
    if len(set(ranks)) < len(ranks):
        return "a rank appears twice"
    if len({bool(device["collectives"]) for device in devices}) > 1:
        return "they did not run the same collectives"
    if len(overviews) == 1:
        return None
    if not all_known and not devices[0]["collectives"]:
        return "they have neither ranks nor collectives"
    last_start = max(device["start_us"] for device in devices)
    first_end = min(device["start_us"] + device["span_us"] for device in devices)
    return (
        "they did not run at the same time" if last_start - first_end > (_CLOCK_SKEW_US if all_known else 0) else None
    )


def _lead(values: list[float], place: int) -> float:
    return values[place] - median(values[:place] + values[place + 1 :])


def _delays(devices: list[Row]) -> list[float]:
    """The larger, the later a device is: the one that is waited for waits least."""
    if not devices[0]["collectives"]:
        return [device["computing_us"] for device in devices]
    key = "waiting_us" if all(device["waiting_us"] is not None for device in devices) else "communication_us"
    return [-device[key] for device in devices]


def _compare(overviews: list[Row], devices: list[Row]) -> _Verdict:
    if reason := _why_unrelated(overviews, devices):
        return _Verdict(UNRELATED, reason)
    if not devices[0]["collectives"] and not are_alike([device["launches"] for device in devices]):
        return _Verdict(UNRELATED, "they ran different work and no collectives")
    # The stages of a pipeline differ in their collectives. Their waits compare only over a like stretch of time.
    if not any(are_alike([device[key] for device in devices]) for key in ("collectives", "span_us")):
        return _Verdict(UNCLEAR)
    delays = _delays(devices)
    latest = delays.index(max(delays))
    lead, noise = _lead(delays, latest), NOISE * median(device["span_us"] for device in devices)
    if lead <= noise:
        return _Verdict(EVEN if max(delays) - min(delays) <= 2 * noise else UNCLEAR)
    extra = {part: _lead([device[f"{part}_us"] for device in devices], latest) for part in ("computing", "idle")}
    if sum(extra.values()) < lead / 2:  # it waited less, but did not spend that time on anything else
        return _Verdict(UNCLEAR)
    slow = tuple(place for place, delay in enumerate(delays) if delay >= delays[latest] - _AS_SLOW * lead)
    return _Verdict(SLOW, max(extra, key=extra.__getitem__), round(lead, 3), slow)


def compare_ranks(overviews: list[Row]) -> None:
    """It fills in `ranks` of each overview and `slow` of each device, if several devices ran anything."""
    active = [overview for overview in overviews if any(device["span_us"] for device in overview["devices"])]
    devices = [device for overview in active for device in overview["devices"] if device["span_us"]]
    if len(devices) < 2:
        return
    found = _compare(active, devices)
    for overview in overviews:
        overview["ranks"] = {"verdict": found.verdict, "reason": found.reason, "lead_us": found.lead_us}
    if found.verdict in (SLOW, EVEN):
        for place, device in enumerate(devices):
            device["slow"] = place in found.slow
