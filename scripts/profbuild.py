"""Build msprof captures through dumpview's own schemas, for the sample, the tests and the benchmark.

Times are given in microseconds since the start. The host counts at 100 MHz, and a device at 50 MHz.
"""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from dumpview.io.layout import Layout
from dumpview.prof.formats import codes, schemas

BEGIN_US = 1_768_469_400_000_000
PID = THREAD = 4100
HOST_ZERO, DEVICE_ZERO, MONOTONIC_ZERO = 7_000_000_000, 3_000_000_000, 70_000_000_000
CUBE_EVENTS, VECTOR_EVENTS = "0x416,0x417,0x9,0x302,0xc,0x303,0x54,0x55", "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55"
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
        self._files: dict[str, list[bytes]] = defaultdict(list)

    def hash(self, text: str) -> int:
        return self._hashes.setdefault(text, (1 << 63) + len(self._hashes)) if text else 0

    def type(self, level: int, name: str) -> int:
        family = 3 << 16 if level == codes.ACL else 0  # ACL_RTS
        return self._types.setdefault((level, name), family + len(self._types))

    def on_host(self, kind: str, layout: Layout, at, /, **fields) -> None:
        data = records(layout, thread=THREAD, stamp=host_stamp(at), **fields)
        self._files[f"host/data/aging.{kind}.slice_0"].append(data.tobytes())

    def on_device(self, kind: str, layout: Layout, device: int = 0, **fields) -> None:
        self._files[f"device_{device}/data/{kind}.{device}.slice_0"].append(records(layout, **fields).tobytes())

    def call(self, level: int, name: str, begin, end, item: str = "") -> None:
        times = {"begin": host_stamp(begin), "end": host_stamp(end)}
        data = records(
            schemas.Api, level=level, type=self.type(level, name), thread=THREAD, item=self.hash(item), **times
        )
        self._files["host/data/aging.api_event.data.slice_0"].append(data.tobytes())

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
        return {**found, **{name: b"".join(parts) for name, parts in self._files.items()}}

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


def training(steps: int, jitter: float = 0) -> CaptureBuilder:
    """A 910B that runs `LAYER` once a step, with 10 us after each operator."""
    capture, step, rng = CaptureBuilder(), np.arange(steps), np.random.default_rng(0)
    queued, started = 100 + PERIOD * step, 120 + PERIOD * step
    capture.point(0, started - 1)
    for number, (name, op_type, engine, us, shares) in enumerate(LAYER):
        task, ended = (len(LAYER) * step + number) & 0xFFFF, started + us + jitter * rng.random(steps)
        capture.call(codes.ACL, f"aclnn{op_type}", queued - 1, queued + 6 + number)
        capture.launch(name, op_type, engine, queued, task)
        inputs = [(128, 256), (256, 256)] if number % 2 == 0 else [(128, 256)]
        capture.tensors(queued, inputs, (128, 256))
        capture.ran(started, ended, task)
        cycles = np.rint((ended - started - 1) * 1800 * 20)
        counters = np.outer(cycles, shares) * (1 + jitter / 10 * rng.random((steps, 8)))
        capture.counted(ended, task, cycles, counters.round(), vector=engine != "AI_CORE")
        queued, started = queued + 15, started + us + 10
    capture.point(1, started - 2)
    for wrap in range(1 << 14, steps, 1 << 14):
        capture.flip(PERIOD * wrap + 90, PERIOD * wrap + 119)
    capture.call(codes.ACL, "aclrtSynchronizeStream", queued[-1], started[-1])
    return capture
