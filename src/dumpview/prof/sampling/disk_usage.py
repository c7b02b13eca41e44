"""The process's disk traffic, as iotop printed it."""

from dumpview.prof.formats.folder import Folder
from dumpview.prof.sampling.layer import InDatabase, InSummary, Layer, Rows, peak_and_recommended, usage_counter
from dumpview.prof.sampling.reading import blocks, finite, from_rows
from dumpview.prof.sampling.samples import Samples

_BYTES_A_SECOND = {"B/s": 1, "K/s": 1 << 10, "M/s": 1 << 20, "G/s": 1 << 30}
_HEADER = "Peak Disk Read(KB/s),Recommend Disk Read(KB/s),Peak Disk Write(KB/s),Recommend Disk Write(KB/s)"


def _parse(line: str) -> tuple[float, float, float] | None:
    if len(words := line.split()) > 1 and not words[1].isdigit():
        return None  # iotop's titles and totals
    read, write = (finite(words[at]) * _BYTES_A_SECOND[words[at + 1]] for at in (4, 6))
    return read, write, finite(words[10])


def _read(folder: Folder) -> Samples:
    step = 1e9 / (folder.sample.rate("host_disk_freq") or 50)
    rows = (
        (block.stamp + int(min(number * step, 1e18)), *figures)
        for block in blocks(folder, "host_disk.data", _parse, opener="start_time")
        for number, figures in enumerate(block.entries)
    )
    return from_rows(rows, folder.clock.monotonic, read="f8", write="f8", usage="f8")


def _summary(samples: Samples) -> Rows:
    yield *peak_and_recommended(samples["read"]), *peak_and_recommended(samples["write"])


LAYER = Layer(
    _read,
    usage_counter("Disk Usage", 12),
    InDatabase(
        "HOST_DISK_USAGE(timestampNs NUMERIC, readRate NUMERIC, writeRate NUMERIC, usage NUMERIC)",
        lambda sample: (sample.read, sample.write, sample.usage),
    ),
    InSummary("host_disk_usage", _HEADER, _summary),
)
