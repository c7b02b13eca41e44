"""All that can be found out before a recording starts."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dumpview.model.errors import RecordingError
from dumpview.pti.formats import schemas
from dumpview.pti.formats.schemas import KINDS, POINTERS
from dumpview.pti.recorder import session
from dumpview.pti.recorder.build import built_callbacks

Plan = dict[str, Any]
LIBRARY = "libmspti.so"
_TRIAL_SECONDS = 120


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


def make_plan(
    folder: str, kinds: Sequence[int], library: str | None, flush_ms: int, buffer_kib: int, domains: Sequence[str] = ()
) -> Plan:
    offsets = {
        code: [kind.layout.offset_of(n) for n in kind.layout.names if n in POINTERS] for code, kind in KINDS.items()
    }
    return {
        "library": _find_library(library),
        "callbacks": str(built_callbacks()),
        "folder": os.path.abspath(folder),
        "suffix": schemas.SUFFIX,
        "head": schemas.FileHead.build(magic=schemas.MAGIC, version=schemas.VERSION)[
            : schemas.FileHead.offset_of("pid")
        ].hex(),
        "kinds": list(kinds or KINDS),
        "layouts": [[code, kind.layout.size, *offsets[code], 0, 0, 0][:5] for code, kind in KINDS.items()],
        "disabled_domains": list(domains),
        "flush_seconds": flush_ms / 1000,
        "buffer_size": buffer_kib << 10,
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


def recordings_in(plan: Plan) -> set[Path]:
    """Also makes the folder."""
    folder = Path(plan["folder"])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RecordingError(f"{folder}: cannot record there ({error.strerror})") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise RecordingError(f"{folder}: cannot record there (no permission to write)")
    return set(folder.glob(f"*{schemas.SUFFIX}"))
