"""The text of a line that a fault names. Its path is the build machine's, so only the end of it can match."""

from collections.abc import Sequence
from os.path import abspath

from dumpview.formats.kernel_source.files import SourceFile

_LONGEST = 200  # characters


def line_at(location: str, files: Sequence[SourceFile]) -> str | None:
    """None if no file has that name, or if several fit equally well."""
    path, _, number = location.rpartition(":")
    shared = [_shared_parts(path, abspath(file.name)) for file in files]
    best = max(shared, default=0)
    if not best or shared.count(best) > 1 or not (number.isdecimal() and len(number) < 10):
        return None
    lines = files[shared.index(best)].text.split("\n")
    return lines[int(number) - 1].strip()[:_LONGEST] or None if 0 < int(number) <= len(lines) else None


def _shared_parts(one: str, other: str) -> int:
    """Count them from the end."""
    ours, theirs = (path.replace("\\", "/").split("/")[::-1] for path in (one, other))
    return max(count for count in range(len(ours) + 1) if ours[:count] == theirs[:count])
