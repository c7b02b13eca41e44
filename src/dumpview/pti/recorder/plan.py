"""All that can be found out before a recording starts."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dumpview.model.errors import RecordingError
from dumpview.model.ranges import Choice
from dumpview.pti.analysis.select import parse_kinds
from dumpview.pti.formats import schemas
from dumpview.pti.formats.schemas import KINDS, POINTERS
from dumpview.pti.recorder import session
from dumpview.pti.recorder.build import built_callbacks

Plan = dict[str, Any]  # it reaches the traced process as JSON
LIBRARY = "libmspti.so"
_TRIAL_SECONDS = 120
_MOST_POINTERS = 3  # in one record


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    folder: str
    kinds: Choice
    library: str | None
    flush_ms: int
    buffer_kib: int
    disabled_domains: Sequence[str] = ()


def _find_library(given: str | None) -> str:
    if sys.platform != "linux":
        raise RecordingError("recording needs CANN, which runs on Linux only")
    home = os.environ.get("ASCEND_HOME_PATH")
    if not (given or home):
        raise RecordingError("no CANN here: ASCEND_HOME_PATH is not set. Source CANN's set_env.sh, or name the library")
    places = [given] if given else [f"{home}/{folder}/{LIBRARY}" for folder in ("lib64", "tools/mspti/lib64")]
    if not (found := [place for place in places if os.path.isfile(place)]):
        raise RecordingError(f"msPTI's library is not at {' or '.join(places)}")
    return os.path.abspath(found[0])


def _callback_layout(code: int) -> list[int]:
    """The arguments of `dumpview_describe`: the kind, its size, and its pointers' offsets, padded with zeros."""
    layout = KINDS[code].layout
    offsets = [layout.offset_of(name) for name in layout.names if name in POINTERS]
    return [code, layout.size, *offsets, *[0] * (_MOST_POINTERS - len(offsets))]


def make_plan(options: RecordOptions) -> Plan:
    kinds = parse_kinds(options.kinds) or list(KINDS)
    head = schemas.FileHead.build(magic=schemas.MAGIC, version=schemas.VERSION)
    return {
        "library": _find_library(options.library),
        "callbacks": str(built_callbacks()),
        "folder": os.path.abspath(options.folder),
        "suffix": schemas.SUFFIX,
        "head": head[: schemas.FileHead.offset_of("pid")].hex(),  # each process adds its own id
        "kinds": kinds,
        "layouts": [_callback_layout(code) for code in KINDS],
        "disabled_domains": list(options.disabled_domains),
        "flush_seconds": options.flush_ms / 1000,
        "buffer_size": options.buffer_kib * 1024,
    }


def try_out(plan: Plan, env: dict[str, str]) -> list[str]:
    """In a child, which the library may abort. Keeps the kinds that work, and gives a warning for the others."""
    command = [sys.executable, "-I", session.__file__, json.dumps(plan)]
    try:
        done = subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise RecordingError(f"{plan['library']}: it hung for {_TRIAL_SECONDS} s in a trial") from None
    if session.PLAN not in done.stdout:
        said = (done.stderr.strip() or done.stdout.strip() or "no message").splitlines()[-1]
        cause = f"loading it ends the process (status {done.returncode}: {said})"
        raise RecordingError(f"{plan['library']}: {cause}. It needs CANN's other libraries; source set_env.sh")
    answer = json.loads(done.stdout.rpartition(session.PLAN)[2].splitlines()[0])
    if "error" in answer:
        raise RecordingError(answer["error"])
    causes: dict[str, list[str]] = {}
    for kind, code in answer["refused"]:
        plan["kinds"].remove(kind)
        known = {1: "this version of msPTI lacks them", session.NOT_PRELOADED: f"{LIBRARY} is not in LD_PRELOAD"}
        causes.setdefault(known.get(code, f"msPTI refused with result {code}"), []).append(KINDS[kind].name)
    warnings = [f"{', '.join(names)} records cannot be recorded: {cause}" for cause, names in causes.items()]
    if not plan["kinds"]:
        raise RecordingError("; ".join(warnings))
    return warnings


def make_folder(plan: Plan) -> None:
    folder = Path(plan["folder"])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RecordingError(f"{folder}: cannot record there ({error.strerror})") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise RecordingError(f"{folder}: cannot record there (no permission to write)")


def count_recordings(plan: Plan) -> int:
    return len(list(Path(plan["folder"]).glob(f"*{schemas.SUFFIX}")))
