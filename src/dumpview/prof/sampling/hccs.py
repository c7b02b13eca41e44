"""Traffic on the HCCS links between devices."""

import numpy as np

from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import MB, InDatabase, InSummary, InTimeline, Layer, Rows, in_units, mean
from dumpview.prof.sampling.reading import stamped_lines
from dumpview.prof.sampling.samples import Samples, ratios


def _read(folder: Folder) -> Samples:
    # As in the vendor's export, the last line gives no sample.
    totals = stamped_lines(folder, "hccs.data", ("tx", "rx")).take(slice(-1))
    seconds, tx, rx = totals.intervals()[1:], np.diff(totals["tx"]), np.diff(totals["rx"])
    samples = Samples(totals.time[1:], tx=ratios(tx, seconds), rx=ratios(rx, seconds))
    return samples.take((seconds > 0) & (tx >= 0) & (rx >= 0))


def _summary(samples: Samples) -> Rows:
    for way, rates in (("Tx", samples["tx"]), ("Rx", samples["rx"])):
        yield f"{way} (MB/s)", in_units(rates.max()), in_units(rates.min()), mean(rates)


LAYER = Layer(
    _read,
    InTimeline("HCCS", 20, lambda sample: {"Rx": {"Rx(MB/s)": sample.rx / MB}, "Tx": {"Tx(MB/s)": sample.tx / MB}}),
    InDatabase(
        "HCCS(deviceId, timestampNs, txThroughput NUMERIC, rxThroughput NUMERIC)", lambda sample: (sample.tx, sample.rx)
    ),
    InSummary("hccs", "Mode,Max,Min,Average", _summary),
)
