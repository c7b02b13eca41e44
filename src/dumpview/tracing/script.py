"""The process in which a traced script runs. It is a new one, so that no setting of the command reaches the script."""

import atexit
import builtins
import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, ModuleType, TracebackType
from typing import Any

from dumpview.formats.golden.trace_notes import trace_note
from dumpview.model.errors import DumpviewError
from dumpview.tracing.recorder import Recorder
from dumpview.tracing.rewrite import Compiled, is_users_file, rewritten, shown_name
from dumpview.tracing.sites import report_to

_START = os.getcwd()  # the script may change the folder
_COMPILED = Compiled()
_OURS = os.path.dirname(__file__)


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Neither read nor write a `.pyc`."""
        data = self.get_data(self.path)
        try:
            source = decode_source(data)
        except (SyntaxError, UnicodeError):
            return compile(data, self.path, "exec", dont_inherit=True)  # for Python's own message
        return rewritten(source, self.path, shown_name(self.path, _START), _COMPILED)


class _Finder:
    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader and is_users_file(spec.origin, self._folders):
            spec.loader = _Loader(name, spec.origin)
        return spec


def _hide_our_frames(error: BaseException | None, seen: set[int]) -> None:
    """Ours are the first frames, or the last ones together with what they call."""
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    kept: list[TracebackType] = []
    entry = error.__traceback__
    while entry:
        file = entry.tb_frame.f_code.co_filename
        if file.startswith(_OURS) and kept:
            break
        if not file.startswith((_OURS, "<frozen importlib")):
            kept.append(entry)
        entry = entry.tb_next
    error.__traceback__ = None
    for entry in reversed(kept):
        entry.tb_next, error.__traceback__ = error.__traceback__, entry
    for other in (error.__cause__, error.__context__):
        _hide_our_frames(other, seen)


def _ending(error: BaseException) -> list[str]:
    """Return a sentence on how the script ended, unless it ended well."""
    if isinstance(error, SystemExit):
        return [] if error.code in (None, 0) else [trace_note("exit", code=repr(error.code))]
    return [trace_note("failure", error=type(error).__name__)]


def _write(recorder: Recorder, job: dict[str, Any], report: dict[str, Any], process: int, path: list[str]) -> None:
    if os.getpid() != process:  # the script has forked
        return
    report_to(None)
    sys.path[:] = path  # a file of the user's must not be taken for a module that we import
    recorder.finish()
    import pickle

    from dumpview.formats.golden.trace import write_trace
    from dumpview.tracing.collect import collect, notes_of

    report["notes"] += notes_of(recorder, "--budget")
    if _COMPILED.all_functions:
        report["notes"].append(trace_note("compiled"))
    try:
        # An earlier trace is worth more than an empty one from a script that could not start.
        if recorder.store.series:
            report["steps"] = write_trace(job["output"], collect(recorder, {}), report["notes"], job["force"])
    except DumpviewError as error:
        report["error"] = str(error)
    Path(job["report"]).write_bytes(pickle.dumps(report))


def main() -> None:
    job = json.loads(sys.argv[1])
    sys.argv = sys.argv[2:]
    script = os.path.join(_START, sys.argv[0])
    recorder = Recorder(job["folder"], job["budget"])
    recorder.top = sys._getframe()
    report: dict[str, Any] = {"notes": []}
    # This runs last: after the script's threads, and after the functions that it registers itself.
    atexit.register(_write, recorder, job, report, os.getpid(), sys.path[:])

    folder = os.path.dirname(os.path.realpath(script))
    if not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, folder)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder([folder, os.path.realpath(_START)]))
    module = sys.modules["__main__"] = ModuleType("__main__")
    loader = _Loader("__main__", script)
    vars(module).update(__file__=script, __cached__=None, __loader__=loader, __builtins__=builtins, __annotations__={})
    report_to(recorder)
    try:
        exec(loader.get_code("__main__"), vars(module))
        return
    except BaseException as error:
        report["notes"] += _ending(error)
        if isinstance(error, SystemExit):
            raise
        failure = error
    if isinstance(failure, ModuleNotFoundError):
        report["missing"] = failure.name
    _hide_our_frames(failure, set())
    sys.excepthook(type(failure), failure, failure.__traceback__)
    sys.exit(130 if isinstance(failure, KeyboardInterrupt) else 1)
