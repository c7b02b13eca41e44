"""Compile the callbacks on first use, into a cache that only this user can write."""

import hashlib
import os
import platform
import shlex
import subprocess
from pathlib import Path

from dumpview.io.writing import new_file
from dumpview.model.errors import RecordingError

_SOURCE = Path(__file__).with_name("callbacks.c")


def _cache() -> Path:
    base = os.environ.get("XDG_CACHE_HOME", "")
    folder = Path(base if os.path.isabs(base) else os.path.expanduser("~/.cache")) / "dumpview"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        found = folder.stat()
    except OSError as error:
        raise RecordingError(f"{folder}: {error.strerror}; set XDG_CACHE_HOME to a folder of your own") from None
    if found.st_uid != os.getuid() or found.st_mode & 0o022:
        raise RecordingError(f"{folder}: others can write here, so no code is loaded from it; chmod 700 it")
    return folder


def built_callbacks() -> Path:
    # A home folder can be shared by machines of several kinds.
    key = hashlib.sha256(_SOURCE.read_bytes() + repr((platform.machine(), platform.libc_ver())).encode())
    path = _cache() / f"callbacks-{key.hexdigest()[:16]}.so"
    if path.exists():
        return path
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    with new_file(path, force=True) as building:
        command = [*compiler, "-std=gnu99", "-O2", "-shared", "-fPIC", "-pthread", "-o", str(building), str(_SOURCE)]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        except OSError as error:
            cause = f"recording needs a C compiler once, and {compiler[0]} cannot be run ({error.strerror})"
            raise RecordingError(f"{cause}; install gcc, or set CC") from None
        if done.returncode:
            raise RecordingError(f"the C compiler {compiler[0]} failed on {_SOURCE}:\n{done.stderr.strip()[-2000:]}")
    return path
