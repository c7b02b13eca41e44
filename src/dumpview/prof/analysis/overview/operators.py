"""An operator's times, and what its counters allow to be said of it."""

from collections import defaultdict

import numpy as np

from dumpview.prof.analysis.overview.rows import Row, microseconds, spread, total_times
from dumpview.prof.analysis.timings import Timing, quantile
from dumpview.prof.runs import OperatorKind

BOUND_FROM = 0.8  # the vendor's rule
_LEAST_TIME = 0.5  # of the longer side's


def _minor_sides(timing: Timing) -> tuple[str, ...]:
    """A share is of its own side's cycles, so it can be large on a side of a mixed kernel that hardly ran."""
    longest = max(timing.core_times.values(), default=0)
    return tuple(f"{side}_" for side, time in timing.core_times.items() if time < _LEAST_TIME * longest)


def _busiest_pipe(timing: Timing) -> str | None:
    if 2 * timing.impossible >= len(timing.durations):  # then the others cannot be trusted either
        return None
    minor = _minor_sides(timing)
    pipes = [pipe for pipe, share in timing.pipes.items() if share and not pipe.startswith(minor)]
    return max(pipes, key=timing.pipes.__getitem__, default=None)


def _means(weighted: list[tuple[dict[str, float], float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    weights: dict[str, float] = defaultdict(float)
    for values, weight in weighted:
        for key, value in values.items():
            sums[key] += value * weight
            weights[key] += weight
    return {key: sums[key] / weight for key, weight in weights.items() if weight}


def by_type(timings: list[Timing]) -> list[Timing]:
    """Those of one type and engine as one, which has the type as its name. One without a type keeps its name."""
    groups: dict[OperatorKind, list[Timing]] = defaultdict(list)
    for timing in timings:
        groups[timing.operator._replace(name=timing.operator.type or timing.operator.name)].append(timing)
    return [
        Timing(
            operator=operator,
            durations=np.sort(np.concatenate([one.durations for one in alike])),
            skipped=sum(one.skipped for one in alike),
            pipes=_means([(one.pipes, float(one.durations.sum())) for one in alike]),
            core_times=_means([(one.core_times, len(one.durations)) for one in alike]),
            impossible=sum(one.impossible for one in alike),
        )
        for operator, alike in groups.items()
    ]


def operator_row(timing: Timing, whole: float) -> Row:
    count, total, pipe = len(timing.durations), float(timing.durations.sum()), _busiest_pipe(timing)
    ratio = round(timing.pipes[pipe], 9) if pipe else None
    is_bound = ratio is not None and ratio >= BOUND_FROM
    return {
        "name": timing.operator.name,
        "type": timing.operator.type,
        "engine": timing.operator.engine,
        "shapes": timing.operator.shapes,
        "data_types": timing.operator.data_types,
        **total_times(count, total, timing.durations[-1]),
        "median_us": microseconds(timing.median),
        "min_us": microseconds(timing.durations[0]),
        "spread": spread(count, quantile(timing.durations, 0.25), timing.median, quantile(timing.durations, 0.75)),
        "skipped": timing.skipped,
        "share": total / whole if whole else 0.0,
        "bound": pipe if is_bound else None,
        "bound_ratio": ratio if is_bound else None,
        "busiest_pipe": pipe,
        "busiest_ratio": ratio,
        "impossible_counters": timing.impossible,
    }


def impossible_counters(timings: list[Timing]) -> Row | None:
    """How many launches have them, and one as an example."""
    flagged = [timing for timing in timings if timing.impossible]
    if not flagged or not (example := flagged[0].first_impossible):
        return None
    return {
        "launches": sum(timing.impossible for timing in flagged),
        "operators": len(flagged),
        "name": flagged[0].operator.name,
        "duration_us": microseconds(example.duration),
        "core_time_us": microseconds(example.core_time),
        "ratio": example.share,
    }
