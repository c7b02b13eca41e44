"""A summary as CSV or JSON, in files that a spreadsheet can open."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import polars as pl

from dumpview.output import json_out
from dumpview.output.csv_out import csv_lines
from dumpview.prof.formats.codes import NA
from dumpview.prof.render.summaries import Piece

# Within a string a quote follows a backslash, and the quote that opens a value follows a colon.
_JSON_NULL = re.compile(rb'":(?<![\\:]":)null')


class _Placed(NamedTuple):
    file_number: int
    piece: Piece


def _placed(pieces: Iterable[Piece], most_rows: int) -> Iterator[_Placed]:
    written = 0
    for piece in pieces:
        while len(piece):
            number, filled = divmod(written, most_rows)
            fitting, piece = piece[: most_rows - filled], piece[most_rows - filled :]
            written += len(fitting)
            yield _Placed(number, fitting)


def _write_csv(file: BinaryIO, header: list[str], pieces: Iterable[Piece]) -> None:
    file.writelines(csv_lines(header, []))
    for piece in pieces:
        if isinstance(piece, pl.DataFrame):
            text = io.BytesIO()  # so that a full disk is an OSError of ours, whatever Polars would make of it
            piece.write_csv(text, include_header=False, null_value=NA)
            file.write(text.getbuffer())
        else:
            lines = b"".join(csv_lines(header, piece))
            file.write(lines[lines.index(b"\n") + 1 :])


def _json_keys(header: list[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for title in header:  # step_trace repeats its last two
        seen[title] += 1
        yield title if seen[title] == 1 else f"{title} {seen[title]}"


def _json_objects(keys: list[str], piece: Piece, skipped: int) -> bytes:
    if not isinstance(piece, pl.DataFrame):
        return b",\n".join(json_out.dumps(dict(islice(zip(keys, row, strict=True), skipped, None))) for row in piece)
    text = io.BytesIO()
    pl.DataFrame(dict(islice(zip(keys, piece.get_columns(), strict=True), skipped, None))).write_ndjson(text)
    return _JSON_NULL.sub(b'":"N/A"', text.getvalue()).rstrip(b"\n").replace(b"\n", b",\n")


def _write_json(file: BinaryIO, header: list[str], pieces: Iterable[Piece], with_device: bool) -> None:
    keys, opening = list(_json_keys(header)), b"[\n"
    for piece in pieces:
        file.writelines([opening, _json_objects(keys, piece, skipped=0 if with_device else 1)])
        opening = b",\n"
    file.write(b"\n]\n")


class SummaryFiles(NamedTuple):
    folder: Path
    stamp: str
    format: str  # csv or json
    several_devices: bool
    most_rows: int

    def write(self, name: str, header: list[str], pieces: Iterable[Piece]) -> None:
        """Without rows there is no file."""
        ending, paths = f"{self.stamp}.{self.format}", []
        for number, placed in groupby(_placed(pieces, self.most_rows), lambda one: one.file_number):
            paths.append(self.folder / f"{name}_slice_{number}_{ending}")
            with paths[-1].open("wb") as file:
                if self.format == "csv":
                    _write_csv(file, header, (one.piece for one in placed))
                else:
                    _write_json(file, header, (one.piece for one in placed), with_device=self.several_devices)
        if len(paths) == 1:
            paths[0].rename(self.folder / f"{name}_{ending}")
