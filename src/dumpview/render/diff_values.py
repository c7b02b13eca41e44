"""Single values in the report of `diff`: the window around the first error, and the list of the largest."""

from collections.abc import Sequence
from typing import NamedTuple

from dumpview.analysis.diff.outcome import Judged
from dumpview.analysis.diff.worst import LargeError, Pair, Window
from dumpview.model.names import counted
from dumpview.output.quantities import short_number
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal

_WRONG, _HOLE = "*", "--"
_USUAL_COLUMNS = 80
_DIGITS = range(4, 18)
_WORST_COLUMNS = (
    Column("source", least=10, optional=True),
    Column("launch", right=True, optional=True),
    Column("core", optional=True),
    Column("desc", right=True, optional=True),
    Column("label", least=8, optional=True),
    Column("loop", right=True, optional=True),
    Column("index", right=True),
    Column("in golden", optional=True, spare=1),
    Column("actual", right=True),
    Column("expected", right=True),
    Column("abs error", right=True, spare=2),
    Column("rel error", right=True, spare=3),
)


class _Text(NamedTuple):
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
    while len(shown) > 1 and max(sum(len(part.text) for part in line) for line in lines) > room:
        shown.remove(max(shown, key=lambda column: abs(column - centre)))
        lines = _window_lines(window, shown, digits)
    legend = f"{_WRONG} is wrong"
    if any(row[column].actual is None for row in window.pairs for column in shown):
        legend += f", {_HOLE} was not compared"
    terminal.paragraph(f"Around {list(window.first)} of {_whole_name(judged)} ({legend}):")
    for line in lines:
        terminal.line("".join(terminal.styled(*part) for part in line).rstrip())


def _whole_name(judged: Judged) -> str:
    if not judged.golden:
        return "that tensor"
    return f"the golden {judged.golden.key}" if judged.golden.key else "the golden"


def _window_lines(window: Window, shown: list[int], digits: int) -> list[list[_Text]]:
    names = [_Text(f"{name} ", "dim") for name in window.rows]
    actual = [[_actual_text(row[column], digits) for row in window.pairs] for column in shown]
    expected = [[_Text(f"{_number(row[column].expected, digits)} ") for row in window.pairs] for column in shown]
    heads = [str(window.columns[column]) for column in shown] * 2 if window.columns else ["actual", "expected"]
    columns = [_aligned([_Text(""), *names])]
    columns += [
        _aligned([_Text(f"{head} ", "dim"), *texts]) for head, texts in zip(heads, actual + expected, strict=True)
    ]
    if not window.columns:
        return [[_Text(" "), *line] for line in zip(*columns, strict=True)]
    middle = 1 + len(shown)
    left = sum(len(column[0].text) for column in columns[1:middle])
    gap = _Text(" " * max(len(" actual") - left, 0) + " |", "dim")
    titles = [
        _Text(" " * (1 + len(columns[0][0].text))),
        _Text(" actual".ljust(left)),
        _Text(" |", "dim"),
        _Text(" expected"),
    ]
    return [titles, *([_Text(" "), *line[:middle], gap, *line[middle:]] for line in zip(*columns, strict=True))]


def _actual_text(pair: Pair, digits: int) -> _Text:
    number = _number(pair.actual, digits)
    return _Text(number + _WRONG, "bold red") if pair.wrong else _Text(f"{number} ")


def _aligned(column: list[_Text]) -> list[_Text]:
    width = 1 + max(len(cell.text) for cell in column)
    return [cell._replace(text=cell.text.rjust(width)) for cell in column]


def print_largest(terminal: Terminal, errors: list[LargeError], *, sources: bool) -> None:
    if not errors:
        terminal.line("No compared value differs, so there is no largest error.")
        return
    what = "error" if errors[0].wrong else "difference"
    title = f"The largest {what}" if len(errors) == 1 else f"The {counted(len(errors), f'largest {what}')}"
    terminal.line(f"{title}:" if errors[0].wrong else f"{title}, within the tolerance:")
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
