"""Hold the recorded bytes, the large ones in temporary files, and keep them within the budget."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import count
from weakref import WeakValueDictionary

from dumpview.model.steps import Step

Shape = tuple[int, ...]
_WORTH_A_FILE = 1 << 17  # bytes. Below this, opening a file takes longer than writing it.
_READ_AT_ONCE = 1 << 20
_SAMPLED_BYTES = 4093  # few enough to cost nothing, and a prime, so that they come from all columns


class Spilled:
    """Bytes in a file, which is deleted when no step needs it any more."""

    def __init__(self, path: str, data: memoryview) -> None:
        self._path, self._size, self._process = path, len(data), os.getpid()
        with open(path, "wb") as file:
            file.write(data)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[bytes]:
        with open(self._path, "rb") as file:
            while block := file.read(_READ_AT_ONCE):
                yield block

    def equals(self, data: memoryview) -> bool:
        return all(block.startswith(data[at : at + len(block)]) for at, block in zip(count(0, _READ_AT_ONCE), self))

    def __del__(self) -> None:
        with suppress(Exception):  # also while Python shuts down
            if os.getpid() == self._process:
                os.unlink(self._path)


Piece = bytes | Spilled


class Series:
    """The values that one expression has had, one after the other."""

    def __init__(self, step: Step, data_type: str) -> None:
        self.step, self.data_type = step, data_type
        self.shapes: list[tuple[Shape, int]] = []  # each with the number of consecutive values that have it
        self.files: list[Spilled] = []
        self.tail = bytearray()  # what follows the files
        self.size = 0
        self.changed_at = step.order
        self.constant: tuple[Shape, Piece] | None = None  # while all values are equal, only the first is held
        self.repeats = 0
        self.left_out = False

    def blocks(self) -> Iterator[bytes]:
        for file in self.files:
            yield from file
        yield bytes(self.tail)

    def identity(self) -> Hashable:
        """Series with the same identity are written once."""
        shapes = tuple((tuple(n for n in shape if n != 1), times) for shape, times in self.shapes)
        return self.data_type, shapes, tuple(self.files), bytes(self.tail)

    def leave_out(self) -> None:
        """A part of a series would make right tiles look wrong, so all of it goes."""
        self.files, self.tail, self.size, self.constant, self.left_out = [], bytearray(), 0, None, True


class Store:
    def __init__(self, folder: str, budget: int) -> None:
        self.series: dict[Hashable, Series] = {}
        self.budget = budget
        self._folder = folder
        self._used = 0  # between two calls of `make_room`, equal series count twice
        self._numbers = count()
        self._by_sample: WeakValueDictionary[Hashable, Spilled] = WeakValueDictionary()

    def piece(self, data: memoryview) -> Piece:
        """Return a copy that stays as it is."""
        return bytes(data) if len(data) < _WORTH_A_FILE else self._spilled(data)

    def _spilled(self, data: memoryview) -> Spilled:
        sample = len(data), hash(bytes(data[:: len(data) // _SAMPLED_BYTES | 1]))
        file = self._by_sample.get(sample)
        if file is None or not file.equals(data):
            file = self._by_sample[sample] = Spilled(os.path.join(self._folder, str(next(self._numbers))), data)
        return file

    def add(self, series: Series, shape: Shape, piece: Piece, times: int = 1) -> None:
        """Append `times` values of this shape, whose bytes together are the piece."""
        if not series.shapes and times == 1:
            series.constant = shape, piece
        elif series.constant == (shape, piece):
            series.repeats += 1
            return
        elif first := series.constant:
            series.constant = None
            for _ in range(series.repeats):
                self._append(series, *first, 1)
        self._append(series, shape, piece, times)

    def _append(self, series: Series, shape: Shape, piece: Piece, times: int) -> None:
        if series.left_out or series.size + len(piece) > self.budget:
            series.leave_out()
            return
        if series.shapes and series.shapes[-1][0] == shape:
            times += series.shapes.pop()[1]
        series.shapes.append((shape, times))
        if isinstance(piece, bytes):
            series.tail += piece
        if series.tail and (isinstance(piece, Spilled) or len(series.tail) >= _WORTH_A_FILE):
            series.files.append(self._spilled(memoryview(series.tail)))
            series.tail = bytearray()
        if isinstance(piece, Spilled):
            series.files.append(piece)
        series.size += len(piece)
        self._used += len(piece)
        if self._used > self.budget:
            self.make_room()

    def make_room(self) -> None:
        """Leave out the steps whose size times their age is largest, until the others fit."""
        equal = defaultdict(list)
        for series in sorted(self.series.values(), key=lambda series: -series.changed_at):
            if series.size:
                equal[series.identity()].append(series)
        groups = list(equal.values())
        self._used = sum(group[0].size for group in groups)
        # A stack that still grows is always new, so it counts as one step older. The newest single array stays.
        ages = [age + (group[0].constant is None) for age, group in enumerate(groups)]
        for _, group in sorted(zip(ages, groups, strict=True), key=lambda aged: -aged[0] * aged[1][0].size):
            if self._used <= self.budget:
                break
            self._used -= group[0].size
            for series in group:
                series.leave_out()
