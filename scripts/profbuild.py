"""Build msprof captures through dumpview's own schemas, for the sample, the tests and the benchmark.

Times are given in microseconds since the start. The host counts at 100 MHz, and a device at 50 MHz.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dumpview.io.layout import Layout
from dumpview.prof.formats import codes, schemas

BEGIN_US = 1_768_469_400_000_000
PID = THREAD = 4100
HOST_ZERO, DEVICE_ZERO, MONOTONIC_ZERO = 7_000_000_000, 3_000_000_000, 70_000_000_000
CUBE_EVENTS, VECTOR_EVENTS = "0x416,0x417,0x9,0x302,0xc,0x303,0x54,0x55", "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55"
SLICE = 2 << 20  # bytes
_ENGINES = {name: code for code, name in codes.ENGINES.items()}


def records(layout: Layout, **fields) -> np.ndarray:
    """As many as the longest field has values."""
    ranks = {name: np.ndim(value) - layout.dtype[name].ndim for name, value in fields.items()}
    found = np.zeros(max((len(fields[name]) for name in fields if ranks[name] > 0), default=1), layout.dtype)
    for name, value in {
        **{key: schemas.MAGICS[key] for key in layout.names if key in schemas.MAGICS},
        **fields,
    }.items():
        found[name] = value
    return found


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([part.view(f"V{part.itemsize}") for part in parts])


def host_stamp(us):
    return HOST_ZERO + np.rint(np.multiply(us, 100)).astype("i8")


def device_stamp(us):
    return DEVICE_ZERO + np.rint(np.multiply(us, 50)).astype("i8")


class CaptureBuilder:
    """The arguments that are times or task ids may be arrays."""

    def __init__(self, platform: int = 5, devices: tuple[int, ...] = (0,)) -> None:
        self.devices = devices
        self.info = {"platform_version": str(platform), "version": "1.0", "pid": str(PID), "pid_name": "train"}
        self.info.update(hostname="example", rank_id=-1, drvVersion=467992, CPU=[{"Frequency": "100.000000"}])
        self.info["DeviceInfo"] = [
            {"hwts_frequency": "50.000000", "aic_frequency": "1800", "ai_core_num": 20, "aiv_num": 40}
        ]
        self.sample = {"prof_level": "level1", "ai_core_profiling_mode": "task-based"}
        self.sample.update(ai_core_metrics="PipeUtilizationExct", ai_core_profiling_events=CUBE_EVENTS)
        self.sample.update(aiv_metrics="PipeUtilization", aiv_profiling_events=VECTOR_EVENTS)
        self._hashes: dict[str, int] = {}
        self._types: dict[tuple[int, str], int] = {}
        self._files: dict[str, list[np.ndarray]] = defaultdict(list)
        self._written: Counter[str] = Counter()  # bytes, by stream

    def hash(self, text: str) -> int:
        return self._hashes.setdefault(text, (1 << 63) + len(self._hashes)) if text else 0

    def type(self, level: int, name: str) -> int:
        family = 3 << 16 if level == codes.ACL else 0  # ACL_RTS
        return self._types.setdefault((level, name), family + len(self._types))

    def on_host(self, kind: str, layout: Layout, at, /, **fields) -> None:
        data = records(layout, thread=THREAD, stamp=host_stamp(at), **fields)
        self._files[f"host/data/aging.{kind}.slice_0"].append(data)

    def on_device(self, kind: str, layout: Layout, device: int = 0, **fields) -> None:
        self._files[f"device_{device}/data/{kind}.{device}.slice_0"].append(records(layout, **fields))

    def call(self, level: int, name: str, begin, end, item: str = "") -> None:
        times = {"begin": host_stamp(begin), "end": host_stamp(end)}
        data = records(
            schemas.Api, level=level, type=self.type(level, name), thread=THREAD, item=self.hash(item), **times
        )
        self._files["host/data/aging.api_event.data.slice_0"].append(data)

    def queue(self, type_: str, at, task, stream: int = 2, kernel: str = "", **fields) -> None:
        names = {"type": self.type(codes.RUNTIME, type_), "kernel": self.hash(kernel)}
        self.on_host("compact.task_track", schemas.TaskTrack, at, stream=stream, task=task, **names, **fields)

    def launch(self, name: str, op_type: str, engine: str, at, task, blocks=20, mix=0, **fields) -> None:
        """A node call of 4 us."""
        self.call(codes.NODE, "launch", at, np.add(at, 4), name)
        kernel = next(kernel for kernel, own in codes.KERNEL_ENGINES.items() if own == engine)
        self.queue(kernel, np.add(at, 2), task, kernel=f"{op_type}_kernel", **fields)
        info = {"name": self.hash(name), "type": self.hash(op_type), "engine": _ENGINES[engine]}
        self.on_host("compact.node_basic_info", schemas.NodeInfo, np.add(at, 4), blocks=blocks, mix=mix, **info)

    def tensors(self, at, inputs: list[tuple[int, ...]], output: tuple[int, ...]) -> None:
        """float16, in ND."""
        entries = np.zeros(5, schemas.Tensors.dtype["tensors"].base)
        for number, shape in enumerate([*inputs, output]):
            entries[number] = (number == len(inputs), 2, 1, [*shape, *[0] * 8][:8])
        self.on_host("additional.tensor_info", schemas.Tensors, np.add(at, 4), count=len(inputs) + 1, tensors=entries)

    def ran(self, start, end, task, stream: int = 2, context: int | None = None, device: int = 0) -> None:
        for head, time in enumerate((start, end), 0 if context is None else 34):
            fields = {"head": head, "a": stream, "b": task, "context": context or 0, "stamp": device_stamp(time)}
            self.on_device("stars_soc.data", schemas.TaskLog, device, **fields)

    def counted(self, end, task, cycles, counters, vector: bool, stream: int = 2, **fields) -> None:
        fields = {"head": 40, "a": stream, "b": task, "mode": vector << 5, "end": device_stamp(end), **fields}
        self.on_device("ffts_profile.data", schemas.Pmu, cycles=cycles, counters=counters, **fields)

    def point(self, point: int, at, model: int = 1, **fields) -> None:
        self.on_device(
            "ts_track.data", schemas.StepPoint, tag=10, point=point, model=model, stamp=device_stamp(at), **fields
        )

    def flip(self, queued: float, ran: float, task: int = 0, stream: int = 2) -> None:
        self.queue("FLIP_TASK", queued, task, stream)
        self.on_device("ts_track.data", schemas.Flip, tag=14, stream=stream, task=task, stamp=device_stamp(ran))

    def files(self, end: int = 1_000_000) -> dict[str, bytes]:
        start = {"collectionTimeBegin": str(BEGIN_US), "clockMonotonicRaw": str(MONOTONIC_ZERO)}
        texts = {
            "host/data/unaging.additional.hash_dic.slice_0": "".join(
                f"{n}:{text}\n" for text, n in self._hashes.items()
            ),
            "host/data/unaging.additional.type_info_dic.slice_0": "".join(
                f"{level}_{n}:{name}\n" for (level, name), n in self._types.items()
            ),
        }
        for name, suffix in [("host", ""), *((f"device_{number}", f".{number}") for number in self.devices)]:
            texts[f"{name}/info.json{suffix}"], texts[f"{name}/sample.json"] = (
                json.dumps(self.info),
                json.dumps(self.sample),
            )
            texts[f"{name}/start_info{suffix}"] = json.dumps(start)
            texts[f"{name}/end_info{suffix}"] = json.dumps({"collectionTimeEnd": str(BEGIN_US + end)})
            texts[f"{name}/host_start.log{suffix}"] = (
                f"[Host]\nclock_monotonic_raw: {MONOTONIC_ZERO}\ncntvct: {HOST_ZERO}\ncntvct_diff: 0\n"
            )
            if suffix:
                texts[f"{name}/dev_start.log{suffix}"] = f"clock_monotonic_raw: 60000000000\ncntvct: {DEVICE_ZERO}\n"
        found = {name: text.encode() for name, text in texts.items()}
        return {**found, **{name: _joined(parts).tobytes() for name, parts in self._files.items()}}

    def write_slices(self, folder: Path) -> None:
        """Move the records so far to the ends of their streams: in time order and in slices, as a collector does."""
        for name, parts in self._files.items():
            times = np.concatenate([part["end" if "end" in part.dtype.names else "stamp"] for part in parts])
            data = _joined(parts)[times.argsort(kind="stable")].view("u1")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            while len(data):
                number, filled = divmod(self._written[name], SLICE)
                with (folder / f"{name.removesuffix('0')}{number}").open("ab") as file:
                    count = file.write(data[: SLICE - filled])
                Path(f"{file.name}.done").write_text(f"filesize:{filled + count}\n")
                self._written[name] += count
                data = data[count:]
        self._files.clear()

    def write(self, folder: Path, end: int = 1_000_000) -> Path:
        for name in ("host", *(f"device_{number}" for number in self.devices)):
            (folder / name / "data").mkdir(parents=True, exist_ok=True)
        for name, data in self.files(end).items():
            (folder / name).write_bytes(data)
        return folder


# Name, type, engine, microseconds, and the eight counters as shares of the cycles.
LAYER = (
    ("attention/MatMul", "MatMulV2", "AI_CORE", 120, (0.7, 0.1, 0.2, 0.4, 0.6, 0.1, 0.01, 0.001)),
    ("attention/Softmax", "SoftmaxV2", "AI_VECTOR_CORE", 60, (0.75, 0, 0.1, 0, 0.3, 0.2, 0.01, 0.001)),
    ("residual/Add", "Add", "AI_VECTOR_CORE", 20, (0.1, 0, 0.05, 0, 0.9, 0.4, 0.01, 0.001)),
    ("output/Cast", "Cast", "AI_VECTOR_CORE", 10, (0.1, 0, 0.1, 0, 0.5, 0.7, 0.01, 0.001)),
)
PERIOD = 250  # microseconds from one step to the next


_BUSY = sum(us for _, _, _, us, _ in LAYER)
_STEPS_AT_A_TIME = 1 << 14


class Rank(NamedTuple):
    """One of `count` devices that end each step with an all-reduce."""

    id: int = 0
    count: int = 8
    slowness: float = 1  # its operators take this many times as long
    slowest: float = 1  # the greatest slowness of any rank, for which the all-reduce waits

    @property
    def wait(self) -> float:
        return _BUSY * max(self.slowest - self.slowness, 0)

    @property
    def period(self) -> float:
        return PERIOD + _BUSY * (self.slowness - 1) + self.wait + ALL_REDUCE_US + 10


class _Transfer(NamedTuple):
    name: str
    task_type: str
    us: int
    size: int = 0  # bytes


_RECORD, _WAIT = _Transfer("Notify_Record", "NOTIFY_RECORD", 1), _Transfer("Notify_Wait", "NOTIFY_WAIT", 4)
_COPY, _REDUCE = (_Transfer(name, "MEMCPY_ASYNC", 20, 1 << 19) for name in ("Memcpy", "Reduce_Inline"))
# The tasks of an all-reduce, by the call that queues them. Each call has a plane and a stream.
ALL_REDUCE = {"master": (_WAIT, _RECORD, _REDUCE, _COPY, _RECORD, _WAIT), "slave": (_WAIT, _REDUCE, _COPY, _RECORD)}
ALL_REDUCE_US = sum(transfer.us + 1 for transfer in ALL_REDUCE["master"]) - 1  # if no rank is late
_GROUP = "example_group"


def _flip_where_ids_wrap(capture: CaptureBuilder, serial, queued, started, stream: int) -> None:
    wraps = (serial > 0) & (serial & 0xFFFF == 0)
    for at, ran in zip(queued[wraps], started[wraps], strict=True):
        capture.flip(at, ran, stream=stream)


def _all_reduce(capture: CaptureBuilder, rank: Rank, step, queued, started) -> None:
    group, float16 = capture.hash(_GROUP), 3
    capture.call(codes.NODE, "launch", queued, queued + 30, "hcom_allReduce_")
    info = {"group": group, "data_type": float16, "algorithm": capture.hash("MESH-RING"), "count": 1 << 19}
    capture.on_host("compact.hccl_op_info", schemas.Collective, queued + 29, level=codes.NODE, **info)
    for plane, (mode, transfers) in enumerate(ALL_REDUCE.items()):
        stream, called, start = 3 + plane, queued + 1 + 14 * plane, started
        capture.call(codes.COMMUNICATION, mode, called, called + 13, "hcom_allReduce_")
        for number, transfer in enumerate(transfers):
            serial, at = len(transfers) * step + number, called + 1 + 2 * number
            end = start + transfer.us + (rank.wait if number == 0 else 0)
            _flip_where_ids_wrap(capture, serial, at - 0.5, start - 0.5, stream)
            capture.queue(transfer.task_type, at, serial & 0xFFFF, stream)
            capture.ran(start, end, serial & 0xFFFF, stream)
            info = {"name": capture.hash(transfer.name), "group": group, "plane": plane, "context": codes.NO_ID}
            info.update(local_rank=rank.id, remote_rank=(rank.id + 1 + plane) % rank.count, ranks=rank.count)
            info.update(size=transfer.size, estimate=transfer.us, data_type=float16, link=1, rdma=codes.UNKNOWN)
            capture.on_host("additional.hccl_info", schemas.Transfer, at + 1, level=codes.COMMUNICATION, **info)
            start = end + 1


class Training:
    """A 910B that runs `LAYER` once a step, with 10 us after each operator. As a `rank` it adds `ALL_REDUCE`."""

    def __init__(self, jitter: float = 0, rank: Rank | None = None) -> None:
        self.capture, self._jitter, self._rank = CaptureBuilder(), jitter, rank
        self.period = rank.period if rank else PERIOD
        self._rng = np.random.default_rng(rank.id if rank else 0)
        if rank:
            self.capture.info["rank_id"] = rank.id

    def add_steps(self, steps: range, is_last: bool = True) -> None:
        capture, rank, jitter, rng = self.capture, self._rank, self._jitter, self._rng
        step = np.arange(steps.start, steps.stop)
        queued, started = 100 + self.period * step, 120 + self.period * step
        capture.point(0, started - 1)
        for number, (name, op_type, engine, usual_us, shares) in enumerate(LAYER):
            serial, us = len(LAYER) * step + number, usual_us * (rank.slowness if rank else 1)
            task, ended = serial & 0xFFFF, started + us + jitter * rng.random(len(step))
            _flip_where_ids_wrap(capture, serial, queued - 10, started - 1, stream=2)
            capture.call(codes.ACL, f"aclnn{op_type}", queued - 1, queued + 6 + number)
            capture.launch(name, op_type, engine, queued, task)
            inputs = [(128, 256), (256, 256)] if number % 2 == 0 else [(128, 256)]
            capture.tensors(queued, inputs, (128, 256))
            capture.ran(started, ended, task)
            cycles = np.rint((ended - started - 1) * 1800 * 20)
            counters = np.outer(cycles, shares) * (1 + min(jitter / 10, 0.1) * rng.random((len(step), 8)))
            capture.counted(ended, task, cycles, counters.round(), vector=engine != "AI_CORE")
            queued, started = queued + 15, started + us + 10
        if rank:
            _all_reduce(capture, rank, step, queued, started)
            queued, started = queued + 35, started + rank.wait + ALL_REDUCE_US + 10
        capture.point(1, started - 2)
        if is_last:
            capture.call(codes.ACL, "aclrtSynchronizeStream", queued[-1], started[-1])


def training(steps: int, jitter: float = 0, rank: Rank | None = None) -> CaptureBuilder:
    run = Training(jitter, rank)
    run.add_steps(range(steps))
    return run.capture


def write_training(folder: Path, steps: int, jitter: float = 0, rank: Rank | None = None) -> Path:
    """Of any length in the same memory."""
    run = Training(jitter, rank)
    for first in range(0, steps, _STEPS_AT_A_TIME):
        stop = min(first + _STEPS_AT_A_TIME, steps)
        run.add_steps(range(first, stop), is_last=stop == steps)
        run.capture.write_slices(folder)
    return run.capture.write(folder, end=round((steps + 1) * run.period))


def benchmark(kernels: dict[str, float], launches: int, vector_us: float = 8) -> CaptureBuilder:
    """Each kernel takes about its microseconds, of which the vector pipe works for `vector_us`."""
    capture, rng = CaptureBuilder(), np.random.default_rng(0)
    launch, period = np.arange(launches), 2 * max(kernels.values()) + 20
    for number, (name, us) in enumerate(kernels.items()):
        task = len(kernels) * launch + number
        queued = 100 + period * task
        started = queued + 10
        ended = started + us * (1 + 0.02 * rng.random(launches))
        capture.launch(name, name, "AI_VECTOR_CORE", queued, task)
        capture.tensors(queued, [(128, 256)], (128, 256))
        capture.ran(started, ended, task)
        cycles = np.rint((ended - started - 1) * 1800 * 20)
        shares = (vector_us / us, 0, 0.05, 0, 2 * vector_us / us, 0.2, 0.01, 0.001)
        capture.counted(ended, task, cycles, np.outer(cycles, shares).round(), vector=True)
    return capture
