"""Wide records that are looked at only a piece at a time wait in a temporary file, and not in memory."""

import mmap
import tempfile
import weakref
from typing import IO

import numpy as np

from dumpview.io.writing import OutputError
from dumpview.model.dtypes import Array

_IN_MEMORY = 16 << 20  # bytes


class Spill:
    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self.dtype = dtype
        self._held = bytearray()
        self._file: IO[bytes] | None = None

    def append(self, records: Array) -> None:
        self._held += records.astype(self.dtype, copy=False).tobytes()
        if self._file is None and len(self._held) <= _IN_MEMORY:
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this object
                weakref.finalize(self, self._file.close)
            self._file.write(self._held)
            self._file.flush()
        except OSError as error:
            where = tempfile.gettempdir()
            raise OutputError(f"{where}: no temporary file ({error.strerror}); TMPDIR names another folder") from None
        self._held.clear()

    def take(self, rows: Array) -> Array:
        if self._file is None:
            return np.frombuffer(self._held, self.dtype).take(rows)
        # Mapped pages count as memory until the mapping goes, so each call has its own.
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            return np.frombuffer(mapped, self.dtype).take(rows)
