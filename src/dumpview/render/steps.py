"""The report of `steps`: the verdict, the data flow, and then the first broken tile as `diff` shows it."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby

from dumpview.analysis.steps.flow import DataFlow, Line, StepRow
from dumpview.analysis.steps.run import Run
from dumpview.analysis.steps.syntax import parse_rule
from dumpview.messages import SEMICOLON, Text, joined, plural
from dumpview.model.columns import group_rows
from dumpview.model.names import number_list, short_list, short_location
from dumpview.model.verdict import Verdict
from dumpview.output import json_out
from dumpview.output.terminal import Terminal, cell_width
from dumpview.render import diff
from dumpview.render.check import finding_row
from dumpview.render.diff_json import difference_row, pattern_rows

_WIDEST_ALIGNED = 44  # characters of a rule; a longer one gets its own line
_MOST_LINES = 200
_HOLD = Text("A rule can hold and still not be what you meant. Please check each rule.")


def print_json(terminal: Terminal, flow: DataFlow) -> None:
    result = flow.outcome
    document = {
        "verdict": result.verdict.value,
        "complete": result.complete,
        "first": difference_row(result.first),
        "steps": [asdict(row) | {"patterns": pattern_rows(row.patterns)} for row in flow.rows],
        "no_rule": [line.name for line in flow.lines if not line.row],
        "failures": [finding_row(found) for found in result.failures],
        "notes": result.notes,
    }
    json_out.write(terminal, json_out.document(document))


def what_holds(flow: DataFlow) -> Text:
    count, tiles = len(flow.rows), sum(row.tiles for row in flow.rows)
    return plural(count, "1 rule holds in {tiles:,} tiles", "{count:,} rules hold in {tiles:,} tiles", tiles=tiles)


def warnings_of(flow: DataFlow) -> list[Text]:
    return [_HOLD] if flow.outcome.verdict is Verdict.OK and not flow.rows[0].given else []


def print_report(terminal: Terminal, flow: DataFlow) -> None:
    result, rows = flow.outcome, flow.rows
    if result.failures:
        diff.print_failures(terminal, result)
    if not rows:
        return
    diff.print_headline(terminal, result, what_holds(flow), result.not_read)
    kernels = [list(lines) for _, lines in groupby(flow.lines, lambda line: line.run)]
    for lines in kernels:
        if len(kernels) > 1:
            terminal.paragraph(_launches(lines[0].run))
        _print_flow(terminal, lines)
    for warning in warnings_of(flow):
        terminal.paragraph(warning)
    if result.first_wrong:
        terminal.line()
    diff.print_answer(terminal, result, with_flow=False)


def _launches(run: Run) -> Text:
    """Kernels can use the same descs, so a rule holds only for the launches of its own."""
    launches = number_list({one.launch or 0 for one in map(run.rows.shared_of, group_rows(run.launch)[0])})
    return Text("launch {launches} of {source}:", launches=launches, source=run.rows.shared_of(0).source)


def _print_flow(terminal: Terminal, lines: list[Line]) -> None:
    shown = [line for line in lines if line.row and (len(lines) <= _MOST_LINES or line.row.broken)] or lines[
        :_MOST_LINES
    ]
    texts = [_in_names(line, lines) for line in shown if line.row]
    width = max((cells for cells in map(cell_width, texts) if cells <= _WIDEST_ALIGNED), default=0)
    for text, line in zip(texts, (line for line in shown if line.row), strict=True):
        assert line.row is not None
        remark = joined(list(_remarks(line.row, is_named=text != line.row.rule)), SEMICOLON)
        if cell_width(text) > width:
            terminal.paragraph(text, indent=2)
            text = ""
        terminal.paragraph(text + " " * (width - cell_width(text) + 4) + remark, indent=2)
    if (left_out := sum(bool(line.row) for line in lines) - len(texts)) > 0:
        terminal.paragraph(Text("and {count:,} more rules; -f json lists them all", count=left_out), indent=2)
    if others := [_title(line) for line in lines if not line.row]:
        terminal.paragraph(Text("no rule: {names}", names=short_list(others, _WIDEST_ALIGNED)), indent=2)


def _title(line: Line) -> str:
    expression = line.run.rows.shared_of(line.run.tiles_of(line.name)[0]).expression
    return f"{line.name} ({expression})" if expression else line.name


def _in_names(line: Line, lines: list[Line]) -> str:
    """The kernel's variables stand for the descs if each has its own. Then the rule still reads as one."""
    assert line.row is not None
    variables = line.run.variables
    if line.row.given or any(one.name not in variables for one in lines if one.run is line.run and one.row):
        return line.row.rule
    names = {operand.name for operand in parse_rule(line.row.rule).operands} | {line.name}
    return re.sub(
        r"\b\w+\b(?!\()", lambda word: variables.get(word[0], word[0]) if word[0] in names else word[0], line.row.rule
    )


def _remarks(row: StepRow, *, is_named: bool) -> Iterator[str]:
    yield Text("{right:,} of {tiles:,} tiles", right=row.tiles - row.broken, tiles=row.tiles)
    if row.broken and (telling := [one for one in row.patterns if one.name not in diff.OF_PLACE]):
        yield telling[0].message
    if row.not_judged:
        yield Text("{count:,} not checked", count=row.not_judged)
    if row.location:
        yield joined(filter(None, [None if is_named else row.label, short_location(row.location)]))
