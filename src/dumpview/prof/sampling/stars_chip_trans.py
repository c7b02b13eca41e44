"""Transfers between chips, over a PA link or PCIe."""

import numpy as np

from dumpview.prof.formats import schemas
from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import Counters, InTimeline, Layer
from dumpview.prof.sampling.reading import soc_samples
from dumpview.prof.sampling.samples import Sample, Samples

_RECORD_TYPE = 27
_PA_LINK, _PCIE = 63, 34


def _read(folder: Folder) -> Samples:
    found = soc_samples(folder, schemas.ChipTransfer, _RECORD_TYPE, "head", "unit", "first", "second")
    link = found["head"] >> 10
    samples = Samples(found.time, link=link, unit=found["unit"] & 63, first=found["first"], second=found["second"])
    return samples.take(np.isin(link, (_PA_LINK, _PCIE)))


def _counters(sample: Sample) -> Counters:
    if sample.link == _PCIE:
        link, values = "PCIE", {"Write Bandwidth": sample.first, "Read Bandwidth": sample.second}
    else:
        link, values = "PA Link", {"Rx": sample.first, "Tx": sample.second}
    return {f"{link} {way}": {f"{link} {way}": value, f"{link} ID": sample.unit} for way, value in values.items()}


LAYER = Layer(_read, InTimeline("Stars Chip Trans", 26, _counters, thread=lambda sample: int(f"{sample.link:b}")))
