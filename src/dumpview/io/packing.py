"""The limit on how much packed input may unpack to."""

import os

from dumpview.messages import Text
from dumpview.model.errors import OptionError

# Unused memory packs 1000 to 1, so the ratio counts only past a size.
FREE_BYTES, MAX_RATIO = 2 << 30, 200
SETTING = "DUMPVIEW_UNPACK_LIMIT"


def over_limit(size: int, packed_size: int) -> str | None:
    """Return words that follow "it" if so many unpacked bytes are too many, and else None."""
    mib = os.environ.get(SETTING) or str(FREE_BYTES >> 20)
    if not mib.isdecimal():
        raise OptionError(Text("{setting} must be a whole number of MiB, not {value!r}", setting=SETTING, value=mib))
    if size <= max(int(mib) << 20, MAX_RATIO * packed_size):
        return None
    template = (
        "unpacks to over {size} MiB, more than {ratio} times its packed size; "
        "if that is expected, unpack it first, or set {setting} to a larger number of MiB"
    )
    return Text(template, size=mib, ratio=MAX_RATIO, setting=SETTING)
