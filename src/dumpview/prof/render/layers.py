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
from dumpview.prof.render.cells import moment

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


def _by(samples: list[Sample], field: str) -> list[tuple[Any, list[Sample]]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[getattr(sample, field)].append(sample)
    return sorted(groups.items())


def _mean(values: Iterable[float], unit: float = MB) -> float:
    return round(fmean(list(values) or [0]) / unit, 3)


def _with_average(samples: list[Sample]) -> list[tuple[Any, list[Sample]]]:
    return [("Average", samples), *_by(samples, "unit")]


def _peak(values: Iterable[float]) -> tuple[float, float]:
    return (peak := max(values) / KB), peak / _HEADROOM


def _usage(title: str, number: int) -> InTimeline:
    return InTimeline(title, number, lambda s: {title: {"Usage(%)": s.usage}})


def _numeric(names: Iterable[str]) -> str:
    return ", ".join(f"{name} NUMERIC" for name in names)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0


def _port_counters(s: Sample) -> Counters:
    def series(way: str) -> dict[str, Any]:
        rate, byte_rate, packets, _, errors, dropped = (
            getattr(s, name) for name in NIC_FIELDS if name[:2] == way.lower()
        )
        return {
            f"{way} Bandwidth Efficiency": _share(byte_rate * 8, s.speed * MB),
            f"{way} Packets": rate,
            f"{way} Error Rate": _share(errors, packets),
            f"{way} Dropped Rate": _share(dropped, packets),
        }

    return {f"Port {s.port}/{way}": series(way) for way in ("Rx", "Tx")}


def _port_summary(samples: list[Sample]) -> Iterator[list[Any]]:
    """The vendor's arithmetic, as far as its one example shows it: totals by the span in ns, or by the packet rates."""
    for port, some in _by(samples, "port"):
        total = {name: sum(getattr(s, name) for s in some) for name in NIC_FIELDS}
        last, span, figures = some[-1], some[-1].time - some[0].time, list[float]()
        for way, dropped in (("rx", last.rxDropped), ("tx", total["txDropped"])):
            packets = total[f"{way}PacketRate"]
            figures += [100 * _share(total[f"{way}ByteRate"] * 8, span * last.speed * MB), _share(packets, span)]
            figures += [100 * round(_share(count, packets), 3) for count in (getattr(last, f"{way}Errors"), dropped)]
        yield [moment(some[0].time), last.speed, *(round(figure, 3) for figure in figures), port]


def _port_layer(title: str, number: int) -> Layer:
    fields = ", ".join(f"{name} {'NUMERIC' if 'Rate' in name else 'INTEGER'}" for name in NIC_FIELDS)
    rates = "{0}x Bandwidth efficiency(%),{1}xPacket/s,{1}xError rate(%),{1}xDropped rate(%)"
    header = f"Timestamp(us),Bandwidth(MB/s),{rates.format('R', 'r')},{rates.format('T', 't')},funcId"
    return Layer(
        InTimeline(title, number, _port_counters),
        InDatabase(
            f"{title.upper()}(deviceId, timestampNs, bandwidth, {fields}, funcId)",
            lambda s: (s.speed * float(MB), *(getattr(s, name) for name in NIC_FIELDS), s.port),
        ),
        InSummary(title.lower(), header, _port_summary),
    )


def _pcie_counters(s: Sample) -> Counters:
    tx, latency, rx = s.figures[2:9:3], s.figures[11], s.figures[14::3]
    pairs = zip(("post", "nonpost", "cpl"), tx, rx, strict=True)
    rates = {f"PCIe_{name}": {"Tx": sent / MB, "Rx": received / MB} for name, sent, received in pairs}
    return {**rates, "PCIe_nonpost_latency": {"Tx": latency / 1000, "Rx": 0}}


def _pcie_summary(samples: list[Sample]) -> Iterator[list[Any]]:
    for number, mode in enumerate(_PCIE_MODES):
        name, unit = ("us", 1000) if "latency" in mode else ("MB/s", MB)
        least, most, means = zip(*(s.figures[3 * number : 3 * number + 3] for s in samples), strict=True)
        yield [f"{mode}_avg({name})", _mean([min(least)], unit), _mean([max(most)], unit), _mean(means, unit)]


def _transfer_counters(s: Sample) -> Counters:
    link, ways = ("PCIE", ("Write Bandwidth", "Read Bandwidth")) if s.pcie else ("PA Link", ("Rx", "Tx"))
    return {f"{link} {way}": {f"{link} {way}": n, f"{link} ID": s.unit} for way, n in zip(ways, s.values, strict=True)}


def _cpu_summary(samples: list[Sample]) -> Rows:
    cpus, peak = samples[0].cpus, max(s.usage for s in samples if s.cpu == AVERAGE)
    return [(cpus, len({s.cpu for s in samples} - {AVERAGE}), math.ceil(peak / 100 * cpus / _HEADROOM))]


def _memory_counters(s: Sample) -> Counters:
    sizes = {"DDR": s.ddr, "HBM": s.hbm, "Memory": s.ddr + s.hbm}
    return {f"{s.scope}/{name}": {"KB": size / KB} for name, size in sizes.items()}


def _llc_counters(s: Sample) -> Counters:
    name = f"LLC {s.unit} {s.mode.title()}"
    return {f"{name}/Hit Rate": {"Hit Rate(%)": s.hits}, f"{name}/Throughput": {"Throughput(MB/s)": s.rate / MB}}


def _llc_summary(samples: list[Sample]) -> Rows:
    for unit, some in _with_average(samples):
        yield some[0].mode, unit, _mean((100 * s.hits for s in some), 1), _mean(s.rate for s in some)


def _hbm_summary(samples: list[Sample]) -> Rows:
    for unit, some in _with_average(samples):
        yield unit, *(_mean(s.rate for s in some if s.way == way) for way in ("read", "write"))


def _hccs_summary(samples: list[Sample]) -> Rows:
    for way, rates in (("Tx", [s.tx for s in samples]), ("Rx", [s.rx for s in samples])):
        yield f"{way} (MB/s)", _mean([max(rates)]), _mean([min(rates)]), _mean(rates)


_PCIE_COLUMNS = _numeric(name + figure for name in _PCIE for figure in ("Min", "Max", "Avg"))
_SIO_COLUMNS = _numeric(["deviceId", "name*", "timestampNs", *(way + kind.title() for way, kind in _SIO)])
_ACCELERATOR = ("read_bandwidth", "write_bandwidth", "read_ost", "write_ost")
LAYERS = {
    "cpu_usage": Layer(
        InTimeline("CPU Usage", 9, lambda s: {f"CPU {s.cpu}": {"Usage(%)": s.usage}}),
        InDatabase(
            "CPU_USAGE(timestampNs NUMERIC, cpuId NUMERIC, usage NUMERIC)",
            lambda s: None if s.cpu == AVERAGE else (s.cpu, s.usage),
        ),
        InSummary("host_cpu_usage", "Total Cpu Numbers,Occupied Cpu Numbers,Recommend Cpu Numbers", _cpu_summary),
    ),
    "memory_usage": Layer(
        _usage("Memory Usage", 10),
        InDatabase("HOST_MEM_USAGE(timestampNs NUMERIC, usage NUMERIC)", lambda s: (s.usage,)),
        InSummary(
            "host_mem_usage",
            "Total Memory(KB),Peak Used Memory(KB),Recommend Memory(KB)",
            lambda samples: [(samples[0].total // KB, *_peak(s.used for s in samples))],
        ),
    ),
    "network_usage": Layer(
        _usage("Network Usage", 11),
        InDatabase(
            "HOST_NETWORK_USAGE(timestampNs NUMERIC, usage NUMERIC, speed NUMERIC)", lambda s: (s.usage, s.rate)
        ),
        InSummary(
            "host_network_usage",
            "Netcard Speed(KB/s),Peak Used Speed(KB/s),Recommend Speed(KB/s)",
            lambda samples: [(samples[0].speed / KB, *_peak(s.rate for s in samples))],
        ),
    ),
    "disk_usage": Layer(
        _usage("Disk Usage", 12),
        InDatabase(
            "HOST_DISK_USAGE(timestampNs NUMERIC, readRate NUMERIC, writeRate NUMERIC, usage NUMERIC)",
            lambda s: (s.read, s.write, s.usage),
        ),
        InSummary(
            "host_disk_usage",
            "Peak Disk Read(KB/s),Recommend Disk Read(KB/s),Peak Disk Write(KB/s),Recommend Disk Write(KB/s)",
            lambda samples: [(*_peak(s.read for s in samples), *_peak(s.write for s in samples))],
        ),
    ),
    "npu_mem": Layer(
        InTimeline("NPU MEM", 17, _memory_counters),
        InDatabase(
            "NPU_MEM(type*, ddr NUMERIC, hbm NUMERIC, timestampNs, deviceId)", lambda s: (s.scope.lower(), s.ddr, s.hbm)
        ),
        InSummary(
            "npu_mem",
            "event,ddr(KB),hbm(KB),memory(KB),timestamp(us)",
            lambda samples: ((s.scope, s.ddr / KB, s.hbm / KB, (s.ddr + s.hbm) / KB, moment(s.time)) for s in samples),
        ),
    ),
    "npu_module_mem": Layer(
        None,
        InDatabase(
            "NPU_MODULE_MEM(moduleId, timestampNs, totalReserved NUMERIC, deviceId)", lambda s: (s.module, s.size)
        ),
        InSummary(
            "npu_module_mem",
            "Component,Timestamp(us),Total Reserved(KB),Device",
            lambda some: ((name_in(MODULES, s.module), moment(s.time), s.size / KB, f"NPU:{s.device}") for s in some),
        ),
    ),
    "ddr": Layer(
        InTimeline(
            "DDR", 18, lambda s: {"DDR/Read": {"Read(MB/s)": s.read / MB}, "DDR/Write": {"Write(MB/s)": s.write / MB}}
        ),
        InDatabase("DDR(deviceId, timestampNs, read NUMERIC, write NUMERIC)", lambda s: (s.read, s.write)),
        InSummary(
            "ddr",
            "Metric,Read(MB/s),Write(MB/s)",
            lambda samples: [("Average", _mean(s.read for s in samples), _mean(s.write for s in samples))],
        ),
    ),
    "acc_pmu": Layer(
        InTimeline("Acc PMU", 19, lambda s: {name: {"value": getattr(s, name)} for name in _ACCELERATOR}),
        InDatabase(
            "ACC_PMU(accId, readBwLevel, writeBwLevel, readOstLevel, writeOstLevel, timestampNs NUMERIC, deviceId)",
            lambda s: (s.unit, *(getattr(s, name) for name in _ACCELERATOR)),
        ),
    ),
    "hccs": Layer(
        InTimeline("HCCS", 20, lambda s: {"Rx": {"Rx(MB/s)": s.rx / MB}, "Tx": {"Tx(MB/s)": s.tx / MB}}),
        InDatabase("HCCS(deviceId, timestampNs, txThroughput NUMERIC, rxThroughput NUMERIC)", lambda s: (s.tx, s.rx)),
        InSummary("hccs", "Mode,Max,Min,Average", _hccs_summary),
    ),
    "nic": _port_layer("NIC", 21),
    "roce": _port_layer("RoCE", 22),
    "pcie": Layer(
        InTimeline("PCIe", 23, _pcie_counters),
        InDatabase(f"PCIE(deviceId, timestampNs, {_PCIE_COLUMNS})", lambda s: s.figures),
        InSummary("pcie", "Mode,Min,Max,Avg", _pcie_summary),
    ),
    "hbm": Layer(
        InTimeline("HBM", 24, lambda s: {f"HBM {s.unit}/{s.way.title()}": {f"{s.way.title()}(MB/s)": s.rate / MB}}),
        InDatabase("HBM(deviceId, timestampNs, bandwidth NUMERIC, hbmId, type*)", lambda s: (s.rate, s.unit, s.way)),
        InSummary("hbm", "Metric,Read(MB/s),Write(MB/s)", _hbm_summary),
    ),
    "stars_soc": Layer(
        InTimeline(
            "Stars Soc Info",
            25,
            lambda s: {
                name: {name: level} for name, level in (("L2 Buffer Bw Level", s.l2), ("Mata Bw Level", s.mata))
            },
        ),
        InDatabase(
            "SOC_BANDWIDTH_LEVEL(l2BufferBwLevel, mataBwLevel, timestampNs NUMERIC, deviceId)", lambda s: (s.l2, s.mata)
        ),
    ),
    "stars_chip_trans": Layer(InTimeline("Stars Chip Trans", 26, _transfer_counters, lambda s: int(f"{s.link:b}"))),
    "llc": Layer(
        InTimeline("LLC", 27, _llc_counters),
        InDatabase(
            "LLC(deviceId, llcId, timestampNs, hitRate REAL, throughput, mode*)",
            lambda s: (s.unit, 100 * s.hits, s.rate, s.mode),
        ),
        InSummary("llc_read_write", "Mode,Task,Hit Rate(%),Throughput(MB/s)", _llc_summary),
    ),
    "sio": Layer(
        InTimeline(
            "SIO",
            28,
            lambda s: {f"{kind}_{way}": {s.name: rate / MB} for (way, kind), rate in zip(_SIO, s.rates, strict=True)},
        ),
        InDatabase(f"SIO({_SIO_COLUMNS})", lambda s: (s.name, *s.rates)),
    ),
    "qos": Layer(
        InTimeline("QoS", 29, lambda s: {s.name: {"value": s.mb}}),
        InDatabase(
            "QOS(deviceId, eventName* NUMERIC, bandwidth NUMERIC, timestampNs NUMERIC, dieId NUMERIC)",
            lambda s: (s.name, s.mb * MB, -1),
        ),
    ),
}
