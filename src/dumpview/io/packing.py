"""How much packed input may unpack to. A sparse workspace packs 1000 to 1, so a ratio counts only past a size."""

import numpy as np

FREE_BYTES = 2 << 30
FREE_FILLED_BYTES = 256 << 20
MAX_RATIO = 200
# Reading takes time by the line and by the record, however short they are.
FREE_LINES = 500_000
FREE_RECORDS = 1_000_000
MAX_LINES_PER_PACKED_BYTE = 4
IF_MEANT = "if that is meant, unpack it first"
_PAGE = 4096


class Unpacked:
    """Counts what has come out of one packed input."""

    def __init__(self) -> None:
        self.size = 0
        self._filled = 0
        self._lines = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        values = np.frombuffer(data, "u1")
        if not values.any():
            return
        pages = values[: len(data) - len(data) % _PAGE].reshape(-1, _PAGE)
        # Unused memory holds one byte throughout, which is not always zero.
        unused = (pages.min(axis=1) == pages.max(axis=1)) & ((pages[:, 0] == 0) | (pages[:, 0] > 127))
        self._filled += len(data) - _PAGE * int(np.count_nonzero(unused))
        self._lines += max(int(np.count_nonzero(values == ord(end))) for end in "\n\r")

    def excess(self, packed_size: int) -> str | None:
        """The limit that is exceeded, in words that follow "it"."""
        if self.size > max(FREE_BYTES, MAX_RATIO * packed_size):
            amount = f"{FREE_BYTES >> 30} GiB at more than {MAX_RATIO} to 1"
        elif self._filled > max(FREE_FILLED_BYTES, MAX_RATIO * packed_size):
            amount = f"{FREE_FILLED_BYTES >> 20} MiB, unused memory aside, at more than {MAX_RATIO} to 1"
        elif self._lines > max(FREE_LINES, MAX_LINES_PER_PACKED_BYTE * packed_size):
            amount = f"{FREE_LINES:,} lines at more than {MAX_LINES_PER_PACKED_BYTE} for each packed byte"
        else:
            return None
        return f"unpacks to over {amount}; {IF_MEANT}"
