"""The host memory that the process had resident. A value stands at its interval's start."""

import numpy as np

from dumpview.prof.formats.folder import Folder, integer
from dumpview.prof.sampling.layer import KB, InDatabase, InSummary, Layer, Rows, peak_and_recommended, usage_counter
from dumpview.prof.sampling.reading import from_rows
from dumpview.prof.sampling.samples import Samples

_PAGE = 4096


def _parse(line: str) -> tuple[int, int]:
    stamp, _, resident = map(integer, line.split()[:3])
    return stamp, resident * _PAGE


def _read(folder: Folder) -> Samples | None:
    lines = from_rows(folder.lines("host_mem.data", _parse), folder.clock.monotonic, used="f8")
    if not (total_kb := folder.info.integer("memoryTotal")):
        return None
    used = lines["used"][1:]
    samples = Samples(lines.time[:-1], used=used, usage=100 * used / float(total_kb * KB))
    return samples.take(np.diff(lines.time) > 0).with_constants(total_kb=total_kb)


def _summary(samples: Samples) -> Rows:
    yield int(samples["total_kb"][0]), *peak_and_recommended(samples["used"])


LAYER = Layer(
    _read,
    usage_counter("Memory Usage", 10),
    InDatabase("HOST_MEM_USAGE(timestampNs NUMERIC, usage NUMERIC)", lambda sample: (sample.usage,)),
    InSummary("host_mem_usage", "Total Memory(KB),Peak Used Memory(KB),Recommend Memory(KB)", _summary),
)
