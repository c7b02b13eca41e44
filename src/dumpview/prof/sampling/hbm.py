"""Traffic to and from each HBM stack."""

from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import (
    MB,
    Counters,
    InDatabase,
    InSummary,
    InTimeline,
    Layer,
    Rows,
    all_and_each_unit,
    mean,
)
from dumpview.prof.sampling.reading import from_records, versioned_pieces
from dumpview.prof.sampling.samples import Sample, Samples, joined, ratios

_BYTES_A_COUNT = 32


def _read(folder: Folder) -> Samples:
    pieces = versioned_pieces(folder, "hbm.data", schemas.Hbm, schemas.Hbm2)
    samples = joined(from_records(records, time, "unit", "event", "count") for records, time in pieces).in_time_order()
    rate = ratios(samples["count"] * float(_BYTES_A_COUNT), samples.intervals("unit", "event"))
    return Samples(samples.time, unit=samples["unit"], writes=samples["event"] > 0, rate=rate)


def _way(sample: Sample) -> str:
    return "Write" if sample.writes else "Read"


def _counters(sample: Sample) -> Counters:
    return {f"HBM {sample.unit}/{_way(sample)}": {f"{_way(sample)}(MB/s)": sample.rate / MB}}


def _summary(samples: Samples) -> Rows:
    for unit, group in all_and_each_unit(samples):
        yield unit, mean(group["rate"][~group["writes"]]), mean(group["rate"][group["writes"]])


LAYER = Layer(
    _read,
    InTimeline("HBM", 24, _counters),
    InDatabase(
        "HBM(deviceId, timestampNs, bandwidth NUMERIC, hbmId, type*)",
        lambda sample: (sample.rate, sample.unit, _way(sample).lower()),
    ),
    InSummary("hbm", "Metric,Read(MB/s),Write(MB/s)", _summary),
)
