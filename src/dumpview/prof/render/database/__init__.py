"""The vendor's SQLite database."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

from dumpview.prof.analysis.profile import Profile
from dumpview.prof.render.database.communication import write_collectives, write_names
from dumpview.prof.render.database.facts import write_facts
from dumpview.prof.render.database.host import write_calls, write_marks
from dumpview.prof.render.database.pmu import write_pmu
from dumpview.prof.render.database.samples import write_frequencies, write_samples
from dumpview.prof.render.database.tasks import write_device_marks, write_operators, write_overlap, write_tasks
from dumpview.prof.render.database.writer import Writer


def _write_devices(writer: Writer, profile: Profile) -> None:
    """Each device's ids go on from those of the one before."""
    next_task = next_collective = next_span = 0
    for device, name_ids in zip(profile.devices, write_names(writer, profile.devices), strict=True):
        task_ids = device.tasks.first_executions()
        task_ids += next_task
        write_tasks(writer, device, task_ids, profile.pid)
        write_operators(writer, device.tasks, task_ids, first_id=next_task)
        write_pmu(writer, device, task_ids)
        write_collectives(writer, device, task_ids=task_ids, name_ids=name_ids, first_id=next_collective)
        next_span += write_overlap(writer, device, first_id=next_span)
        next_task += len(device.tasks)
        next_collective += len(device.collectives)
    write_device_marks(writer, profile, first_id=next_task)


def write_database(path: Path, profile: Profile, stop: threading.Event | None = None) -> None:
    """Once `stop` is set, it soon raises InterruptedError and leaves an unfinished file for the caller to remove."""
    try:
        # A statement with thousands of rows takes megabytes, so few are kept.
        with closing(sqlite3.connect(path, isolation_level=None, cached_statements=6)) as connection:
            writer = Writer(connection, stop)
            write_facts(writer, profile)
            _write_devices(writer, profile)
            write_calls(writer, profile)
            write_marks(writer, profile)
            write_frequencies(writer, profile)
            write_samples(writer, profile)
            writer.finish()
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from None
