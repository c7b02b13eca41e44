"""Which reader gives each sampling layer. `render/sampling.py` says how they are written."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from dumpview.prof.formats import device_sampling as device
from dumpview.prof.formats import host_sampling as host
from dumpview.prof.formats.folder import Folder
from dumpview.prof.formats.samples import Sample

Readers = dict[str, Callable[[Folder], Iterable[Sample]]]
_HOST: Readers = {
    "cpu_usage": host.cpu,
    "memory_usage": host.memory,
    "network_usage": host.network,
    "disk_usage": host.disk,
}
_DEVICE: Readers = {
    "npu_mem": device.memory,
    "npu_module_mem": device.module_memory,
    "ddr": device.ddr,
    "acc_pmu": device.accelerators,
    "hccs": device.hccs,
    "nic": partial(device.network, "nic.data"),
    "roce": partial(device.network, "roce.data"),
    "pcie": device.pcie,
    "hbm": device.hbm,
    "stars_soc": device.soc_levels,
    "stars_chip_trans": device.chip_transfers,
    "llc": device.llc,
    "sio": device.sio,
    "qos": device.qos,
}


class Sampled(NamedTuple):
    folder: Folder
    layer: str
    samples: list[Sample]


def samples_of(folder: Folder) -> Iterator[Sampled]:
    if folder.device is not None and folder.chip.family in ("950", ""):
        return  # these chips sample in layouts that are not on record
    for layer, read in (_HOST if folder.device is None else _DEVICE).items():
        if samples := list(read(folder)):
            yield Sampled(folder, layer, samples)
