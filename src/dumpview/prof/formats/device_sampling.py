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
# The events that count transfers, hits and accesses.
_LLC_EVENTS = {
    "read": ((0, 1), (2, 0x13, 0x22, 0x36), (0x20, 0x34)),
    "write": ((0, 1), (3, 0x14, 0x23, 0x37), (0x21, 0x35)),
}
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
    for sample, before, seconds in with_intervals(
        _versioned(folder, "hbm.data", schemas.Hbm, schemas.Hbm2), "unit", "event"
    ):
        yield Sample(
            time=sample.time,
            unit=sample.unit,
            way="write" if sample.event else "read",
            rate=sample.count * 32 / seconds if before else 0,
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
    for sample, before, seconds in with_intervals((Sample(time=time, unit=unit) for time, unit in counts), "unit"):
        own = counts[sample.time, sample.unit]
        transfers, hit, accesses = (sum(own[event] for event in events) for events in _LLC_EVENTS[mode])
        hits = hit / accesses if accesses else 0
        yield Sample(**vars(sample), mode=mode, hits=hits, rate=transfers * 4096 / seconds if before else 0)


def _stamped_lines(folder: Folder, kind: str, names: tuple[str, ...], last: Any = ()) -> list[Sample]:
    """Lines of `<ns>: <numbers>`, perhaps below a title. `last` stands in for numbers that may be left out."""

    def parse(line: str) -> Sample | None:
        if not line.lstrip()[0].isdigit():
            return None
        stamp, *numbers = [integer(word) for word in line.replace(":", " ").split()]
        fields = dict(zip(names, [*numbers, *last][: len(names)], strict=True))
        return Sample(time=int(folder.clock.device_monotonic(stamp)), **fields)

    return list(folder.lines(kind, parse))


def hccs(folder: Folder) -> Iterator[Sample]:
    # As in the vendor's export, the last line gives no sample.
    for sample, before, seconds in with_intervals(_stamped_lines(folder, "hccs.data", ("tx", "rx"))[:-1]):
        if before and sample.tx >= before.tx and sample.rx >= before.rx:
            yield Sample(time=sample.time, tx=(sample.tx - before.tx) / seconds, rx=(sample.rx - before.rx) / seconds)


def network(kind: str, folder: Folder) -> list[Sample]:
    return _stamped_lines(folder, kind, ("speed", *NIC_FIELDS, "port"), [0])


def pcie(folder: Folder) -> list[Sample]:
    """Seven times a minimum, a maximum and a mean. The fourth are latencies in ns."""
    records = folder.records("pcie.data", schemas.Pcie)
    return [
        Sample(
            time=sample.time,
            figures=[figure * (1 if n // 3 == 3 else 10**6) for n, figure in enumerate(sample.figures)],
        )
        for sample in timed(records, folder.clock.device_monotonic(records["stamp"]))
    ]


def qos(folder: Folder) -> Iterator[Sample]:
    records, names = folder.records("qos.data", schemas.Qos), folder.sample.text("qosEvents").split(",")
    for sample in timed(records, folder.clock.device(records["stamp"])):
        yield from (
            Sample(time=sample.time, name=f"QoS {name}", mb=mb)
            for name, mb in zip(names, sample.values, strict=False)
            if name
        )


def memory(folder: Folder) -> Iterator[Sample]:
    for kind in ("npu_mem.data", "npu_mem.app"):
        for sample in _versioned(folder, kind, schemas.Memory, schemas.Memory2):
            yield Sample(time=sample.time, scope="Device" if sample.scope else "APP", ddr=sample.ddr, hbm=sample.hbm)


def module_memory(folder: Folder) -> list[Sample]:
    records = folder.records("npu_module_mem.data", schemas.ModuleMemory)
    return [
        Sample(**vars(sample), device=folder.device) for sample in timed(records, folder.clock.host(records["stamp"]))
    ]


def accelerators(folder: Folder) -> list[Sample]:
    return _soc(folder, schemas.Accelerator, 26)


def soc_levels(folder: Folder) -> list[Sample]:
    return [
        Sample(time=sample.time, l2=sample.levels & 7, mata=sample.levels >> 3 & 0xFF)
        for sample in _soc(folder, schemas.SocLevels, 28)
    ]


def chip_transfers(folder: Folder) -> Iterator[Sample]:
    for sample in _soc(folder, schemas.ChipTransfer, 27):
        if sample.head >> 10 in (_PA_LINK, _PCIE):
            yield Sample(
                time=sample.time,
                link=sample.head >> 10,
                pcie=sample.head >> 10 == _PCIE,
                unit=sample.unit & 63,
                values=(sample.first, sample.second),
            )


def sio(folder: Folder) -> Iterator[Sample]:
    for sample, before, seconds in with_intervals(_soc(folder, schemas.Sio, 25), "unit"):
        if before:
            yield Sample(time=sample.time, name=f"die {sample.unit}", rates=[size / seconds for size in sample.sizes])
