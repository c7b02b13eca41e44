"""Everything that one capture holds, joined."""

from dataclasses import dataclass, field
from itertools import compress

from dumpview.model.errors import OptionError
from dumpview.model.names import number_list, short_list
from dumpview.prof.analysis.calls import Calls
from dumpview.prof.analysis.communication import Collective, collectives
from dumpview.prof.analysis.host import Host
from dumpview.prof.analysis.losses import tell_losses
from dumpview.prof.analysis.marks import marks
from dumpview.prof.analysis.overlap import Spans, overlap
from dumpview.prof.analysis.pmu import Column, pmu_columns
from dumpview.prof.analysis.steps import Iteration, iterations
from dumpview.prof.analysis.tasks import Task, device_tasks
from dumpview.prof.formats import device
from dumpview.prof.formats.capture import Capture
from dumpview.prof.formats.folder import Folder
from dumpview.prof.formats.names import Names
from dumpview.prof.formats.samples import Sample
from dumpview.prof.formats.sampling import samples_of

_NO_ENGINES = ("WRITE_BACK", "INVALID")


@dataclass
class Device:
    number: int
    folder: Folder
    all_tasks: list[Task] = field(default_factory=list)
    pmu: list[Column] = field(default_factory=list)
    iterations: list[Iteration] = field(default_factory=list)
    collectives: list[Collective] = field(default_factory=list)
    overlap: list[Spans] = field(default_factory=list)
    frequencies: list[tuple[int, float, int]] = field(default_factory=list)  # time, MHz, and die or -1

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


class Profile:
    """`chosen` is a model and one of its iterations, to keep nothing else."""

    def __init__(self, capture: Capture, chosen: tuple[int, int] | None = None) -> None:
        self.capture, self.chosen = capture, chosen
        self.pid = capture.main.info.integer("pid") % (1 << 31)
        names = Names(capture.host)
        self.calls = Calls(capture.host, names)
        host = Host(capture.host, names, self.calls) if capture.host else None
        self.model_names, self.logical_streams = (host.model_names, host.logical_streams) if host else ({}, {})
        self.devices = [Device(folder.device or 0, folder) for folder in capture.devices]
        known, wide = [one for one in self.devices if _is_described(one.folder)], bool(host and host.wide)
        points = {one.number: device.step_points(one.folder, wide) for one in known}
        self.marks = marks(capture.host, names, points) if capture.host else []
        self.samples: list[tuple[Folder, str, list[Sample]]] = [
            (folder, *found) for folder in capture.folders for found in samples_of(folder)
        ]
        for one in known:
            one.iterations = iterations(points[one.number])
            _read_tasks(one, host, wide)
        ran = {one.number: one.all_tasks for one in known}
        self.end = capture.main.end or self._last_time()
        if chosen:
            self._keep_only(*chosen)
        for one in known:
            one.collectives = collectives(one.all_tasks, self.calls, names, host.collectives if host else {})
            one.overlap = overlap(one.tasks, one.collectives)
        tell_losses(capture, names, host, ran)

    def _last_time(self) -> int:
        ends = [task.end for one in self.devices for task in one.all_tasks]
        return max([int(self.calls.end.max(initial=self.capture.main.begin)), *ends])

    def _keep_only(self, model: int, number: int) -> None:
        every = [iteration for one in self.devices for iteration in one.iterations]
        if not (own := [iteration for iteration in every if iteration.model == model]):
            there = short_list([str(other) for other in sorted({iteration.model for iteration in every})]) or "none"
            raise OptionError(f"{self.capture.path}: no model {model}; the models with iterations: {there}")
        if not (found := [iteration for iteration in own if iteration.number == number]):
            there = number_list(iteration.number for iteration in own)
            raise OptionError(f"{self.capture.path}: model {model} has no iteration {number}, only {there}")
        start, end = min(one.start for one in found), max(one.end for one in found)
        for one in self.devices:
            one.iterations = [it for it in one.iterations if (it.model, it.number) == (model, number)]
            one.all_tasks = [
                t for t in one.all_tasks if any(t.end >= i.start and t.start <= i.end for i in one.iterations)
            ]
            before = {die: (start, mhz, die) for time, mhz, die in one.frequencies if time <= start}
            one.frequencies = [*before.values(), *(point for point in one.frequencies if start < point[0] <= end)]
        # The host queues an iteration before the device starts it.
        self.calls.shown &= (self.calls.end > min(one.previous_end or 0 for one in found)) & (self.calls.start <= end)
        spans = ([(mark.start, mark.end), *(one[3:] for one in mark.on_devices)] for mark in self.marks)
        self.marks = list(compress(self.marks, (any(to >= start and at <= end for at, to in some) for some in spans)))
        for _, _, samples in self.samples:
            samples[:] = [sample for sample in samples if start <= sample.time <= end]


def _is_described(folder: Folder) -> bool:
    if not folder.chip.family:
        version = folder.info.text("platform_version")
        folder.tell("problem", folder.path, f"the task logs of platform_version {version!r} are of unknown layout")
    return bool(folder.chip.family)


def _read_tasks(one: Device, host: Host | None, wide: bool) -> None:
    folder, clock = one.folder, one.folder.clock
    tasks = device_tasks(folder, host, wide)
    counters, rates, dies = sampled = device.frequencies(folder)
    one.pmu = pmu_columns(folder, tasks, wide, sampled)
    one.all_tasks = [task for task in tasks if task.end >= folder.begin]
    if early := len(tasks) - len(one.all_tasks):
        folder.tell("note", folder.path, f"tasks left out because they ended before the capture: {early:,}")
    samples = list(zip(clock.device(counters).tolist(), rates.tolist(), dies.tolist(), strict=True))
    if folder.chip.family == "950":
        one.frequencies = samples
    elif nominal := folder.hardware.rate("aic_frequency"):
        earlier = int(counters.searchsorted(clock.device_counter))
        at_start = (int(clock.device(clock.device_counter)), samples[earlier - 1][1] if earlier else nominal, -1)
        points = [(folder.begin, nominal, -1), *[at_start] * bool(samples), *samples[earlier:]]
        one.frequencies = [*points, (folder.end or max([points[-1][0], *(t.end for t in tasks)]), *points[-1][1:])]
