"""The samples that a device takes of its memory and its links."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from dumpview.io.layout import Layout
from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder, integer
from dumpview.prof.formats.samples import Sample, timed, with_intervals

MB = 1 << 20
NIC_FIELDS = tuple(
    f"{way}{name}"
    for way in ("rx", "tx")
    for name in ("PacketRate", "ByteRate", "Packets", "Bytes", "Errors", "Dropped")
)
_LLC_EVENTS = {"read": (0, 1, 2, 0x13, 0x20, 0x22, 0x34, 0x36), "write": (0, 1, 3, 0x14, 0x21, 0x23, 0x35, 0x37)}
_PA_LINK, _PCIE = 63, 34
_YEAR_2001 = 10**18


def _versioned(folder: Folder, kind: str, first: Layout, second: Layout) -> list[Sample]:
    if folder.info.text("version") != "2.0":
        records = folder.records(kind, first)
        return timed(records, folder.clock.since_start(records["stamp"]))
    records = folder.records(kind, second)
    # The unit of npu_mem's stamp is not on record, but its size tells.
    return timed(
        records, np.where(records["epoch"] > _YEAR_2001, records["epoch"], folder.clock.since_start(records["epoch"]))
    )


def _soc(folder: Folder, layout: Layout, kind: int) -> list[Sample]:
    records = folder.records("stars_soc_profile.data", layout)
    records = records[records["head"] & 63 == kind]
    return timed(records, folder.clock.device(records["stamp"]))


def hbm(folder: Folder) -> Iterator[Sample]:
    for s, before, seconds in with_intervals(
        _versioned(folder, "hbm.data", schemas.Hbm, schemas.Hbm2), "unit", "event"
    ):
        yield Sample(
            time=s.time, unit=s.unit, way="write" if s.event else "read", rate=s.count * 32 / seconds if before else 0
        )


def ddr(folder: Folder) -> Iterator[Sample]:
    if folder.chip.family == "910B":
        return
    records, counts = folder.records("ddr.data", schemas.Ddr), defaultdict[int, list[int]](lambda: [0, 0])
    for sample in timed(records, folder.clock.since_start(records["stamp"])):
        counts[sample.time][sample.event > 0] += sample.count * (32 if folder.chip.family == "hwts" else 16)
    for before, time in zip([int(folder.clock.since_start(0)), *counts], counts, strict=False):
        read, write = (count * 1e9 / (time - before) if time > before else 0 for count in counts[time])
        yield Sample(time=time, read=read, write=write)


def llc(folder: Folder) -> Iterator[Sample]:
    mode = "write" if folder.sample.text("llc_profiling") == "write" else "read"
    counts: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
    for sample in _versioned(folder, "llc.data", schemas.Llc, schemas.Llc2):
        counts[sample.time, sample.unit][sample.event] += sample.count
    for s, before, seconds in with_intervals((Sample(time=time, unit=unit) for time, unit in counts), "unit"):
        e = [counts[s.time, s.unit][event] for event in _LLC_EVENTS[mode]]
        hits = (e[2] + e[3] + e[5] + e[7]) / (e[4] + e[6]) if e[4] + e[6] else 0
        yield Sample(**vars(s), mode=mode, hits=hits, rate=(e[0] + e[1]) * 4096 / seconds if before else 0)


def _stamped_lines(folder: Folder, kind: str, names: tuple[str, ...], last: Any = ()) -> list[Sample]:
    """Lines of `<ns>: <numbers>`, perhaps below a title. `last` stands in for numbers that may be left out."""

    def parse(line: str) -> Sample | None:
        if not line.lstrip()[0].isdigit():
            return None
        stamp, *numbers = [integer(word) for word in line.replace(":", " ").split()]
        fields = dict(zip(names, [*numbers, *last][: len(names)], strict=True))
        return Sample(time=int(folder.clock.device_monotonic(stamp)), **fields)

    return folder.lines(kind, parse)


def hccs(folder: Folder) -> Iterator[Sample]:
    # As in the vendor's export, the last line gives no sample.
    for s, before, seconds in with_intervals(_stamped_lines(folder, "hccs.data", ("tx", "rx"))[:-1]):
        if before and s.tx >= before.tx and s.rx >= before.rx:
            yield Sample(time=s.time, tx=(s.tx - before.tx) / seconds, rx=(s.rx - before.rx) / seconds)


def network(kind: str, folder: Folder) -> list[Sample]:
    return _stamped_lines(folder, kind, ("speed", *NIC_FIELDS, "port"), [0])


def pcie(folder: Folder) -> list[Sample]:
    """Seven times a minimum, a maximum and a mean. The fourth are latencies in ns."""
    records = folder.records("pcie.data", schemas.Pcie)
    return [
        Sample(time=s.time, figures=[figure * (1 if n // 3 == 3 else 10**6) for n, figure in enumerate(s.figures)])
        for s in timed(records, folder.clock.device_monotonic(records["stamp"]))
    ]


def qos(folder: Folder) -> Iterator[Sample]:
    records, names = folder.records("qos.data", schemas.Qos), folder.sample.text("qosEvents").split(",")
    for s in timed(records, folder.clock.device(records["stamp"])):
        yield from (
            Sample(time=s.time, name=f"QoS {name}", mb=mb) for name, mb in zip(names, s.values, strict=False) if name
        )


def memory(folder: Folder) -> Iterator[Sample]:
    for kind in ("npu_mem.data", "npu_mem.app"):
        for s in _versioned(folder, kind, schemas.Memory, schemas.Memory2):
            yield Sample(time=s.time, scope="Device" if s.scope else "APP", ddr=s.ddr, hbm=s.hbm)


def module_memory(folder: Folder) -> list[Sample]:
    records = folder.records("npu_module_mem.data", schemas.ModuleMemory)
    return [Sample(**vars(s), device=folder.device) for s in timed(records, folder.clock.host(records["stamp"]))]


def accelerators(folder: Folder) -> list[Sample]:
    return _soc(folder, schemas.Accelerator, 26)


def soc_levels(folder: Folder) -> list[Sample]:
    return [
        Sample(time=s.time, l2=s.levels & 7, mata=s.levels >> 3 & 0xFF) for s in _soc(folder, schemas.SocLevels, 28)
    ]


def chip_transfers(folder: Folder) -> Iterator[Sample]:
    for s in _soc(folder, schemas.ChipTransfer, 27):
        if s.head >> 10 in (_PA_LINK, _PCIE):
            yield Sample(
                time=s.time, link=s.head >> 10, pcie=s.head >> 10 == _PCIE, unit=s.unit & 63, values=(s.first, s.second)
            )


def sio(folder: Folder) -> Iterator[Sample]:
    for s, before, seconds in with_intervals(_soc(folder, schemas.Sio, 25), "unit"):
        if before:
            yield Sample(time=s.time, name=f"die {s.unit}", rates=[size / seconds for size in s.sizes])
