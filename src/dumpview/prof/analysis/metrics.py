"""What the PMU's events mean. A metric exists where all of its events were counted."""

import re
from typing import NamedTuple


class Metric(NamedTuple):
    name: str
    kind: str  # pipe (a time and a ratio), ratio (of the cycles), count, rate (one event by another) or bandwidth
    weights: dict[int, int]  # by event


def _metrics(kind: str, **events: int | tuple[int, ...] | dict[int, int]) -> list[Metric]:
    def weights(given: int | tuple[int, ...] | dict[int, int]) -> dict[int, int]:
        return given if isinstance(given, dict) else dict.fromkeys(given if isinstance(given, tuple) else (given,), 1)

    return [Metric(name, kind, weights(given)) for name, given in events.items()]


def _bandwidths(unit: str, *, read: int, write: int, bits: int, write_bits: int = 0, user: str = "") -> list[Metric]:
    """`read` and `write` are events. Each moves `bits`, unless writes have their own size."""
    suffix = f"_{user}" if user else ""
    return [
        Metric(f"{unit}_read_bw{suffix}", "bandwidth", {read: bits}),
        Metric(f"{unit}_write_bw{suffix}", "bandwidth", {write: write_bits or bits}),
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
    "Memory": [
        *_bandwidths("ub", read=0x15, write=0x16, bits=1024),
        *_bandwidths("l1", read=0x31, write=0x32, bits=4096, write_bits=2048),
        *_bandwidths("l2", read=0xF, write=0x10, bits=2048),
        *_bandwidths("main_mem", read=0x12, write=0x13, bits=64),
    ],
    "MemoryL0": [
        *_bandwidths("l0a", read=0x1B, write=0x1C, bits=4096),
        *_bandwidths("l0b", read=0x21, write=0x22, bits=2048),
        *_bandwidths("l0c", read=0x27, write=0x29, bits=2048),
        *_bandwidths("l0c", read=0x28, write=0x2A, bits=2048, user="cube"),
    ],
    "MemoryUB": [
        *_bandwidths("ub", read=0x3D, write=0x3E, bits=128, user="mte"),
        *_bandwidths("ub", read=0x43, write=0x44, bits=256, user="vector"),
        *_bandwidths("ub", read=0x37, write=0x38, bits=128, user="scalar"),
    ],
}
# The summaries leave out the units that a side does not have; the database keeps them.
_LACKING = {
    "aic_": re.compile(r"vec|l2_|l0c_(read|write)_bw$|ub_(?!.*_scalar$)"),
    "aiv_": re.compile(r"mac|cube|mte1|fixpipe|l1_|l2_|l0[ab]_|.*_bw_(cube|mte)$"),
}


def is_in_summaries(side_prefix: str, metric: Metric) -> bool:
    return side_prefix not in _LACKING or not _LACKING[side_prefix].match(metric.name)


def metrics_of(family: str, group: str, events: list[int]) -> list[Metric]:
    known: list[Metric] = []
    if group.startswith("Pipe"):
        known = _PIPES[family]
    elif family == "910B":
        known = _GROUPS_910B.get(group, [])
    found: dict[str, Metric] = {}
    for metric in known:
        if metric.weights.keys() <= set(events):
            found.setdefault(metric.name, metric)
    return list(found.values())
