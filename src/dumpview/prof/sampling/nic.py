"""Traffic on a device's network ports. NIC and RoCE are recorded alike."""

from functools import partial
from typing import Any

from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import MB, Counters, EpochNs, InDatabase, InSummary, InTimeline, Layer, Rows, mean
from dumpview.prof.sampling.reading import stamped_lines
from dumpview.prof.sampling.samples import Sample, Samples, ratios

_WAYS = ("rx", "tx")
_FIELDS = [way + name for way in _WAYS for name in ("PacketRate", "ByteRate", "Packets", "Bytes", "Errors", "Dropped")]
_COLUMNS = ", ".join(f"{name} {'NUMERIC' if 'Rate' in name else 'INTEGER'}" for name in _FIELDS)
_HEADER = (
    "Timestamp(us),Bandwidth(MB/s),Rx Bandwidth efficiency(%),rxPacket/s,rxError rate(%),rxDropped rate(%),"
    "Tx Bandwidth efficiency(%),txPacket/s,txError rate(%),txDropped rate(%),funcId"
)


def _read(kind: str, folder: Folder) -> Samples:
    return stamped_lines(folder, kind, ("speed", *_FIELDS, "port"), defaults=[0])


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0


def _series(sample: Sample, way: str) -> dict[str, Any]:
    fields, title = vars(sample), way.title()
    return {
        f"{title} Bandwidth Efficiency": _share(fields[f"{way}ByteRate"] * 8, sample.speed * MB),
        f"{title} Packets": fields[f"{way}PacketRate"],
        f"{title} Error Rate": _share(fields[f"{way}Errors"], fields[f"{way}Packets"]),
        f"{title} Dropped Rate": _share(fields[f"{way}Dropped"], fields[f"{way}Packets"]),
    }


def _counters(sample: Sample) -> Counters:
    return {f"Port {sample.port}/{way.title()}": _series(sample, way) for way in _WAYS}


def _row(sample: Sample) -> list[Any]:
    return [sample.speed * float(MB), *(getattr(sample, name) for name in _FIELDS), sample.port]


def _percent(share: float) -> float:
    """To six digits, since a fixed number of decimals would show a rare error as none."""
    return float(f"{100 * share:.6g}")


def _figures(samples: Samples, way: str) -> list[float]:
    """The means of the timeline's figures. In those of errors and drops, a sample weighs as much as its packets."""
    efficiency = ratios(samples[f"{way}ByteRate"] * 8.0, samples["speed"] * float(MB)).mean()
    packets, errors, dropped = (samples[way + name].sum(dtype=float) for name in ("Packets", "Errors", "Dropped"))
    packet_rate = mean(samples[f"{way}PacketRate"], 1)
    return [_percent(efficiency), packet_rate, _percent(_share(errors, packets)), _percent(_share(dropped, packets))]


def _summary(samples: Samples) -> Rows:
    for port, group in samples.grouped_by("port"):
        speed = int(group["speed"].max())  # a link that is down may give 0
        yield EpochNs(group.time[0]), speed, *_figures(group, "rx"), *_figures(group, "tx"), port


def _layer(title: str, number: int) -> Layer:
    return Layer(
        partial(_read, f"{title.lower()}.data"),
        InTimeline(title, number, _counters),
        InDatabase(f"{title.upper()}(deviceId, timestampNs, bandwidth, {_COLUMNS}, funcId)", _row),
        InSummary(title.lower(), _HEADER, _summary),
    )


NIC, ROCE = _layer("NIC", 21), _layer("RoCE", 22)
