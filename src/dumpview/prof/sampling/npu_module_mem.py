"""The device memory that each of CANN's components has reserved."""

from dumpview.prof.formats import schemas
from dumpview.prof.formats.codes import MODULES, name_in
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import KB, EpochNs, InDatabase, InSummary, Layer, Rows
from dumpview.prof.sampling.reading import from_records
from dumpview.prof.sampling.samples import Samples, joined


def _read(folder: Folder) -> Samples:
    pieces = folder.pieces("npu_module_mem.data", schemas.ModuleMemory)
    samples = joined(from_records(records, folder.clock.host(records["stamp"]), "module", "size") for records in pieces)
    return samples.in_time_order().with_constants(device=folder.device)


def _summary(samples: Samples) -> Rows:
    for sample in samples:
        yield name_in(MODULES, sample.module), EpochNs(sample.time), sample.size / KB, f"NPU:{sample.device}"


LAYER = Layer(
    _read,
    None,
    InDatabase(
        "NPU_MODULE_MEM(moduleId, timestampNs, totalReserved NUMERIC, deviceId)",
        lambda sample: (sample.module, sample.size),
    ),
    InSummary("npu_module_mem", "Component,Timestamp(us),Total Reserved(KB),Device", _summary),
)
