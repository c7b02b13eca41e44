"""The rows of op_summary, or of PyTorch's kernel_details.csv, and the devices that they make."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from dumpview.model.dtypes import Array
from dumpview.model.errors import InputError
from dumpview.model.names import counted
from dumpview.prof.formats.codes import KERNEL_ENGINES, NA
from dumpview.prof.formats.exported import cells
from dumpview.prof.formats.exported.finding import slice_number
from dumpview.prof.formats.exported.rows import (
    NO_DEVICE,
    NO_STEP,
    Rows,
    by_device,
    device_run,
    ends,
    figure_of,
    joined,
    keep,
    operator_kind,
    sort_by_start,
)
from dumpview.prof.formats.exported.sheets import Sheet
from dumpview.prof.formats.exported.siblings import Tasks
from dumpview.prof.formats.notices import FileReport, Report
from dumpview.prof.formats.packed import CapturePath
from dumpview.prof.formats.spreadsheet import shown_mark
from dumpview.prof.runs import COMMUNICATION, DeviceRun, OperatorKind, is_housekeeping

_COLUMNS = {
    "name": ("opname", "name"),
    "type": ("optype", "type"),
    "engine": ("tasktype", "acceleratorcore"),
    "shapes": ("inputshapes",),
    "data_types": ("inputdatatypes",),
    "device": ("deviceid",),
    "stream": ("streamid",),
    "duration": ("taskdurationus", "durationus"),
    "wait": ("taskwaittimeus", "waittimeus"),
    "start": ("taskstarttimeus", "starttimeus"),
    "start_ns": ("taskstarttimens",),
    "start_unitless": ("taskstarttime", "starttime"),
    "iteration": ("inferid",),
    "step": ("stepid",),
}
_OF_A_KIND = ["name", "type", "engine", "shapes", "data_types"]
_TOTAL = (
    r"(?i)^\s*(?:(?:grand |sub)?totals?|sum|summe|gesamt|ergebnis|average|mean|合计|总计|汇总|平均值?|求和)?\s*:?\s*$"
)
_EPOCH_US = (1e15, 1e16)  # a time since 1970 shows its unit by its size


def _pick(keys: list[str]) -> dict[str, int] | None:
    places = {figure: place for place, key in enumerate(keys) if (figure := figure_of(key))}
    for name, titles in _COLUMNS.items():
        if title := next((title for title in titles if title in keys), None):
            places[name] = keys.index(title)
    return places if places.keys() >= {"name", "duration"} else None


def _starts(piece: pl.DataFrame) -> tuple[pl.Series, int]:
    """The column, which is blank if there is none, and its unit in ns."""
    if "start" in piece:
        return piece["start"], 1000
    if "start_ns" in piece:
        return piece["start_ns"], 1
    if "start_unitless" in piece:
        size = np.median(cells.times(piece["start_unitless"], 1))
        if size > _EPOCH_US[0]:
            return piece["start_unitless"], 1000 if size < _EPOCH_US[1] else 1
    return pl.repeat("", piece.height, eager=True), 1000


class OperatorTable:
    """Beside the usual columns, `rows` has `wait` and `stream`, and has `start` if most rows tell it."""

    def __init__(self, slices: list[CapturePath], report: FileReport) -> None:
        self.is_one_iteration = False
        self.starts_are_text = True  # the tab has kept a spreadsheet from rounding them
        self.starts_have_exponent = False
        self._codes: dict[OperatorKind, int] = {}
        self._marks: dict[str, str] = {}  # by column
        self._said: set[str] = set()
        self._sheets = [Sheet(path, _pick, report) for path in slices]
        self._report_missing_slices()
        parts = []
        for number, sheet in enumerate(self._sheets):
            self._sheet, self._marks = sheet, {}
            parts += [self._rows(piece, number) for piece in map(self._operators, self._sheet.pieces()) if piece.height]
        self.rows = joined(parts)
        if parts:
            self._settle_starts()
        for sheet in self._sheets:
            sheet.finish()
        if not len(self.rows.get("duration", ())):
            raise InputError(f"{slices[0]}: it has no row of an operator that can be read")
        self.kinds = list(self._codes)
        self.bad_rows = sum(sheet.bad_rows for sheet in self._sheets)

    def _report_missing_slices(self) -> None:
        for expected, sheet in enumerate(self._sheets):
            if slice_number(sheet.path) not in (None, expected):
                sheet.report("problem", f"slice {expected} of this table is missing, and its operators with it")
                return

    def _say_once(self, level: str, message: str, line: int | None = None) -> None:
        if message not in self._said:
            self._said.add(message)
            self._sheet.report(level, message, line)

    def _operators(self, piece: pl.DataFrame) -> pl.DataFrame:
        """Without repeated headers and totals. An operator may be called Sum, but then it has a type."""
        is_total = pl.col("name").str.contains(_TOTAL)
        described = [pl.col(name).str.contains(_TOTAL) for name in ("type", "engine") if name in piece]
        if described:
            is_total = pl.all_horizontal(is_total, *described)
        else:
            is_total = is_total & ~pl.col("name").is_in(["Sum", "Mean"])
        for line in piece.filter(is_total)["line"].head(1):
            self._say_once("note", "it names no operator, and is passed over as a row of totals", line)
        return piece.filter(~is_total & ~pl.col("duration").str.contains(r"(?i)duration"))

    def _decimal_mark(self, piece: pl.DataFrame, name: str) -> str:
        """A column's own cells count first, as a spreadsheet formats each column apart."""
        if own := shown_mark(cells.sample(piece[name])):
            return own
        measured = [piece[one] for one in piece.columns if one in ("duration", "wait") or " " in one]
        shown = shown_mark(cells.sample(*measured))
        usual = shown or "."
        other = "," if usual == "." else "."
        has_other = piece[name].filter(piece[name].str.contains(r"\d")).str.contains(other, literal=True)
        if not has_other.any():
            return usual
        # msprof writes three decimals in every cell, so that each looks like a number of thousands.
        mark = other if has_other.all() or not shown else usual
        if name == "duration":
            meaning = "the decimal mark" if mark == other else "a mark between thousands"
            self._say_once("warning", f"its durations do not show what `{other}` means; it is taken as {meaning}")
        return mark

    def _numbers(self, piece: pl.DataFrame, name: str) -> Array:
        if name not in self._marks:
            self._marks[name] = self._decimal_mark(piece, name)
        return cells.numbers(piece[name], self._marks[name])

    def _rows(self, piece: pl.DataFrame, slice_: int) -> Rows:
        self.is_one_iteration = "iteration" in piece and piece["iteration"].n_unique() == 1
        starts, unit = _starts(piece)
        self.starts_are_text &= bool(starts.str.ends_with("\t").any())
        self.starts_have_exponent |= bool(starts.str.contains(r"\d[Ee]\+?\d").any())

        def column(name: str, otherwise: float) -> Array:
            return self._numbers(piece, name) if name in piece else np.full(piece.height, otherwise)

        rows = {
            "line": piece["line"].to_numpy(),
            "slice": np.full(piece.height, slice_, np.int16),
            "device": column("device", NO_DEVICE),
            "stream": np.nan_to_num(column("stream", np.nan), nan=-1).astype(np.float32),
            "kind": self._kinds(piece),
            "start": cells.times(starts, unit),
            "duration": np.rint(column("duration", np.nan) * 1000),
            "wait": column("wait", np.nan) * 1000,
            **{name: self._figure(piece, name) for name in piece.columns if " " in name},
        }
        if "step" in piece:  # it is blank for what ran between the steps
            rows["step"] = np.nan_to_num(cells.numbers(piece["step"]), nan=NO_STEP).astype(np.int64)
        faults = {
            "its duration is no number of microseconds": ~(rows["duration"] < 1 << 60),
            "its device is no number": ~(rows["device"] < 1 << 16),
            "it names no operator": (piece["name"].str.strip_chars() == "").to_numpy(),
        }
        is_good = np.ones(piece.height, bool)
        for why, is_bad in faults.items():
            self._sheet.leave_out(rows["line"][is_bad & is_good].tolist(), why)
            is_good &= ~is_bad
        keep(rows, is_good)
        return rows | {"device": rows["device"].astype(np.int32)}

    def _figure(self, piece: pl.DataFrame, name: str) -> Array:
        values = self._numbers(piece, name)
        if (is_nan := np.isnan(values)).any() and (is_bad := is_nan & ~cells.is_blank(piece[name])).any():
            message = "a figure of the counters is no number; it is left out, and so is any other such"
            self._say_once("problem", message, piece["line"][int(is_bad.argmax())])
        return values * 1000 if name.startswith("time ") else values

    def _kinds(self, piece: pl.DataFrame) -> Array:
        texts = piece.select("line", *(name if name in piece else pl.lit("").alias(name) for name in _OF_A_KIND))
        # Each execution of a collective has a name of its own.
        has_type = (pl.col("engine") == "COMMUNICATION") & pl.col("type").str.starts_with("hcom")
        is_collective = has_type & ~pl.col("name").str.ends_with("AivKernel")
        texts = texts.with_columns(name=pl.when(is_collective).then("type").otherwise("name"))
        firsts = texts.select(pl.col("line").first().over(_OF_A_KIND))["line"].to_numpy()
        is_first = firsts == texts["line"].to_numpy()
        codes = [self._code(row) for row in texts.filter(pl.Series(is_first)).iter_rows(named=True)]
        return np.array(codes, np.int32)[firsts[is_first].searchsorted(firsts)]

    def _code(self, row: dict[str, str]) -> int:
        name, type_, engine, shapes, data_types = (cells.text(row[column]) for column in _OF_A_KIND)
        if re.fullmatch(r"[0-9,]+\.[0-9.]*(?:E\+?[0-9]+)?|[0-9,]+E\+?[0-9]+", shapes, re.IGNORECASE):
            self._say_once(
                "warning", "a spreadsheet has made numbers of shapes, so those are unknown", int(row["line"])
            )
            shapes = ""
        elif re.fullmatch("[0-9]{4,}", shapes):
            message = "a shape is one long number, as when a spreadsheet has dropped its commas"
            self._say_once("warning", message, int(row["line"]))
        kind = operator_kind(name, type_=type_, engine=engine, shapes=shapes, data_types=data_types)
        return self._codes.setdefault(kind, len(self._codes))

    def _settle_starts(self) -> None:
        rows = self.rows
        lines, slices, is_bad = rows.pop("line"), rows.pop("slice"), rows["start"] == cells.NO_TIME
        if 2 * is_bad.sum() > len(is_bad):
            self._sheets[0].report("warning", "it does not tell when the operators started, so idle time is unknown")
            del rows["start"]
        elif is_bad.any():
            for number, sheet in enumerate(self._sheets):
                sheet.leave_out(lines[is_bad & (slices == number)].tolist(), "its start is no time")
            keep(rows, ~is_bad)


_FIFTEEN_DIGITS = 10_000  # ns: what a spreadsheet leaves of a time in microseconds since 1970
_MOST_ROUNDING = 0.05  # of the span, summed over the launches
_VENDORS_ERROR = 1000  # ns; it takes its waits from doubles
_ON_A_CORE = {name for pair in KERNEL_ENGINES.items() for name in pair if "CPU" not in name}
_NO_IDLE_TIME = "so idle time is unknown"


def _time_step(table: OperatorTable) -> int:
    if table.starts_are_text or "start" not in table.rows:
        return 1
    divisor = int(np.gcd.reduce(table.rows["start"]))
    step = max(10**power for power in range(19) if divisor % 10**power == 0)
    if step < _VENDORS_ERROR:
        return 250 if divisor % 50 == 0 else 1  # a double's
    # A few more zeros than a spreadsheet writes are chance.
    return step if table.starts_have_exponent or step > 1000 * _FIFTEEN_DIGITS else min(step, _FIFTEEN_DIGITS)


def _is_too_coarse(rows: Rows, step: int) -> bool:
    span = ends(rows).max() - rows["start"][0]
    return step > _FIFTEEN_DIGITS or (step >= _VENDORS_ERROR and step * len(rows["start"]) > _MOST_ROUNDING * span)


def _holes(rows: Rows, kinds: list[OperatorKind], step: int) -> int:
    """In how many places rows are missing: a row's wait is the time since the row that stood before it."""
    gaps = rows["start"][1:] - np.maximum.accumulate(ends(rows))[:-1]
    waits = rows["wait"][1:]
    # Older exporters count the waits of each stream, and of the collectives, apart.
    may_be_first = (waits == 0) & (np.diff(rows["stream"]) != 0)
    is_collective = np.array([kind.engine == COMMUNICATION for kind in kinds])[rows["kind"][1:]]
    return int(((gaps > waits + _VENDORS_ERROR + 2 * step) & ~may_be_first & ~is_collective).sum())


def _check_starts(rows: Rows, table: OperatorTable, step: int, say: Report) -> None:
    sort_by_start(rows)
    rounded = f"a spreadsheet has rounded the start times to {step / 1000:,.0f} us"
    if _is_too_coarse(rows, step):
        order = ", and the rows are taken to be in the order of the launches" if step > _FIFTEEN_DIGITS else ""
        say("warning", f"{rounded}, {_NO_IDLE_TIME}{order}")
        del rows["start"]
    elif (holes := _holes(rows, table.kinds, step)) > table.bad_rows:
        shown = f"the waits show that rows are missing in {counted(holes, 'place')}, as after filtering"
        say("warning", f"{shown}, {_NO_IDLE_TIME}")
        del rows["start"]
    elif holes:
        say("warning", "the time of the rows that were left out counts as idle")
    elif step >= _VENDORS_ERROR:
        say("warning", f"{rounded}, so idle time is rough")


def _name_engines(rows: Rows, kinds: list[OperatorKind], tasks: Rows, types: list[str]) -> None:
    """At level 0 only the table of tasks says what an operator ran on."""
    is_unknown = np.array([kind.engine == NA for kind in kinds])[rows["kind"]]
    places = tasks["start"].searchsorted(rows["start"]).clip(max=len(tasks["start"]) - 1)
    is_same = (tasks["start"][places] == rows["start"]) & (abs(tasks["duration"][places] - rows["duration"]) <= 1)
    found = np.flatnonzero(is_unknown & is_same)
    pairs = rows["kind"][found].astype(np.int64) * len(types) + tasks["type"][places[found]]
    distinct, inverse = np.unique(pairs, return_inverse=True)
    rows["kind"][found] = len(kinds) + inverse
    kinds += [kinds[pair // len(types)]._replace(engine=types[pair % len(types)]) for pair in distinct.tolist()]


def _check_ends(rows: Rows, tasks: Rows, types: list[str], step: int, say: Report) -> None:
    """Say if the table of tasks has kernels before or after all the operators."""
    first, last = rows["start"][0] - _VENDORS_ERROR - step, ends(rows).max() + step
    is_programs = np.array([not is_housekeeping(name) for name in types])[tasks["type"]]
    starts, task_ends = tasks["start"][is_programs], ends(tasks)[is_programs]
    if not ((starts <= last) & (task_ends >= first)).any():
        say("warning", "the task_time beside it is of another time, and is not used")
        return
    kernels = tasks["start"][np.array([name in _ON_A_CORE for name in types])[tasks["type"]]]
    if later := int((kernels > last).sum()):
        say("problem", f"it is cut or filtered: task_time has {counted(later, 'kernel')} after its last row")
    if earlier := int((kernels < first).sum()):
        say("warning", f"it is filtered: task_time has {counted(earlier, 'kernel')} before its first row")


def of_device(found: dict[int, Rows], number: int | None) -> Rows | None:
    """JSON names no device, which is no loss if there is only one."""
    if number in found:
        return found[number]
    has_no_number = number in (None, NO_DEVICE) or NO_DEVICE in found
    return next(iter(found.values())) if has_no_number and len(found) == 1 else None


def devices_of(table: OperatorTable, tasks: Tasks | None, say: Report) -> list[DeviceRun]:
    step, devices = _time_step(table), []
    for number, rows in by_device(table.rows).items():
        if "start" in rows:
            _check_starts(rows, table, step, say)
        if tasks and "start" in rows and (own := of_device(tasks.by_device, number)):
            _check_ends(rows, own, tasks.types, step, say)
            _name_engines(rows, table.kinds, own, tasks.types)
        devices.append(replace(device_run(number, rows, table.kinds), time_step=step))
    return devices
