"""The summary tables, with the vendor's names and columns, in files that a spreadsheet can open."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from dumpview.output import json_out
from dumpview.output.csv_out import csv_lines
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.analysis.tasks import TaskKind
from dumpview.prof.analysis.totals import Total, api_means, by_api, by_collective, by_operator, with_shares
from dumpview.prof.formats.codes import NA
from dumpview.prof.render.frames import duration_cell, time_cell
from dumpview.prof.render.long_summaries import LongSummaries
from dumpview.prof.sampling import LAYERS
from dumpview.prof.sampling.layer import EpochNs, InSummary

Row = Sequence[Any]
Piece = pl.DataFrame | list[Row]
_ROWS_A_LIST = 4096
_OPERATOR = (
    "Op Name,OP Type,OP State,Task Type,Task Start Time(us),Task Duration(us),Task Wait Time(us),Block Num,"
    "Mix Block Num,HF32 Eligible,Input Shapes,Input Data Types,Input Formats,Output Shapes,Output Data Types,"
    "Output Formats,Context ID"
)
_TOTALS = "Count,Total Time(us),Min Time(us),Avg Time(us),Max Time(us),Ratio(%)"
_STEPS = (
    "Iteration ID,FP Start(us),BP End(us),Iteration End(us),Iteration Time(us),FP to BP Time(us),"
    "Iteration Refresh(us),Data Aug Bound(us),Model ID"
)
_MARKS = (
    "pid,tid,category,event_type,payload_type,payload_value,Start_time(us),End_time(us),message_type,message,domain,"
    "Device Start_time(us),Device End_time(us)"
)


class Summary(NamedTuple):
    name: str
    header: str  # after Device_id, with which each row starts
    pieces: Iterable[Piece]


def _in_lists(rows: Iterable[Row]) -> Iterator[Piece]:
    rest = iter(rows)
    while piece := list(islice(rest, _ROWS_A_LIST)):
        yield piece


def _model_name(profile: Profile) -> str | None:
    """Only the export of one iteration names its model."""
    return (profile.model_names.get(profile.iteration.model) or NA) if profile.iteration else None


def _total_rows(lead: Row, totals: list[Total]) -> Iterator[Row]:
    for total, share in with_shares(totals):
        times = map(duration_cell, (total.total, total.least, total.total / total.launches, total.most))
        yield *lead, *total.key, total.launches, *times, round(100 * share, 3)


def _type_and_engine(kind: TaskKind) -> tuple[str, str] | None:
    return (kind.operator.type, kind.operator.engine) if kind.operator and kind.operator.type != NA else None


def _operator_totals(profile: Profile) -> Iterator[Row]:
    for device in profile.devices:
        lead = (device.number, _model_name(profile)) if profile.iteration else (device.number,)
        yield from _total_rows(lead, by_operator(device.tasks, _type_and_engine))


def _collective_totals(profile: Profile) -> Iterator[Row]:
    for device in profile.devices:
        yield from _total_rows((device.number,), by_collective(device.collectives, lambda kind: (kind.type,)))


def _api_rows(profile: Profile) -> Iterator[Row]:
    where = profile.devices[0].number if profile.iteration else "host"
    # The vendor sums microseconds, whose rounding decides where a mean of half a nanosecond goes.
    means = api_means(profile.calls, lambda api, us: us)
    mean_of = profile.calls.of_apis(lambda api: means.get((api.name, api.level_name), 0), float)
    variances = api_means(profile.calls, lambda api, us: (us - mean_of[api]) ** 2)
    for total in by_api(profile.calls):
        name, level = total.key
        spread = duration_cell(total.least), duration_cell(total.most), variances[total.key]
        yield where, level, name, duration_cell(total.total), total.launches, means[total.key], *spread


def _mark_rows(profile: Profile) -> Iterator[Row]:
    for mark in profile.marks:
        info = dict(mark.info)
        if mark.domain:
            info.update(category=NA, payload_type=NA, payload=NA, message_type=NA)
        cells = [info["pid"], info["tid"], info["category"], mark.event, info["payload_type"], info["payload"]]
        cells += [time_cell(mark.start), time_cell(mark.end), info["message_type"], mark.text, mark.domain or NA]
        rows = [(one.device, *cells, time_cell(one.start), time_cell(one.end)) for one in mark.on_devices]
        yield from rows or [("host", *cells, NA, NA)]


def _layer_rows(profile: Profile, name: str, summary: InSummary) -> Iterator[Row]:
    for folder, layer, samples in profile.sampled:
        if layer == name and samples:
            for row in summary.rows(samples):
                cells = (time_cell(cell) if isinstance(cell, EpochNs) else cell for cell in row)
                yield "host" if folder.device is None else folder.device, *cells


def _op_summary(profile: Profile, devices: list[LongSummaries]) -> Summary:
    model, infer = ("Model Name,", "Infer ID,") if profile.iteration else ("", "")
    columns = (column for device in profile.devices for column in device.pmu.layout)
    titles = list(dict.fromkeys(column.title for column in columns if column.title))
    header = ",".join([f"{model}Model ID,Task ID,Stream ID,{infer}{_OPERATOR}", *titles])
    number = profile.iteration.number if profile.iteration else None
    pieces = (device.op_summary(titles, _model_name(profile), number) for device in devices)
    return Summary("op_summary", header, chain.from_iterable(pieces))


def summaries(profile: Profile, *, for_spreadsheet: bool) -> Iterator[Summary]:
    """Some have no rows. `for_spreadsheet` guards the text in frames; the CSV writer guards that in lists."""
    devices = [LongSummaries(device, for_spreadsheet=for_spreadsheet) for device in profile.devices]
    yield _op_summary(profile, devices)
    model = "Model Name," if profile.iteration else ""
    yield Summary("op_statistic", f"{model}OP Type,Core Type,{_TOTALS}", _in_lists(_operator_totals(profile)))
    header = "kernel_name,kernel_type,stream_id,task_id,task_time(us),task_start(us),task_stop(us)"
    yield Summary("task_time", header, chain.from_iterable(device.task_time() for device in devices))
    header = "Level,API Name,Time(us),Count,Avg(us),Min(us),Max(us),Variance"
    yield Summary("api_statistic", header, _in_lists(_api_rows(profile)))
    yield Summary("communication_statistic", f"OP Type,{_TOTALS}", _in_lists(_collective_totals(profile)))
    reduces = max((device.iterations.most_reduces for device in profile.devices), default=0)
    header = _STEPS + ",Reduce Start(us),Reduce Duration(us)" * reduces
    yield Summary("step_trace", header, chain.from_iterable(device.step_trace(reduces) for device in devices))
    yield Summary("msprof_tx", _MARKS, _in_lists(_mark_rows(profile)))
    for name, layer in LAYERS.items():
        if summary := layer.summary:
            yield Summary(summary.name, summary.header, _in_lists(_layer_rows(profile, name, summary)))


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
        ending, paths = self.stamp + self.format, []
        for number, placed in groupby(_placed(pieces, self.most_rows), lambda one: one.file_number):
            paths.append(self.folder / f"{name}_slice_{number}{ending}")
            with paths[-1].open("wb") as file:
                if self.format == "csv":
                    _write_csv(file, header, (one.piece for one in placed))
                else:
                    _write_json(file, header, (one.piece for one in placed), with_device=self.several_devices)
        if len(paths) == 1:
            paths[0].rename(self.folder / f"{name}{ending}")
