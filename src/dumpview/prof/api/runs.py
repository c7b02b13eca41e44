"""The work of `summary` and `diff`: a `Run` from each input, and each run only once."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from dumpview.prof.analysis.captured import run_of
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.api.batch import Done, Work
from dumpview.prof.api.inputs import Found
from dumpview.prof.api.messages import Report
from dumpview.prof.formats.exported.finding import pytorch_output_beside
from dumpview.prof.runs import Run


class _Identity(NamedTuple):
    """What a capture has in common with its exports, wherever they lie."""

    first_start: int
    launches: int
    total: float  # which an export rounds by up to a nanosecond a launch

    def matches(self, other: "_Identity") -> bool:
        is_alike = (self.first_start, self.launches) == (other.first_start, other.launches)
        return is_alike and abs(self.total - other.total) <= self.launches


class _Used(NamedTuple):
    value: Any
    identity: _Identity | None
    rank: int | None


def _identity(run: Run) -> _Identity | None:
    starts, launches, total = [], 0, 0.0
    for piece in (piece for device in run.devices for piece in device.launches()):
        if piece.start is None:
            return None
        if len(piece.start):
            starts.append(int(piece.start.min()))
        launches, total = launches + len(piece.start), total + float(piece.duration.sum())
    return _Identity(min(starts), launches, total) if starts else None


def _run_of_capture(profile: Profile) -> Run:
    if not (folder := pytorch_output_beside(profile.capture.path)):
        return run_of(profile)
    from dumpview.prof.formats.exported.reading import with_steps_from  # with Polars, which takes long to import

    return with_steps_from(folder, run_of(profile))


def _use(read: Profile | Run, use: Callable[[Run], Any], may_repeat: bool) -> _Used:
    run = read if isinstance(read, Run) else _run_of_capture(read)
    return _Used(use(run), _identity(run) if may_repeat else None, run.rank)


class UsingRuns(Work):
    def __init__(self, use: Callable[[Run], Any], inputs: list[Found]) -> None:
        self._use = use
        self._tops = {str(found.top) for found in inputs if found.read and found.path != found.top}

    def prepare(self, capture: Found) -> Callable[[Profile | Run], _Used]:
        return partial(_use, use=self._use, may_repeat=str(capture.top) in self._tops)


def _standing(found: Found) -> int:
    """Raw data comes first, then a folder of exports, then a lone file."""
    if not found.read:
        return 0
    return 1 if found.path.is_dir() else 2


def _repeats(export: Done, kept: Done) -> bool:
    """Captures in folders of their own count apart, even if one is a copy of another."""
    one, other = export.capture, kept.capture
    if one.top != other.top or not export.value.identity.matches(kept.value.identity):
        return False
    if len({export.value.rank, kept.value.rank} - {None}) > 1:
        return False
    names = {one.path.name, other.path.name}
    is_another = len(names) > 1 and all(name.startswith("PROF_") for name in names)
    return not one.path.is_dir() or not (other.read or is_another)


def each_once(done: list[Done], report: Report) -> list[tuple[Found, Any]]:
    """Without the exports of a run that was also found in a better form, below the same path."""
    kept: dict[int, list[Done]] = {}  # by their first start
    repeated = set()
    for one in sorted((one for one in done if one.value.identity), key=lambda one: _standing(one.capture)):
        alike = kept.setdefault(one.value.identity.first_start, [])
        if one.capture.read and (first := next((other for other in alike if _repeats(one, other)), None)):
            report("note", f"{one.capture.path}: it is the same run as {first.capture.path}, which counts once")
            repeated.add(one.capture.name)
        else:
            alike.append(one)
    return [(one.capture, one.value.value) for one in done if one.capture.name not in repeated]
