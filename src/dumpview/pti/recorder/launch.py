"""Run a program so that each of its Pythons records."""

import json
import os
import re
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from dumpview.model.errors import RecordingError
from dumpview.pti.recorder import session
from dumpview.pti.recorder.plan import Plan

_STARTUP = Path(__file__).with_name("startup")


def _prepended(variable: str, entry: str) -> dict[str, str]:
    return {variable: ":".join(filter(None, [entry, os.environ.get(variable)]))}


def preloading(plan: Plan) -> dict[str, str]:
    """Some kinds need it, and before CANN 9.1 the device's records are silently missing without it."""
    if re.search("[ :]", plan["library"]):
        raise RecordingError(f"{plan['library']}: LD_PRELOAD takes no path with a space or a colon; use a link to it")
    return {**os.environ, **_prepended("LD_PRELOAD", plan["library"])}


def exec_recorded(command: Sequence[str], plan: Plan) -> NoReturn:
    """The program takes this process's place, so that its signals, output and exit status are its own."""
    env = {**preloading(plan), **_prepended("PYTHONPATH", str(_STARTUP)), session.PLAN: json.dumps(plan)}
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and that would be inherited
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), env)
    except OSError as error:
        raise RecordingError(f"{command[0]}: cannot run it ({error.strerror})") from None
