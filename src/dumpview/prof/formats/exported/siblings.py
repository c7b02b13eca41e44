"""The tables beside op_summary: every task, the host's calls, and the steps."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from dumpview.model.dtypes import Array
from dumpview.prof.formats.codes import NO_ID
from dumpview.prof.formats.exported import cells
from dumpview.prof.formats.exported.finding import slices_of
from dumpview.prof.formats.exported.rows import NO_DEVICE, Rows, by_device, joined, keep, sort_by_start
from dumpview.prof.formats.exported.sheets import Sheet
from dumpview.prof.formats.notices import FileReport
from dumpview.prof.formats.packed import CapturePath
from dumpview.prof.formats.spreadsheet import decimal_mark
from dumpview.prof.runs import CallTotal

_UNREADABLE = "a number in it cannot be read"


class Tasks(NamedTuple):
    by_device: dict[int, Rows]  # `start`, `duration` and `type`, in order of their start
    types: list[str]


def _pieces(path: CapturePath, needed: dict[str, str], report: FileReport) -> Iterator[tuple[Sheet, pl.DataFrame]]:
    """`needed` gives the key of each column. `device` and `model` come with them, if they are there."""

    def pick(keys: list[str]) -> dict[str, int] | None:
        wanted = needed | {"device": "deviceid", "model": "modelid"}
        places = {name: keys.index(key) for name, key in wanted.items() if key in keys}
        return places if places.keys() >= needed.keys() else None

    for part in slices_of(path):
        sheet = Sheet(part, pick, report)
        for piece in sheet.pieces():
            yield sheet, piece
        sheet.finish()


def _numbers_of(piece: pl.DataFrame, *measured: str) -> Callable[[str], Array]:
    mark = decimal_mark(cells.sample(*(piece[name] for name in measured)))
    return lambda name: cells.numbers(piece[name], mark) if name in piece else np.full(piece.height, np.nan)


def _whole(values: Array, otherwise: int) -> Array:
    return np.nan_to_num(values, nan=otherwise).astype(np.int64)


def _sound(rows: Rows, is_good: Array, sheet: Sheet, piece: pl.DataFrame) -> Rows:
    sheet.leave_out(piece["line"].to_numpy()[~is_good].tolist(), _UNREADABLE)
    keep(rows, is_good)
    return rows


def _in_order(parts: list[Rows]) -> dict[int, Rows]:
    devices = by_device(joined(parts)) if parts else {}
    for rows in devices.values():
        sort_by_start(rows)
    return devices


def read_tasks(path: CapturePath, report: FileReport) -> Tasks:
    codes: dict[str, int] = {}
    parts = []
    needed = {"type": "kerneltype", "start": "taskstartus", "duration": "tasktimeus"}
    for sheet, piece in _pieces(path, needed, report):
        numbers = _numbers_of(piece, "duration")
        for name in piece["type"].unique(maintain_order=True):
            codes.setdefault(name, len(codes))
        rows = {
            "device": _whole(numbers("device"), NO_DEVICE),
            "type": piece["type"].replace_strict(codes, return_dtype=pl.Int32).to_numpy(),
            "start": cells.times(piece["start"]),
            "duration": np.rint(numbers("duration") * 1000),
        }
        parts.append(_sound(rows, (rows["start"] != cells.NO_TIME) & (rows["duration"] < 1 << 60), sheet, piece))
    return Tasks(_in_order(parts), list(codes))


def read_steps(path: CapturePath, report: FileReport) -> dict[int, Rows]:
    """By device: `model`, `number`, `start` and `duration`."""
    parts = []
    needed = {"number": "iterationid", "end": "iterationendus", "duration": "iterationtimeus"}
    for sheet, piece in _pieces(path, needed, report):
        numbers = _numbers_of(piece, "duration")
        end, duration = cells.times(piece["end"]), np.rint(numbers("duration") * 1000)
        is_good = (duration <= end) & ~np.isnan(numbers("number"))
        rows = {
            "device": _whole(numbers("device"), NO_DEVICE),
            "model": _whole(numbers("model"), NO_ID),
            "number": _whole(numbers("number"), 0),
            "start": end - _whole(np.where(is_good, duration, 0), 0),
            "duration": duration,
        }
        parts.append(_sound(rows, is_good, sheet, piece))
    return _in_order(parts)


def read_calls(path: CapturePath, report: FileReport) -> list[CallTotal]:
    calls = []
    needed = {"name": "apiname", "level": "level", "total": "timeus", "count": "count", "most": "maxus"}
    for sheet, piece in _pieces(path, needed, report):
        numbers = _numbers_of(piece, "total", "most")
        columns = (numbers(name).tolist() for name in ("count", "total", "most"))
        for row, count, total, most in zip(piece.iter_rows(named=True), *columns, strict=True):
            if count >= 1 and total >= 0 and most >= 0:
                name, level = cells.text(row["name"]), cells.text(row["level"])
                calls.append(CallTotal(name, level, int(count), total=round(total * 1000), most=round(most * 1000)))
            else:
                sheet.leave_out([row["line"]], _UNREADABLE)
    return calls
