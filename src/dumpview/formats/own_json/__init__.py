"""dumpview's own JSON and JSON Lines."""

import re

from dumpview.formats.base import Format, OpenFile, Reader
from dumpview.formats.log.signs import OWN_JSON, RECORD
from dumpview.io.text import Lines, bytes_without_colour
from dumpview.messages import Text
from dumpview.model.records import RECORD_CLASSES

# An empty array, or an object with one of our keys and one of our types.
_OPENING = (
    rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*\]\s*$|\[?\s*\{(?=[^}]*"(?:source|core|values)"\s*:)'
    rb'[^}]*?"type"\s*:\s*"(?:%b)")' % "|".join(RECORD_CLASSES).encode()
)


def _starts_in(text: bytes) -> bool:
    """Whether one of our objects comes before any record of a log."""
    text = bytes_without_colour(text)
    found = OWN_JSON.search(text) if b'"core"' in text else None
    return found is not None and not RECORD.search(text[: found.start()].decode(errors="replace"))


def _open_reader(opened: OpenFile) -> Reader:
    from dumpview.formats.own_json.reader import JsonReader

    return JsonReader(Lines(opened.stream, opened.wide_encoding), opened.file.name, opened.lines_before)


FORMAT = Format(
    looked_for=Text("dumpview's own JSON"),
    open_reader=_open_reader,
    can_follow=True,
    opens_text=lambda text: bool(re.match(_OPENING, text)) or _starts_in(text),
    occurs_in_text=_starts_in,
)
