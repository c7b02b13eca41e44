"""Tell which format a stream holds, from its content alone."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dumpview.formats.base import Format
from dumpview.formats.device.schemas import DumpHead, RingHead
from dumpview.formats.other_content import is_msprobe
from dumpview.formats.registry import ANY_TEXT, FORMATS
from dumpview.io.limits import MOST_PIPED_BYTES
from dumpview.io.stream import PIECE, Stream
from dumpview.io.text import looks_like_text, wide_encoding
from dumpview.model.errors import InputError

_SAMPLE = 1 << 14
_WINDOW = 256
_UNFINISHED_JSON = rb"\s*(?:\[\s*$|\{[^}]*$)"
_LONGEST_OPENING = RingHead.size  # the most bytes that `Format.opens` needs
_OVERLAP = DumpHead.size  # the most bytes that `Format.occurs_in` needs in one piece
_NO_DUMP_SO_FAR = f"no dump starts in its first {MOST_PIPED_BYTES >> 30} GiB, the limit for a pipe or a device"


class Detection(NamedTuple):
    format: Format | None
    wide_encoding: str | None = None
    lines_before: int = 0
    unread_variant: str | None = None  # what the input is, if we know it but do not read it
    why_no_dump: str | None = None  # if there is more to say than what was looked for
    opening: bytes = b""  # the first bytes; as UTF-8 if they are wide text


def _first_format(fits: Callable[[Format], bool]) -> Format | None:
    return next(filter(fits, FORMATS), None)


def sniff(stream: Stream, passed_bytes: bytearray | None = None, *, may_be_endless: bool = False) -> Detection:
    """Leaves the stream at its start, or past a stretch that holds nothing: host output or unused slots.

    That stretch is added to `passed_bytes`.
    """
    sample = stream.peek_some(1, _SAMPLE)
    if not (sample.endswith(b"\n") and looks_like_text(sample)):  # a line from a live pipe must not wait for more
        sample = stream.peek_some(_LONGEST_OPENING, _SAMPLE)
    if not sample:
        return Detection(None, why_no_dump="it is empty")
    if len(sample) < _WINDOW and re.match(_UNFINISHED_JSON, sample):  # JSON through a pipe, a line at a time
        sample = stream.peek_some(_WINDOW, _SAMPLE)
    detection = by_signature(sample) or _by_opening_text(sample)
    return detection or _search(stream, looks_like_text(sample), passed_bytes, may_be_endless)._replace(opening=sample)


def by_signature(sample: bytes) -> Detection | None:
    found = _first_format(lambda entry: entry.opens(sample)) or _first_format(lambda entry: entry.occurs_in(sample))
    if found:
        return Detection(found)
    for entry in FORMATS:
        if variant := entry.unread_variant(sample):
            return Detection(None, unread_variant=variant)
    return None


def _by_opening_text(sample: bytes) -> Detection | None:
    encoding = wide_encoding(sample)
    text = sample.decode(encoding, "ignore").encode() if encoding else sample
    if found := _first_format(lambda entry: entry.opens_text(text)):
        return Detection(found, encoding)
    if is_msprobe(text):
        return Detection(None, opening=text)
    return Detection(ANY_TEXT, encoding, opening=text) if encoding else None


def _search(stream: Stream, opens_as_text: bool, passed_bytes: bytearray | None, may_be_endless: bool) -> Detection:
    """Read on, a piece at a time, until some format occurs."""
    lines = kept = 0
    has_lines = False
    while len(data := stream.peek_some(kept + 1, PIECE // 4 + kept)) > kept:
        is_text = _holds_text(data)
        if found := _occurring_format(data, is_text):
            return Detection(found, lines_before=lines)
        if may_be_endless and stream.offset > MOST_PIPED_BYTES:
            raise InputError(_NO_DUMP_SO_FAR)
        passed = _passable_bytes(data, is_text)
        if is_text:
            lines += data.count(b"\n", 0, passed)
        has_lines |= b"\n" in data or data.isascii()
        if passed_bytes is not None:
            passed_bytes += data[:passed]
        kept = len(data) - stream.skip(passed)
    return Detection(None, why_no_dump=ANY_TEXT.hint_if_empty if opens_as_text and has_lines else None)


def _occurring_format(data: bytes, is_text: bool) -> Format | None:
    found = _first_format(lambda entry: entry.occurs_in(data))
    if is_text and not found:
        # Other formats can quote a log's words, so the log comes last.
        found = _first_format(lambda entry: entry is not ANY_TEXT and entry.occurs_in_text(data))
        return found or (ANY_TEXT if ANY_TEXT.occurs_in_text(data) else None)
    return found


def _holds_text(data: bytes) -> bool:
    starts = (0, len(data) // 2, max(len(data) - _WINDOW, 0))
    return any(looks_like_text(data[start : start + _WINDOW]) for start in starts)


def _passable_bytes(data: bytes, is_text: bool) -> int:
    """All but the unfinished line, and at least all but what a signature could start in."""
    most = max(len(data) - _OVERLAP, 0)
    whole_lines = data.rfind(b"\n", 0, most) + 1 if is_text else 0
    return whole_lines if is_text and len(data) - whole_lines < _SAMPLE else most
