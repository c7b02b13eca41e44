"""The host's network traffic, as a mean over its cards. A value stands at its interval's start."""

from collections.abc import Iterator
from itertools import pairwise

from dumpview.prof.formats.folder import Folder, integer
from dumpview.prof.sampling.layer import KB, InDatabase, InSummary, Layer, Rows, peak_and_recommended, usage_counter
from dumpview.prof.sampling.reading import blocks, from_rows
from dumpview.prof.sampling.samples import Samples

_MEGABIT = 125_000


def _parse(line: str) -> tuple[str, int] | None:
    """A card of /proc/net/dev, and the bytes that it has received and sent."""
    name, _, rest = line.partition(":")
    return None if "|" in line else (name.strip(), integer(rest.split()[0]) + integer(rest.split()[8]))


def _usages(folder: Folder) -> Iterator[tuple[int, float, float, float]]:
    cards = {card.text("netCardName"): card.integer("speed") * _MEGABIT for card in folder.info.each("netCard")}
    for before, block in pairwise(blocks(folder, "host_network.data", _parse)):
        now, then, seconds = dict(block.entries), dict(before.entries), (block.stamp - before.stamp) / 1e9
        if seconds > 0 and (names := [name for name in now if name in then and cards.get(name)]):
            rate = sum(now[name] - then[name] for name in names) / seconds / len(names)
            speed = sum(cards[name] for name in names) / len(names)
            yield before.stamp, rate, speed, 100 * rate / speed


def _read(folder: Folder) -> Samples:
    return from_rows(_usages(folder), folder.clock.monotonic, rate="f8", speed="f8", usage="f8")


def _summary(samples: Samples) -> Rows:
    yield float(samples["speed"][0]) / KB, *peak_and_recommended(samples["rate"])


LAYER = Layer(
    _read,
    usage_counter("Network Usage", 11),
    InDatabase(
        "HOST_NETWORK_USAGE(timestampNs NUMERIC, usage NUMERIC, speed NUMERIC)",
        lambda sample: (sample.usage, sample.rate),
    ),
    InSummary("host_network_usage", "Netcard Speed(KB/s),Peak Used Speed(KB/s),Recommend Speed(KB/s)", _summary),
)
