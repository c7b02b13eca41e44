"""A core's ring writer and the runtime's drain, with what differs by version and setting."""

from dumpbuild import FILLER
from dumpview.formats.device import codes, schemas
from dumpview.formats.device.decode import RING

HEAD = schemas.RecordHead
LEAST_SIZES = RING.least_sizes


def head(ring=32664, physical=25, cores=75, core_type=1):
    return schemas.RingHead.build(
        block_size=ring + schemas.RING_OVERHEAD,
        physical_core=physical,
        physical_cores=cores,
        ring_size=ring,
        magic=schemas.RING_MAGIC,
        core_type=core_type,
    )


class Device:
    """`kinds` are the tags that `dump_kernel_data` chooses, or None for all. CANN 9.0's writer never `waits`."""

    def __init__(self, size, kinds=None, waits=True):
        self.file = bytearray(head(size))
        self.overwrote = False
        self._ring, self._kinds, self._waits = bytearray(FILLER * size), kinds, waits
        self._read = self._write = self._wraps = 0

    def drain(self):
        ring, read = self._ring, self._read
        self._save(ring[read:] + ring[:read] if self._wraps else ring[read : self._write], len(ring) - read)
        self._read, self._wraps = self._write, 0

    def _save(self, data, ring_end):
        if self._kinds is None:
            self.file += data
            return
        at = 0
        while at + HEAD.size <= len(data):
            if at == ring_end - HEAD.size:  # too little room for a record
                at = ring_end
                continue
            record = HEAD.read(bytes(data[at : at + HEAD.size]))
            end = at + HEAD.size + record.length
            if (
                record.tag not in LEAST_SIZES
                or record.length % 8
                or not at + LEAST_SIZES[record.tag] <= end <= len(data)
            ):
                return  # a stale run that starts inside an old record
            if record.tag in self._kinds:
                self.file += data[at:end]
            at = end

    def write(self, data):
        left = len(self._ring) - self._write
        if len(data) > left:
            if self._waits and (self._wraps or len(data) >= self._read):
                self.drain()
            if left > HEAD.size:
                self._ring[self._write : self._write + HEAD.size] = HEAD.build(tag=codes.SKIP, length=left - HEAD.size)
            self._write, self._wraps = 0, self._wraps + 1
        if self._waits and self._wraps and self._write + len(data) >= self._read:
            self.drain()
        self._ring[self._write : self._write + len(data)] = data
        self._write += len(data)
        self.overwrote |= self._wraps > 1 or (self._wraps == 1 and self._write > self._read)

    def run(self, calls, drains):
        """The file, if the runtime drains after the calls whose numbers are in `drains`, and at the end."""
        for number, call in enumerate(calls):
            self.write(call.in_ring(0))
            if number in drains:
                self.drain()
        self.drain()
        return bytes(self.file)
