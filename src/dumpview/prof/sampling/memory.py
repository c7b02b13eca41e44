"""A device's memory: how much is in use, and the traffic to it and to its caches."""

import numpy as np

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
from dumpview.prof.formats import schemas
from dumpview.prof.formats.codes import MODULES, name_in
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import (
    KB,
    MB,
    Counters,
    EpochNs,
    InDatabase,
    InSummary,
    InTimeline,
    Layer,
    Rows,
    Sample,
    Samples,
    all_and_each_unit,
    from_records,
    joined,
    mean,
    ratios,
    versioned_pieces,
)


def _memory_stream(folder: Folder, kind: str) -> Samples:
    pieces = versioned_pieces(folder, kind, schemas.Memory, schemas.Memory2)
    return joined(from_records(records, time, "scope", "ddr", "hbm") for records, time in pieces).in_time_order()


def _read_npu_mem(folder: Folder) -> Samples:
    """The device memory in use, by the application and in all."""
    return joined(_memory_stream(folder, kind) for kind in ("npu_mem.data", "npu_mem.app"))


def _scope(sample: Sample) -> str:
    return "Device" if sample.scope else "APP"


def _kilobytes(sample: Sample) -> dict[str, float]:
    return {"DDR": sample.ddr / KB, "HBM": sample.hbm / KB, "Memory": (sample.ddr + sample.hbm) / KB}


def _npu_mem_counters(sample: Sample) -> Counters:
    return {f"{_scope(sample)}/{name}": {"KB": size} for name, size in _kilobytes(sample).items()}


def _npu_mem_summary(samples: Samples) -> Rows:
    for sample in samples:
        yield _scope(sample), *_kilobytes(sample).values(), EpochNs(sample.time)


NPU_MEM = Layer(
    _read_npu_mem,
    InTimeline("NPU MEM", 17, _npu_mem_counters),
    InDatabase(
        "NPU_MEM(type*, ddr NUMERIC, hbm NUMERIC, timestampNs, deviceId)",
        lambda sample: (_scope(sample).lower(), sample.ddr, sample.hbm),
    ),
    InSummary("npu_mem", "event,ddr(KB),hbm(KB),memory(KB),timestamp(us)", _npu_mem_summary),
)


def _read_module(folder: Folder) -> Samples:
    """The device memory that each of CANN's components has reserved."""
    pieces = folder.pieces("npu_module_mem.data", schemas.ModuleMemory)
    samples = joined(from_records(records, folder.clock.host(records["stamp"]), "module", "size") for records in pieces)
    return samples.in_time_order().with_constants(device=folder.device)


def _module_summary(samples: Samples) -> Rows:
    for sample in samples:
        yield name_in(MODULES, sample.module), EpochNs(sample.time), sample.size / KB, f"NPU:{sample.device}"


NPU_MODULE_MEM = Layer(
    _read_module,
    None,
    InDatabase(
        "NPU_MODULE_MEM(moduleId, timestampNs, totalReserved NUMERIC, deviceId)",
        lambda sample: (sample.module, sample.size),
    ),
    InSummary("npu_module_mem", "Component,Timestamp(us),Total Reserved(KB),Device", _module_summary),
)


def _bytes_moved(folder: Folder, records: Array) -> Samples:
    size = records["count"] * (32.0 if folder.chip.family == "hwts" else 16.0)
    read, write = np.where(records["event"] == 0, size, 0), np.where(records["event"] > 0, size, 0)
    return Samples(folder.clock.since_start(records["stamp"]), read=read, write=write).summed_by("time")


def _read_ddr(folder: Folder) -> Samples | None:
    """Traffic to and from DDR memory, summed over its controllers."""
    if folder.chip.family == "910B":
        return None
    moved = joined(_bytes_moved(folder, records) for records in folder.pieces("ddr.data", schemas.Ddr))
    moved = moved.summed_by("time").in_time_order()
    ns = np.diff(moved.time, prepend=folder.clock.since_start(0))
    return Samples(moved.time, read=ratios(moved["read"] * 1e9, ns), write=ratios(moved["write"] * 1e9, ns))


def _ddr_counters(sample: Sample) -> Counters:
    return {"DDR/Read": {"Read(MB/s)": sample.read / MB}, "DDR/Write": {"Write(MB/s)": sample.write / MB}}


def _ddr_summary(samples: Samples) -> Rows:
    yield "Average", mean(samples["read"]), mean(samples["write"])


DDR = Layer(
    _read_ddr,
    InTimeline("DDR", 18, _ddr_counters),
    InDatabase("DDR(deviceId, timestampNs, read NUMERIC, write NUMERIC)", lambda sample: (sample.read, sample.write)),
    InSummary("ddr", "Metric,Read(MB/s),Write(MB/s)", _ddr_summary),
)


_BYTES_A_COUNT = 32


def _read_hbm(folder: Folder) -> Samples:
    """Traffic to and from each HBM stack."""
    pieces = versioned_pieces(folder, "hbm.data", schemas.Hbm, schemas.Hbm2)
    samples = joined(from_records(records, time, "unit", "event", "count") for records, time in pieces).in_time_order()
    rate = ratios(samples["count"] * float(_BYTES_A_COUNT), samples.intervals("unit", "event"))
    return Samples(samples.time, unit=samples["unit"], writes=samples["event"] > 0, rate=rate)


def _way(sample: Sample) -> str:
    return "Write" if sample.writes else "Read"


def _hbm_counters(sample: Sample) -> Counters:
    return {f"HBM {sample.unit}/{_way(sample)}": {f"{_way(sample)}(MB/s)": sample.rate / MB}}


def _hbm_summary(samples: Samples) -> Rows:
    for unit, group in all_and_each_unit(samples):
        yield unit, mean(group["rate"][~group["writes"]]), mean(group["rate"][group["writes"]])


HBM = Layer(
    _read_hbm,
    InTimeline("HBM", 24, _hbm_counters),
    InDatabase(
        "HBM(deviceId, timestampNs, bandwidth NUMERIC, hbmId, type*)",
        lambda sample: (sample.rate, sample.unit, _way(sample).lower()),
    ),
    InSummary("hbm", "Metric,Read(MB/s),Write(MB/s)", _hbm_summary),
)


_READ_EVENTS = {"transfers": (0, 1), "hits": (2, 0x13, 0x22, 0x36), "accesses": (0x20, 0x34)}
_WRITE_EVENTS = {"transfers": (0, 1), "hits": (3, 0x14, 0x23, 0x37), "accesses": (0x21, 0x35)}
_BYTES_A_TRANSFER = 4096


def _llc_counts(records: Array, time: Ints, writes: bool) -> Samples:
    events = _WRITE_EVENTS if writes else _READ_EVENTS
    counts = {name: np.where(np.isin(records["event"], ids), records["count"], 0) for name, ids in events.items()}
    return Samples(time, unit=records["unit"], **counts).summed_by("time", "unit")


def _read_llc(folder: Folder) -> Samples:
    """The hit rate and throughput of each last-level cache."""
    writes = folder.sample.text("llc_profiling") == "write"
    pieces = versioned_pieces(folder, "llc.data", schemas.Llc, schemas.Llc2)
    counts = joined(_llc_counts(records, time, writes) for records, time in pieces)
    counts = counts.summed_by("time", "unit").in_time_order()
    hit_rate = ratios(counts["hits"], counts["accesses"])
    rate = ratios(counts["transfers"] * _BYTES_A_TRANSFER, counts.intervals("unit"))
    return Samples(counts.time, unit=counts["unit"], hit_rate=hit_rate, rate=rate).with_constants(writes=writes)


def _mode(writes: bool) -> str:
    return "write" if writes else "read"


def _llc_counters(sample: Sample) -> Counters:
    name = f"LLC {sample.unit} {_mode(sample.writes).title()}"
    return {
        f"{name}/Hit Rate": {"Hit Rate(%)": sample.hit_rate},
        f"{name}/Throughput": {"Throughput(MB/s)": sample.rate / MB},
    }


def _llc_summary(samples: Samples) -> Rows:
    for unit, group in all_and_each_unit(samples):
        yield _mode(group["writes"][0]), unit, mean(100 * group["hit_rate"], 1), mean(group["rate"])


LLC = Layer(
    _read_llc,
    InTimeline("LLC", 27, _llc_counters),
    InDatabase(
        "LLC(deviceId, llcId, timestampNs, hitRate REAL, throughput, mode*)",
        lambda sample: (sample.unit, 100 * sample.hit_rate, sample.rate, _mode(sample.writes)),
    ),
    InSummary("llc_read_write", "Mode,Task,Hit Rate(%),Throughput(MB/s)", _llc_summary),
)
