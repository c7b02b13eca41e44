"""Run a program with the recorder preloaded, which its children inherit."""

import os
import shutil
import signal
import stat
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from construct import Array, Bytes, Const, ConstructError, Int16ul, Int32ul, Int64ul, Padded, Pointer, Struct, this

from dumpview.model.errors import RecordingError
from dumpview.pti.recorder.build import PRELOAD_SEPARATOR, STEM, built_guard
from dumpview.pti.recorder.plan import LIBRARY, VARIABLE, Plan, encoded

_Elf64 = Struct(
    Const(b"\x7fELF\x02\x01"),
    Bytes(26),
    "phoff" / Int64ul,
    Bytes(14),
    "phentsize" / Int16ul,
    "phnum" / Int16ul,
    "segment_types" / Pointer(this.phoff, Array(this.phnum, Padded(this.phentsize, Int32ul))),
)
_PT_INTERP = 3


def preloading(plan: Plan) -> dict[str, str]:
    """The recorder comes first, so that glibc runs msPTI's constructors before its own, and the guard last."""
    for path in (plan.recorder, plan.library):
        if PRELOAD_SEPARATOR.search(path):
            raise RecordingError(f"{path}: LD_PRELOAD takes no path with a space or a colon; use a link to it")
    theirs = PRELOAD_SEPARATOR.split(os.environ.get("LD_PRELOAD", ""))
    others = [path for path in theirs if path and not os.path.basename(path).startswith((LIBRARY, STEM))]
    # A program that was built with AddressSanitizer refuses to start behind a preloaded library.
    sanitizer = ":".join(filter(None, ["verify_asan_link_order=0", os.environ.get("ASAN_OPTIONS")]))
    preload = ":".join(filter(None, [plan.recorder, plan.library, *others, plan.guard]))
    return {**os.environ, "LD_PRELOAD": preload, "ASAN_OPTIONS": sanitizer}


def guarded(plan: Plan) -> Plan:
    """With the guard, unless it would not find this CANN, and so would switch off all recording."""
    guard = str(built_guard())
    trial = subprocess.run(
        [sys.executable, "-I", "-S", "-c", "import os; os._exit('LD_PRELOAD' not in os.environ)"],
        env={**os.environ, "LD_PRELOAD": guard},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return plan if trial.returncode else replace(plan, guard=guard)


def why_not_preloaded(program: str) -> str | None:
    """None if nothing speaks against it, which includes a script and a file that cannot be read."""
    path = shutil.which(program)
    if not path or sys.platform != "linux":
        return None
    try:
        found, segment_types = os.stat(path), _Elf64.parse_file(path).segment_types
    except (OSError, ConstructError, OverflowError, ValueError):
        return None
    if _PT_INTERP not in segment_types:
        return "is linked statically"
    other_user = found.st_mode & stat.S_ISUID and found.st_uid != os.getuid()
    other_group = found.st_mode & stat.S_ISGID and found.st_gid != os.getgid()
    return "is setuid or setgid" if other_user or other_group else None


def exec_recorded(command: Sequence[str], plan: Plan) -> NoReturn:
    """The program takes this process's place, so that its signals, output and exit status are its own."""
    env = {**preloading(plan), VARIABLE: encoded(plan)}
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and that would be inherited
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), env)
    except OSError as error:
        raise RecordingError(f"{command[0]}: cannot run it ({error.strerror})") from None
