"""Stop reading packed input that holds far more records than its size can account for."""

from dumpview.io import packing
from dumpview.io.stream import Stream
from dumpview.model.batch import Batch
from dumpview.model.errors import InputError

_SLOW_WEIGHT = 16  # a record from text, or one held as an object, takes about so many times longer than the others


class RecordLimit:
    """For one file, or for all the members of one archive."""

    def __init__(self) -> None:
        self._records = 0
        self._work = 0
        self._packed_size = 0
        self._stream: Stream | None = None

    def count(self, batch: Batch, stream: Stream, *, from_text: bool) -> None:
        if stream.packed_size is None:
            return
        if self._stream and stream is not self._stream:
            self._packed_size += self._stream.packed_size or 0
        self._stream = stream
        self._records += len(batch)
        slow = len(batch) if from_text else len(batch.others)
        self._work += len(batch) + (_SLOW_WEIGHT - 1) * slow
        if self._work > packing.FREE_RECORDS and self._records > self._packed_size + stream.packed_size:
            raise InputError(f"it unpacks to too many records for its size, so the rest is lost; {packing.IF_MEANT}")
