"""Every sampling layer, by the name of its `--reports` switch."""

from collections.abc import Iterator
from typing import NamedTuple

from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling import (
    acc_pmu,
    cpu_usage,
    ddr,
    disk_usage,
    hbm,
    hccs,
    llc,
    memory_usage,
    network_usage,
    nic,
    npu_mem,
    npu_module_mem,
    pcie,
    qos,
    sio,
    stars_chip_trans,
    stars_soc,
)
from dumpview.prof.sampling.samples import Samples

_OF_THE_HOST = {
    "cpu_usage": cpu_usage.LAYER,
    "memory_usage": memory_usage.LAYER,
    "network_usage": network_usage.LAYER,
    "disk_usage": disk_usage.LAYER,
}
_OF_A_DEVICE = {
    "npu_mem": npu_mem.LAYER,
    "npu_module_mem": npu_module_mem.LAYER,
    "ddr": ddr.LAYER,
    "acc_pmu": acc_pmu.LAYER,
    "hccs": hccs.LAYER,
    "nic": nic.NIC,
    "roce": nic.ROCE,
    "pcie": pcie.LAYER,
    "hbm": hbm.LAYER,
    "stars_soc": stars_soc.LAYER,
    "stars_chip_trans": stars_chip_trans.LAYER,
    "llc": llc.LAYER,
    "sio": sio.LAYER,
    "qos": qos.LAYER,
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
