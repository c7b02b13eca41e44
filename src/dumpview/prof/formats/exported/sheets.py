"""A table in CSV or JSON, as msprof wrote it or a spreadsheet saved it, in pieces whose cells are text."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise

import polars as pl

from dumpview.formats.other_content import OPENING, column_key
from dumpview.io.paths import open_stream
from dumpview.io.text import Lines, wide_encoding
from dumpview.model.errors import InputError
from dumpview.model.names import counted
from dumpview.prof.formats.notices import FileReport
from dumpview.prof.formats.packed import CapturePath, as_file
from dumpview.prof.formats.spreadsheet import find_header

# Given the keys of a header, says where each wanted column is. None if it is not the header.
Pick = Callable[[list[str]], dict[str, int] | None]
_PIECE = 8 << 20  # characters
_JSON_PIECE = 20_000  # rows
_LONGEST_OBJECT = 1 << 22
_MOST_NAMED = 5
_MOST_LINES_OF_A_ROW = 8
_BETWEEN_OBJECTS = re.compile(r"[\s,\[]*")


class Sheet:
    """Each piece has the columns that `pick` names, and `line`. `finish` reports the rows that were left out."""

    def __init__(self, path: CapturePath, pick: Pick, report: FileReport) -> None:
        self.path, self._pick, self._report = path, pick, report
        self.bad_rows = 0
        self._named: list[tuple[int, str]] = []
        self._unit = "line"

    def leave_out(self, lines: list[int], why: str) -> None:
        self.bad_rows += len(lines)
        self._named = sorted(self._named + [(line, why) for line in lines[:_MOST_NAMED]])[:_MOST_NAMED]

    def report(self, level: str, message: str, line: int | None = None) -> None:
        self._report(level, self.path, message if line is None else f"{self._unit} {line}: {message}")

    def finish(self) -> None:
        for line, why in self._named:
            self.report("problem", f"{why}, so the row is left out", line)
        if more := self.bad_rows - len(self._named):
            self.report("problem", f"{counted(more, 'more row')} left out")

    def pieces(self) -> Iterator[pl.DataFrame]:
        try:
            with open_stream(as_file(self.path)) as stream:
                chunks = _larger(Lines(stream, wide_encoding(stream.peek(OPENING))).chunks())
                first = next(chunks, "")
                read = self._json_pieces if re.match(r"\s*\[\s*\{", first) else self._csv_pieces
                yield from read(first, chunks)
                if stream.fault:
                    self.report("problem", f"{stream.fault}; whatever followed is lost")
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None

    def _csv_pieces(self, first: str, rest: Iterator[str]) -> Iterator[pl.DataFrame]:
        if not (header := find_header(first, lambda titles: self._pick(list(map(column_key, titles))))):
            raise InputError("it has no header with the columns that are needed")
        line, separator, keys = header.line, header.separator, list(map(column_key, header.titles))
        places = self._pick(keys) or {}
        body = "".join(first.split("\n", line)[line:])
        for text in filter(None, chain([body], rest)):
            rows = _rows(text, line + 1, separator)
            line += text.count("\n")
            if not text.endswith("\n"):
                rows = self._without_cut_row(rows, line + 1, keys, max(places.values()))
            rows = self._well_formed(rows, len(keys), max(places.values()) + 1)
            if rows.height:
                yield _cells(rows, separator, len(keys), places)

    def _without_cut_row(self, rows: pl.DataFrame, line: int, keys: list[str], last_used: int) -> pl.DataFrame:
        """For a file whose last line has no end, which is also how some editors save it."""
        if not rows.height or rows["line"][-1] != line:
            return rows
        if rows["cells"][-1] < len(list(filter(None, keys))) or rows["is_open"][-1]:
            self.report("problem", "the file is cut in this row; it and whatever followed are lost", line)
            return rows.head(-1)
        if last_used == len(keys) - 1:
            self.report("warning", "it has no line end, so the file may be cut in its last cell", line)
        return rows

    def _well_formed(self, rows: pl.DataFrame, width: int, least: int) -> pl.DataFrame:
        """A spreadsheet may drop or add empty cells at a row's end."""
        is_short = (pl.col("cells") < least) & ~pl.col("text").str.contains(r"(?i)^\W*(?:grand )?(?:total|合计|总计)")
        faults = {
            "a quote is not closed, or is out of place": pl.col("is_open"),
            f"it has fewer cells than the header's {width}": is_short,
            f"it has more cells than the header's {width}": pl.col("filled") > width,
        }
        for why, is_bad in faults.items():
            self.leave_out(rows.filter(is_bad)["line"].to_list(), why)
            rows = rows.filter(~is_bad)
        return rows

    def _json_objects(self, chunks: Iterator[str]) -> Iterator[dict[str, object]]:
        decoder, text, count = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str), "", 0
        for chunk in chunks:
            text, at = text + chunk, 0
            while (gap := _BETWEEN_OBJECTS.match(text, at)) and text.startswith("{", at := gap.end()):
                try:
                    row, at = decoder.raw_decode(text, at)
                except (ValueError, RecursionError):
                    break
                count += 1
                yield row
            text = text[at:]
            if len(text) > _LONGEST_OBJECT:
                break
        if text.strip() != "]":
            self.report("problem", "the file is cut or damaged here; whatever followed is lost", count + 1)

    def _json_pieces(self, first: str, rest: Iterator[str]) -> Iterator[pl.DataFrame]:
        self._unit, done = "object", 0
        objects = self._json_objects(chain([first], rest))
        titles: list[str] = []
        while rows := list(islice(objects, _JSON_PIECE)):
            titles = titles or list(rows[0])
            if not (places := self._pick(list(map(column_key, titles)))):
                raise InputError("its objects lack the keys that are needed")
            cells = {name: [_json_cell(row.get(titles[place])) for row in rows] for name, place in places.items()}
            yield pl.DataFrame(cells).with_row_index("line", done + 1)
            done += len(rows)


def _json_cell(value: object) -> str:
    return "" if value is None else str(value).encode(errors="replace").decode()


def _larger(chunks: Iterator[str]) -> Iterator[str]:
    held: list[str] = []
    for chunk in chunks:
        held.append(chunk)
        if sum(map(len, held)) >= _PIECE:
            yield "".join(held)
            held.clear()
    if held:
        yield "".join(held)


def _measured(lines: list[str], first_line: int, separator: str) -> pl.DataFrame:
    mark = re.escape(separator) if separator == "|" else separator
    unquoted = pl.col("text").str.replace_all(f'(^|{mark})"(?:[^"]|"")*"', "${1}q")
    rows = pl.DataFrame({"text": lines}).with_row_index("line", first_line).with_columns(bare=unquoted)
    bare = pl.col("bare")
    return rows.filter(pl.col("text").str.contains(f'[^\\s"{mark}\\x1a]')).select(
        "line",
        "text",
        is_open=bare.str.contains('"', literal=True),
        cells=bare.str.count_matches(separator, literal=True) + 1,
        filled=bare.str.strip_chars_end(f"{separator} ").str.count_matches(separator, literal=True) + 1,
    )


def _rows(text: str, first_line: int, separator: str) -> pl.DataFrame:
    """Those that are not empty, each with its number of cells. A line break in a quoted cell stays in its row."""
    lines = text.split("\n")
    rows = _measured(lines, first_line, separator)
    opened = [line - first_line for line in rows.filter("is_open")["line"]]
    usual = rows["cells"].median() if opened else 0
    for start, end in pairwise(opened):
        if lines[start] and end - start < _MOST_LINES_OF_A_ROW:
            whole = "\n".join(lines[start : end + 1])
            joined = _measured([whole], 0, separator)
            if not joined["is_open"][0] and joined["cells"][0] >= usual:  # type: ignore[operator]
                lines[start : end + 1] = [whole] + [""] * (end - start)
    return _measured(lines, first_line, separator) if opened else rows


def _cells(rows: pl.DataFrame, separator: str, width: int, places: dict[str, int]) -> pl.DataFrame:
    header = separator.join(f"c{place}" for place in range(width))
    table = pl.read_csv(
        f"{header}\n{rows['text'].str.join(chr(10)).item()}\n".encode(),
        separator=separator,
        columns=[f"c{place}" for place in sorted(set(places.values()))],
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    named = table.select(pl.col(f"c{place}").fill_null("").alias(name) for name, place in places.items())
    return named.with_columns(rows["line"])
