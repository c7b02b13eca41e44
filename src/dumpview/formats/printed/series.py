"""Gather the values in a core's lines into series, each of which becomes one tensor."""

from dataclasses import dataclass, field

from dumpview.formats.printed.lines import Line
from dumpview.formats.printed.syntax import Element, bare_numbers, elements_in, lists_in
from dumpview.model.records import CoreLaunch


@dataclass(slots=True)
class Series:
    name: str
    first: Line
    last: Line
    words: list[str] = field(default_factory=list)
    indices: list[tuple[int, ...]] = field(default_factory=list)  # none for `name: 1 2 3`

    def goes_on_with(self, indices: tuple[int, ...]) -> bool:
        return len(indices) == len(self.indices[-1]) and indices > self.indices[-1]


class SeriesFinder:
    def __init__(self) -> None:
        self.mangled: list[Line] = []  # those with an unsupported specifier, whose values cannot be trusted
        self._series: list[Series] = []
        self._indexed: dict[tuple[CoreLaunch, str], Series] = {}  # the latest of each name
        self._previous: dict[CoreLaunch, Series] = {}  # what the core's last line ended with

    def add(self, line: Line) -> None:
        previous = self._previous.pop(line.core_launch, None)
        if line.specifiers:
            self.mangled.append(line)
            return
        text = "".join(line.pieces)
        if previous and not previous.indices and (words := bare_numbers(text)):
            previous.words += words
            previous.last = line
            self._previous[line.core_launch] = previous
            return
        for element in elements_in(text):
            if name := element.name or (previous and previous.name):
                self._add_element(name, element, line)
        for name, words in lists_in(text):
            self._series.append(Series(name, line, line, words))
            self._previous[line.core_launch] = self._series[-1]

    def found(self) -> list[Series]:
        """`count: 5` is no tensor, unless that name has several values elsewhere, as when a tail core has only one."""
        listed = {series.name for series in self._series if not series.indices and len(series.words) > 1}
        return [series for series in self._series if series.indices or (series.words and series.name in listed)]

    def _add_element(self, name: str, element: Element, line: Line) -> None:
        series = self._indexed.get((line.core_launch, name))
        if not series or not series.goes_on_with(element.indices):
            series = self._indexed[line.core_launch, name] = Series(name, line, line)
            self._series.append(series)
        series.words.append(element.word)
        series.indices.append(element.indices)
        series.last = line
        self._previous[line.core_launch] = series
