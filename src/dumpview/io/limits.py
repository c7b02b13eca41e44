"""Bounds for what is read whole, and may never end."""

from dumpview.io.stream import PIECE, Stream
from dumpview.io.text import decode_file
from dumpview.model.errors import OptionError

MOST_PIPED_BYTES = 1 << 30
MOST_SETTINGS_BYTES = 64 << 20


class PipedSource:
    """A pipe or a device, which ends with a fault at `MOST_PIPED_BYTES`."""

    def __init__(self, stream: Stream) -> None:
        self.fault: str | None = None
        self._stream = stream

    def read(self, most: int) -> bytes:
        data = self._stream.read(most)
        if self._stream.offset > MOST_PIPED_BYTES:
            self.fault = (
                f"it has over {MOST_PIPED_BYTES >> 30} GiB, the limit for arrays from a pipe or a device; "
                "save it as a file first"
            )
            return b""
        self.fault = self._stream.fault
        return data

    def jump(self, count: int) -> int:
        return 0


def read_settings(path: str, kind: str) -> str:
    """The text of a file that an option names. `kind` is what a message calls it, such as `a labels file`."""
    data = bytearray()
    with open(path, "rb") as file:
        while piece := file.read(PIECE):
            data += piece
            if len(data) > MOST_SETTINGS_BYTES:
                raise OptionError(f"{path}: it has over {MOST_SETTINGS_BYTES >> 20} MiB, the limit for {kind}")
    return decode_file(bytes(data))
