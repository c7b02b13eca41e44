"""One `host/` or `device_N/` folder: its metadata, its clock, its streams and its dictionaries."""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dumpview.io.layout import Layout
from dumpview.io.text import decode_file
from dumpview.model.columns import Ints, ints
from dumpview.model.dtypes import Array
from dumpview.model.names import counted
from dumpview.prof.formats.codes import CHIPS, Chip
from dumpview.prof.formats.notices import FileReport
from dumpview.prof.formats.packed import CapturePath
from dumpview.prof.formats.slices import Slice, text_lines, whole_records

_FARTHEST = 1 << 60  # ns from the start; a garbled stamp must not overflow


def _bounded(ns: Any) -> Any:
    return np.clip(ns, -_FARTHEST, _FARTHEST)


@dataclass(frozen=True, kw_only=True)
class Clock:
    wall: int  # the epoch time at which the host's monotonic clock read 0
    start: int  # that clock, at the instant when the counters below were read
    host_counter: int
    host_mhz: float | None  # None where host stamps are monotonic ns already
    device_counter: int
    device_mhz: float
    device_start: int  # the device's own monotonic clock

    def monotonic(self, ns: Any) -> Ints:
        return ints(self.wall + _bounded(ints(ns)))

    def host(self, stamps: Any) -> Ints:
        if not self.host_mhz:
            return self.monotonic(stamps)
        elapsed = np.floor((ints(stamps) - self.host_counter) * 1000.0 / self.host_mhz)
        return self.monotonic(self.start + ints(_bounded(elapsed)))

    def unrounded(self, counters: Any) -> Array:
        """A device counter on the host's monotonic clock, summed in doubles as the vendor does."""
        return _bounded(self.start + (ints(counters) - self.device_counter) / self.device_mhz * 1000)

    def device(self, counters: Any) -> Ints:
        return self.monotonic(self.unrounded(counters))

    def device_monotonic(self, ns: Any) -> Ints:
        return self.monotonic(self.start + ints(ns) - self.device_start)

    def since_start(self, us: Any) -> Ints:
        return self.monotonic(self.start + ints(us) * 1000)


T = TypeVar("T")
PREFIXES = ("unaging", "aging", "")
_SLICE = re.compile(r"(?:(?P<prefix>unaging|aging)\.)?(?P<kind>.+?)(?:\.[0-9]+)?\.slice_(?P<number>[0-9]{1,9})")
_NO_DATA = (".done", ".complete")


def integer(text: Any) -> int:
    """Refuses what no counter holds, as NumPy and SQLite would."""
    if not 0 <= (number := int(text)) < 1 << 62:
        raise ValueError(text)
    return number


class Settings(dict[str, Any]):
    """Metadata, in which a number may be a string, and anything may be missing."""

    def integer(self, key: str, default: int = 0) -> int:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            return integer(self[key])
        return default

    def rate(self, key: str) -> float | None:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            return number if 1e-6 < (number := float(self[key])) < math.inf else None
        return None

    def text(self, key: str) -> str:
        return "" if self.get(key) is None else str(self[key]).encode(errors="replace").decode()

    def each(self, key: str) -> list["Settings"]:
        entries = self[key] if isinstance(self.get(key), list) else []
        return [Settings(entry) for entry in entries if isinstance(entry, dict)] or [Settings()]


class _SliceFile(NamedTuple):
    number: int
    path: CapturePath


class Folder:
    clock: Clock
    begin: int
    end: int | None

    def __init__(self, path: CapturePath, device: int | None, report: FileReport) -> None:
        self.path, self.device, self.report = path, device, report
        self._listed: dict[tuple[str, str], list[_SliceFile]] = defaultdict(list)
        self._unread: set[str] = set()
        self._checked: dict[tuple[str, str], list[Slice]] = {}
        for file in self._data_files():
            match = _SLICE.fullmatch(file.name)
            self._unread.add(match["kind"] if match else file.name)
            if match:
                self._listed[match["prefix"] or "", match["kind"]].append(_SliceFile(int(match["number"]), file))
        self.info = self._settings("info.json", "the chip and its clock rates are unknown")
        self.sample = self._settings("sample.json", "the profiling level and the PMU events are unknown")
        self.hardware = self.info.each("DeviceInfo")[0]
        self.chip = CHIPS.get(self.info.integer("platform_version"), Chip("UNKNOWN", ""))

    def _data_files(self) -> list[CapturePath]:
        try:
            return [file for file in (self.path / "data").iterdir() if not file.name.endswith(_NO_DATA)]
        except OSError as error:
            self.report("problem", self.path / "data", str(error.strerror))
            return []

    def _bytes(self, path: CapturePath, loss: str) -> bytes | None:
        try:
            if path.is_file():
                return path.read_bytes()
            self.report("problem", path, f"it is missing, so {loss}")
        except OSError as error:
            self.report("problem", path, f"{error.strerror}, so {loss}")
        return None

    def _settings(self, name: str, loss: str, *needed: str) -> Settings:
        path = self.path / (name if self.device is None else f"{name}.{self.device}")
        path = self.path / name if name == "sample.json" else path
        if (data := self._bytes(path, loss)) is None:
            return Settings()
        try:
            text = decode_file(data)
            found = Settings(re.findall(r"(\w+)\s*:\s*(\S+)", text) if name.endswith(".log") else json.loads(text))
            if not (lacking := [key for key in needed if found.integer(key, -1) < 0]):
                return found
            self.report("problem", path, f"it has no number for {lacking[0]}, so {loss}")
        except (ValueError, TypeError, RecursionError) as error:
            self.report("problem", path, f"it is no JSON object ({error}), so {loss}")
        return Settings()

    def set_clock(self) -> bool:
        """False if the folder's stamps cannot be turned into times."""
        loss = "the data of this folder cannot be placed in time, and is left out"
        clocks = ("clock_monotonic_raw", "cntvct")
        start = self._settings("start_info", loss, "collectionTimeBegin", "clockMonotonicRaw")
        host = self._settings("host_start.log", loss, *clocks)
        device = Settings() if self.device is None else self._settings("dev_start.log", loss, *clocks)
        end = self._settings("end_info", "the run was probably killed, and its last records lost", "collectionTimeEnd")
        host_mhz, device_mhz = self.info.each("CPU")[0].rate("Frequency"), self.hardware.rate("hwts_frequency")
        if self.info and self.device is not None and not device_mhz:
            self.report("problem", self.path, f"its info.json has no hwts_frequency, so {loss}")
        if not (self.info and start and host and (self.device is None or (device and device_mhz))):
            return False
        self.begin = start.integer("collectionTimeBegin") * 1000 % (1 << 62)
        self.end = end.integer("collectionTimeEnd") * 1000 % (1 << 62) if end else None
        read_delay = int(host.integer("cntvct_diff") * 1000 / (host_mhz or 1000))
        self.clock = Clock(
            wall=self.begin - start.integer("clockMonotonicRaw"),
            start=(host.integer("clock_monotonic_raw") + read_delay) % (1 << 62),
            host_counter=host.integer("cntvct"),
            host_mhz=host_mhz,
            device_counter=device.integer("cntvct"),
            device_mhz=device_mhz or 1,
            device_start=device.integer("clock_monotonic_raw"),
        )
        return True

    def has(self, kind: str) -> bool:
        return any((prefix, kind) in self._listed for prefix in PREFIXES)

    @property
    def skipped(self) -> list[str]:
        return sorted(self._unread)

    def _readable_size(self, path: CapturePath) -> int | None:
        cause = "it is missing"
        try:
            if path.is_file():
                with path.open("rb") as file:
                    return file.seek(0, os.SEEK_END)
        except OSError as error:
            cause = str(error.strerror)
        self.report("problem", path, f"{cause}, so its records are lost")
        return None

    def _check_slices(self, listed: list[_SliceFile]) -> list[Slice]:
        """Those that can be read."""
        found = [(number, path, self._readable_size(path)) for number, path in listed]
        if listed and listed[0].number:
            self.report("warning", listed[0].path, "the slices before it are gone, as when storage is capped")
        for (before, _), (number, path) in pairwise(listed):
            if number > before + 1:
                self.report("problem", path, f"{counted(number - before - 1, 'slice')} missing before it")
        slices = [Slice(number, path, size) for number, path, size in found if size is not None]
        shortfalls = [_closed_size(part.path) - part.size for part in slices]
        level = "problem" if sum(shortfalls) > 0 else "warning"  # else the stream may only have been split anew
        for part, lost in zip(slices, shortfalls, strict=True):
            if lost > 0:
                self.report(level, part.path, f"it is {counted(lost, 'byte')} shorter than its .done file says")
        return slices

    def _slices_of(self, prefix: str, kind: str) -> list[Slice]:
        """Their sizes are taken once, so that every reading gives the same records even if a file grows."""
        self._unread.discard(kind)
        if (prefix, kind) not in self._checked:
            self._checked[prefix, kind] = self._check_slices(sorted(self._listed.get((prefix, kind), [])))
        return self._checked[prefix, kind]

    def pieces(self, kind: str, layout: Layout, prefixes: tuple[str, ...] = PREFIXES) -> Iterator[Array]:
        """A stream's whole records in order, a few MiB at a time. Without any, there is one empty piece.

        A stream with several kinds of record can be asked for again, with another layout of the same size.
        """
        is_empty = True
        for prefix in prefixes:
            for piece in whole_records(self._slices_of(prefix, kind), layout, self.report):
                is_empty = False
                yield piece
        if is_empty:
            yield np.empty(0, layout.dtype)

    def records(self, kind: str, layout: Layout, prefixes: tuple[str, ...] = PREFIXES) -> Array:
        """All at once, for a stream that is small."""
        opaque = np.dtype(f"V{layout.size}")  # NumPy would drop the gaps of a structured type when it joins arrays
        return np.concatenate([piece.view(opaque) for piece in self.pieces(kind, layout, prefixes)]).view(layout.dtype)

    def lines(self, kind: str, parse: Callable[[str], T | None]) -> Iterator[T]:
        """What `parse` makes of each line. It gives None for a title, and fails on a damaged line."""
        for prefix in PREFIXES:
            slices, first_bad, bad_count = self._slices_of(prefix, kind), 0, 0
            for number, line in enumerate(text_lines(slices, self.report), 1):
                try:
                    item = parse(line.rstrip("\r")) if line.strip() else None
                except (ValueError, LookupError):
                    item, first_bad, bad_count = None, first_bad or number, bad_count + 1
                if item is not None:
                    yield item
            if bad_count:
                lost = counted(bad_count, "line")
                self.report("problem", slices[0].path, f"line {first_bad}: unreadable; {lost} left out")


def _closed_size(path: CapturePath) -> int:
    done = path.with_name(f"{path.name}.done")
    with suppress(OSError):
        if done.is_file() and (match := re.search(rb"filesize:\s*([0-9]{1,18})", done.read_bytes())):
            return int(match[1])
    return 0


def _entry(line: str) -> tuple[str, str]:
    key, name = line.split(":", 1)
    return key.strip(), name


class Names:
    """What a dictionary lacks is printed as its number."""

    def __init__(self, host: Folder | None) -> None:
        self.unknown: dict[str, set[str]] = {"hash_dic": set(), "type_info_dic": set()}
        self._known = {name: dict(host.lines(f"additional.{name}", _entry)) if host else {} for name in self.unknown}

    def _look_up(self, dictionary: str, key: str, number: int) -> str:
        if (name := self._known[dictionary].get(key)) is None:
            self.unknown[dictionary].add(key)
        return str(number) if name is None else name

    def of_hash(self, number: int) -> str:
        return self._look_up("hash_dic", str(number), number) if number else ""

    def of_type(self, level: int, number: int) -> str:
        return self._look_up("type_info_dic", f"{level}_{number}", number)
