"""Where the steps of `pti` are wired together, for the commands and for Python alike."""

import ctypes
import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from dumpview.model.errors import OptionError
from dumpview.model.names import counted
from dumpview.pti.analysis.activity import Activity
from dumpview.pti.analysis.select import Selection, parse_external_kind
from dumpview.pti.formats import schemas
from dumpview.pti.formats.inputs import read_processes
from dumpview.pti.recorder import functions, launch, plan, session


def read(paths: Sequence[str], *, strings: Sequence[str], filters: Mapping[str, Sequence[str]]) -> Activity:
    """The records at these paths that pass the filters. `strings` are the files with the texts of raw buffers."""
    selection = Selection(filters)
    return Activity(read_processes(paths, strings), selection)


def record_command(command: Sequence[str], report: Callable[[str, str], None], **options: Any) -> NoReturn:
    """Replace this process by the command, and record it and its children.

    `options` are the fields of `RecordOptions`, and `report` is called with a level and a message.
    """
    planned = launch.guarded(plan.make_plan(plan.RecordOptions(**options)))
    planned = plan.tried_out(planned, launch.preloading(planned), lambda text: report("warning", text))
    plan.make_folder(planned)
    if earlier := len(list(Path(planned.folder).glob(f"*{schemas.SUFFIX}"))):
        report(
            "warning", f"{planned.options.folder} already has {counted(earlier, 'recording')}; the new ones join them"
        )
    if cause := launch.why_not_preloaded(command[0]):
        report("warning", f"{command[0]} {cause}, so the recorder cannot be preloaded, and it is not recorded")
    for note in functions.shared_id_notes(planned.functions):
        report("note", note)
    launch.exec_recorded(command, planned)


def warn_the_caller(text: str) -> None:
    """The warning points at the first line that is neither ours nor contextlib's."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("dumpview", "contextlib"):
        level, frame = level + 1, frame.f_back
    warnings.warn(text, stacklevel=level)


class Recording:
    """What `record` gives. msPTI shares each stack of external ids among all threads."""

    def __init__(self, subscription: session.Subscription) -> None:
        self._call = subscription.call
        self.path: Path = subscription.create_file()

    def push_external_id(self, number: int, kind: str = "custom0") -> None:
        """What is launched from now on belongs to this id. `kind` is custom0, custom1 or custom2."""
        if not 0 <= number < 1 << 64:
            raise OptionError(f"external id: {number} does not fit 64 unsigned bits")
        self._call("msptiActivityPushExternalCorrelationId", parse_external_kind(kind), ctypes.c_uint64(number))

    def pop_external_id(self, kind: str = "custom0") -> int:
        last = ctypes.c_uint64()
        self._call("msptiActivityPopExternalCorrelationId", parse_external_kind(kind), ctypes.byref(last))
        return last.value

    @contextmanager
    def external_id(self, number: int, kind: str = "custom0") -> Iterator[None]:
        self.push_external_id(number, kind)
        try:
            yield
        finally:
            self.pop_external_id(kind)

    def enable_domain(self, name: str) -> None:
        self._call("msptiActivityEnableMarkerDomain", name.encode())

    def disable_domain(self, name: str) -> None:
        self._call("msptiActivityDisableMarkerDomain", name.encode())


@contextmanager
def record(
    folder: str | os.PathLike[str],
    *,
    kinds: str | Iterable[str | int] | None = None,
    library: str | os.PathLike[str] | None = None,
    flush_ms: int = 1000,
    callbacks: str | Iterable[str] | None = None,
) -> Iterator[Recording]:
    """Record this process into a new file in `folder`. Experimental: it has not run on an NPU.

    Synchronise the device before the block ends. Under `dumpview pti record`, this joins that recording instead.
    """
    if flush_ms < 1:
        raise OptionError("flush_ms must be 1 or more")
    words = functions.split_words(callbacks)
    for note in functions.shared_id_notes(functions.parse_callbacks(words)):
        warn_the_caller(note)
    options = plan.RecordOptions(
        folder=os.fspath(folder), kinds=kinds, callbacks=words, library=os.fspath(library or ""), flush_ms=flush_ms
    )
    with session.recording(options, warn_the_caller) as running:
        yield Recording(running)
