"""Compile the recorder on first use, into a cache that only this user can write."""

import hashlib
import os
import platform
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from dumpview.io.writing import new_file
from dumpview.model.errors import RecordingError

STEM = "dumpview-recorder-"
PRELOAD_SEPARATOR = re.compile("[ :]")
_SOURCES = Path(__file__).parent
# -Bsymbolic keeps two versions in one process apart.
_FLAGS = ("-std=gnu11", "-O2", "-shared", "-fPIC", "-pthread", "-Wl,-Bsymbolic")


def _cache() -> Path:
    base = os.environ.get("XDG_CACHE_HOME", "")
    folder = Path(base if os.path.isabs(base) else os.path.expanduser("~/.cache")) / "dumpview"
    if PRELOAD_SEPARATOR.search(str(folder)):  # LD_PRELOAD could not name it
        folder = Path(tempfile.gettempdir()) / f"dumpview-{os.getuid()}"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        found, owner_of_link = folder.stat(), folder.lstat().st_uid
    except OSError as error:
        raise RecordingError(f"{folder}: {error.strerror}; set XDG_CACHE_HOME to a folder of your own") from None
    if found.st_uid != os.getuid() or owner_of_link not in (0, os.getuid()) or found.st_mode & 0o022:
        raise RecordingError(f"{folder}: others can write here, so no code is loaded from it; chmod 700 it")
    return folder


def built_recorder() -> Path:
    return _built(_SOURCES)


def built_guard() -> Path:
    return _built(_SOURCES / "guard")


def _built(sources: Path) -> Path:
    # A home folder can be shared by machines of several kinds.
    key = hashlib.sha256(repr((_FLAGS, platform.machine(), platform.libc_ver())).encode())
    for source in sorted(sources.glob("*.[ch]")):
        key.update(source.read_bytes())
    path = _cache() / f"{STEM}{key.hexdigest()[:16]}.so"
    if path.exists():
        return path
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    with new_file(path, force=True) as building:
        command = [*compiler, *_FLAGS, "-o", str(building), *map(str, sorted(sources.glob("*.c"))), "-ldl"]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        except OSError as error:
            cause = f"recording needs a C compiler once, and {compiler[0]} cannot be run ({error.strerror})"
            raise RecordingError(f"{cause}; install gcc, or set CC") from None
        if done.returncode:
            raise RecordingError(f"the C compiler {compiler[0]} failed on {sources}:\n{done.stderr.strip()[-2000:]}")
    return path
