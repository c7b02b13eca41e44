"""Traffic between the dies of a chip."""

from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import MB, Counters, InDatabase, InTimeline, Layer, numeric
from dumpview.prof.sampling.reading import soc_samples
from dumpview.prof.sampling.samples import Sample, Samples

_RECORD_TYPE = 25
_CHANNELS = [(way, kind) for way in ("rx", "tx") for kind in ("req", "rsp", "snp", "dat")]
_COLUMNS = numeric(["deviceId", "name*", "timestampNs", *(way + kind.title() for way, kind in _CHANNELS)])


def _read(folder: Folder) -> Samples:
    samples = soc_samples(folder, schemas.Sio, _RECORD_TYPE, "unit", "sizes")
    seconds = samples.intervals("unit")
    return Samples(**samples.columns, seconds=seconds).take(seconds > 0)


def _rates(sample: Sample) -> list[float]:
    return [size / sample.seconds for size in sample.sizes]


def _counters(sample: Sample) -> Counters:
    rates = zip(_CHANNELS, _rates(sample), strict=True)
    return {f"{kind}_{way}": {f"die {sample.unit}": rate / MB} for (way, kind), rate in rates}


LAYER = Layer(
    _read,
    InTimeline("SIO", 28, _counters),
    InDatabase(f"SIO({_COLUMNS})", lambda sample: (f"die {sample.unit}", *_rates(sample))),
)
