"""The bandwidth and the outstanding requests of each accelerator."""

from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import InDatabase, InTimeline, Layer
from dumpview.prof.sampling.reading import soc_samples
from dumpview.prof.sampling.samples import Samples

_RECORD_TYPE = 26
_LEVELS = ("read_bandwidth", "write_bandwidth", "read_ost", "write_ost")


def _read(folder: Folder) -> Samples:
    return soc_samples(folder, schemas.Accelerator, _RECORD_TYPE, "unit", *_LEVELS)


LAYER = Layer(
    _read,
    InTimeline("Acc PMU", 19, lambda sample: {name: {"value": getattr(sample, name)} for name in _LEVELS}),
    InDatabase(
        "ACC_PMU(accId, readBwLevel, writeBwLevel, readOstLevel, writeOstLevel, timestampNs NUMERIC, deviceId)",
        lambda sample: (sample.unit, *(getattr(sample, name) for name in _LEVELS)),
    ),
)
