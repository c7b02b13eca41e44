"""The forms that a spreadsheet gives a CSV file: where its header is, and how its numbers are spelled."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from dumpview.formats.other_content import OPENING

NO_VALUE = ("", "N/A", "NA", "NULL", "#N/A")
_SEPARATORS = ",;\t|"
_OTHER_MARK = {".": ",", ",": "."}
_DECORATION = re.compile("[\\s\"'’=]")


def _only_with(mark: str) -> re.Pattern[str]:
    """Match the numbers that can be read only with this as the decimal mark."""
    own, other = re.escape(mark), re.escape(_OTHER_MARK[mark])
    not_thousands = rf"^0{own}\d|\d{own}(?:\d\d?|\d{{4,}})(?:$|\s|[%Ee])|\d{{4}}{own}\d"
    return re.compile(rf"{not_thousands}|{other}\d{{3}}{own}\d|(?:{other}\d{{3}}){{2}}")


_SHOWS_MARK = {mark: _only_with(mark) for mark in _OTHER_MARK}
_GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})*[{other}]\d{{3}}(?:[{mark}%]|$)")
    for mark, other in _OTHER_MARK.items()
}


class Header(NamedTuple):
    line: int  # from 1
    separator: str
    titles: list[str]


def find_header(text: str, is_header: Callable[[list[str]], object]) -> Header | None:
    """A title or `sep=;` may stand above it."""
    for number, line in enumerate(text[:OPENING].split("\n"), 1):
        for separator in _SEPARATORS:
            titles = next(csv.reader([re.sub("[\0\r]", "", line)], delimiter=separator, skipinitialspace=True), [])
            if is_header(titles):
                return Header(number, separator, titles)
    return None


def shown_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark, if the cells show it."""
    counts = Counter(cells)
    points, commas = (sum(counts[cell] for cell in filter(shows.search, counts)) for shows in _SHOWS_MARK.values())
    if not (points or commas):
        return None
    return "," if commas > points else "."


def decimal_mark(cells: list[str]) -> str:
    """Cells that do not show it have the profiler's three decimals."""
    return shown_mark(cells) or ("," if any("," in cell for cell in cells) else ".")


def plain_number(cell: str, mark: str) -> str:
    """Spell it with a decimal point, and with no percent sign or thousands. What is no number stays none."""
    text = _DECORATION.sub("", cell)
    if _OTHER_MARK[mark] in text and _GROUPED[mark].match(text):
        text = text.replace(_OTHER_MARK[mark], "")
    text = text.replace(mark, ".", 1)
    if text.endswith("%"):
        with suppress(ValueError):
            return repr(float(text[:-1]) / 100)
    return text
