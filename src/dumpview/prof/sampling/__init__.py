"""Every sampling layer, by its `--reports` switch. Each says how it is read, drawn, summarised and stored."""

from collections.abc import Iterator
from typing import NamedTuple

from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling import host, links, memory
from dumpview.prof.sampling.layer import Samples

_OF_THE_HOST = {
    "cpu_usage": host.CPU_USAGE,
    "memory_usage": host.MEMORY_USAGE,
    "network_usage": host.NETWORK_USAGE,
    "disk_usage": host.DISK_USAGE,
}
_OF_A_DEVICE = {
    "npu_mem": memory.NPU_MEM,
    "npu_module_mem": memory.NPU_MODULE_MEM,
    "ddr": memory.DDR,
    "acc_pmu": links.ACC_PMU,
    "hccs": links.HCCS,
    "nic": links.NIC,
    "roce": links.ROCE,
    "pcie": links.PCIE,
    "hbm": memory.HBM,
    "stars_soc": links.STARS_SOC,
    "stars_chip_trans": links.STARS_CHIP_TRANS,
    "llc": memory.LLC,
    "sio": links.SIO,
    "qos": links.QOS,
}
LAYERS = {**_OF_THE_HOST, **_OF_A_DEVICE}


class Sampled(NamedTuple):
    folder: Folder
    layer: str
    samples: Samples

    def between(self, start: int, end: int) -> "Sampled":
        return self._replace(samples=self.samples.take((self.samples.time >= start) & (self.samples.time <= end)))


def samples_of(folder: Folder) -> Iterator[Sampled]:
    if folder.device is not None and folder.chip.family in ("950", ""):
        return  # these chips sample in layouts that are not on record
    for name, layer in (_OF_THE_HOST if folder.device is None else _OF_A_DEVICE).items():
        if samples := layer.read(folder):
            yield Sampled(folder, name, samples)
