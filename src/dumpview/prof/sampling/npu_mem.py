"""The device memory in use, by the application and in all."""

from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import KB, Counters, EpochNs, InDatabase, InSummary, InTimeline, Layer, Rows
from dumpview.prof.sampling.reading import from_records, versioned_pieces
from dumpview.prof.sampling.samples import Sample, Samples, joined


def _stream(folder: Folder, kind: str) -> Samples:
    pieces = versioned_pieces(folder, kind, schemas.Memory, schemas.Memory2)
    return joined(from_records(records, time, "scope", "ddr", "hbm") for records, time in pieces).in_time_order()


def _read(folder: Folder) -> Samples:
    return joined(_stream(folder, kind) for kind in ("npu_mem.data", "npu_mem.app"))


def _scope(sample: Sample) -> str:
    return "Device" if sample.scope else "APP"


def _kilobytes(sample: Sample) -> dict[str, float]:
    return {"DDR": sample.ddr / KB, "HBM": sample.hbm / KB, "Memory": (sample.ddr + sample.hbm) / KB}


def _counters(sample: Sample) -> Counters:
    return {f"{_scope(sample)}/{name}": {"KB": size} for name, size in _kilobytes(sample).items()}


def _summary(samples: Samples) -> Rows:
    for sample in samples:
        yield _scope(sample), *_kilobytes(sample).values(), EpochNs(sample.time)


LAYER = Layer(
    _read,
    InTimeline("NPU MEM", 17, _counters),
    InDatabase(
        "NPU_MEM(type*, ddr NUMERIC, hbm NUMERIC, timestampNs, deviceId)",
        lambda sample: (_scope(sample).lower(), sample.ddr, sample.hbm),
    ),
    InSummary("npu_mem", "event,ddr(KB),hbm(KB),memory(KB),timestamp(us)", _summary),
)
