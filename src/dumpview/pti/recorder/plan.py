"""All that can be found out before a recording starts."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dumpview.model.errors import RecordingError
from dumpview.model.ranges import Choice
from dumpview.pti.analysis.select import parse_kinds
from dumpview.pti.formats import schemas
from dumpview.pti.formats.schemas import KINDS, POINTERS
from dumpview.pti.recorder import results, trial_child
from dumpview.pti.recorder.build import built_recorder
from dumpview.pti.recorder.functions import FUNCTIONS, Function, parse_callbacks, split_words

LIBRARY = "libmspti.so"
VARIABLE = "DUMPVIEW_PTI_PLAN"  # it tells a preloaded recorder to start
_TRIAL_SECONDS = 120
_LONGEST_PERIOD_MS = 10**9


@dataclass(frozen=True, kw_only=True)
class RecordOptions:
    folder: str = ""
    kinds: Choice = None
    callbacks: str | Iterable[str] | None = None
    library: str | None = None
    flush_ms: int = 1000
    buffer_kib: int = 8192
    disabled_domains: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Plan:
    options: RecordOptions
    library: str
    recorder: str
    folder: str
    kinds: list[int]
    callbacks: list[str]  # in the user's words
    functions: list[Function]
    guard: str = ""  # the library that keeps msPTI from aborting a child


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


def make_plan(options: RecordOptions) -> Plan:
    kinds, callbacks = list(parse_kinds(options.kinds) or KINDS), split_words(options.callbacks)
    functions = parse_callbacks(callbacks)
    return Plan(
        options=options,
        library=_find_library(options.library),
        recorder=str(built_recorder()),
        folder=os.path.abspath(options.folder),
        kinds=kinds,
        callbacks=callbacks,
        functions=functions,
    )


def _entry(key: str, *numbers: int, text: str | bytes = b"") -> str:
    return " ".join([key, *map(str, numbers), ":" + os.fsencode(text).hex()])


def _layout_entry(kind: int) -> str:
    layout = KINDS[kind].layout
    return _entry("layout", kind, layout.size, *(layout.offset_of(name) for name in layout.names if name in POINTERS))


def _function_entries(chosen: Sequence[Function]) -> list[str]:
    """Without a name, an entry takes every function of its id, even one that a later msPTI adds."""
    partly = {(function.domain, function.id) for function in FUNCTIONS if function not in chosen}
    entries = (
        _entry("function", domain, id_, text=name if (domain, id_) in partly else "") for domain, id_, name in chosen
    )
    return list(dict.fromkeys(entries))


def encoded(plan: Plan) -> str:
    """For plan.c. Each process adds its own id to the head, and its own name to the settings."""
    options, flush_ms = plan.options, min(round(plan.options.flush_ms), _LONGEST_PERIOD_MS)
    head = schemas.FileHead.build(magic=schemas.MAGIC, version=schemas.VERSION)
    settings = json.dumps({"kinds": plan.kinds, "callbacks": plan.callbacks, "flush_ms": flush_ms, "program": ""})
    entries = [
        _entry("library", text=plan.library),
        _entry("folder", text=plan.folder),
        _entry("suffix", text=schemas.SUFFIX),
        _entry("head", text=head[: schemas.FileHead.offset_of("pid")]),
        _entry("settings", text=settings.removesuffix('""}')),
        _entry("disabled", text="".join(f"{name}\0" for name in options.disabled_domains)),
        _entry("buffer_size", options.buffer_kib * 1024),
        _entry("flush_ms", flush_ms),
        *(_entry("kind", kind) for kind in plan.kinds),
        *map(_layout_entry, KINDS),
        *_function_entries(plan.functions),
    ]
    return ";".join(entries)


def _run_trial(plan: Plan, env: Mapping[str, str]) -> Any:
    question = {
        "library": plan.library,
        "recorder": plan.recorder,
        "kinds": plan.kinds,
        "callbacks": bool(plan.functions),
    }
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", trial_child.__file__, json.dumps(question)],
            env={name: value for name, value in env.items() if name != VARIABLE},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise RecordingError(f"{plan.library}: it hung for {_TRIAL_SECONDS} s in a trial") from None
    if trial_child.ANSWER not in done.stdout:
        said = (done.stderr.strip() or done.stdout.strip() or "no message").splitlines()[-1]
        cause = f"loading it ends the process (status {done.returncode}: {said})"
        raise RecordingError(f"{plan.library}: {cause}. It needs CANN's other libraries; source set_env.sh")
    return json.loads(done.stdout.rpartition(trial_child.ANSWER)[2].splitlines()[0])


def tried_out(plan: Plan, env: Mapping[str, str], warn: Callable[[str], None]) -> Plan:
    """In a child, which the library may abort. Keeps the kinds that work, and warns of the others."""
    answer = _run_trial(plan, env)
    if "error" in answer:
        raise RecordingError(answer["error"])
    results.check("msptiSubscribe", answer["subscribed"])
    if answer["callbacks"]:
        raise RecordingError(f"callbacks cannot be recorded: {results.why_refused(answer['callbacks'])}")
    doubts = results.refusals(dict(answer["kinds"]))
    kinds = [kind for kind, result in answer["kinds"] if not result]
    if doubts and not (kinds or plan.functions):
        raise RecordingError("; ".join(doubts))
    if plan.recorder in env.get("LD_PRELOAD", "") and not answer["preloaded"]:
        doubts.append("LD_PRELOAD has no effect here, so nothing may be recorded")
    for doubt in doubts:
        warn(doubt)
    return replace(plan, kinds=kinds)


def make_folder(plan: Plan) -> None:
    folder = Path(plan.folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RecordingError(f"{folder}: cannot record there ({error.strerror})") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise RecordingError(f"{folder}: cannot record there (no permission to write)")
