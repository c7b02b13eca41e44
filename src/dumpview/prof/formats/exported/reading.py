"""One run from the best of the files that were exported from a capture."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeVar

from dumpview.formats import other_content
from dumpview.model.errors import InputError
from dumpview.prof.formats.capture import rank_beside
from dumpview.prof.formats.exported.database import open_database
from dumpview.prof.formats.exported.finding import (
    OUTPUT_FOLDERS,
    Exports,
    exports_of,
    pytorch_output_beside,
    sibling,
    slices_of,
)
from dumpview.prof.formats.exported.operators import OperatorTable, devices_of, of_device
from dumpview.prof.formats.exported.rows import Rows, ends, keep
from dumpview.prof.formats.exported.siblings import read_calls, read_steps, read_tasks
from dumpview.prof.formats.notices import LOSSES, FileReport, Notice, Notices, ignore
from dumpview.prof.formats.packed import CapturePath, as_file
from dumpview.prof.runs import DeviceRun, Run, Steps

T = TypeVar("T")


class _Attempt(NamedTuple):
    file: CapturePath
    run: Run | None
    notices: Notices
    is_one_iteration: bool = False

    @property
    def losses(self) -> list[Notice]:
        """In the file itself, and not in those beside it."""
        own = slices_of(self.file)
        return [notice for notice in self.notices if notice.level in LOSSES and notice.path in own]


class _Reader:
    """Of one table or database, with what the files beside it add."""

    def __init__(self, path: CapturePath, file: CapturePath, exports: Exports) -> None:
        self._path, self._file, self._exports = path, file, exports
        self._notices = Notices()
        self._report = self._notices.report
        self._also_read: list[str] = []
        self._is_one_iteration = False

    def attempt(self) -> _Attempt:
        try:
            run = self._database() if self._file in self._exports.databases else self._table()
        except InputError as error:
            self._report("error", self._file, str(error).removeprefix(f"{self._file}: "))
            return _Attempt(self._file, None, self._notices)
        run = self._with_steps(run)
        parts = slices_of(self._file)
        read_from = self._file.name + (f" to {parts[-1].name}" if len(parts) > 1 else "")
        if self._also_read:
            read_from += f", with {', '.join(self._also_read)}"
        return _Attempt(self._file, replace(run, read_from=read_from), self._notices, self._is_one_iteration)

    def _added(self, file: CapturePath | None, read: Callable[[CapturePath, FileReport], T]) -> T | None:
        if file is None:
            return None
        try:
            found = read(file, self._report)
        except InputError as error:
            self._report("warning", file, f"{str(error).removeprefix(f'{file}: ')}; it is not used")
            return None
        self._also_read.append(file.name)
        return found

    def _beside(self, name: str) -> CapturePath | None:
        table = next(iter(self._exports.tables), None) if self._file in self._exports.databases else self._file
        if table is None:
            return None
        return sibling(table, name, of_one_capture=self._path.is_dir() or table.parent.name in OUTPUT_FOLDERS)

    def _database(self) -> Run:
        with open_database(self._file, self._report) as database:
            devices, calls = database.devices(), database.calls()
            return Run(path=str(self._path), read_from="", rank=database.rank(), devices=devices, calls=calls)

    def _table(self) -> Run:
        table = OperatorTable(slices_of(self._file), self._report)
        self._is_one_iteration = table.is_one_iteration
        tasks = self._added(self._beside("task_time"), read_tasks)
        devices = devices_of(table, tasks, lambda level, message: self._report(level, self._file, message))
        calls = self._added(self._beside("api_statistic"), read_calls) or []
        run = Run(path=str(self._path), read_from="", rank=None, devices=devices, calls=calls)
        database = next(iter(self._exports.databases), None)
        return self._added(database, lambda file, report: _with_facts(run, file, report)) or run

    def _with_steps(self, run: Run) -> Run:
        steps = self._added(self._beside("step_trace"), read_steps) or {}
        devices = [
            replace(one, steps=one.steps or _steps(of_device(steps, one.number), one, only_own=self._is_one_iteration))
            for one in run.devices
        ]
        return replace(run, devices=devices)


def _with_facts(run: Run, file: CapturePath, report: FileReport) -> Run:
    """The chip, the rank and the waits, which no table has, and the steps if it lacks them."""
    with open_database(file, report) as database:
        chips, waits, devices = database.chips(), database.waits(), []
        for device in run.devices:
            # PyTorch's table names no device, which is no loss if the database has only one.
            number = next(iter(waits or chips)) if device.number is None and len(waits or chips) == 1 else device.number
            own = replace(device, number=number, steps=device.steps or database.steps(device))
            devices.append(own if number is None else replace(own, chip=chips.get(number), waits=waits.get(number)))
        return replace(run, rank=database.rank(), devices=devices)


def _steps(rows: Rows | None, device: DeviceRun, *, only_own: bool) -> Steps | None:
    """`only_own` leaves out the steps before and after the launches."""
    starts = [piece.start for piece in device.launches()]
    if not rows or not starts or starts[0] is None or starts[-1] is None:
        return None
    rows = dict(rows)
    if only_own:
        keep(rows, (ends(rows) > starts[0][0]) & (rows["start"] <= starts[-1][-1]))
    return Steps(rows["model"], rows["number"], rows["start"], ends(rows)) if len(rows["start"]) else None


def _exports_at(path: CapturePath) -> Exports:
    if path.is_dir():
        return exports_of(path)
    is_table = other_content.kind_of_file(as_file(path)) == other_content.OPERATORS or len(slices_of(path)) > 1
    return Exports([path], []) if is_table else Exports([], [path])


def _best_attempt(path: CapturePath, report: FileReport) -> _Attempt:
    """The first that is whole. CSV comes first, as it is the quickest to read and the other files fill its gaps."""
    exports, attempts = _exports_at(path), []
    in_json = [table for table in exports.tables if ".json" in table.name]
    for file in [file for file in exports.files if file not in in_json] + in_json:
        attempts.append(attempt := _Reader(path, file, exports).attempt())
        if not (attempt.losses or attempt.is_one_iteration):
            break
    if not attempts:
        raise InputError(f"{path}: its exports have gone")
    best = min(attempts, key=lambda one: (one.run is None, one.is_one_iteration, bool(one.losses)))
    for other in attempts:
        if other is not best and other.losses and best.run:
            report("warning", other.file, f"{other.losses[0].message}; {best.file.name} is read instead")
    return best


def with_steps_from(folder: CapturePath, run: Run) -> Run:
    """Only PyTorch's own export, in `folder`, knows the trainer's steps. It is used if it is whole and of this run."""
    best = _best_attempt(folder, ignore) if exports_of(folder).files else None
    if not best or not best.run or best.losses:
        return run
    found = {device.number: device.steps for device in best.run.devices}
    devices = []
    for device in run.devices:
        steps = found.get(device.number) or found.get(None)
        starts = (piece.start for piece in device.launches() if piece.start is not None)
        fits = steps and any(((steps.start[0] <= own) & (own < steps.end.max())).any() for own in starts)
        devices.append(replace(device, steps=steps) if fits else device)
    return replace(run, devices=devices)


def read_export(path: CapturePath, report: FileReport) -> Run:
    """`path` is a table of operators, a database, or the folder of one capture's exports."""
    best = _best_attempt(path, report)
    for notice in best.notices:
        if notice.level == "error":
            raise InputError(notice.text)
        report(*notice)
    assert best.run
    run, is_capture = best.run, path.name.startswith("PROF_")
    if run.rank is None and path.is_dir():
        run = replace(run, rank=rank_beside(path if is_capture else best.file.parent))
    return with_steps_from(folder, run) if is_capture and (folder := pytorch_output_beside(path)) else run
