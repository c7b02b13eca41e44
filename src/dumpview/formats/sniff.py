"""Tell what kind of input a stream holds, from its content alone."""

import re
from typing import Literal, NamedTuple

from dumpview.formats import opdump
from dumpview.formats.device.schemas import DumpHead, RingHead
from dumpview.formats.log import MARKERS
from dumpview.formats.ring.reader import opens_ring
from dumpview.formats.workspace.reader import find_head
from dumpview.io.stream import PIECE, Stream
from dumpview.io.text import looks_like_text, wide_encoding

_SAMPLE = 1 << 14
_WINDOW = 256
_OUR_JSON = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*\]\s*$|\[?\s*\{(?=[^}]*"(?:source|core|values)"\s*:)'
    rb'[^}]*?"type"\s*:\s*"(?:head|tensor|print|assert|timestamp|problem|warning)")'
)


class Kind(NamedTuple):
    name: Literal["empty", "ring", "opdump", "unread", "workspace", "json", "log", "text", "binary"]
    detail: str | None = None  # a text's encoding if it is a wide one, or what an unread variant is
    lines_before: int = 0


def sniff(stream: Stream) -> Kind:
    """Leaves the stream at its start, or past a stretch that holds nothing: host output or unused slots."""
    sample = stream.peek_some(1, _SAMPLE)
    if not (sample.endswith(b"\n") and looks_like_text(sample)):  # a line from a live pipe must not wait for more
        sample = stream.peek_some(RingHead.size, _SAMPLE)
    if not sample:
        return Kind("empty")
    if opens_ring(sample) and not looks_like_text(sample):
        return Kind("ring")
    if opdump.opens_container(sample):
        return Kind("opdump")
    if find_head(sample) >= 0:
        return Kind("workspace")
    if variant := opdump.unread_variant(sample):
        return Kind("unread", variant)
    wide = wide_encoding(sample)
    if sample.strip() in (b"[", b"{"):  # JSON through a pipe, a line at a time
        sample = stream.peek(_WINDOW)
    if _OUR_JSON.match(sample.decode(wide, "ignore").encode() if wide else sample):
        return Kind("json", wide)
    return Kind("log", wide) if wide else _search(stream, looks_like_text(sample))


def _search(stream: Stream, is_text: bool) -> Kind:
    """Whichever comes first decides: a slot's head, or a log's record amid text."""
    lines = kept = 0
    has_lines = False
    while len(data := stream.peek_some(kept + 1, PIECE // 4 + kept)) > kept:
        if find_head(data) >= 0:
            return Kind("workspace")
        windows = (data[at : at + _WINDOW] for at in (0, len(data) // 2, max(len(data) - _WINDOW, 0)))
        texty = any(map(looks_like_text, windows))
        if texty and any(marker in data for marker in MARKERS):
            return Kind("log", lines_before=lines)
        # Keep the unfinished line, and at least what a head could start in.
        done = data.rfind(b"\n", 0, max(len(data) - DumpHead.size, 0)) + 1 if texty else 0
        done = done if texty and len(data) - done < _SAMPLE else max(len(data) - DumpHead.size, 0)
        lines += data.count(b"\n", 0, done) if texty else 0
        has_lines |= b"\n" in data or data.isascii()
        kept = len(data) - stream.skip(done)
    return Kind("text" if is_text and has_lines else "binary")
