"""The bandwidth levels of the chip's L2 buffer and of its Mata."""

from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import Counters, InDatabase, InTimeline, Layer
from dumpview.prof.sampling.reading import soc_samples
from dumpview.prof.sampling.samples import Sample, Samples

_RECORD_TYPE = 28


def _read(folder: Folder) -> Samples:
    samples = soc_samples(folder, schemas.SocLevels, _RECORD_TYPE, "levels")
    return Samples(samples.time, l2=samples["levels"] & 7, mata=samples["levels"] >> 3 & 0xFF)


def _counters(sample: Sample) -> Counters:
    levels = {"L2 Buffer Bw Level": sample.l2, "Mata Bw Level": sample.mata}
    return {name: {name: level} for name, level in levels.items()}


LAYER = Layer(
    _read,
    InTimeline("Stars Soc Info", 25, _counters),
    InDatabase(
        "SOC_BANDWIDTH_LEVEL(l2BufferBwLevel, mataBwLevel, timestampNs NUMERIC, deviceId)",
        lambda sample: (sample.l2, sample.mata),
    ),
)
