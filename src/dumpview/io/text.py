"""Text as people save it, decoded and handed out in whole lines."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from dumpview.io.stream import PIECE, Stream

MAX_LINE = 256 << 20  # bytes; also the most text that one tensor may take
LONG_LINE = 2 << 20  # bytes; a reader may ask for such a line in parts
_SAMPLE = 1 << 14  # bytes that tell the encoding
_CONTROL = bytes(set(range(32)) - set(b"\a\b\t\n\f\r\x1b"))
_RETURNS = re.compile(rb"\r\r{0,8}\n")  # a literal first byte is searched for far more quickly
_COLOUR = r"\x1b(?:\[[0-?]{0,80}[ -/]{0,2}[@-~]|\][^\a\x1b\n]{0,2000}(?:\a|\x1b\\)|[()][0B]|[=>78])"
_COLOUR_IN_TEXT, _COLOUR_IN_BYTES = re.compile(_COLOUR), re.compile(_COLOUR.encode())


def without_colour(text: str) -> str:
    """Without a terminal's other escape sequences too."""
    return _COLOUR_IN_TEXT.sub("", text) if "\x1b" in text else text


def bytes_without_colour(text: bytes) -> bytes:
    return _COLOUR_IN_BYTES.sub(b"", text) if b"\x1b" in text else text


def looks_like_text(sample: bytes) -> bool:
    """Return whether there are few control characters. Any piece of a text passes, but so do some raw numbers."""
    return len(sample) - len(sample.translate(None, _CONTROL)) <= len(sample) // 50


def is_text(opening: bytes) -> bool:
    """Return whether a file starts with lines of text, and so holds no raw numbers."""
    if wide_encoding(opening):
        return True
    # The sample may end within a character.
    decodes = any("\ufffd" not in opening.decode(encoding, "replace")[:-1] for encoding in ("utf-8", "gb2312"))
    return decodes and b"\n" in opening and b"\0" not in opening and looks_like_text(opening)


def wide_encoding(sample: bytes) -> str | None:
    """Return the name of the encoding if this is the start of a text in UTF-16 or UTF-32."""
    names, sign = ["utf-16-le", "utf-16-be"], rb"Dump|Block|type"  # small 16-bit numbers hold no words
    if (marked := json.detect_encoding(sample)) in ("utf-16", "utf-32"):
        names, sign = [marked], rb"\n|[ -~]{8}"  # raw numbers can start like a mark
    for name in names:
        in_ascii = sample[:_SAMPLE].decode(name, "ignore").encode("ascii", "ignore")
        if re.search(sign, in_ascii) and looks_like_text(in_ascii):
            return name
    return None


def _decode_line(line: bytes) -> str:
    if line.isascii():
        return line.decode()
    # GBK would take a stray byte and the letter after it for one character, so it needs more evidence than its subset.
    is_chinese = len(line) - len(line.decode("ascii", "ignore")) > 3
    for encoding in ("utf-8", "gbk" if is_chinese else "gb2312"):
        with suppress(UnicodeDecodeError):
            return line.decode(encoding)
    return line.decode("utf-8", "backslashreplace")


def _decode(lines: bytes) -> str:
    """The programs that write to one log need not agree on UTF-8 or GBK, so each line has its own encoding."""
    if b"\r" in lines:
        lines = _RETURNS.sub(b"\n", lines)
    try:
        return lines.decode().removeprefix("\ufeff")
    except UnicodeDecodeError:
        return "\n".join(map(_decode_line, lines.split(b"\n"))).removeprefix("\ufeff")


def decode_file(data: bytes) -> str:
    """A small file, whole."""
    wide = wide_encoding(data)
    return _decode(data.decode(wide, "replace").encode() if wide else data)


class LineTooLong(str):
    """Stands in for a line that was passed over."""


class LinePart(str):
    """Of a long line, which goes on in the next chunk."""


class Lines:
    def __init__(self, stream: Stream, wide: str | None = None, header: bytes | None = None) -> None:
        """A chunk of full size ends before the last line with `header` in it, so that its record stays in one piece."""
        self._stream, self._header = stream, header
        self._wide = codecs.getincrementaldecoder(wide)("replace") if wide else None
        self._rest: list[bytes] = []
        self._rest_size = 0  # of the unfinished line, with the parts that were handed out
        self._handed_out = 0
        self._returns_end_lines: bool | None = None

    def chunks(self, growing: bool = False, find_cut: Callable[[bytes], int] | None = None) -> Iterator[str]:
        """Whole lines, as soon as they arrive. The last one may lack its newline, unless more is to come.

        `find_cut` is shown what has come of a long line, and says how much of that can be a part. If it says 0, the
        rest of the line is kept whole.
        """
        for data in self._pieces():
            data = self._wide.decode(data).encode() if self._wide else data
            data = self._with_newlines(data)
            end = data.rfind(b"\n") + 1
            whole, rest = data[:end], data[end:]
            if whole:
                if self._rest_size > MAX_LINE:
                    yield LineTooLong("\n")
                    whole = whole.partition(b"\n")[2]
                yield self._take(whole)
            self._rest_size += len(rest)
            self._rest.append(rest)
            if self._rest_size > MAX_LINE:
                self._rest.clear()
            elif find_cut and LONG_LINE < self._rest_size - self._handed_out <= LONG_LINE + len(rest):
                yield from self._take_part(find_cut)
        if self._rest_size and not growing:
            yield LineTooLong("\n") if self._rest_size > MAX_LINE else self._take()

    def _pieces(self) -> Iterator[bytes]:
        left = 0
        while data := self._stream.peek_some(left + 1, left + PIECE):
            header_at = data.rfind(self._header) if self._header and len(data) >= PIECE else -1
            end = data.rfind(b"\n", 0, max(header_at, 0)) + 1 or len(data)
            self._stream.skip(end)
            left = len(data) - end
            yield data[:end]

    def _with_newlines(self, data: bytes) -> bytes:
        """Carriage returns end the lines of a text that has shown several of them and no newline."""
        if b"\n" in data:
            self._returns_end_lines = None if self._returns_end_lines else False
            return data
        if self._returns_end_lines is None and data.count(b"\r") > 1:
            self._returns_end_lines = True
        return data.replace(b"\r", b"\n") if self._returns_end_lines else data

    def _take_part(self, find_cut: Callable[[bytes], int]) -> Iterator[LinePart]:
        data = b"".join(self._rest)
        if cut := find_cut(data):
            self._rest = [data[cut:]]
            self._handed_out += cut
            yield LinePart(_decode(data[:cut]))

    def _take(self, more: bytes = b"") -> str:
        data = b"".join([*self._rest, more]) if any(self._rest) else more
        self._rest, self._rest_size, self._handed_out = [], 0, 0
        return _decode(data)
