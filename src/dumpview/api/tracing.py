"""Record the steps of a script or of a function."""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dumpview.formats.golden.trace import Trace, is_trace
from dumpview.io.writing import check_new_file
from dumpview.messages import PERIOD, Text, plural
from dumpview.model.errors import DumpviewError, InputError, OptionError
from dumpview.tracing import DEFAULT_BUDGET_MIB

__all__ = ["Trace", "trace", "trace_script"]

# `-c` puts the current folder on the path, where `python SCRIPT` does not.
_START = "import sys; sys.path[:] = filter(None, sys.path); from dumpview.tracing.script import main; main()"
_ENDED_AT_ONCE = Text("the script's process was killed, crashed or called os._exit")
_MISSING_MODULE_TEMPLATE = (
    "The script ran in dumpview's own Python, {python}, which has no module {missing}. If the script runs in another "
    "environment, install dumpview there, and run: python -m dumpview trace SCRIPT"
)


def trace(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Trace:
    """Call `function(*args, **kwargs)`, and return every array that it computes as a golden.

        steps = dumpview.trace(reference, x)
        dumpview.assert_matches("run.log", steps)

    What the function returns is `steps.result`. An exception from the function is raised here.
    """
    from dumpview.tracing.functions import trace_call

    if not callable(function):
        raise OptionError(Text("trace needs the function and then its arguments: write trace(f, x), not trace(f(x))"))
    return trace_call(function, args, kwargs, _budget_bytes(None))


def _budget_bytes(mib: float | None) -> int:
    given = os.environ.get("DUMPVIEW_TRACE_BUDGET", DEFAULT_BUDGET_MIB) if mib is None else mib
    with suppress(ValueError, OverflowError):
        if (size := int(float(given) * (1 << 20))) > 0:
            return size
    raise OptionError(Text("the budget of a trace must be a number of MiB above 0, not {given!r}", given=given))


def trace_script(
    command: Sequence[str], output: str, budget: float | None, force: bool, say: Callable[[str, str], None]
) -> int:
    """Run a script with its arguments, write its trace, and return its exit status."""
    if not os.path.isfile(command[0]):
        template = "{path}: there is no such script. Example: dumpview trace gen_data.py"
        raise InputError(Text(template, path=command[0]))
    with open(command[0], "rb") as script:
        if b"\0" in script.read(1024):
            raise InputError(Text("{path}: it is not a Python script", path=command[0]))
    if os.path.exists(output) and os.path.samefile(output, command[0]):
        raise OptionError(Text("{path}: the trace would replace the script", path=output))
    check_new_file(output, force or is_trace(output))
    with tempfile.TemporaryDirectory(prefix="dumpview-") as folder:
        answer = Path(folder, "report.pickle")  # in JSON, its messages would lose their templates
        job = {"output": os.path.abspath(output), "force": force, "budget": _budget_bytes(budget)}
        job |= {"folder": folder, "report": str(answer)}
        status = _run([sys.executable, "-c", _START, json.dumps(job), *command])
        report: dict[str, Any] = pickle.loads(answer.read_bytes()) if answer.exists() else {"error": _ENDED_AT_ONCE}
    if missing := report.get("missing"):
        say("hint", Text(_MISSING_MODULE_TEMPLATE, missing=missing, python=sys.executable))
    if "steps" in report:
        for note in report["notes"]:
            say("warning", note)
        say("note", plural(report["steps"], "wrote 1 step to {path}", "wrote {count:,} steps to {path}", path=output))
        return status
    why = report.get("error", Text("the script computed no array with NumPy or PyTorch"))
    problem = Text("no trace was written: {why}", why=why)
    if is_trace(output):
        problem += PERIOD + Text("{path} is from an earlier run", path=output)
    if not status and "error" in report:
        raise DumpviewError(problem)
    say("warning", problem)
    return status


def _run(command: list[str]) -> int:
    with subprocess.Popen(command, close_fds=False) as process:
        # A terminal sends Ctrl-C to the script too, which decides what follows.
        handlers = {signal.SIGINT: lambda *_: None, signal.SIGTERM: lambda *_: process.terminate()}
        previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        status = process.wait()
    for number, handler in previous.items():
        signal.signal(number, handler)
    return status if status >= 0 else 128 - status  # as a shell reports a signal
