"""Everything that one capture holds, joined."""

from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.model.errors import OptionError
from dumpview.model.names import number_list, short_list
from dumpview.prof.analysis.calls import Calls
from dumpview.prof.analysis.communication import Collective, collectives
from dumpview.prof.analysis.host import Host
from dumpview.prof.analysis.losses import report_losses
from dumpview.prof.analysis.marks import marks
from dumpview.prof.analysis.overlap import Spans, overlap
from dumpview.prof.analysis.pmu import Column, pmu_columns
from dumpview.prof.analysis.steps import Iteration, IterationId, Iterations, iterations
from dumpview.prof.analysis.tasks import Task, device_tasks
from dumpview.prof.formats.capture import Capture
from dumpview.prof.formats.device import NO_DIE, FrequencySamples, frequencies
from dumpview.prof.formats.folder import Folder
from dumpview.prof.formats.names import Names
from dumpview.prof.formats.step_points import step_points
from dumpview.prof.sampling.registry import samples_of

_NO_ENGINES = ("WRITE_BACK", "INVALID")


class Frequency(NamedTuple):
    time: int
    mhz: float
    die: int = NO_DIE


@dataclass
class Device:
    number: int
    folder: Folder
    all_tasks: list[Task] = field(default_factory=list)
    pmu: list[Column] = field(default_factory=list)
    iterations: Iterations = field(default_factory=Iterations)
    collectives: list[Collective] = field(default_factory=list)
    overlap: list[Spans] = field(default_factory=list)
    frequencies: list[Frequency] = field(default_factory=list)

    @property
    def tasks(self) -> list[Task]:
        return [task for task in self.all_tasks if not task.hidden]

    @property
    def operators(self) -> list[Task]:
        return [
            task
            for task in self.tasks
            if task.operator
            and task.operator.engine not in _NO_ENGINES
            and (not task.communicates or task.operator.name.endswith("AivKernel"))
        ]

    def read_tasks(self, host: Host | None, wide_streams: bool) -> None:
        folder = self.folder
        tasks = device_tasks(folder, host, wide_streams)
        sampled = frequencies(folder)
        self.pmu = pmu_columns(folder, tasks, wide_streams, sampled)
        self.all_tasks = [task for task in tasks if task.end >= folder.begin]
        if early := len(tasks) - len(self.all_tasks):
            folder.report("note", folder.path, f"tasks left out because they ended before the capture: {early:,}")
        self.frequencies = _frequency_curve(folder, sampled, tasks)

    def keep_iteration(self, wanted: IterationId) -> None:
        self.iterations = self.iterations.with_id(wanted)
        kept = list(self.iterations)
        self.all_tasks = [
            task
            for task in self.all_tasks
            if any(task.end >= iteration.start and task.start <= iteration.end for iteration in kept)
        ]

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
        self.model_names, self.logical_streams = (host.model_names, host.logical_streams) if host else ({}, {})
        self.devices = [Device(folder.device or 0, folder) for folder in capture.devices]
        readable = [device for device in self.devices if _has_known_layout(device.folder)]
        self._read_devices(readable, names, host)
        all_tasks = {device.number: device.all_tasks for device in readable}
        self.end = capture.main.end or self._last_time()
        if iteration:
            self._keep_only(iteration)
        for device in readable:
            device.collectives = collectives(device.all_tasks, self.calls, names, host.collectives if host else {})
            device.overlap = overlap(device.tasks, device.collectives)
        report_losses(capture, names, host, all_tasks)

    def _read_devices(self, devices: list[Device], names: Names, host: Host | None) -> None:
        capture, wide_streams = self.capture, bool(host and host.wide_streams)
        points = {device.number: step_points(device.folder, wide_streams) for device in devices}
        self.marks = marks(capture.host, names, points) if capture.host else []
        self.sampled = [sampled for folder in capture.folders for sampled in samples_of(folder)]
        for device in devices:
            device.iterations = iterations(points[device.number])
            device.read_tasks(host, wide_streams)

    def _last_time(self) -> int:
        ends = [task.end for device in self.devices for task in device.all_tasks]
        return max([int(self.calls.end.max(initial=self.capture.main.begin)), *ends])

    def _iterations_of(self, model: int) -> list[Iteration]:
        every = [iteration for device in self.devices for iteration in device.iterations]
        if of_model := [iteration for iteration in every if iteration.model == model]:
            return of_model
        models = short_list([str(other) for other in sorted({iteration.model for iteration in every})]) or "none"
        raise OptionError(f"{self.capture.path}: no model {model}; the models with iterations: {models}")

    def _find_iteration(self, wanted: IterationId) -> list[Iteration]:
        """On each device that ran it."""
        of_model = self._iterations_of(wanted.model)
        if found := [iteration for iteration in of_model if iteration.number == wanted.number]:
            return found
        numbers = number_list(iteration.number for iteration in of_model)
        raise OptionError(f"{self.capture.path}: model {wanted.model} has no iteration {wanted.number}, only {numbers}")

    def _keep_only(self, wanted: IterationId) -> None:
        found = self._find_iteration(wanted)
        start, end = min(iteration.start for iteration in found), max(iteration.end for iteration in found)
        for device in self.devices:
            device.keep_iteration(wanted)
            device.keep_frequencies(start, end)
        # The host queues an iteration before the device starts it.
        previous_end = min(iteration.previous_end or 0 for iteration in found)
        self.calls.shown &= (self.calls.end > previous_end) & (self.calls.start <= end)
        self.marks = [mark for mark in self.marks if mark.overlaps(start, end)]
        self.sampled = [sampled.between(start, end) for sampled in self.sampled]


def _has_known_layout(folder: Folder) -> bool:
    if not folder.chip.family:
        version = folder.info.text("platform_version")
        folder.report("problem", folder.path, f"the task logs of platform_version {version!r} are of unknown layout")
    return bool(folder.chip.family)


def _frequency_curve(folder: Folder, sampled: FrequencySamples, tasks: list[Task]) -> list[Frequency]:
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
    end = folder.end or max([points[-1].time, *(task.end for task in tasks)])
    return [*points, points[-1]._replace(time=end)]
