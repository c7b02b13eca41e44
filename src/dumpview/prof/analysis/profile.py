"""Everything that one capture holds, joined."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dumpview.model.errors import OptionError
from dumpview.model.names import number_list, short_list
from dumpview.prof.analysis.calls import Calls
from dumpview.prof.analysis.communication import Collectives, collectives
from dumpview.prof.analysis.host import Host
from dumpview.prof.analysis.marks import marks
from dumpview.prof.analysis.pmu import Pmu
from dumpview.prof.analysis.steps import IterationId, Iterations, iterations
from dumpview.prof.analysis.tasks import Tasks, device_tasks
from dumpview.prof.formats.capture import Capture
from dumpview.prof.formats.device import NO_DIE, FrequencySamples, flips, frequencies, step_points
from dumpview.prof.formats.folder import Folder, Names
from dumpview.prof.sampling import samples_of


class Frequency(NamedTuple):
    time: int
    mhz: float
    die: int = NO_DIE


class Device:
    def __init__(self, folder: Folder) -> None:
        self.number, self.folder = folder.device or 0, folder
        self.tasks = Tasks.none()
        self.unfinished = Tasks.none()  # they started and never ended, so their end is their start
        self.pmu = Pmu(folder)
        self.iterations = Iterations()
        self.collectives = Collectives()
        self.frequencies: list[Frequency] = []

    def read_tasks(self, host: Host | None) -> None:
        self._flips = flips(self.folder)
        self.tasks, self.unfinished = device_tasks(self.folder, host, self._flips)

    def read_counters(self, wide_streams: bool) -> None:
        folder, sampled = self.folder, frequencies(self.folder)
        self.frequencies = _frequency_curve(folder, sampled, self.tasks)
        self.tasks = replace(self.tasks, pmu=self.pmu.read(self.tasks, sampled, self._flips, wide_streams))
        if early := np.count_nonzero(self.tasks.end < folder.begin):
            folder.report("note", folder.path, f"tasks left out because they ended before the capture: {early:,}")
            self.tasks = self.tasks.take(self.tasks.end >= folder.begin)

    def keep_iteration(self, wanted: IterationId) -> None:
        self.iterations = self.iterations.with_id(wanted)
        within = np.zeros(len(self.tasks), bool)
        for start, end in zip(self.iterations.start, self.iterations.end, strict=True):
            within |= (self.tasks.end >= start) & (self.tasks.start <= end)
        self.tasks = self.tasks.take(within)

    def keep_frequencies(self, start: int, end: int) -> None:
        """Each die begins with the frequency that it had at the start."""
        at_start = {point.die: point._replace(time=start) for point in self.frequencies if point.time <= start}
        self.frequencies = [*at_start.values(), *(point for point in self.frequencies if start < point.time <= end)]


class Profile:
    """Given an `iteration`, it keeps nothing else."""

    def __init__(self, capture: Capture, iteration: IterationId | None = None) -> None:
        self.capture, self.iteration = capture, iteration
        self.pid = capture.main.info.integer("pid") % (1 << 31)
        names = Names(capture.host)
        self.calls = Calls(capture.host, names)
        host = Host(capture.host, names, self.calls) if capture.host else None
        self.calls.store()
        self.model_names, self.logical_streams = (host.model_names, host.logical_streams) if host else ({}, {})
        self.copies = host.copies if host else None  # the records that the `details` of a MEMCPY_ASYNC task names
        self.devices = [Device(folder) for folder in capture.devices]
        readable = [device for device in self.devices if _has_known_layout(device.folder)]
        self._read_devices(readable, names, host)
        task_counts = {device.number: len(device.tasks) for device in readable}
        self.end = capture.main.end or self._last_time()
        if iteration:
            self._keep_only(iteration)
        for device in readable:
            device.collectives = collectives(device.tasks, self.calls, host, names)
        _report_losses(capture, names, host, task_counts)

    def _read_devices(self, devices: list[Device], names: Names, host: Host | None) -> None:
        """Each step drops what it alone needs, before the next takes room."""
        wide_streams = bool(host and host.wide_streams)
        for device in devices:
            device.read_tasks(host)
        if host:
            host.forget_tasks()
        for device in devices:
            device.read_counters(wide_streams)
        capture = self.capture
        points = {device.number: step_points(device.folder, wide_streams) for device in devices}
        self.marks = marks(capture.host, names, points) if capture.host else []
        for device in devices:
            device.iterations = iterations(points.pop(device.number))
        self.sampled = [sampled for folder in capture.folders for sampled in samples_of(folder)]

    def _last_time(self) -> int:
        last_call = self.calls.last_end(default=self.capture.main.begin)
        return max([last_call, *(int(device.tasks.end.max(initial=0)) for device in self.devices)])

    def _find_iteration(self, wanted: IterationId) -> list[Iterations]:
        """On each device that ran it."""
        if found := [own for device in self.devices if (own := device.iterations.with_id(wanted))]:
            return found
        every = [device.iterations for device in self.devices]
        if numbers := [number for own in every for number in own.number[own.model == wanted.model].tolist()]:
            text = f"model {wanted.model} has no iteration {wanted.number}, only {number_list(numbers)}"
            raise OptionError(f"{self.capture.path}: {text}")
        models = sorted({model for own in every for model in np.unique(own.model).tolist()})
        known = short_list(list(map(str, models))) or "none"
        raise OptionError(f"{self.capture.path}: no model {wanted.model}; the models with iterations: {known}")

    def _keep_only(self, wanted: IterationId) -> None:
        found = self._find_iteration(wanted)
        start, end = min(int(own.start.min()) for own in found), max(int(own.end.max()) for own in found)
        for device in self.devices:
            device.keep_iteration(wanted)
            device.keep_frequencies(start, end)
        # The host queues an iteration before the device starts it.
        previous_end = min(int(own.previous_end.min()) for own in found)
        self.calls.keep_within(after=previous_end, until=end)
        self.marks = [mark for mark in self.marks if mark.overlaps(start, end)]
        self.sampled = [sampled.between(start, end) for sampled in self.sampled]


def _has_known_layout(folder: Folder) -> bool:
    if not folder.chip.family:
        version = folder.info.text("platform_version")
        folder.report("problem", folder.path, f"the task logs of platform_version {version!r} are of unknown layout")
    return bool(folder.chip.family)


def _frequency_curve(folder: Folder, sampled: FrequencySamples, tasks: Tasks) -> list[Frequency]:
    """Except on the 950, it starts at the nominal frequency and lasts for the whole capture."""
    clock = folder.clock
    samples = list(map(Frequency, clock.device(sampled.counters).tolist(), sampled.mhz.tolist(), sampled.dies.tolist()))
    if folder.chip.family == "950":
        return samples
    if not (nominal := folder.hardware.rate("aic_frequency")):
        return []
    points = [Frequency(folder.begin, nominal)]
    if samples:
        earlier = int(sampled.counters.searchsorted(clock.device_counter))
        at_start = samples[earlier - 1].mhz if earlier else nominal
        points += [Frequency(int(clock.device(clock.device_counter)), at_start), *samples[earlier:]]
    end = folder.end or int(tasks.end.max(initial=points[-1].time))
    return [*points, points[-1]._replace(time=end)]


def _report_losses(capture: Capture, names: Names, host: Host | None, task_counts: dict[int, int]) -> None:
    """`task_counts` lacks the devices whose logs we cannot read."""
    used = {kind.device for kind in host.queued.kinds if kind.operator} if host else set()
    if capture.device_numbers and (lost := used - capture.device_numbers):
        capture.report(
            "problem", capture.path, f"kernels were queued on device {number_list(lost)}, which has no folder"
        )
    for folder in capture.devices:
        if folder.device in used:
            _report_device_losses(folder, task_counts.get(folder.device or 0))
    if capture.host and host:
        _report_host_losses(capture.host, names, host, any(task_counts.values()))
    for folder in capture.folders:
        if folder.skipped:
            folder.report("note", folder.path / "data", f"skipped, as we do not read them: {', '.join(folder.skipped)}")


def _report_device_losses(folder: Folder, task_count: int | None) -> None:
    if task_count == 0:
        folder.report("problem", folder.path, "the host queued kernels here, but no task is logged to its end")
    elif folder.sample.text("ai_core_profiling") == "on" and not _has_pmu(folder):
        folder.report("warning", folder.path, "the PMU was on, but there are no records of it")


def _has_pmu(folder: Folder) -> bool:
    return folder.has("ffts_profile.data") or folder.has("aicore.data")


def _report_host_losses(folder: Folder, names: Names, host: Host, any_ran: bool) -> None:
    data = folder.path / "data"
    if any_ran and not folder.has("compact.task_track"):
        folder.report(
            "problem", data, "task_track is missing, so no task is known as an operator, and all count as idle"
        )
    if host.queued.kinds and not folder.has("api_event.data"):
        folder.report("problem", data, "api_event is missing, and with it the calls and the operators' details")
    elif (
        host.detailed and any(kind.operator for kind in host.queued.kinds) and not folder.has("compact.node_basic_info")
    ):
        folder.report("warning", data, "there is no node_basic_info, so block counts and PMU times are 0")
    for dictionary, keys in names.unknown.items():
        if keys:
            level = "warning" if folder.has(f"additional.{dictionary}") else "problem"
            folder.report(level, data, f"names that {dictionary} lacks, and that stand as numbers: {len(keys):,}")
