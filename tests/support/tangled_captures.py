"""Captures whose records are drawn from so few values that every join meets repeats, gaps and ties."""

import numpy as np

import profbuild
from dumpview.prof.formats import codes, schemas
from profbuild import CaptureBuilder, device_stamp

TYPES = ["KERNEL_AICORE", "KERNEL_AIVEC", "KERNEL_MIX_AIC", "FFTS_PLUS", "MEMCPY_ASYNC", "SDMA", "MAINTENANCE"]
NAMES = ["", "a", "b", "cAivKernel"]


def _host_records(capture, rng, at, name):
    hashes = [capture.hash(one) for one in (name, *NAMES)]
    for _ in range(rng.integers(3)):
        fields = {"engine": rng.integers(6), "blocks": rng.integers(3), "mix": rng.integers(3), "type": hashes[2]}
        capture.on_host("compact.node_basic_info", schemas.NodeInfo, at + 4, name=hashes[rng.integers(3)], **fields)
    for _ in range(rng.integers(3)):
        capture.tensors(at, [(int(rng.integers(1, 3)), 8)] * rng.integers(4), (4,))
    if rng.random() < 0.4:
        ids, level = [*rng.integers(3, size=2), *[9] * 53], rng.choice([codes.NODE, codes.COMMUNICATION])
        fields = {"level": level, "count": rng.integers(3), "ids": ids}
        capture.on_host("additional.context_id_info", schemas.Contexts, at + 2, **fields)
    for _ in range(rng.integers(4)):
        fields = {name: rng.integers(3) for name in ("size", "rdma", "plane", "ranks")}
        fields.update(context=rng.choice([0, 1, codes.NO_ID, codes.NO_ID]), group=hashes[rng.integers(1, 4)])
        name_hash = capture.hash(rng.choice(["Notify_Wait", "Memcpy", ""]))
        capture.on_host("additional.hccl_info", schemas.Transfer, at + 2, name=name_hash, **fields)
    capture.on_host("compact.memcpy_info", schemas.Memcpy, at + 2, size=rng.integers(99), kind=rng.integers(3))
    if rng.random() < 0.5:
        capture.on_host("compact.hccl_op_info", schemas.Collective, at + 4, count=at, group=hashes[rng.integers(1, 4)])


def _device_records(capture, rng, at, ids):
    start, context = at + int(rng.integers(-60, 90)), [None, None, 0, 1][rng.integers(4)]
    end = start + int(rng.integers(30))
    capture.ran(start, end, context=context, device=int(rng.integers(2)), **ids)
    if rng.random() < 0.1:
        fields = {"head": rng.integers(2), "a": ids["stream"], "b": ids["task"], "stamp": device_stamp(start)}
        capture.on_device("stars_soc.data", schemas.TaskLog, **fields)
    if rng.random() < 0.05:
        fields = {"a": ids["stream"], "b": ids["task"], "stamp": device_stamp(start), "blocks": rng.integers(9)}
        capture.on_device("ts_track.data", schemas.BlockCount, tag=15, **fields)
    for head in rng.choice([40, 41, 41], rng.integers(5)):
        fields = {"head": head, "core": rng.integers(2), "flags": 4 * (rng.random() < 0.1), **ids}
        if context is not None:
            fields.update(mode=4 << 5, context=context, sub_type=rng.choice([6, 7]))
        capture.counted(
            end, cycles=rng.integers(9999), counters=rng.integers(999, size=8), vector=at % 3 == 0, **fields
        )


def tangled(seed: int, launches: int = 60) -> CaptureBuilder:
    capture, rng = profbuild.CaptureBuilder(devices=(0, 1)), np.random.default_rng(seed)
    capture.sample["taskBlock"] = rng.choice(["on", "off"])
    for at in range(100, 100 + 10 * launches, 10):
        name = rng.choice(NAMES)
        if rng.random() < 0.5:
            capture.call(codes.ACL, rng.choice(["x", "aclrtRecordEvent"]), at - 1, at + int(rng.integers(40)))
        if rng.random() < 0.8:
            capture.call(codes.NODE, "launch", at, at + 4, name)
        if rng.random() < 0.4:
            capture.call(codes.COMMUNICATION, rng.choice(["master", "slave"]), at + 1, at + 3, "Memcpy")
        _host_records(capture, rng, at, name)
        for _ in range(rng.integers(4)):
            ids = {"task": int(rng.integers(8)), "stream": int(rng.integers(2, 4))}
            capture.queue(rng.choice(TYPES), at + 2, kernel=rng.choice(NAMES), device=rng.integers(2), **ids)
            for _ in range(rng.integers(4)):
                _device_records(capture, rng, at, ids)
        if rng.random() < 0.03:
            capture.flip(at + 5, at + 9, task=int(rng.integers(3)))
        if rng.random() < 0.01:
            capture.queue("FLIP_TASK", at + 5, 0, 3)
    return capture
