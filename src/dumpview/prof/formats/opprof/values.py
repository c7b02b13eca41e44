"""Reading a launch's files, and the values in them, which may be missing or damaged."""

import math
from collections.abc import Callable
from typing import Any

from dumpview.prof.formats.opprof.launch import Launch
from dumpview.prof.formats.packed import CapturePath

Report = Callable[[str, str], None]  # called with a level and a message
_NO_VALUE = ("", "NA", "N/A", "#N/A")
_LARGEST = 1e15


def number(value: Any) -> float | None:
    """None for the profiler's ways to write no value. A ValueError for what no time, count or share can be."""
    if value is None or str(value).strip().upper() in _NO_VALUE:
        return None
    try:
        parsed = float(str(value))
    except ValueError:
        parsed = math.nan
    if not 0 <= parsed < _LARGEST:
        raise ValueError(f"{str(value)[:40]!r} is no time, count or share")
    return parsed


def whole(value: float | None) -> int | None:
    return None if value is None else int(value)


def address(text: str) -> int:
    """Hexadecimal in older releases, and decimal in newer ones."""
    try:
        return int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        raise ValueError(f"{text[:40]!r} is no address") from None


class Reading:
    """A launch while its files are read."""

    def __init__(self, launch: Launch, report: Report) -> None:
        self.launch, self.report = launch, report

    def problem(self, path: CapturePath, text: str) -> None:
        self.launch.damaged = True
        self.report("problem", f"{path}: {text}")

    def read(self, path: CapturePath) -> bytes | None:
        self.launch.files.append(str(path))
        try:
            data = path.read_bytes()
        except OSError as error:
            self.problem(path, error.strerror or str(error))
            return None
        if not data:
            self.problem(path, "it is empty")
        return data or None


MALFORMED = (ValueError, LookupError, TypeError, AttributeError)  # what walking a document of another shape raises


def why_malformed(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the key {error} is missing"
    return str(error) if isinstance(error, ValueError) else "it is not laid out as the profiler writes it"
