"""Where the steps of `pti` are wired together, for the commands and for Python alike.

A program imports this only to record, so NumPy and the readers are imported when they are needed.
"""

import ctypes
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from dumpview.model.errors import OptionError, RecordingError

if TYPE_CHECKING:
    from dumpview.pti.analysis.activity import Activity
    from dumpview.pti.recorder.plan import Plan, RecordOptions

FLUSH_MS, BUFFER_KIB = 1000, 8192


def read(paths: Sequence[str], *, strings: Sequence[str], filters: Mapping[str, Sequence[str]]) -> "Activity":
    """The records at these paths that pass the filters. `strings` are the files with the texts of raw buffers."""
    from dumpview.pti.analysis.activity import Activity
    from dumpview.pti.analysis.select import Selection
    from dumpview.pti.formats.inputs import read_processes

    selection = Selection(filters)
    return Activity([selection.apply(process) for process in read_processes(paths, strings)])


def _prepare(options: "RecordOptions", *, new_process: bool, warn: Callable[[str], None]) -> "Plan":
    """All that comes before a recording, whether of a command in a `new_process` or of this process."""
    from dumpview.model.names import counted
    from dumpview.pti.recorder import launch, plan

    planned = plan.make_plan(options)
    for doubt in plan.try_out(planned, launch.preloading(planned) if new_process else dict(os.environ)):
        warn(doubt)
    if not new_process and plan.LIBRARY not in os.environ.get("LD_PRELOAD", ""):
        warn(f"before CANN 9.1, kernels are missing unless Python starts with LD_PRELOAD={planned['library']}")
    plan.make_folder(planned)
    if new_process and (earlier := plan.count_recordings(planned)):
        warn(f"{options.folder} already has {counted(earlier, 'recording')}; the new ones join them")
    return planned


def record_command(command: Sequence[str], report: Callable[[str, str], None], **options: Any) -> NoReturn:
    """Replace this process by the command, and record its Pythons.

    `options` are the fields of `RecordOptions`, and `report` is called with a level and a message.
    """
    from dumpview.pti.recorder import launch, plan

    planned = _prepare(plan.RecordOptions(**options), new_process=True, warn=lambda text: report("warning", text))
    if not any("python" in word.lower() or word.endswith(".py") for word in command):
        report("note", f"only the Python processes that {command[0]} starts are recorded")
    launch.exec_recorded(command, planned)


def _warn_the_caller(text: str) -> None:
    warnings.warn(text, stacklevel=5)  # past this function, _prepare, record and contextlib


@contextmanager
def _as_recording_error(module: Any) -> Iterator[None]:
    try:
        yield
    except module.SessionError as error:
        raise RecordingError(str(error)) from None


def _external_kind_code(kind: str) -> int:
    from dumpview.pti.analysis.select import parse_external_kind

    return parse_external_kind(str(kind))


class Recording:
    """What `record` gives. msPTI shares each stack of external ids among all threads."""

    def __init__(self, module: Any) -> None:
        self._module, self._library = module, module.active.library
        self.path = Path(module.active.path)

    def _call(self, name: str, *arguments: Any) -> None:
        with _as_recording_error(self._module):
            self._library.call(name, *arguments)

    def push_external_id(self, number: int, kind: str = "custom0") -> None:
        """What is launched from now on belongs to this id. `kind` is custom0, custom1 or custom2."""
        if not 0 <= number < 1 << 64:
            raise OptionError(f"external id: {number} does not fit 64 unsigned bits")
        self._call("msptiActivityPushExternalCorrelationId", _external_kind_code(kind), ctypes.c_uint64(number))

    def pop_external_id(self, kind: str = "custom0") -> int:
        last = ctypes.c_uint64()
        self._call("msptiActivityPopExternalCorrelationId", _external_kind_code(kind), ctypes.byref(last))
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
    flush_ms: int = FLUSH_MS,
) -> Iterator[Recording]:
    """Record this process into a new file in `folder`. Experimental: it has not run on an NPU.

    Synchronise the device before the block ends. Under `dumpview pti record`, this joins that recording instead.
    """
    from dumpview.pti.recorder import plan, session

    outer = sys.modules.get(session.MODULE, session)
    if outer is not session and outer.active and outer.active.pid == os.getpid():
        yield Recording(outer)
        return
    if outer.active or session.active:
        raise RecordingError("this process, or the one that it was forked from, is being recorded already")
    if flush_ms < 1:
        raise OptionError("flush_ms must be 1 or more")
    options = plan.RecordOptions(
        folder=os.fspath(folder),
        kinds=kinds,
        library=os.fspath(library or ""),
        flush_ms=flush_ms,
        buffer_kib=BUFFER_KIB,
    )
    planned = _prepare(options, new_process=False, warn=_warn_the_caller)
    with _as_recording_error(session):
        running = session.Session(planned)
        running.start()
    try:
        yield Recording(session)
    finally:
        with _as_recording_error(session):
            running.stop()
