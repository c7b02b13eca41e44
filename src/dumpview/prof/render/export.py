"""The files of an export, and where they go."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from dumpview.io.writing import OutputError, new_file, new_files
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.formats.capture import Capture
from dumpview.prof.render.timeline import EXCERPTS, write_timelines

T = TypeVar("T")
TEXT_FOLDER = "mindstudio_profiler_output"
MOST_ROWS = 1_000_000  # of one file; a spreadsheet opens no more
_README = """\
dumpview exported these files from the raw capture. The number in each name is the time of that export.
A file is there only if the capture has data for it. Times are microseconds, and points in time count from 1970.
Those of a timeline count from its event time_origin instead, unless --absolute-time was given.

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

Database, next to this folder
  msprof_*.db                the capture in SQLite, for msprof-analyze; the export of one iteration has none
"""


def _unused_stamp(*folders: Path) -> str:
    """Now, or the next second that no earlier export has taken."""
    readable = [folder for folder in folders if os.access(folder, os.R_OK) and folder.is_dir()]
    names = [name for folder in readable for name in os.listdir(folder)]
    stamps = (time.strftime("%Y%m%d%H%M%S", time.localtime(second)) for second in count(int(time.time())))
    return next(stamp for stamp in stamps if not any(stamp in name for name in names))


def _until(stop: threading.Event, items: Iterable[T]) -> Iterator[T]:
    for item in items:
        if stop.is_set():
            raise InterruptedError("the export was stopped")
        yield item


@contextmanager
def _meanwhile(work: Callable[[threading.Event], None]) -> Iterator[threading.Event]:
    """Does the work on a thread. If it or the block fails, the event tells the other to raise InterruptedError."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            done = pool.submit(work, stop)
            done.add_done_callback(lambda _: stop.set() if done.exception() else None)
            try:
                yield stop
            except InterruptedError:
                if not stop.is_set():
                    raise
            done.result()
        finally:
            stop.set()


def _write_summaries(folder: Path, stamp: str, profile: Profile, summary_format: str, stop: threading.Event) -> None:
    # Polars is slow to import, and only this needs it.
    from dumpview.prof.render.summaries import summaries
    from dumpview.prof.render.summary_files import SummaryFiles

    files = SummaryFiles(folder, stamp, summary_format, several_devices=len(profile.devices) > 1, most_rows=MOST_ROWS)
    for name, header, pieces in summaries(profile, for_spreadsheet=summary_format == "csv"):
        # As JSON, two summaries would have the names of timelines.
        suffix = "_summary" if summary_format == "json" and name in EXCERPTS else ""
        files.write(name + suffix, ["Device_id", *header.split(",")], _until(stop, pieces))


def export_text(
    profile: Profile, destination: Path, switches: Collection[str], summary_format: str, *, relative_time: bool = True
) -> Path:
    """Gives the folder of text. The database goes next to it."""
    from dumpview.prof.render.database import write_database

    target = destination / TEXT_FOLDER
    stamp = _unused_stamp(target, destination)

    def write_whole_database(stop: threading.Event) -> None:
        if not profile.iteration:  # its readers would take one iteration for the whole capture
            write_database(stage / f"msprof_{stamp}.db", profile, stop)

    with new_files(destination, force=False) as stage, _meanwhile(write_whole_database) as stop:
        folder = stage / TEXT_FOLDER
        folder.mkdir()
        write_timelines(folder, stamp, profile, switches, relative_time=relative_time)
        _write_summaries(folder, stamp, profile, summary_format, stop)
        if not os.path.lexists(target / "README.txt"):
            (folder / "README.txt").write_text(_README)
    return target


def export_database(profile: Profile, destination: Path) -> Path:
    from dumpview.prof.render.database import write_database

    target = destination / f"msprof_{_unused_stamp(destination)}.db"
    with new_file(target, force=False) as path:
        write_database(path, profile)
    return target


def partition_name(capture_name: str) -> str:
    """A capture's folder in a Parquet table, escaped as readers of Hive's layout expect."""
    return "capture=" + quote(capture_name, safe="", errors="backslashreplace")


def clear(capture: Capture) -> None:
    """Remove the scratch databases that the vendor's exporter leaves. We leave none."""
    for scratch in (folder.path / "sqlite" for folder in capture.folders if isinstance(folder.path, Path)):
        try:
            if scratch.is_dir() and not scratch.is_symlink():
                shutil.rmtree(scratch)
        except OSError as error:
            raise OutputError(f"{scratch}: cannot remove it ({error.strerror})") from None
