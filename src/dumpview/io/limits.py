"""Bounds for what is read whole, and may never end."""

from dumpview.io.text import decode_file
from dumpview.messages import Text
from dumpview.model.errors import OptionError

MOST_PIPED_BYTES = 1 << 30
MOST_SETTINGS_BYTES = 64 << 20


def read_settings(path: str, kind: str) -> str:
    """The text of a file that an option names. `kind` is what a message calls it, such as `a labels file`."""
    with open(path, "rb") as file:
        data = file.read(MOST_SETTINGS_BYTES + 1)
    if len(data) > MOST_SETTINGS_BYTES:
        template = "{path}: it has over {size} MiB, the limit for {kind}; check that this is the right file"
        raise OptionError(Text(template, path=path, size=MOST_SETTINGS_BYTES >> 20, kind=kind))
    return decode_file(data)
