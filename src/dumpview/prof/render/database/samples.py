"""What was sampled: the cores' frequency, and a table for each layer."""

from collections.abc import Iterator
from typing import Any

from dumpview.prof.analysis.profile import Profile
from dumpview.prof.render.database.writer import Table, Writer
from dumpview.prof.sampling.layer import InDatabase
from dumpview.prof.sampling.registry import LAYERS
from dumpview.prof.sampling.samples import Samples

_FREQUENCIES = Table("AICORE_FREQ(deviceId, timestampNs NUMERIC, freq, dieId NUMERIC)")


def write_frequencies(writer: Writer, profile: Profile) -> None:
    for device in profile.devices:
        # The vendor's database of a 950 has no frequencies, though its timeline does.
        if device.folder.chip.family != "950":
            writer.add_rows(_FREQUENCIES, ((device.number, *point) for point in device.frequencies))


def _rows(layer: InDatabase, samples: Samples, device: int | None) -> Iterator[list[Any]]:
    columns = Table(layer.schema).columns
    for sample in samples:
        if row := layer.row(sample):
            common, own = {"deviceId": device, "timestampNs": sample.time}, iter(row)
            yield [common[column] if column in common else next(own) for column in columns]


def write_samples(writer: Writer, profile: Profile) -> None:
    for folder, name, samples in profile.sampled:
        if layer := LAYERS[name].database:
            writer.add_rows(Table(layer.schema), _rows(layer, samples, folder.device))
