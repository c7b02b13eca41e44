"""Run a program so that each of its Pythons records."""

import json
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dumpview.errors import RecordingError
from dumpview.pti.recorder import session
from dumpview.pti.recorder.plan import Plan

_STARTUP = Path(__file__).with_name("startup")


def _in_front(variable: str, entry: str) -> dict[str, str]:
    return {variable: ":".join(filter(None, [entry, os.environ.get(variable)]))}


def preloading(plan: Plan) -> dict[str, str]:
    """Some kinds need it, and before CANN 9.1 the device's records are silently missing without it."""
    if re.search("[ :]", plan["library"]):
        raise RecordingError(f"{plan['library']}: LD_PRELOAD takes no path with a space or a colon; use a link to it")
    return {**os.environ, **_in_front("LD_PRELOAD", plan["library"])}


def run_recorded(command: Sequence[str], plan: Plan) -> int:
    """The program's exit status, negative for a signal."""
    env = {**preloading(plan), **_in_front("PYTHONPATH", str(_STARTUP)), session.PLAN: json.dumps(plan)}
    try:
        program = subprocess.Popen(command, env=env, close_fds=False)
    except OSError as error:
        raise RecordingError(f"{command[0]}: cannot run it ({error.strerror})") from None
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)  # the terminal sends these to the program too
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, lambda received, _: program.send_signal(received))
    return program.wait()


def end_by_signal(number: int) -> None:
    with suppress(OSError):  # SIGKILL has no handler to reset
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
