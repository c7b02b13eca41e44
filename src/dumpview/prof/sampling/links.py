"""Traffic on a device's links, and between the parts of its chip."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import (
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
    from_records,
    in_units,
    joined,
    mean,
    numeric,
    ratios,
    soc_samples,
    stamped_lines,
)


def _read_hccs(folder: Folder) -> Samples:
    """Traffic on the HCCS links between devices."""
    # As in the vendor's export, the last line gives no sample.
    totals = stamped_lines(folder, "hccs.data", ("tx", "rx")).take(slice(-1))
    seconds, tx, rx = totals.intervals()[1:], np.diff(totals["tx"]), np.diff(totals["rx"])
    samples = Samples(totals.time[1:], tx=ratios(tx, seconds), rx=ratios(rx, seconds))
    return samples.take((seconds > 0) & (tx >= 0) & (rx >= 0))


def _hccs_summary(samples: Samples) -> Rows:
    for way, rates in (("Tx", samples["tx"]), ("Rx", samples["rx"])):
        yield f"{way} (MB/s)", in_units(rates.max()), in_units(rates.min()), mean(rates)


HCCS = Layer(
    _read_hccs,
    InTimeline("HCCS", 20, lambda sample: {"Rx": {"Rx(MB/s)": sample.rx / MB}, "Tx": {"Tx(MB/s)": sample.tx / MB}}),
    InDatabase(
        "HCCS(deviceId, timestampNs, txThroughput NUMERIC, rxThroughput NUMERIC)", lambda sample: (sample.tx, sample.rx)
    ),
    InSummary("hccs", "Mode,Max,Min,Average", _hccs_summary),
)


_WAYS = ("rx", "tx")
_NIC_FIELDS = [
    way + name for way in _WAYS for name in ("PacketRate", "ByteRate", "Packets", "Bytes", "Errors", "Dropped")
]
_NIC_COLUMNS = ", ".join(f"{name} {'NUMERIC' if 'Rate' in name else 'INTEGER'}" for name in _NIC_FIELDS)
_NIC_HEADER = (
    "Timestamp(us),Bandwidth(MB/s),Rx Bandwidth efficiency(%),rxPacket/s,rxError rate(%),rxDropped rate(%),"
    "Tx Bandwidth efficiency(%),txPacket/s,txError rate(%),txDropped rate(%),funcId"
)


def _read_nic(kind: str, folder: Folder) -> Samples:
    """Traffic on a device's network ports. NIC and RoCE are recorded alike."""
    return stamped_lines(folder, kind, ("speed", *_NIC_FIELDS, "port"), defaults=[0])


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0


def _port_series(sample: Sample, way: str) -> dict[str, Any]:
    fields, title = vars(sample), way.title()
    return {
        f"{title} Bandwidth Efficiency": _share(fields[f"{way}ByteRate"] * 8, sample.speed * MB),
        f"{title} Packets": fields[f"{way}PacketRate"],
        f"{title} Error Rate": _share(fields[f"{way}Errors"], fields[f"{way}Packets"]),
        f"{title} Dropped Rate": _share(fields[f"{way}Dropped"], fields[f"{way}Packets"]),
    }


def _nic_counters(sample: Sample) -> Counters:
    return {f"Port {sample.port}/{way.title()}": _port_series(sample, way) for way in _WAYS}


def _nic_row(sample: Sample) -> list[Any]:
    return [sample.speed * float(MB), *(getattr(sample, name) for name in _NIC_FIELDS), sample.port]


def _percent(share: float) -> float:
    """To six digits, since a fixed number of decimals would show a rare error as none."""
    return float(f"{100 * share:.6g}")


def _port_figures(samples: Samples, way: str) -> list[float]:
    """The means of the timeline's figures. In those of errors and drops, a sample weighs as much as its packets."""
    efficiency = ratios(samples[f"{way}ByteRate"] * 8.0, samples["speed"] * float(MB)).mean()
    packets, errors, dropped = (samples[way + name].sum(dtype=float) for name in ("Packets", "Errors", "Dropped"))
    packet_rate = mean(samples[f"{way}PacketRate"], 1)
    return [_percent(efficiency), packet_rate, _percent(_share(errors, packets)), _percent(_share(dropped, packets))]


def _nic_summary(samples: Samples) -> Rows:
    for port, group in samples.grouped_by("port"):
        speed = int(group["speed"].max())  # a link that is down may give 0
        yield EpochNs(group.time[0]), speed, *_port_figures(group, "rx"), *_port_figures(group, "tx"), port


def _nic_layer(title: str, number: int) -> Layer:
    return Layer(
        partial(_read_nic, f"{title.lower()}.data"),
        InTimeline(title, number, _nic_counters),
        InDatabase(f"{title.upper()}(deviceId, timestampNs, bandwidth, {_NIC_COLUMNS}, funcId)", _nic_row),
        InSummary(title.lower(), _NIC_HEADER, _nic_summary),
    )


NIC, ROCE = _nic_layer("NIC", 21), _nic_layer("RoCE", 22)


class _PcieMode(NamedTuple):
    column: str
    title: str
    scale: int = 10**6  # from a record's bytes a microsecond to bytes a second
    unit: int = MB


_PCIE_MODES = (
    _PcieMode("txPost", "Tx_p_avg(MB/s)"),
    _PcieMode("txNonpost", "Tx_np_avg(MB/s)"),
    _PcieMode("txCpl", "Tx_cpl_avg(MB/s)"),
    _PcieMode("txNonpostLatency", "Tx_latency_avg(us)", scale=1, unit=1000),
    _PcieMode("rxPost", "Rx_p_avg(MB/s)"),
    _PcieMode("rxNonpost", "Rx_np_avg(MB/s)"),
    _PcieMode("rxCpl", "Rx_cpl_avg(MB/s)"),
)
_PCIE_COLUMNS = numeric(mode.column + figure for mode in _PCIE_MODES for figure in ("Min", "Max", "Avg"))


def _read_pcie(folder: Folder) -> Samples:
    """PCIe traffic. A sample has a minimum, a maximum and a mean for each mode."""
    pieces, to_time = folder.pieces("pcie.data", schemas.Pcie), folder.clock.device_monotonic
    return joined(from_records(records, to_time(records["stamp"]), "figures") for records in pieces).in_time_order()


def _pcie_counters(sample: Sample) -> Counters:
    means = {
        mode.column: value * mode.scale / mode.unit
        for mode, value in zip(_PCIE_MODES, sample.figures[2::3], strict=True)
    }
    rates = {
        f"PCIe_{kind.lower()}": {"Tx": means[f"tx{kind}"], "Rx": means[f"rx{kind}"]}
        for kind in ("Post", "Nonpost", "Cpl")
    }
    return {**rates, "PCIe_nonpost_latency": {"Tx": means["txNonpostLatency"], "Rx": 0}}


def _pcie_row(sample: Sample) -> list[int]:
    return [figure * _PCIE_MODES[place // 3].scale for place, figure in enumerate(sample.figures)]


def _pcie_summary(samples: Samples) -> Rows:
    for number, mode in enumerate(_PCIE_MODES):
        least, most, means = samples["figures"][:, 3 * number : 3 * number + 3].T * float(mode.scale)
        yield mode.title, in_units(least.min(), mode.unit), in_units(most.max(), mode.unit), mean(means, mode.unit)


PCIE = Layer(
    _read_pcie,
    InTimeline("PCIe", 23, _pcie_counters),
    InDatabase(f"PCIE(deviceId, timestampNs, {_PCIE_COLUMNS})", _pcie_row),
    InSummary("pcie", "Mode,Min,Max,Avg", _pcie_summary),
)


_SIO_RECORD = 25
_CHANNELS = [(way, kind) for way in ("rx", "tx") for kind in ("req", "rsp", "snp", "dat")]
_SIO_COLUMNS = numeric(["deviceId", "name*", "timestampNs", *(way + kind.title() for way, kind in _CHANNELS)])


def _read_sio(folder: Folder) -> Samples:
    """Traffic between the dies of a chip."""
    samples = soc_samples(folder, schemas.Sio, _SIO_RECORD, "unit", "sizes")
    seconds = samples.intervals("unit")
    return Samples(**samples.columns, seconds=seconds).take(seconds > 0)


def _sio_rates(sample: Sample) -> list[float]:
    return [size / sample.seconds for size in sample.sizes]


def _sio_counters(sample: Sample) -> Counters:
    rates = zip(_CHANNELS, _sio_rates(sample), strict=True)
    return {f"{kind}_{way}": {f"die {sample.unit}": rate / MB} for (way, kind), rate in rates}


SIO = Layer(
    _read_sio,
    InTimeline("SIO", 28, _sio_counters),
    InDatabase(f"SIO({_SIO_COLUMNS})", lambda sample: (f"die {sample.unit}", *_sio_rates(sample))),
)


_TRANSFER_RECORD = 27
_PA_LINK, _PCIE = 63, 34


def _read_transfer(folder: Folder) -> Samples:
    """Transfers between chips, over a PA link or PCIe."""
    found = soc_samples(folder, schemas.ChipTransfer, _TRANSFER_RECORD, "head", "unit", "first", "second")
    link = found["head"] >> 10
    samples = Samples(found.time, link=link, unit=found["unit"] & 63, first=found["first"], second=found["second"])
    return samples.take(np.isin(link, (_PA_LINK, _PCIE)))


def _transfer_counters(sample: Sample) -> Counters:
    if sample.link == _PCIE:
        link, values = "PCIE", {"Write Bandwidth": sample.first, "Read Bandwidth": sample.second}
    else:
        link, values = "PA Link", {"Rx": sample.first, "Tx": sample.second}
    return {f"{link} {way}": {f"{link} {way}": value, f"{link} ID": sample.unit} for way, value in values.items()}


STARS_CHIP_TRANS = Layer(
    _read_transfer,
    InTimeline("Stars Chip Trans", 26, _transfer_counters, thread=lambda sample: int(f"{sample.link:b}")),
)


_SOC_RECORD = 28


def _read_soc(folder: Folder) -> Samples:
    """The bandwidth levels of the chip's L2 buffer and of its Mata."""
    samples = soc_samples(folder, schemas.SocLevels, _SOC_RECORD, "levels")
    return Samples(samples.time, l2=samples["levels"] & 7, mata=samples["levels"] >> 3 & 0xFF)


def _soc_counters(sample: Sample) -> Counters:
    levels = {"L2 Buffer Bw Level": sample.l2, "Mata Bw Level": sample.mata}
    return {name: {name: level} for name, level in levels.items()}


STARS_SOC = Layer(
    _read_soc,
    InTimeline("Stars Soc Info", 25, _soc_counters),
    InDatabase(
        "SOC_BANDWIDTH_LEVEL(l2BufferBwLevel, mataBwLevel, timestampNs NUMERIC, deviceId)",
        lambda sample: (sample.l2, sample.mata),
    ),
)


_ACCELERATOR_RECORD = 26
_LEVELS = ("read_bandwidth", "write_bandwidth", "read_ost", "write_ost")


def _read_accelerator(folder: Folder) -> Samples:
    """The bandwidth and the outstanding requests of each accelerator."""
    return soc_samples(folder, schemas.Accelerator, _ACCELERATOR_RECORD, "unit", *_LEVELS)


ACC_PMU = Layer(
    _read_accelerator,
    InTimeline("Acc PMU", 19, lambda sample: {name: {"value": getattr(sample, name)} for name in _LEVELS}),
    InDatabase(
        "ACC_PMU(accId, readBwLevel, writeBwLevel, readOstLevel, writeOstLevel, timestampNs NUMERIC, deviceId)",
        lambda sample: (sample.unit, *(getattr(sample, name) for name in _LEVELS)),
    ),
)


def _read_qos(folder: Folder) -> Samples:
    """The bandwidth of each QoS event that the capture's settings name."""
    pieces, to_time = folder.pieces("qos.data", schemas.Qos), folder.clock.device
    samples = joined(from_records(records, to_time(records["stamp"]), "values") for records in pieces).in_time_order()
    events = folder.sample.text("qosEvents").split(",")[: samples["values"].shape[1]]
    places = [place for place, event in enumerate(events) if event]
    names = np.array([f"QoS {events[place]}" for place in places], object)
    mb = samples["values"][:, places].ravel()
    return Samples(samples.time.repeat(len(places)), name=np.tile(names, len(samples)), mb=mb)


QOS = Layer(
    _read_qos,
    InTimeline("QoS", 29, lambda sample: {sample.name: {"value": sample.mb}}),
    InDatabase(
        "QOS(deviceId, eventName* NUMERIC, bandwidth NUMERIC, timestampNs NUMERIC, dieId NUMERIC)",
        lambda sample: (sample.name, sample.mb * MB, -1),
    ),
)
