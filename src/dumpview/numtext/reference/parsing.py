"""Finding printed tensors in a text, and reading their numbers."""

import re
import struct
from array import array

import orjson

# The int64 columns of `find_tensors`. The first five and `end` are offsets in the text.
TENSOR_FIELDS = (
    "start",  # of the header's line
    "marker",  # where `DumpTensor` stands in it
    "names",  # from the data type's name to the end of the position's
    "names_end",
    "opening",  # the first bracket
    "rank",  # how many brackets open there
    "end",  # past the newline after the last bracket
    "lines",
    "desc",
    "addr",
    "dump_size",  # -1 if the header has none
    "decimals",  # of the first value; -1 unless it is a plain number that a comma and a space follow
    "like",  # the first row with the same prefix and names, as far as each comes within `_LOOK_BACK` rows of the last
)
_LOOK_BACK = 16
_HEADER = re.compile(
    rb"DumpTensor: desc=(?P<desc>\d{1,10}), addr=(?:0x)?(?P<addr>[0-9a-f]{1,15}), "
    rb"data_type=(?P<names>\w+, position=\w+)(?:, dump_size=(?P<dump_size>\d{1,10}))?\n"
    rb"(?P<brackets>\[+)(?P<first>-?\d+(?:\.(?P<decimals>\d+))?, )?"
)
_INTEGER = rb"-?\d{1,19}"
_FLOAT = rb"-?(?![-+.\deE]{400})(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,4})?|nan|inf)"
_INTEGER_WORD, _FLOAT_WORD = (re.compile(rb"[ \n\t]*%b[ \n\t]*" % number) for number in (_INTEGER, _FLOAT))
# Each digit becomes 0, the other characters of a plain list a comma, and all else a question mark.
_CHARACTER_CLASSES = b"".join(
    b"0" if byte in b"0123456789" else b"," if byte in b".-, \n\t" else b"?" for byte in range(256)
)
_TOO_MANY_DIGITS = b"0" * 19
_BARE_MINUS_ZERO = re.compile(rb"-0(?!\.)")  # JSON would lose its sign


def find_tensors(text: bytes, /) -> bytes:
    """A row of `TENSOR_FIELDS` for each header whose next line opens brackets that close at the end of a line."""
    rows, at = array("q"), 0
    latest: dict[tuple[bytes, bytes], tuple[int, int]] = {}  # a row and its `like`, by prefix and names
    while header := _HEADER.search(text, at):
        opening, at = header.span("brackets")
        rank = at - opening
        limit = text.find(b"D", at)  # no value has this letter, and the next header has
        close = text.find(b"]" * rank, at, len(text) if limit < 0 else limit)
        if close < 0 or not text.startswith(b"\n", close + rank):
            continue
        start, at = text.rfind(b"\n", 0, header.start()) + 1, close + rank + 1
        rows.extend((start, header.start(), *header.span("names"), opening, rank, at, text.count(b"\n", start, at)))
        rows.extend((int(header["desc"]), int(header["addr"], 16), int(header["dump_size"] or -1)))
        rows.append(len(header["decimals"] or b"") if header["first"] else -1)
        row, key = len(rows) // len(TENSOR_FIELDS), (text[start : header.start()], header["names"])
        last_row, like = latest.get(key, (row, row))
        rows.append(like if row - last_row <= _LOOK_BACK else row)
        latest[key] = row, rows[-1]
    return rows.tobytes()


def read_numbers(text: bytes, spans: bytes, as_integers: bool, /) -> tuple[bytes, bytes]:
    """The numbers between commas in all spans, as float64 or int64, and how many each span gave, as int64.

    `spans` holds a start and an end for each, as int64. They are in order, and each ends at a `]` or with the text.
    A span gives nothing unless all of its words are plain numbers.
    """
    bounds = array("q", spans)
    parts, previous_end = [], -1
    for start, end in zip(bounds[::2], bounds[1::2], strict=True):
        if not previous_end < start <= end <= len(text) or text[end : end + 1] not in (b"]", b""):
            raise ValueError("impossible spans")
        parts.append(_numbers_in(text[start:end], as_integers))
        previous_end = end
    return b"".join(parts), array("q", [len(part) // 8 for part in parts]).tobytes()


def _numbers_in(text: bytes, as_integers: bool) -> bytes:
    code = "q" if as_integers else "d"
    if _is_simple(text):
        try:
            numbers = orjson.loads(b"[%b]" % text)  # several times quicker than `float` for each word
            return struct.pack(f"{len(numbers)}{code}", *numbers)
        except (orjson.JSONDecodeError, struct.error):
            pass
    words = text.split(b",")
    if not all(map((_INTEGER_WORD if as_integers else _FLOAT_WORD).fullmatch, words)):
        return b""
    if not as_integers:
        return array(code, map(float, words)).tobytes()
    integers = list(map(int, words))
    return array(code, integers).tobytes() if max(map(abs, integers)) < 2**63 else b""


def _is_simple(text: bytes) -> bool:
    """Whether JSON, if it takes these words, reads them as the patterns would."""
    classes = text.translate(_CHARACTER_CLASSES)
    return b"?" not in classes and _TOO_MANY_DIGITS not in classes and not _BARE_MINUS_ZERO.search(text)
