"""What every command reads, and the steps between the readers and the command: labels, filters and `--as`."""

import filecmp
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dumpview.analysis.select import Filtered, Selection
from dumpview.api.locating import FaultLines
from dumpview.formats.follow import Following
from dumpview.formats.inputs import Inputs
from dumpview.formats.options import ReadOptions
from dumpview.formats.printed.hint import PrintValuesHint
from dumpview.io.os_errors import reason_of
from dumpview.io.paths import STDIN
from dumpview.messages import COLON, Text
from dumpview.model.batch import Batch, TensorRows
from dumpview.model.chips import chip_named
from dumpview.model.errors import InputError, OptionError
from dumpview.model.ranges import Choice
from dumpview.model.records import CoreLaunch, Notice
from dumpview.tensors.labels import Labels
from dumpview.tensors.retype import retyped, type_named
from dumpview.tensors.source_names import SourceNames

if TYPE_CHECKING:
    from dumpview.formats.kernel_binary.binaries import Binaries
    from dumpview.formats.kernel_source.calls import KernelSource

_LABELS_FILE = "dumpview.toml"
Filters = Mapping[str, Choice]  # by the names of `Selection`'s fields
GivenLabels = str | os.PathLike[str] | Mapping[str, Any] | None
GivenSource = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None  # files and folders of a kernel


@dataclass(eq=False)
class Replay:
    """Keeps the batches of these paths, for a command that goes through its input more than once."""

    paths: tuple[str, ...]
    by_cores: dict[str, list[Batch]] = field(default_factory=dict)  # by the filter that the readers were given


@dataclass(frozen=True, kw_only=True)
class Source:
    """The inputs, and how to read them."""

    paths: tuple[str, ...]
    chip: str | None = None
    op_type: str | None = None
    labels: Labels = field(default_factory=Labels)
    kernel: "KernelSource | None" = None
    binaries: "Binaries | None" = None
    as_type: str | None = None
    follow: bool = False
    print_values: bool = False
    replay: Replay | None = None

    def __post_init__(self) -> None:
        if self.follow and self.print_values:
            raise OptionError(Text("--print-values needs the whole input, so it cannot be used with --follow"))

    @property
    def live(self) -> bool:
        """Whether records may arrive slowly, as from a pipe."""
        return self.follow or not all(os.path.isfile(path) or os.path.isdir(path) for path in self.paths)


def labels_in(given: GivenLabels) -> Labels:
    """From a TOML file, or from a dict with what such a file holds."""
    if not given or isinstance(given, Mapping):
        return Labels(given if isinstance(given, Mapping) else None)
    return Labels(os.fspath(given))


def labels_for(paths: Sequence[str], given: GivenLabels) -> Labels:
    """With none given, those of the labels file beside the inputs. An empty dict asks for no labels."""
    if given is not None:
        return labels_in(given)
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in paths if _is_on_disk(path)]
    candidates = {os.path.realpath(folder): os.path.join(folder, _LABELS_FILE) for folder in folders}
    found = [file for file in candidates.values() if os.path.lexists(file)]
    if not found:
        return Labels()
    if len(found) < len(candidates) or len(folders) < len(paths) or not _have_same_text(found):
        labels = Labels()  # one kernel's padding must not hide another's values
        template = "{file} is not used, because not all inputs have this labels file; to use it, give --labels FILE"
        labels.untold = Text(template, file=found[0])
        return labels
    try:
        labels = Labels(found[0])
    except OptionError as error:
        hint = Text("This labels file was found beside the input; --labels none reads the input without it")
        raise OptionError(str(error) + "\n" + hint) from None
    labels.unasked = True
    labels.untold = Text("using the labels in {file}; --labels none leaves them out", file=found[0])
    return labels


def kernel_in(given: GivenSource) -> "KernelSource | None":
    """Read the kernel's source, if any is given. Only then is the parser imported."""
    if not (paths := _paths_in(given)):
        return None
    from dumpview.formats.kernel_source.reader import read_kernel_source

    return read_kernel_source(paths)


def binaries_in(given: GivenSource) -> "Binaries | None":
    """Find the kernel's compiled code, if any is given. Only then is pyelftools imported."""
    if not (paths := _paths_in(given)):
        return None
    from dumpview.formats.kernel_binary.binaries import Binaries

    return Binaries.named(paths)


def _paths_in(given: GivenSource) -> list[str]:
    return [os.fspath(path) for path in ([given] if isinstance(given, str | os.PathLike) else given or ())]


def _is_on_disk(path: str) -> bool:
    return path != STDIN and (os.path.isfile(path) or os.path.isdir(path))


def _have_same_text(paths: Sequence[str]) -> bool:
    try:
        return all(filecmp.cmp(paths[0], other, shallow=False) for other in paths[1:])
    except OSError as error:
        raise OptionError(str(error.filename) + COLON + reason_of(error)) from None


class Listener:
    """Hears how the work goes. This one ignores it all."""

    def expect_bytes(self, total: int | None) -> None:
        """A reading starts. The total is None if the input's size is unknown."""

    def advance(self, count: int) -> None:
        """So many more bytes were read."""

    def working(self, task: str, done: int, total: int) -> None:
        """How far some long work other than reading has come."""

    def busy(self, task: str) -> None:
        """Work starts whose length is unknown."""

    def notice(self, notice: Notice) -> None:
        """A reader has met a problem, or has a doubt."""

    def say(self, level: str, text: str) -> None:
        """A `note` or a `warning` that belongs to no place in the input."""

    def done_reading(self) -> None:
        """A reading is over, whether or not it reached the end."""


class Reading:
    """Iterating gives the labelled, filtered and retyped batches.

    With `order_within_core`, a tensor's `order` becomes its place among the tensors of its core and launch, counted
    before any filter. `must_match` makes it an error if the filters match nothing, and None leaves that to the
    caller. `every_core` has the readers decode even the slots that the filters exclude.
    """

    def __init__(
        self,
        source: Source,
        filters: Filters,
        listener: Listener,
        *,
        order_within_core: bool = False,
        must_match: bool | None = False,
        every_core: bool = False,
    ) -> None:
        self.source = source
        self.selection = Selection(**filters)
        self.problems = 0
        self._listener = listener
        self._order_within_core = order_within_core
        self._must_match = must_match
        self.as_type = type_named(source.as_type) if source.as_type else None
        self._replay = source.replay if source.replay and source.replay.paths == source.paths else None
        every_core |= bool(self._replay) and source.live  # a pipe cannot be read again for other cores
        self._cores_read = repr(None if every_core else filters.get("core"))
        self._options = ReadOptions(
            chip=chip_named(source.chip),
            op_type=source.op_type,
            raw_type=self.as_type,
            wants_core=(Selection() if every_core else self.selection).wants_core,
            on_progress=listener.advance,
            on_passed_over=lambda summary: listener.say("note", summary),
        )
        self._tensors_so_far: Counter[CoreLaunch] = Counter()
        self._names = SourceNames(source.kernel, source.labels) if source.kernel else None
        self._fault_lines = FaultLines(source.paths, source.binaries, source.kernel)
        if source.labels.untold:
            listener.say("note", source.labels.untold)
            source.labels.untold = None

    def __iter__(self) -> Iterator[Batch]:
        for batch in self.before_and_after():
            yield batch.kept

    def before_and_after(self) -> Iterator[Filtered]:
        """Each batch together with what it was before the filters."""
        any_record = False
        hint = PrintValuesHint()
        try:
            for batch in map(self.prepare, self._batches_of(self._inputs())):
                hint.add(batch.whole)
                yield batch
                any_record |= len(batch.kept) > 0 or bool(batch.whole.checked_by)
                for notice in batch.kept.notices():
                    self.problems += notice.type == "problem"
                    self._listener.notice(notice)
        finally:
            self._listener.done_reading()
        if self._names and (note := self._names.note()):
            self._listener.say("note", note)
        if hint.text and not self.source.print_values:
            self._listener.say("note", hint.text)
        if self.selection.active and not self.selection.matched:
            if self._must_match:
                raise InputError(self.selection.no_match())
            if self._must_match is not None:
                self._listener.say("note", self.selection.no_match())
        elif not any_record:
            self._listener.say("note", Text("the input was recognised, but holds no records"))

    def _inputs(self) -> Iterable[Batch]:
        if self._replay and self._cores_read in self._replay.by_cores:
            return self._replay.by_cores[self._cores_read]
        inputs = (Following if self.source.follow else Inputs)(self.source.paths, self._options)
        self._listener.expect_bytes(inputs.total_bytes())
        return self._replay.by_cores.setdefault(self._cores_read, list(inputs)) if self._replay else inputs

    def _batches_of(self, inputs: Iterable[Batch]) -> Iterator[Batch]:
        if not self.source.print_values:
            return iter(inputs)
        from dumpview.formats.printed.tensors import with_printed_values

        return with_printed_values(inputs)

    def prepare(self, batch: Batch) -> Filtered:
        """One batch as a reader gave it, labelled, filtered and retyped."""
        if self._order_within_core:
            batch = replace(batch, tensors=self._ordered_within_core(batch.tensors))
        whole = replace(self.source.labels.apply(batch), chip=batch.chip, checked_by=batch.checked_by)
        whole = self._fault_lines.apply(whole)
        if self._names and len(whole.tensors):
            whole = replace(whole, tensors=self._names.apply(whole.tensors))
        kept = self.selection.apply(whole)
        if self.as_type:
            kept = retyped(kept, self.as_type)
        return Filtered(whole=whole, kept=kept, selection=self.selection)

    def _ordered_within_core(self, tensors: TensorRows) -> TensorRows:
        order = np.empty_like(tensors.order)
        for core_launch, rows in tensors.grouped_by(lambda shared: shared._core_launch):
            order[rows] = self._tensors_so_far[core_launch] + np.arange(len(rows))
            self._tensors_so_far[core_launch] += len(rows)
        return replace(tensors, order=order)
