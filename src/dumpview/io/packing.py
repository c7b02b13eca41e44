"""The limit on how much packed input may unpack to."""

import os

from dumpview.model.errors import OptionError

# Unused memory packs 1000 to 1, so the ratio counts only past a size.
FREE_BYTES, MAX_RATIO = 2 << 30, 200
SETTING = "DUMPVIEW_UNPACK_LIMIT"


def over_limit(size: int, packed_size: int) -> str | None:
    """Return words that follow "it" if so many unpacked bytes are too many, and else None."""
    mib = os.environ.get(SETTING) or str(FREE_BYTES >> 20)
    if not mib.isdecimal():
        raise OptionError(f"{SETTING} is a whole number of MiB, not {mib!r}")
    if size <= max(int(mib) << 20, MAX_RATIO * packed_size):
        return None
    return (
        f"unpacks to over {mib} MiB at more than {MAX_RATIO} to 1; "
        f"if that is meant, unpack it first, or set {SETTING} to more MiB"
    )
