"""The work on one capture. It is the same in this process, in another, and on a cluster."""

import os
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from dumpview.model.errors import DumpviewError
from dumpview.prof.analysis.profile import Profile
from dumpview.prof.analysis.steps import IterationId
from dumpview.prof.api.inputs import Reader
from dumpview.prof.api.messages import Message, with_path_replaced
from dumpview.prof.formats.capture import Capture, Notice
from dumpview.prof.formats.packed import CapturePath, open_folder

_OLD_PROCESSOR = "Missing required CPU features"  # Polars warns so when it is imported, and then dies of SIGILL


class Member(NamedTuple):
    """A capture in an archive, which another process must open for itself."""

    archive: Path
    inside: Path


class Job(NamedTuple):
    number: int
    location: CapturePath | Member
    shown_path: str  # as the user knows it; a worker's is absolute
    name: str
    iteration: IterationId | None
    use: Callable[[Any], Any]  # takes what `read` gives, or else the `Profile` of a raw capture
    read: Reader | None = None


class Result(NamedTuple):
    number: int  # the job's
    messages: list[Message]
    value: Any = None

    @property
    def failed(self) -> bool:
        return any(message.level == "error" for message in self.messages)


def failure(job: Job, why: str) -> Result:
    return Result(job.number, [Message("error", f"{job.shown_path}: {why}")])


@lru_cache(maxsize=1)
def _open_archive(archive: Path, modified: int) -> CapturePath:
    return open_folder(str(archive)).top


def _open(location: CapturePath | Member) -> CapturePath:
    if not isinstance(location, Member):
        return location
    return _open_archive(location.archive, location.archive.stat().st_mtime_ns) / str(location.inside)


def _explain(error: BaseException, path: str) -> str:
    if isinstance(error, DumpviewError):
        return str(error) if path in str(error) else f"{path}: {error}"
    if isinstance(error, MemoryError):
        return f"{path}: out of memory"
    if isinstance(error, RuntimeWarning) and str(error).startswith(_OLD_PROCESSOR):
        cause = "this processor lacks AVX2 or another feature that the usual build of Polars needs"
        return f"{path}: {cause}; run: pip install -U 'polars[rtcompat]'"
    if isinstance(error, OSError):
        return f"{path}: {error}"
    if os.environ.get("DUMPVIEW_DEBUG"):
        raise error
    return f"{path}: a bug in dumpview: {error!r}. Set DUMPVIEW_DEBUG=1 to see where, and please report it"


def run_job(job: Job) -> Result:
    """Whatever goes wrong comes back as a message."""
    location = job.location
    path = str(location.archive / location.inside if isinstance(location, Member) else location)
    notices: list[Notice] = []
    value, errors = None, []
    warnings.filterwarnings("error", _OLD_PROCESSOR, RuntimeWarning)  # Polars is imported only inside a job
    try:
        if job.read:
            value = job.use(job.read(_open(location), lambda *notice: notices.append(Notice(*notice))))
        else:
            profile = Profile(Capture(_open(location), job.name), job.iteration)
            notices = profile.capture.notices
            value = job.use(profile)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        errors.append(Message("error", _explain(error, path)))
    messages = [Message(notice.level, f"{notice.path}: {notice.message}") for notice in notices] + errors
    shown = [Message(level, with_path_replaced(text, path, job.shown_path)) for level, text in messages]
    return Result(job.number, shown, value)
