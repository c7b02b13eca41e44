"""What msPTI's results mean. The recorder adds two of its own, and gives an errno as a negative number."""

import os
from collections.abc import Mapping

from dumpview.model.errors import RecordingError
from dumpview.pti.formats.schemas import KINDS

_INVALID, _ALREADY_SUBSCRIBED, _NOT_PRELOADED, _MISSING_FUNCTION = 1, 2, 6, 1000
_CAUSES = {
    _INVALID: "invalid parameter",
    4: "the device is offline",
    5: "no external id was pushed",
    _NOT_PRELOADED: "libmspti.so is not in LD_PRELOAD",
}


def check(call: str, result: int) -> None:
    if result == _ALREADY_SUBSCRIBED:
        raise RecordingError("another profiler has subscribed to msPTI, which takes only one; switch that one off")
    if result == _MISSING_FUNCTION:
        raise RecordingError(f"this version of msPTI has no {call}")
    if result < 0:
        raise RecordingError(f"the recorder cannot start a thread ({os.strerror(-result)})")
    if result:
        raise RecordingError(f"{call} failed with result {result} ({_CAUSES.get(result, 'an internal error')})")


def why_refused(result: int) -> str:
    known = {_INVALID: "this version of msPTI lacks them", _NOT_PRELOADED: _CAUSES[_NOT_PRELOADED]}
    return known.get(result, f"msPTI refused with result {result}")


def refusals(results: Mapping[int, int]) -> list[str]:
    """In words, from the result of enabling each kind."""
    causes: dict[str, list[str]] = {}
    for kind, result in results.items():
        if result:
            causes.setdefault(why_refused(result), []).append(KINDS[kind].name)
    return [f"{', '.join(names)} records cannot be recorded: {cause}" for cause, names in causes.items()]
