"""Traffic to and from DDR memory, summed over its controllers."""

import numpy as np

from dumpview.model.dtypes import Array
from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import MB, Counters, InDatabase, InSummary, InTimeline, Layer, Rows, mean
from dumpview.prof.sampling.samples import Sample, Samples, joined, ratios


def _bytes_moved(folder: Folder, records: Array) -> Samples:
    size = records["count"] * (32.0 if folder.chip.family == "hwts" else 16.0)
    read, write = np.where(records["event"] == 0, size, 0), np.where(records["event"] > 0, size, 0)
    return Samples(folder.clock.since_start(records["stamp"]), read=read, write=write).summed_by("time")


def _read(folder: Folder) -> Samples | None:
    if folder.chip.family == "910B":
        return None
    moved = joined(_bytes_moved(folder, records) for records in folder.pieces("ddr.data", schemas.Ddr))
    moved = moved.summed_by("time").in_time_order()
    ns = np.diff(moved.time, prepend=folder.clock.since_start(0))
    return Samples(moved.time, read=ratios(moved["read"] * 1e9, ns), write=ratios(moved["write"] * 1e9, ns))


def _counters(sample: Sample) -> Counters:
    return {"DDR/Read": {"Read(MB/s)": sample.read / MB}, "DDR/Write": {"Write(MB/s)": sample.write / MB}}


def _summary(samples: Samples) -> Rows:
    yield "Average", mean(samples["read"]), mean(samples["write"])


LAYER = Layer(
    _read,
    InTimeline("DDR", 18, _counters),
    InDatabase("DDR(deviceId, timestampNs, read NUMERIC, write NUMERIC)", lambda sample: (sample.read, sample.write)),
    InSummary("ddr", "Metric,Read(MB/s),Write(MB/s)", _summary),
)
