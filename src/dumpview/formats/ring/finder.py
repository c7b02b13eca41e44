"""Find the real records that follow a ring file's head, whichever way the runtime saved them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from dumpview.formats.device import codes
from dumpview.formats.device.framing import head_at, heads_at, walk
from dumpview.formats.device.schemas import RecordHead, RingHead
from dumpview.formats.ring.heads import is_from_cann_9_0, next_head
from dumpview.formats.ring.laps import Lap, LapReader
from dumpview.formats.ring.overwritten import OverwriteWatch
from dumpview.formats.ring.repeats import RepeatFilter, Sifted, has_no_laps, is_of_one_kind
from dumpview.io.stream import PIECE, Stream
from dumpview.messages import PERIOD, Text
from dumpview.model.columns import Ints, ints

_MAX_SHORT_FILE = 256 << 10  # that is searched for repeats though it may never have wrapped
_AMBIGUOUS = Text(
    "records here are identical to those of the ring's previous lap, so old copies look like new records; "
    "some records may be missing or appear twice"
)
_DROPPED = Text(
    "records that are identical to earlier ones were dropped, here and maybe later, because they look like the copies "
    "that the runtime saves when the ring wraps around; the kernel may really have written them. "
    'Set "dump_kernel_data": "all" in acl.json to remove this doubt'
)
_KEPT = Text(
    "records that are identical to earlier ones were kept, here and maybe later; some may be copies that the runtime "
    "saved when the ring wrapped around, and then loop numbers are too high. "
    'Set "dump_kernel_data": "all" in acl.json to remove this doubt'
)
_MAYBE_OVERWRITTEN = Text(
    "On CANN 9.0 a fast kernel can overwrite its ring before it is saved, and then loop numbers are wrong; "
    "raise simd_printf_fifo_size_per_core in acl.json to prevent that"
)
_NO_STALE_RUN = (
    Text("records may be missing: this lap of the ring lacks the usual copy of the previous lap")
    + PERIOD
    + _MAYBE_OVERWRITTEN
)


class Remark(NamedTuple):
    level: Literal["problem", "warning"]
    at: int  # in its piece
    text: str
    kind: str | None = None


@dataclass(kw_only=True)
class Piece:
    data: bytes
    base: int  # where `data` starts in the file
    is_last: bool  # whether the records after this head end with `data`
    is_growing: bool  # whether more may be written after `data`
    offsets: Ints = field(default_factory=ints)  # of the real records
    end: int = 0  # how much of `data` is done with
    remarks: list[Remark] = field(default_factory=list)
    overwritten: str | None = None  # what shows that the ring was overwritten before it was saved


def _kind_of_repeats(data: bytes, offsets: Ints) -> str | None:
    """Repeats put the loop numbers in doubt only if tensors are among them."""
    heads = heads_at(data, offsets)
    is_tensor = heads["tag"] == codes.TENSOR
    starts, lengths = (offsets[is_tensor] + RecordHead.size).tolist(), heads["length"][is_tensor].tolist()
    tensors = {data[start : start + length] for start, length in zip(starts, lengths, strict=True)}
    return "misnumbered" if len(tensors) < len(starts) else None


class RecordFinder:
    def __init__(self, stream: Stream, head: Any, ring_size: int) -> None:
        self._stream, self._head, self._ring_size = stream, head, ring_size
        self._start = stream.offset
        self._laps = LapReader(ring_size)
        self._repeats: RepeatFilter | None = None  # for a file without laps
        self._watch: OverwriteWatch | None = OverwriteWatch(ring_size)  # until it has seen a sign
        self._is_simt = codes.RING_CORE_TYPES.get(head.core_type) == "SIMT"
        self._yielded_to = 0  # in the file: an unfinished lap is read again when it has grown
        self._warned_of: set[str] = set()

    def is_at_next_head(self) -> bool:
        return next_head(self._stream.peek(RingHead.size), self._head.physical_core) == 0

    def pieces(self, growing: bool) -> Iterator[Piece]:
        """Up to the next head or the file's end."""
        if self._ring_size == 0:
            self._stream.skip_rest()
        while (piece := self._next_piece(growing)).data:
            self._find_records(piece)
            piece.offsets = piece.offsets[piece.base + piece.offsets >= self._yielded_to]
            if len(piece.offsets):
                self._yielded_to = piece.base + int(piece.offsets[-1]) + 1
            self._look_for_overwriting(piece)
            yield piece
            if not self._stream.skip(piece.end):
                return

    def _next_piece(self, growing: bool) -> Piece:
        size = PIECE + self._laps.window
        data = self._stream.peek(size)
        end = next_head(data, self._head.physical_core)
        return Piece(
            data=data[:end],
            base=self._stream.offset,
            is_last=end is not None or len(data) < size,
            is_growing=growing and end is None,
        )

    def _find_records(self, piece: Piece) -> None:
        is_first = piece.base == self._start
        if is_first and not self._is_simt and has_no_laps(piece.data, self._ring_size):
            self._repeats = RepeatFilter(self._ring_size, known=True)
        if self._is_simt or self._repeats:
            self._find_without_laps(piece)
            return
        self._find_in_laps(piece)
        is_short = is_first and len(piece.data) <= min(self._ring_size, _MAX_SHORT_FILE) and not piece.is_growing
        if is_short and not piece.remarks and not piece.overwritten and is_of_one_kind(piece.data, piece.offsets):
            # The ring may have wrapped all the same, filled by records of a kind that was not saved.
            bounds = [*piece.offsets.tolist(), len(piece.data)]
            self._take(RepeatFilter(self._ring_size, known=False).sift(piece.data, bounds, len(piece.data)), piece)

    def _find_in_laps(self, piece: Piece) -> None:
        offsets = [ints()]
        while piece.end < min(PIECE, len(piece.data)):
            lap = self._laps.read(piece.data, piece.end)
            if piece.is_growing and not lap.closed:
                if lap.broken_at is None:  # otherwise it was caught in mid-write
                    offsets.append(piece.end + ints(lap.offsets))
                break
            offsets.append(piece.end + ints(lap.offsets))
            piece.remarks += self._lap_remarks(lap, piece, offsets[-2:-1])
            piece.end += lap.size
            if lap.too_long:
                piece.overwritten = Text("a lap holds records of another lap that was never saved")
            elif lap.ends_in_skip and piece.is_last and not piece.is_growing and piece.end == len(piece.data):
                # Only a record that needs a new lap writes a skip record.
                piece.overwritten = Text("the last lap is missing from the file")
        piece.offsets = np.concatenate(offsets)

    def _lap_remarks(self, lap: Lap, piece: Piece, earlier: list[Ints]) -> Iterator[Remark]:
        """`earlier` has the offsets of the lap before."""
        if lap.ambiguous_at is not None:
            kind = _kind_of_repeats(piece.data, np.concatenate([*earlier, piece.end + ints(lap.offsets)]))
            yield Remark("warning", piece.end + lap.ambiguous_at, _AMBIGUOUS, kind)
        if lap.broken_at is not None:
            yield self._damage(piece, piece.end + lap.broken_at, lap.size - lap.broken_at, in_lap=True)
        elif lap.lacks_stale_run and is_from_cann_9_0(self._head) and _NO_STALE_RUN not in self._warned_of:
            # That runtime saves a stale run after every wrap, unless the writer has just caught up with it.
            self._warned_of.add(_NO_STALE_RUN)
            yield Remark("warning", piece.end, _NO_STALE_RUN, "mixed")

    def _find_without_laps(self, piece: Piece) -> None:
        """SIMT rings have no stale runs either."""
        bounds = walk(piece.data, 0, len(piece.data))
        if len(bounds) == 1:
            if not piece.is_growing:
                piece.end = len(piece.data)
                lost = piece.end if piece.is_last else self._stream.skip_rest()
                piece.remarks.append(self._damage(piece, 0, lost, in_lap=False))
        elif self._repeats:
            stop = len(piece.data) if piece.is_last else len(piece.data) - 2 * self._ring_size
            self._take(self._repeats.sift(piece.data, bounds.tolist(), stop), piece)
        else:
            piece.offsets, piece.end = bounds[:-1], int(bounds[-1])

    def _take(self, sifted: Sifted, piece: Piece) -> None:
        piece.offsets, piece.end = ints(sifted.offsets), sifted.end
        for at, text in ((sifted.dropped_at, _DROPPED), (sifted.kept_at, _KEPT)):
            if at is not None and text not in self._warned_of:
                self._warned_of.add(text)
                offsets = piece.offsets if text is _KEPT else walk(piece.data, 0, len(piece.data))[:-1]
                piece.remarks.append(Remark("warning", at, text, _kind_of_repeats(piece.data, offsets)))

    def _damage(self, piece: Piece, at: int, lost: int, *, in_lap: bool) -> Remark:
        data = piece.data
        _, length = head_at(data, at)
        cut = at + RecordHead.size + length > len(data) and length < self._ring_size
        cause = Text(
            "the file ends inside a record" if cut else "a record's length ({length}) is invalid", length=length
        )
        template = (
            "{cause}; the rest of this lap of the ring ({size} bytes) is lost"
            if in_lap
            else "{cause}; the rest of the file ({size} bytes) is lost"
        )
        text = Text(template, cause=cause, size=lost)
        if self._has_wrapped(piece) and not cut:
            text += PERIOD + _MAYBE_OVERWRITTEN
        return Remark("problem", at, text)

    def _has_wrapped(self, piece: Piece) -> bool:
        return not self._is_simt and piece.base + len(piece.data) - self._start >= self._ring_size

    def _look_for_overwriting(self, piece: Piece) -> None:
        if self._watch is None:
            piece.overwritten = None  # it has been said
        elif not piece.overwritten and (self._has_wrapped(piece) or (piece.is_growing and not self._is_simt)):
            piece.overwritten = self._watch.sign_in(piece.data, piece.offsets)
        if piece.overwritten:
            self._watch = None
