"""PCIe traffic. A sample has a minimum, a maximum and a mean for each mode."""

from typing import NamedTuple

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
    in_units,
    mean,
    numeric,
)
from dumpview.prof.sampling.reading import from_records
from dumpview.prof.sampling.samples import Sample, Samples, joined


class _Mode(NamedTuple):
    column: str
    title: str
    scale: int = 10**6  # from a record's bytes a microsecond to bytes a second
    unit: int = MB


_MODES = (
    _Mode("txPost", "Tx_p_avg(MB/s)"),
    _Mode("txNonpost", "Tx_np_avg(MB/s)"),
    _Mode("txCpl", "Tx_cpl_avg(MB/s)"),
    _Mode("txNonpostLatency", "Tx_latency_avg(us)", scale=1, unit=1000),
    _Mode("rxPost", "Rx_p_avg(MB/s)"),
    _Mode("rxNonpost", "Rx_np_avg(MB/s)"),
    _Mode("rxCpl", "Rx_cpl_avg(MB/s)"),
)
_COLUMNS = numeric(mode.column + figure for mode in _MODES for figure in ("Min", "Max", "Avg"))


def _read(folder: Folder) -> Samples:
    pieces, to_time = folder.pieces("pcie.data", schemas.Pcie), folder.clock.device_monotonic
    return joined(from_records(records, to_time(records["stamp"]), "figures") for records in pieces).in_time_order()


def _counters(sample: Sample) -> Counters:
    means = {
        mode.column: value * mode.scale / mode.unit for mode, value in zip(_MODES, sample.figures[2::3], strict=True)
    }
    rates = {
        f"PCIe_{kind.lower()}": {"Tx": means[f"tx{kind}"], "Rx": means[f"rx{kind}"]}
        for kind in ("Post", "Nonpost", "Cpl")
    }
    return {**rates, "PCIe_nonpost_latency": {"Tx": means["txNonpostLatency"], "Rx": 0}}


def _row(sample: Sample) -> list[int]:
    return [figure * _MODES[place // 3].scale for place, figure in enumerate(sample.figures)]


def _summary(samples: Samples) -> Rows:
    for number, mode in enumerate(_MODES):
        least, most, means = samples["figures"][:, 3 * number : 3 * number + 3].T * float(mode.scale)
        yield mode.title, in_units(least.min(), mode.unit), in_units(most.max(), mode.unit), mean(means, mode.unit)


LAYER = Layer(
    _read,
    InTimeline("PCIe", 23, _counters),
    InDatabase(f"PCIE(deviceId, timestampNs, {_COLUMNS})", _row),
    InSummary("pcie", "Mode,Min,Max,Avg", _summary),
)
