"""The files of an export, and where they go."""

import os
import shutil
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import TypeVar

from dumpview.io.writing import OutputError, new_file, new_files
from dumpview.output import json_out
from dumpview.output.csv_out import csv_lines
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats.capture import Capture
from dumpview.prof.render.summaries import Row, Summary, summaries
from dumpview.prof.render.timeline import EXCERPTS, write_timelines

T = TypeVar("T")
TEXT_FOLDER = "mindstudio_profiler_output"
MOST_ROWS = 1_000_000  # of one file; a spreadsheet opens no more
_README = """\
dumpview exported these files from the raw capture. The number in each name is the time of that export.
A file is there only if the capture has data for it. Times are microseconds, and points in time count from 1970.

Timelines, for Perfetto, chrome://tracing or MindStudio Insight
  msprof_*.json              host calls, device tasks, the arrows between them, idle time and sampled counters
  step_trace_*.json          only the iterations
  msprof_tx_*.json           only your own marks and ranges

Summaries
  op_summary                 each execution of an operator, with how busy each pipe was
  op_statistic               operator time by type
  task_time                  each task that a device ran, operator or not
  api_statistic              host time by call
  communication_statistic    collective time by type
  step_trace                 each iteration's forward and backward passes, and its all-reduces
  msprof_tx                  each of your marks and ranges
  hbm, ddr, llc_read_write   memory traffic
  npu_mem, npu_module_mem    device memory in use
  hccs, pcie, nic, roce      link traffic; nic and roce are means of the timeline's figures, unlike the vendor's
  host_*_usage               peaks of the host's CPUs, memory, disk and network
"""


def _unless_empty(items: Iterable[T]) -> Iterator[T] | None:
    rest = iter(items)
    return chain(first, rest) if (first := list(islice(rest, 1))) else None


def _unused_stamp(folder: Path) -> str:
    """Now, or the next second that no earlier export has taken."""
    names = os.listdir(folder) if os.access(folder, os.R_OK) and folder.is_dir() else []
    stamps = (time.strftime("%Y%m%d%H%M%S", time.localtime(second)) for second in count(int(time.time())))
    return next(stamp for stamp in stamps if not any(stamp in name for name in names))


def _as_json(header: list[str], rows: Iterable[Row], several_devices: bool) -> Iterator[bytes]:
    seen: Counter[str] = Counter()
    keys = []
    for title in header:  # step_trace repeats its last two
        seen[title] += 1
        keys.append(title if seen[title] == 1 else f"{title} {seen[title]}")
    skip = 0 if several_devices else 1
    return json_out.document(dict(zip(keys[skip:], row[skip:], strict=True)) for row in rows)


def _write_summary(folder: Path, summary: Summary, ending: str, several_devices: bool) -> None:
    header, rows, paths = ["Device_id", *summary.header.split(",")], iter(summary.rows), list[Path]()
    while part := _unless_empty(islice(rows, MOST_ROWS)):
        paths.append(folder / f"{summary.name}_slice_{len(paths)}_{ending}")
        with paths[-1].open("wb") as file:
            file.writelines(
                csv_lines(header, part) if ending.endswith("csv") else _as_json(header, part, several_devices)
            )
    if len(paths) == 1:
        paths[0].rename(folder / f"{summary.name}_{ending}")


def export_text(profile: Profile, destination: Path, switches: Collection[str], summary_format: str) -> Path:
    target = destination / TEXT_FOLDER
    stamp = _unused_stamp(target)
    with new_files(target, force=False) as folder:
        write_timelines(folder, stamp, profile, switches, relative_time=False)
        for summary in summaries(profile):
            # As JSON, two summaries would have the names of timelines.
            if summary_format == "json" and summary.name in EXCERPTS:
                summary = summary._replace(name=f"{summary.name}_summary")
            _write_summary(folder, summary, f"{stamp}.{summary_format}", len(profile.devices) > 1)
        if not os.path.lexists(target / "README.txt"):
            (folder / "README.txt").write_text(_README)
    return target


def export_database(profile: Profile, destination: Path) -> Path:
    from dumpview.prof.render.database import write_database

    target = destination / f"msprof_{_unused_stamp(destination)}.db"
    with new_file(target, force=False) as path:
        write_database(path, profile)
    return target


def clear(capture: Capture) -> None:
    """Remove the scratch databases that the vendor's exporter leaves. We leave none."""
    for scratch in (folder.path / "sqlite" for folder in capture.folders if isinstance(folder.path, Path)):
        try:
            if scratch.is_dir() and not scratch.is_symlink():
                shutil.rmtree(scratch)
        except OSError as error:
            raise OutputError(f"{scratch}: cannot remove it ({error.strerror})") from None
