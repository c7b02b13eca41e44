"""The files of an export, and where they go."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from dumpview.prof.analysis.profile import Profile
from dumpview.prof.sampling import LAYERS

T = TypeVar("T")
TEXT_FOLDER = "mindstudio_profiler_output"
README = "README.txt"
STAMP = "_00000000000000."  # in the files' names; it becomes the time of the export when they take their places
_OF_THE_HOST = ("cann", "msproftx", "device_tx")
_OF_A_DEVICE = ("ascend", "overlap_analyse", "freq", "step_trace", "communication")
SWITCHES = (*_OF_THE_HOST, *_OF_A_DEVICE, *(name for name, layer in LAYERS.items() if layer.timeline))
_EXCERPTS = {"step_trace": ["step_trace"], "msprof_tx": ["msproftx", "device_tx"]}
MOST_ROWS = 1_000_000  # of one file; a spreadsheet opens no more
_README_TEXT = """\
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


def write_timelines(folder: Path, profile: Profile, switches: Collection[str], relative_time: bool) -> None:
    """An excerpt is written only if it has events."""
    # Polars is slow to import, and a database does not need it.
    from dumpview.prof.render.timeline import write_timeline
    from dumpview.prof.render.timeline.layout import Layout, earliest_time

    origin = earliest_time(profile) if relative_time else None
    for name, own in {"msprof": switches, **_EXCERPTS}.items():
        write_timeline(folder / f"{name}{STAMP}json", Layout(profile, origin), own, even_empty=name not in _EXCERPTS)


def _write_summaries(folder: Path, profile: Profile, summary_format: str, stop: threading.Event) -> None:
    from dumpview.prof.render.summaries import SummaryFiles, summaries

    files = SummaryFiles(folder, STAMP, summary_format, several_devices=len(profile.devices) > 1, most_rows=MOST_ROWS)
    for name, header, pieces in summaries(profile, for_spreadsheet=summary_format == "csv"):
        # As JSON, two summaries would have the names of timelines.
        suffix = "_summary" if summary_format == "json" and name in _EXCERPTS else ""
        files.write(name + suffix, ["Device_id", *header.split(",")], _until(stop, pieces))


def export_database(profile: Profile, folder: Path, stop: threading.Event | None = None) -> None:
    from dumpview.prof.render.database import write_database

    write_database(folder / f"msprof{STAMP}db", profile, stop)


def export_text(
    profile: Profile, folder: Path, switches: Collection[str], summary_format: str, *, relative_time: bool = True
) -> None:
    """The database goes next to the folder of text."""

    def write_whole_database(stop: threading.Event) -> None:
        if not profile.iteration:  # its readers would take one iteration for the whole capture
            export_database(profile, folder, stop)

    with _meanwhile(write_whole_database) as stop:
        (folder / TEXT_FOLDER).mkdir()
        write_timelines(folder / TEXT_FOLDER, profile, switches, relative_time)
        _write_summaries(folder / TEXT_FOLDER, profile, summary_format, stop)
        (folder / TEXT_FOLDER / README).write_text(_README_TEXT)


def partition_name(capture_name: str) -> str:
    """A capture's folder in a Parquet table, escaped as readers of Hive's layout expect."""
    return "capture=" + quote(capture_name, safe="", errors="backslashreplace")
