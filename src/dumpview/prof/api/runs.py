"""A `Run` from each input, each run only once, and `prof summary` of them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from dumpview.prof.analysis.captured import run_of
from dumpview.prof.analysis.overview import Row, View, overview
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.analysis.ranks import compare_ranks
from dumpview.prof.api.batch import Batching, Outcome, Work, run_batch
from dumpview.prof.api.inputs import Found, Inputs, find_inputs
from dumpview.prof.formats.exported.finding import pytorch_output_beside
from dumpview.prof.formats.notices import Report, ignore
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


def _standing(found: Found) -> int:
    """Raw data comes first, then a folder of exports, then a lone file."""
    if not found.read:
        return 0
    return 1 if found.path.is_dir() else 2


def _repeats(one: Found, used: _Used, other: Found, other_used: _Used) -> bool:
    """Captures in folders of their own count apart, even if one is a copy of another."""
    assert used.identity and other_used.identity
    if one.top != other.top or not used.identity.matches(other_used.identity):
        return False
    if len({used.rank, other_used.rank} - {None}) > 1:
        return False
    names = {one.path.name, other.path.name}
    is_another = len(names) > 1 and all(name.startswith("PROF_") for name in names)
    return not one.path.is_dir() or not (other.read or is_another)


def _repeated(done: list[tuple[Found, Any]], report: Report) -> set[str]:
    """Return the names of the exports whose run was also found in a better form, below the same path."""
    kept: dict[int, list[tuple[Found, _Used]]] = {}  # by their first start
    repeated = set()
    for one, used in sorted((pair for pair in done if pair[1].identity), key=lambda pair: _standing(pair[0])):
        alike = kept.setdefault(used.identity.first_start, [])
        if one.read and (first := next((other for other, its in alike if _repeats(one, used, other, its)), None)):
            report("note", f"{one.path}: it is the same run as {first.path}, which counts once")
            repeated.add(one.name)
        else:
            alike.append((one, used))
    return repeated


def _beside_exports(captures: list[Found]) -> list[Found]:
    """Only these can be the same run as another."""
    tops = {one.top for one in captures if one.read and one.path != one.top}
    return [one for one in captures if one.top in tops]


def _use_runs(inputs: Inputs, use: Callable[[Run], Any], batching: Batching) -> Outcome:
    names = {one.name for one in _beside_exports(inputs.captures)}
    return run_batch(inputs, Work(lambda one: partial(_use, use=use, may_repeat=one.name in names)), batching)


def without_repeats(captures: list[Found], batching: Batching) -> list[Found]:
    """Read those that may repeat another, to leave them out if they do."""
    trial = _use_runs(Inputs(_beside_exports(captures), []), ignore, batching._replace(report=ignore, progress=None))
    repeated = _repeated(trial.done, batching.report)
    return [one for one in captures if one.name not in repeated]


def for_each_run(
    paths: Sequence[str], use: Callable[[Run], Any], batching: Batching, *, kernel_profiles: bool = False
) -> Outcome:
    """`use` may be called in another process, so it must be picklable."""
    done, damaged = _use_runs(find_inputs(paths, exports=True, kernel_profiles=kernel_profiles), use, batching)
    repeated = _repeated(done, batching.report)
    return Outcome([(one, used.value) for one, used in done if one.name not in repeated], damaged)


def summarise(paths: Sequence[str], top: int, view: View, batching: Batching) -> tuple[list[Row], Outcome]:
    """Return an overview of each capture that can be read, with its `top` operators and calls."""
    outcome = for_each_run(paths, partial(overview, top=top, view=view), batching)
    overviews = [row | {"capture": str(found.path)} for found, row in outcome.done]
    compare_ranks(overviews)
    return overviews, outcome
