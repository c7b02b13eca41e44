"""Tell which format a stream holds, from its content alone. Each format's entry has its signatures."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dumpview.formats import log, notebook, opdump, own_json, ring, workspace
from dumpview.formats.base import Format
from dumpview.formats.device.schemas import DumpHead, RingHead
from dumpview.io import limits
from dumpview.io.compression import COMPRESSIONS
from dumpview.io.stream import PIECE, Stream
from dumpview.io.text import looks_like_text, wide_encoding
from dumpview.messages import Text, joined
from dumpview.model.errors import InputError

# A new format is a folder whose `__init__.py` defines a `Format`, and an entry here.
# Other formats can quote a log's words, so the log comes last.
FORMATS = (workspace.FORMAT, ring.FORMAT, opdump.FORMAT, notebook.FORMAT, own_json.FORMAT, log.FORMAT)
LOOKED_FOR = Text(
    "dumpview looked for {formats} and arrays (.npy, .npz, .safetensors, .pt), "
    "each plain or packed with {compressions}, tar or zip",
    formats=joined(entry.looked_for for entry in FORMATS),
    compressions=joined(compression.name for compression in COMPRESSIONS),
)
SAMPLE = 1 << 14  # bytes
_WINDOW = 256
_UNFINISHED_JSON = rb"\s*(?:\[\s*$|\{[^}]*$)"
_LONGEST_OPENING = RingHead.size  # the most bytes that `Format.opens` needs
_OVERLAP = DumpHead.size  # the most bytes that `Format.occurs_in` needs in one piece

_MSPROBE = Text(
    "it is msprobe's dump.json, which holds only statistics of a framework's calls, and no values to read or compare. "
    'Run msprobe with the task "tensor", and give dumpview the .pt or .npy files that it saves in dump_data_dir'
)
_MSPROBE_KEYS = (
    rb'"task"\s*:\s*"(?:statistics|tensor)"',
    rb'"dump_data_dir"\s*:',
    rb'"level"\s*:\s*"(?:L\d|mix|debug)"',
    rb'"type"\s*:\s*"(?:torch|mindspore)\.Tensor"',
    rb'"Norm"\s*:',
)
_PICKLE = Text(
    "it is a Python pickle, which is never loaded because it can run code. "
    "Save its arrays with numpy.savez, or its tensors with torch.save"
)
# The protocols from 4 on, 2 and 3, and 0 and 1. Raw numbers do not start so by chance.
_PICKLE_OPENING = (
    rb"(?s)\x80[\x04\x05]\x95...\0{5}[]}(\x8c\x8f]|(?:\x80[\x02\x03])?\(?(?:c[a-z_][\w.]+\n\w+\n(?:q\0|p0\n)"
    rb"|[]}]q\0\(?(?:c[a-z_]{4}|X..\0\0|K.c[a-z_]{4}|G)|\([dl]p0\n)"
)


class Identity(NamedTuple):
    format: Format | None
    opening: bytes  # the first bytes; as UTF-8 if they are wide text
    wide_encoding: str | None = None
    lines_before: int = 0


def identify(stream: Stream, *, may_be_endless: bool = False) -> Identity:
    """Leaves the stream at its start, or past a stretch that holds nothing: host output or unused slots.

    Raises `InputError` for a relative of a format that is known but not read.
    """
    sample = stream.peek_some(1, SAMPLE)
    if not (sample.endswith(b"\n") and looks_like_text(sample)):  # a line from a live pipe must not wait for more
        sample = stream.peek_some(_LONGEST_OPENING, SAMPLE)
    if len(sample) < _WINDOW and re.match(_UNFINISHED_JSON, sample):  # JSON through a pipe, a line at a time
        sample = stream.peek_some(_WINDOW, SAMPLE)
    if found := binary_format(sample):
        return Identity(found, sample)
    for entry in FORMATS:
        if variant := entry.unread_variant(sample):
            raise InputError(variant)
    encoding = wide_encoding(sample)
    text = sample.decode(encoding, "ignore").encode() if encoding else sample
    if (found := _first_format(lambda entry: entry.opens_text(text))) or _is_msprobe(text):
        return Identity(found, text, encoding)
    return Identity(log.FORMAT, text, encoding) if encoding else _search(stream, sample, may_be_endless)


def binary_format(opening: bytes) -> Format | None:
    return _first_format(lambda entry: entry.opens(opening)) or _first_format(lambda entry: entry.occurs_in(opening))


def text_format(text: bytes) -> Format | None:
    return _first_format(lambda entry: entry.occurs_in_text(text))


def why_never_read(opening: bytes) -> str | None:
    """For the files that people take for values, and that no option makes us read."""
    if re.match(_PICKLE_OPENING, opening):
        return _PICKLE
    return _MSPROBE if _is_msprobe(opening) else None


def _is_msprobe(text: bytes) -> bool:
    is_object = bool(re.match(rb'(?:\xef\xbb\xbf)?\s*\{\s*"', text))
    return is_object and sum(bool(re.search(key, text)) for key in _MSPROBE_KEYS) >= 2


def _first_format(fits: Callable[[Format], bool]) -> Format | None:
    return next(filter(fits, FORMATS), None)


def _search(stream: Stream, opening: bytes, may_be_endless: bool) -> Identity:
    """Read on, a piece at a time, until some format occurs."""
    lines = kept = 0
    while len(data := stream.peek_some(kept + 1, PIECE // 4 + kept)) > kept:
        starts = (0, len(data) // 2, max(len(data) - _WINDOW, 0))
        has_text = any(looks_like_text(data[start : start + _WINDOW]) for start in starts)
        if found := _first_format(lambda entry: entry.occurs_in(data)) or (text_format(data) if has_text else None):
            return Identity(found, opening, lines_before=lines)
        if may_be_endless and stream.offset > limits.MOST_PIPED_BYTES:
            template = (
                "no dump starts in its first {size} GiB, the limit for a pipe or a device; save it as a file first"
            )
            raise InputError(Text(template, size=limits.MOST_PIPED_BYTES >> 30))
        # Keep what a signature could start in, and of a text its unfinished line.
        passed = max(len(data) - _OVERLAP, 0)
        if has_text:
            whole_lines = data.rfind(b"\n", 0, passed) + 1
            passed = whole_lines if len(data) - whole_lines < SAMPLE else passed
            lines += data.count(b"\n", 0, passed)
        kept = len(data) - stream.skip(passed)
    return Identity(None, opening)
