"""What the PMU's events mean. A metric exists where all of its events were counted."""

from typing import NamedTuple


class Metric(NamedTuple):
    name: str
    kind: str  # pipe (a time and a ratio), ratio (of the cycles), count, rate (one event by another) or bandwidth
    weights: dict[int, int]  # by event


def _metrics(kind: str, **events: int | tuple[int, ...] | dict[int, int]) -> list[Metric]:
    def weights(given: int | tuple[int, ...] | dict[int, int]) -> dict[int, int]:
        return given if isinstance(given, dict) else dict.fromkeys(given if isinstance(given, tuple) else (given,), 1)

    return [Metric(name, kind, weights(given)) for name, given in events.items()]


def _bandwidths(**units: tuple[int, ...]) -> list[Metric]:
    """Each unit's read event, write event, bits per read and, if they differ, bits per write."""
    return [
        Metric(f"{unit}_{way}_bw_{user}".rstrip("_"), "bandwidth", {figures[place]: figures[(2, -1)[place]]})
        for name, figures in units.items()
        for unit, _, user in [name.partition("__")]
        for place, way in enumerate(("read", "write"))
    ]


_PIPES_910 = [
    *_metrics("pipe", vec=0x8, mac=(0x416, 0x417)),
    *_metrics("pipe", mac=0xA, scalar=0x9, mte1=0x302),
    *_metrics("pipe", mte1=0xB, mte2=0xC, mte3=0xD, fixpipe=0x303),
    *_metrics("rate", icache_miss_rate=(0x55, 0x54)),
]
_PIPES = {
    "910B": _PIPES_910,
    "hwts": _PIPES_910,
    "310B": _metrics("pipe", vec=0x12C, mac=(0x49, 0x4A), scalar=0x9, mte1=0x302, mte2=0xC, mte3=0xD, fixpipe=0x303),
    "950": [
        *_metrics("pipe", vec=0x501, mac=0x301, scalar=0x1, mte1=0x701, mte2=0x202, mte3=0x203, fixpipe=0x714),
        *_metrics("rate", icache_miss_rate=(0x35, 0x34)),
    ],
}
_GROUPS_910B = {
    "ArithmeticUtilization": [
        *_metrics("ratio", mac_fp16=0x49, mac_int8=0x4A, vec_fp32=0x4B, vec_fp16=(0x4C, 0x4D), vec_int32=0x4E),
        *_metrics("ratio", vec_misc=0x4F),
        *_metrics("count", cube_fops={0x49: 8192, 0x4A: 16384}),
        *_metrics("count", vector_fops={0x4C: 128, 0x4D: 64, 0x4B: 64, 0x4E: 64, 0x4F: 32}),
    ],
    "ResourceConflictRatio": _metrics("ratio", vec_bankgroup_cflt=0x64, vec_bank_cflt=0x65, vec_resc_cflt=0x66),
    "L2Cache": [
        *_metrics("count", write_cache_hit=0x500, write_cache_miss_allocate=0x502),
        *_metrics("count", r0_read_cache_hit=0x504, r0_read_cache_miss_allocate=0x506),
        *_metrics("count", r1_read_cache_hit=0x508, r1_read_cache_miss_allocate=0x50A),
    ],
    "Memory": _bandwidths(
        ub=(0x15, 0x16, 1024), l1=(0x31, 0x32, 4096, 2048), l2=(0xF, 0x10, 2048), main_mem=(0x12, 0x13, 64)
    ),
    "MemoryL0": _bandwidths(
        l0a=(0x1B, 0x1C, 4096), l0b=(0x21, 0x22, 2048), l0c=(0x27, 0x29, 2048), l0c__cube=(0x28, 0x2A, 2048)
    ),
    "MemoryUB": _bandwidths(ub__mte=(0x3D, 0x3E, 128), ub__vector=(0x43, 0x44, 256), ub__scalar=(0x37, 0x38, 128)),
}
# The summaries leave out the units that a side does not have; the database keeps them.
LACKING = {"aic_": ("vec", "ub_"), "aiv_": ("mac", "cube", "mte1", "fixpipe", "l1_", "l0"), "": ()}


def metrics_of(family: str, group: str, events: list[int]) -> list[Metric]:
    known = _PIPES[family] if group.startswith("Pipe") else _GROUPS_910B.get(group, []) if family == "910B" else []
    found: dict[str, Metric] = {}
    for metric in known:
        if metric.weights.keys() <= set(events):
            found.setdefault(metric.name, metric)
    return list(found.values())
