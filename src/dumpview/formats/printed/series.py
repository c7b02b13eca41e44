"""Join each core's printf calls into lines, and gather their values into series, each of which becomes one tensor.

A call is known by its number among all messages of the input.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dumpview.formats.log.printf_text import MAY_BE_HOSTS
from dumpview.formats.printed.syntax import layout_of
from dumpview.model.batch import MessageRows
from dumpview.model.records import CoreLaunch, Message
from dumpview.model.specifiers import CALL_PREFIX, unsupported_in

Line = tuple[int, int]  # its first call and its last


@dataclass(slots=True)
class Series:
    name: str
    core_launch: CoreLaunch
    first_line: Line
    last_call: int
    words: list[str]
    indices: list[tuple[int, ...]] | None = None  # None for `name: 1 2 3`


@dataclass(slots=True)
class _Core:
    launch: CoreLaunch
    previous: Series | None = None  # what its last line ended with
    indexed: dict[str, Series] = field(default_factory=dict)  # the latest of each name


@dataclass(slots=True)
class _Thread:
    """A core or one of its SIMT threads, with the line that it has begun."""

    core: _Core
    line: Line = (0, 0)
    pieces: list[str] = field(default_factory=list)
    specifiers: list[str] = field(default_factory=list)  # the unsupported ones

    def append(self, text: str, call: int, specifiers: list[str]) -> None:
        self.line = self.line[0] if self.pieces else call, call
        self.specifiers += specifiers
        # Two calls never print one number or one word, so a tab keeps theirs apart.
        if self.pieces and text and (self.pieces[-1][-1].isdigit() or text[0].isalpha()):
            self.pieces.append("\t")
        self.pieces.append(text)


class SeriesFinder:
    def __init__(self, batches: Iterable[MessageRows]) -> None:
        # The lines with unsupported specifiers, whose values cannot be trusted.
        self.mangled: list[tuple[Line, list[str]]] = []
        self._series: list[Series] = []
        self._cores: dict[CoreLaunch, _Core] = {}
        self._threads: dict[object, _Thread] = {}
        call = 0
        for messages in batches:
            threads = list(map(self._thread_of, messages.shared_fields))
            for index, text in zip(messages.shared_index.tolist(), messages.texts, strict=True):
                if thread := threads[index]:
                    self._add_call(thread, text, call)
                call += 1
        for thread in sorted(self._threads.values(), key=lambda thread: thread.line):
            if thread.pieces:
                self._end_line(thread)

    def found(self) -> list[Series]:
        """`count: 5` is no tensor, unless that name has several values elsewhere, as when a tail core has only one."""
        listed = {series.name for series in self._series if not series.indices and len(series.words) > 1}
        return [series for series in self._series if series.indices or (series.words and series.name in listed)]

    def _thread_of(self, shared: Message) -> _Thread | None:
        if shared.type != "print" or shared.details == MAY_BE_HOSTS:
            return None
        core = self._cores.setdefault(shared._core_launch, _Core(shared._core_launch))
        return self._threads.setdefault((core.launch, shared.block, shared.thread), _Thread(core))

    def _add_call(self, thread: _Thread, text: str, call: int) -> None:
        specifiers = unsupported_in(text)
        if prefix := CALL_PREFIX.match(text):
            text = text[prefix.end() :]
            if specifiers and not text.endswith("\n"):  # the newline was dropped with the rest of the message
                text += "\n"
        *finished, rest = text.split("\n")
        for part in finished:
            if thread.pieces or specifiers:
                thread.append(part, call, specifiers)
                self._end_line(thread)
            else:
                self._add_line(thread.core, part, (call, call))
        if rest:
            thread.append(rest, call, specifiers)

    def _end_line(self, thread: _Thread) -> None:
        if thread.specifiers:
            self.mangled.append((thread.line, thread.specifiers))
            thread.specifiers, thread.core.previous = [], None
        else:
            self._add_line(thread.core, "".join(thread.pieces), thread.line)
        thread.pieces.clear()

    def _add_line(self, core: _Core, text: str, line: Line) -> None:
        bare_numbers, elements, lists = layout_of(text)
        previous = core.previous
        if bare_numbers and previous and not previous.indices:
            previous.words += _words_in(text[bare_numbers])
            previous.last_call = line[1]
            return
        core.previous = None
        for own_name, indices, word in elements:
            if name := text[own_name] if own_name else previous and previous.name:
                self._add_element(core, name, tuple([int(text[index]) for index in indices]), text[word], line)
        for own_name, values in lists:
            core.previous = Series(text[own_name], core.launch, line, line[1], _words_in(text[values]))
            self._series.append(core.previous)

    def _add_element(self, core: _Core, name: str, indices: tuple[int, ...], word: str, line: Line) -> None:
        series = core.indexed.get(name)
        if series and series.indices and len(indices) == len(series.indices[-1]) and indices > series.indices[-1]:
            series.words.append(word)
            series.indices.append(indices)
            series.last_call = line[1]
        else:
            series = core.indexed[name] = Series(name, core.launch, line, line[1], [word], [indices])
            self._series.append(series)
        core.previous = series


def _words_in(numbers: str) -> list[str]:
    return numbers.replace(",", " ").split()
