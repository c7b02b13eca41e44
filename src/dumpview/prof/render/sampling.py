"""The sampling layers: for each, its counters in the timeline, its summary and its table in the database."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from dumpview.prof.formats.codes import MODULES, name_in
from dumpview.prof.formats.device_sampling import MB, NIC_FIELDS
from dumpview.prof.formats.host_sampling import AVERAGE
from dumpview.prof.formats.samples import Sample
from dumpview.prof.render.cells import time_cell

Rows = Iterable[Sequence[Any]]
Counters = dict[str, dict[str, Any]]  # each counter's series, by name
KB = 1 << 10
_HEADROOM = 0.8  # the vendor recommends what the peak would fill this far
_PCIE = ("txPost", "txNonpost", "txCpl", "txNonpostLatency", "rxPost", "rxNonpost", "rxCpl")
_PCIE_MODES = ("Tx_p", "Tx_np", "Tx_cpl", "Tx_latency", "Rx_p", "Rx_np", "Rx_cpl")
_SIO = [(way, kind) for way in ("rx", "tx") for kind in ("req", "rsp", "snp", "dat")]


class InTimeline(NamedTuple):
    title: str
    number: int
    counters: Callable[[Sample], Counters]
    thread: Callable[[Sample], int] = lambda sample: 0


class InDatabase(NamedTuple):
    schema: str  # as for `database.Table`
    row: Callable[[Sample], Sequence[Any] | None]  # without deviceId and timestampNs


class InSummary(NamedTuple):
    name: str
    header: str  # after Device_id
    rows: Callable[[list[Sample]], Rows]


class Layer(NamedTuple):
    timeline: InTimeline | None
    database: InDatabase | None = None
    summary: InSummary | None = None


def _grouped_by(samples: list[Sample], field: str) -> list[tuple[Any, list[Sample]]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[getattr(sample, field)].append(sample)
    return sorted(groups.items())


def _mean(values: Iterable[float], unit: float = MB) -> float:
    return round(fmean(list(values) or [0]) / unit, 3)


def _with_average(samples: list[Sample]) -> list[tuple[Any, list[Sample]]]:
    return [("Average", samples), *_grouped_by(samples, "unit")]


def _peak(values: Iterable[float]) -> tuple[float, float]:
    return (peak := max(values) / KB), peak / _HEADROOM


def _usage(title: str, number: int) -> InTimeline:
    return InTimeline(title, number, lambda sample: {title: {"Usage(%)": sample.usage}})


def _numeric(names: Iterable[str]) -> str:
    return ", ".join(f"{name} NUMERIC" for name in names)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0


def _port_counters(sample: Sample) -> Counters:
    def series(way: str) -> dict[str, Any]:
        rate, byte_rate, packets, _, errors, dropped = (
            getattr(sample, name) for name in NIC_FIELDS if name[:2] == way.lower()
        )
        return {
            f"{way} Bandwidth Efficiency": _share(byte_rate * 8, sample.speed * MB),
            f"{way} Packets": rate,
            f"{way} Error Rate": _share(errors, packets),
            f"{way} Dropped Rate": _share(dropped, packets),
        }

    return {f"Port {sample.port}/{way}": series(way) for way in ("Rx", "Tx")}


def _port_summary(samples: list[Sample]) -> Iterator[list[Any]]:
    """The vendor's arithmetic, as far as its one example shows it: totals by the span in ns, or by the packet rates."""
    for port, group in _grouped_by(samples, "port"):
        total = {name: sum(getattr(sample, name) for sample in group) for name in NIC_FIELDS}
        last, span, figures = group[-1], group[-1].time - group[0].time, list[float]()
        for way, dropped in (("rx", last.rxDropped), ("tx", total["txDropped"])):
            packets = total[f"{way}PacketRate"]
            figures += [100 * _share(total[f"{way}ByteRate"] * 8, span * last.speed * MB), _share(packets, span)]
            figures += [100 * round(_share(count, packets), 3) for count in (getattr(last, f"{way}Errors"), dropped)]
        yield [time_cell(group[0].time), last.speed, *(round(figure, 3) for figure in figures), port]


def _port_layer(title: str, number: int) -> Layer:
    fields = ", ".join(f"{name} {'NUMERIC' if 'Rate' in name else 'INTEGER'}" for name in NIC_FIELDS)
    rates = "{0}x Bandwidth efficiency(%),{1}xPacket/s,{1}xError rate(%),{1}xDropped rate(%)"
    header = f"Timestamp(us),Bandwidth(MB/s),{rates.format('R', 'r')},{rates.format('T', 't')},funcId"
    return Layer(
        InTimeline(title, number, _port_counters),
        InDatabase(
            f"{title.upper()}(deviceId, timestampNs, bandwidth, {fields}, funcId)",
            lambda sample: (sample.speed * float(MB), *(getattr(sample, name) for name in NIC_FIELDS), sample.port),
        ),
        InSummary(title.lower(), header, _port_summary),
    )


def _pcie_counters(sample: Sample) -> Counters:
    tx, latency, rx = sample.figures[2:9:3], sample.figures[11], sample.figures[14::3]
    pairs = zip(("post", "nonpost", "cpl"), tx, rx, strict=True)
    rates = {f"PCIe_{name}": {"Tx": sent / MB, "Rx": received / MB} for name, sent, received in pairs}
    return {**rates, "PCIe_nonpost_latency": {"Tx": latency / 1000, "Rx": 0}}


def _pcie_summary(samples: list[Sample]) -> Iterator[list[Any]]:
    for number, mode in enumerate(_PCIE_MODES):
        name, unit = ("us", 1000) if "latency" in mode else ("MB/s", MB)
        least, most, means = zip(*(sample.figures[3 * number : 3 * number + 3] for sample in samples), strict=True)
        yield [f"{mode}_avg({name})", _mean([min(least)], unit), _mean([max(most)], unit), _mean(means, unit)]


def _transfer_counters(sample: Sample) -> Counters:
    link, ways = ("PCIE", ("Write Bandwidth", "Read Bandwidth")) if sample.pcie else ("PA Link", ("Rx", "Tx"))
    return {
        f"{link} {way}": {f"{link} {way}": n, f"{link} ID": sample.unit}
        for way, n in zip(ways, sample.values, strict=True)
    }


def _cpu_summary(samples: list[Sample]) -> Rows:
    cpus, peak = samples[0].cpus, max(sample.usage for sample in samples if sample.cpu == AVERAGE)
    return [(cpus, len({sample.cpu for sample in samples} - {AVERAGE}), math.ceil(peak / 100 * cpus / _HEADROOM))]


def _memory_counters(sample: Sample) -> Counters:
    sizes = {"DDR": sample.ddr, "HBM": sample.hbm, "Memory": sample.ddr + sample.hbm}
    return {f"{sample.scope}/{name}": {"KB": size / KB} for name, size in sizes.items()}


def _llc_counters(sample: Sample) -> Counters:
    name = f"LLC {sample.unit} {sample.mode.title()}"
    return {
        f"{name}/Hit Rate": {"Hit Rate(%)": sample.hits},
        f"{name}/Throughput": {"Throughput(MB/s)": sample.rate / MB},
    }


def _llc_summary(samples: list[Sample]) -> Rows:
    for unit, group in _with_average(samples):
        yield (
            group[0].mode,
            unit,
            _mean((100 * sample.hits for sample in group), 1),
            _mean(sample.rate for sample in group),
        )


def _hbm_summary(samples: list[Sample]) -> Rows:
    for unit, group in _with_average(samples):
        yield unit, *(_mean(sample.rate for sample in group if sample.way == way) for way in ("read", "write"))


def _hccs_summary(samples: list[Sample]) -> Rows:
    for way, rates in (("Tx", [sample.tx for sample in samples]), ("Rx", [sample.rx for sample in samples])):
        yield f"{way} (MB/s)", _mean([max(rates)]), _mean([min(rates)]), _mean(rates)


_PCIE_COLUMNS = _numeric(name + figure for name in _PCIE for figure in ("Min", "Max", "Avg"))
_SIO_COLUMNS = _numeric(["deviceId", "name*", "timestampNs", *(way + kind.title() for way, kind in _SIO)])
_ACCELERATOR = ("read_bandwidth", "write_bandwidth", "read_ost", "write_ost")
LAYERS = {
    "cpu_usage": Layer(
        InTimeline("CPU Usage", 9, lambda sample: {f"CPU {sample.cpu}": {"Usage(%)": sample.usage}}),
        InDatabase(
            "CPU_USAGE(timestampNs NUMERIC, cpuId NUMERIC, usage NUMERIC)",
            lambda sample: None if sample.cpu == AVERAGE else (sample.cpu, sample.usage),
        ),
        InSummary("host_cpu_usage", "Total Cpu Numbers,Occupied Cpu Numbers,Recommend Cpu Numbers", _cpu_summary),
    ),
    "memory_usage": Layer(
        _usage("Memory Usage", 10),
        InDatabase("HOST_MEM_USAGE(timestampNs NUMERIC, usage NUMERIC)", lambda sample: (sample.usage,)),
        InSummary(
            "host_mem_usage",
            "Total Memory(KB),Peak Used Memory(KB),Recommend Memory(KB)",
            lambda samples: [(samples[0].total // KB, *_peak(sample.used for sample in samples))],
        ),
    ),
    "network_usage": Layer(
        _usage("Network Usage", 11),
        InDatabase(
            "HOST_NETWORK_USAGE(timestampNs NUMERIC, usage NUMERIC, speed NUMERIC)",
            lambda sample: (sample.usage, sample.rate),
        ),
        InSummary(
            "host_network_usage",
            "Netcard Speed(KB/s),Peak Used Speed(KB/s),Recommend Speed(KB/s)",
            lambda samples: [(samples[0].speed / KB, *_peak(sample.rate for sample in samples))],
        ),
    ),
    "disk_usage": Layer(
        _usage("Disk Usage", 12),
        InDatabase(
            "HOST_DISK_USAGE(timestampNs NUMERIC, readRate NUMERIC, writeRate NUMERIC, usage NUMERIC)",
            lambda sample: (sample.read, sample.write, sample.usage),
        ),
        InSummary(
            "host_disk_usage",
            "Peak Disk Read(KB/s),Recommend Disk Read(KB/s),Peak Disk Write(KB/s),Recommend Disk Write(KB/s)",
            lambda samples: [(*_peak(sample.read for sample in samples), *_peak(sample.write for sample in samples))],
        ),
    ),
    "npu_mem": Layer(
        InTimeline("NPU MEM", 17, _memory_counters),
        InDatabase(
            "NPU_MEM(type*, ddr NUMERIC, hbm NUMERIC, timestampNs, deviceId)",
            lambda sample: (sample.scope.lower(), sample.ddr, sample.hbm),
        ),
        InSummary(
            "npu_mem",
            "event,ddr(KB),hbm(KB),memory(KB),timestamp(us)",
            lambda samples: (
                (sample.scope, sample.ddr / KB, sample.hbm / KB, (sample.ddr + sample.hbm) / KB, time_cell(sample.time))
                for sample in samples
            ),
        ),
    ),
    "npu_module_mem": Layer(
        None,
        InDatabase(
            "NPU_MODULE_MEM(moduleId, timestampNs, totalReserved NUMERIC, deviceId)",
            lambda sample: (sample.module, sample.size),
        ),
        InSummary(
            "npu_module_mem",
            "Component,Timestamp(us),Total Reserved(KB),Device",
            lambda group: (
                (name_in(MODULES, sample.module), time_cell(sample.time), sample.size / KB, f"NPU:{sample.device}")
                for sample in group
            ),
        ),
    ),
    "ddr": Layer(
        InTimeline(
            "DDR",
            18,
            lambda sample: {
                "DDR/Read": {"Read(MB/s)": sample.read / MB},
                "DDR/Write": {"Write(MB/s)": sample.write / MB},
            },
        ),
        InDatabase(
            "DDR(deviceId, timestampNs, read NUMERIC, write NUMERIC)", lambda sample: (sample.read, sample.write)
        ),
        InSummary(
            "ddr",
            "Metric,Read(MB/s),Write(MB/s)",
            lambda samples: [
                ("Average", _mean(sample.read for sample in samples), _mean(sample.write for sample in samples))
            ],
        ),
    ),
    "acc_pmu": Layer(
        InTimeline("Acc PMU", 19, lambda sample: {name: {"value": getattr(sample, name)} for name in _ACCELERATOR}),
        InDatabase(
            "ACC_PMU(accId, readBwLevel, writeBwLevel, readOstLevel, writeOstLevel, timestampNs NUMERIC, deviceId)",
            lambda sample: (sample.unit, *(getattr(sample, name) for name in _ACCELERATOR)),
        ),
    ),
    "hccs": Layer(
        InTimeline("HCCS", 20, lambda sample: {"Rx": {"Rx(MB/s)": sample.rx / MB}, "Tx": {"Tx(MB/s)": sample.tx / MB}}),
        InDatabase(
            "HCCS(deviceId, timestampNs, txThroughput NUMERIC, rxThroughput NUMERIC)",
            lambda sample: (sample.tx, sample.rx),
        ),
        InSummary("hccs", "Mode,Max,Min,Average", _hccs_summary),
    ),
    "nic": _port_layer("NIC", 21),
    "roce": _port_layer("RoCE", 22),
    "pcie": Layer(
        InTimeline("PCIe", 23, _pcie_counters),
        InDatabase(f"PCIE(deviceId, timestampNs, {_PCIE_COLUMNS})", lambda sample: sample.figures),
        InSummary("pcie", "Mode,Min,Max,Avg", _pcie_summary),
    ),
    "hbm": Layer(
        InTimeline(
            "HBM",
            24,
            lambda sample: {
                f"HBM {sample.unit}/{sample.way.title()}": {f"{sample.way.title()}(MB/s)": sample.rate / MB}
            },
        ),
        InDatabase(
            "HBM(deviceId, timestampNs, bandwidth NUMERIC, hbmId, type*)",
            lambda sample: (sample.rate, sample.unit, sample.way),
        ),
        InSummary("hbm", "Metric,Read(MB/s),Write(MB/s)", _hbm_summary),
    ),
    "stars_soc": Layer(
        InTimeline(
            "Stars Soc Info",
            25,
            lambda sample: {
                name: {name: level}
                for name, level in (("L2 Buffer Bw Level", sample.l2), ("Mata Bw Level", sample.mata))
            },
        ),
        InDatabase(
            "SOC_BANDWIDTH_LEVEL(l2BufferBwLevel, mataBwLevel, timestampNs NUMERIC, deviceId)",
            lambda sample: (sample.l2, sample.mata),
        ),
    ),
    "stars_chip_trans": Layer(
        InTimeline("Stars Chip Trans", 26, _transfer_counters, lambda sample: int(f"{sample.link:b}"))
    ),
    "llc": Layer(
        InTimeline("LLC", 27, _llc_counters),
        InDatabase(
            "LLC(deviceId, llcId, timestampNs, hitRate REAL, throughput, mode*)",
            lambda sample: (sample.unit, 100 * sample.hits, sample.rate, sample.mode),
        ),
        InSummary("llc_read_write", "Mode,Task,Hit Rate(%),Throughput(MB/s)", _llc_summary),
    ),
    "sio": Layer(
        InTimeline(
            "SIO",
            28,
            lambda sample: {
                f"{kind}_{way}": {sample.name: rate / MB} for (way, kind), rate in zip(_SIO, sample.rates, strict=True)
            },
        ),
        InDatabase(f"SIO({_SIO_COLUMNS})", lambda sample: (sample.name, *sample.rates)),
    ),
    "qos": Layer(
        InTimeline("QoS", 29, lambda sample: {sample.name: {"value": sample.mb}}),
        InDatabase(
            "QOS(deviceId, eventName* NUMERIC, bandwidth NUMERIC, timestampNs NUMERIC, dieId NUMERIC)",
            lambda sample: (sample.name, sample.mb * MB, -1),
        ),
    ),
}
