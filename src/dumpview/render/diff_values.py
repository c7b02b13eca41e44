"""Single values in the report of `diff`: the window around the first error, and the list of the largest."""

from collections.abc import Sequence
from typing import NamedTuple

from dumpview.analysis.diff.outcome import Judged
from dumpview.analysis.diff.patterns.earlier import step_name
from dumpview.analysis.diff.worst import LargeError, Pair, Window
from dumpview.messages import Text, joined, plural, translated
from dumpview.output.quantities import short_number
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal, cell_width

_WRONG, _HOLE = "*", "--"
_USUAL_COLUMNS = 80
_DIGITS = range(4, 18)
_WORST_COLUMNS = (
    Column(Text("source"), least=10, optional=True),
    Column("launch", right=True, optional=True),
    Column(Text("core"), optional=True),
    Column("desc", right=True, optional=True),
    Column(Text("label"), least=8, optional=True),
    Column(Text("loop"), right=True, optional=True),
    Column(Text("index"), right=True),
    Column(Text("in golden"), optional=True, spare=1),
    Column(Text("actual"), right=True),
    Column(Text("expected"), right=True),
    Column(Text("abs error"), right=True, spare=2),
    Column(Text("rel error"), right=True, spare=3),
)


class _Part(NamedTuple):
    text: str  # ends in a mark or a space
    style: str = ""


def _number(value: float | None, digits: int) -> str:
    if value is None:
        return _HOLE
    return short_number(int(value) if isinstance(value, bool) else value, digits)


def _digits_to_tell_apart(pairs: Sequence[Pair | LargeError]) -> int:
    for digits in _DIGITS:
        if all(_number(pair.actual, digits) != _number(pair.expected, digits) for pair in pairs):
            return digits
    return _DIGITS[0]


def print_window(terminal: Terminal, judged: Judged, window: Window) -> None:
    digits = _digits_to_tell_apart([pair for row in window.pairs for pair in row if pair.wrong])
    shown = list(range(len(window.pairs[0])))
    centre = window.columns.index(window.first[-1]) if window.columns else 0
    room = terminal.size.columns or _USUAL_COLUMNS
    lines = _window_lines(window, shown, digits)
    while len(shown) > 1 and max(sum(cell_width(part.text) for part in line) for line in lines) > room:
        shown.remove(max(shown, key=lambda column: abs(column - centre)))
        lines = _window_lines(window, shown, digits)
    legend = [Text("{mark} is wrong", mark=_WRONG)]
    if any(row[column].actual is None for row in window.pairs for column in shown):
        legend.append(Text("{mark} was not compared", mark=_HOLE))
    whole = step_name(judged.golden.key or None, None) if judged.golden else Text("that tensor")
    template = "Around {place} of {whole} ({legend}):"
    terminal.paragraph(Text(template, place=list(window.first), whole=whole, legend=joined(legend)))
    for line in lines:
        terminal.line("".join(terminal.styled(*part) for part in line).rstrip())


def _window_lines(window: Window, shown: list[int], digits: int) -> list[list[_Part]]:
    names = [_Part(f"{name} ", "dim") for name in window.rows]
    actual = [[_actual_text(row[column], digits) for row in window.pairs] for column in shown]
    expected = [[_Part(f"{_number(row[column].expected, digits)} ") for row in window.pairs] for column in shown]
    sides = [translated(Text("actual")), translated(Text("expected"))]
    heads = [str(window.columns[column]) for column in shown] * 2 if window.columns else sides
    columns = [_aligned([_Part(""), *names])]
    columns += [
        _aligned([_Part(f"{head} ", "dim"), *texts]) for head, texts in zip(heads, actual + expected, strict=True)
    ]
    if not window.columns:
        return [[_Part(" "), *line] for line in zip(*columns, strict=True)]
    middle = 1 + len(shown)
    left = sum(len(column[0].text) for column in columns[1:middle])
    spare = left - cell_width(f" {sides[0]}")
    gap = _Part(" " * -spare + " |", "dim")
    titles = [
        _Part(" " * (1 + len(columns[0][0].text))),
        _Part(f" {sides[0]}" + " " * spare),
        _Part(" |", "dim"),
        _Part(f" {sides[1]}"),
    ]
    return [titles, *([_Part(" "), *line[:middle], gap, *line[middle:]] for line in zip(*columns, strict=True))]


def _actual_text(pair: Pair, digits: int) -> _Part:
    number = _number(pair.actual, digits)
    return _Part(number + _WRONG, "bold red") if pair.wrong else _Part(f"{number} ")


def _aligned(column: list[_Part]) -> list[_Part]:
    width = 1 + max(cell_width(cell.text) for cell in column)
    return [cell._replace(text=" " * (width - cell_width(cell.text)) + cell.text) for cell in column]


def print_largest(terminal: Terminal, errors: list[LargeError], *, sources: bool) -> None:
    if not errors:
        terminal.line(Text("No compared value differs, so there is no largest error."))
        return
    if errors[0].wrong:
        terminal.line(plural(len(errors), "The largest error:", "The {count:,} largest errors:"))
    else:
        title = plural(len(errors), "The largest difference", "The {count:,} largest differences")
        terminal.line(Text("{title}, within the tolerance:", title=title))
    launches = any(error.launch for error in errors)
    print_table(terminal, _WORST_COLUMNS, (_cells(error, sources=sources, launches=launches) for error in errors))


def _cells(error: LargeError, *, sources: bool, launches: bool) -> list[Cell]:
    digits = _digits_to_tell_apart([error])
    in_golden = error.golden_coordinates or (error.golden_index,)
    return [
        error.source if sources else "",
        str(error.launch or 0) if launches else "",
        error.core or "",
        "" if error.desc is None else str(error.desc),
        error.label or "",
        str(error.loop) if error.desc is not None or error.loop else "",
        str(error.index),
        "" if error.golden_index is None else str(list(in_golden)),
        (_number(error.actual, digits), "bold red" if error.wrong else ""),
        _number(error.expected, digits),
        short_number(error.abs_error, 3),
        short_number(error.rel_error, 3),
    ]
