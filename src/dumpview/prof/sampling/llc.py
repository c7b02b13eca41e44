"""The hit rate and throughput of each last-level cache."""

import numpy as np

from dumpview.model.columns import Ints
from dumpview.model.dtypes import Array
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
from dumpview.prof.sampling.reading import versioned_pieces
from dumpview.prof.sampling.samples import Sample, Samples, joined, ratios

_READ_EVENTS = {"transfers": (0, 1), "hits": (2, 0x13, 0x22, 0x36), "accesses": (0x20, 0x34)}
_WRITE_EVENTS = {"transfers": (0, 1), "hits": (3, 0x14, 0x23, 0x37), "accesses": (0x21, 0x35)}
_BYTES_A_TRANSFER = 4096


def _counts(records: Array, time: Ints, writes: bool) -> Samples:
    events = _WRITE_EVENTS if writes else _READ_EVENTS
    counts = {name: np.where(np.isin(records["event"], ids), records["count"], 0) for name, ids in events.items()}
    return Samples(time, unit=records["unit"], **counts).summed_by("time", "unit")


def _read(folder: Folder) -> Samples:
    writes = folder.sample.text("llc_profiling") == "write"
    pieces = versioned_pieces(folder, "llc.data", schemas.Llc, schemas.Llc2)
    counts = joined(_counts(records, time, writes) for records, time in pieces)
    counts = counts.summed_by("time", "unit").in_time_order()
    hit_rate = ratios(counts["hits"], counts["accesses"])
    rate = ratios(counts["transfers"] * _BYTES_A_TRANSFER, counts.intervals("unit"))
    return Samples(counts.time, unit=counts["unit"], hit_rate=hit_rate, rate=rate).with_constants(writes=writes)


def _mode(writes: bool) -> str:
    return "write" if writes else "read"


def _counters(sample: Sample) -> Counters:
    name = f"LLC {sample.unit} {_mode(sample.writes).title()}"
    return {
        f"{name}/Hit Rate": {"Hit Rate(%)": sample.hit_rate},
        f"{name}/Throughput": {"Throughput(MB/s)": sample.rate / MB},
    }


def _summary(samples: Samples) -> Rows:
    for unit, group in all_and_each_unit(samples):
        yield _mode(group["writes"][0]), unit, mean(100 * group["hit_rate"], 1), mean(group["rate"])


LAYER = Layer(
    _read,
    InTimeline("LLC", 27, _counters),
    InDatabase(
        "LLC(deviceId, llcId, timestampNs, hitRate REAL, throughput, mode*)",
        lambda sample: (sample.unit, 100 * sample.hit_rate, sample.rate, _mode(sample.writes)),
    ),
    InSummary("llc_read_write", "Mode,Task,Hit Rate(%),Throughput(MB/s)", _summary),
)
