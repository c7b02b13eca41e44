"""`report`: what `diff` and `check` say of one input, with its values, messages and time stamps."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from dumpview.analysis.report.contents import Contents
from dumpview.analysis.timeline import Timeline
from dumpview.api.check import check_dump
from dumpview.api.diff_options import DiffOptions
from dumpview.api.diffing import diff
from dumpview.api.source import Listener, Reading, Replay, Source
from dumpview.api.stepping import GivenRules, data_flow
from dumpview.io.paths import File
from dumpview.io.writing import OutputError, new_file
from dumpview.messages import COLON, Text, joined
from dumpview.model.errors import DamagedInputError, InputError, OptionError
from dumpview.model.records import Notice
from dumpview.model.version import VERSION
from dumpview.render.report.data import report_data
from dumpview.render.report.page import page_of
from dumpview.tensors.collect import collect_tensors, dump_order
from dumpview.tensors.shapes import parse_layout, parse_shape
from dumpview.tensors.view import View

_IN_MEMORY = Text("arrays in memory")
_NEED_NO_COMPARISON = ("may_map", "filters", "shape", "layout", "force", "allow", "strict")


@dataclass(frozen=True, kw_only=True)
class Request:
    """`others` and `in_memory` are as for `diff`."""

    source: Source
    others: Sequence[Any]
    options: DiffOptions
    in_memory: Any = None
    rules: GivenRules = None  # with these, even an empty list, the dump is judged by `steps`
    full: bool = False


@dataclass(frozen=True, kw_only=True)
class Written:
    verdict: str
    damaged: bool
    reduced: bool  # to keep within the budget


def write_report(request: Request, output: str | os.PathLike[str], listener: Listener) -> Written:
    _refuse_to_replace_an_input(request, output)
    with new_file(Path(output), request.options.force) as path:
        try:
            contents = _contents(request, _OnceEach(listener))
            listener.busy(Text("writing the report"))
            data = report_data(contents, full=request.full)
            path.write_bytes(page_of(data).encode())
        finally:
            listener.done_reading()
    return Written(verdict=contents.verdict.value, damaged=contents.damaged, reduced=data["reduced"])


def _paths_of(side: Any) -> list[str]:
    if isinstance(side, Source):
        return list(side.paths)
    return [os.fspath(side)] if isinstance(side, str | os.PathLike) else []


def _refuse_to_replace_an_input(request: Request, output: str | os.PathLike[str]) -> None:
    if os.fspath(output) == "-":
        raise OutputError(Text("a report is a file, so give its name with -o, such as -o report.html"))
    for path in (path for side in (request.source, *request.others) for path in _paths_of(side)):
        if os.path.exists(path) and os.path.exists(output) and os.path.samefile(path, output):
            raise OutputError(
                Text("{path} is an input of this report; give another name with -o", path=os.fspath(output))
            )


def _names_of(side: Any) -> list[str]:
    return [File(path, in_folder=False).name for path in _paths_of(side)] or [_IN_MEMORY]


class _OnceEach(Listener):
    """The input is gone through several times, and the user hears each thing once."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.notes: dict[str, None] = {}
        self.problems: dict[str, None] = {}

    def expect_bytes(self, total: int | None) -> None:
        self._listener.expect_bytes(total)

    def advance(self, count: int) -> None:
        self._listener.advance(count)

    def working(self, task: str, done: int, total: int) -> None:
        self._listener.working(task, done, total)

    def busy(self, task: str) -> None:
        self._listener.busy(task)

    def notice(self, notice: Notice) -> None:
        core = f" ({notice.core})" if notice.core else ""
        text = joined([notice.place + core, notice.message], COLON)
        heard = self.problems if notice.type == "problem" else self.notes
        if text not in heard:
            heard[text] = None
            self._listener.notice(notice)

    def say(self, level: str, text: str) -> None:
        if text not in self.notes:
            self.notes[text] = None
            self._listener.say(level, text)

    def done_reading(self) -> None:
        self._listener.done_reading()


def _contents(request: Request, listener: _OnceEach) -> Contents:
    source, options = replace(request.source, replay=Replay(request.source.paths)), request.options
    result = steps = None
    is_comparison = bool(request.others or options.against or request.in_memory is not None)
    if request.rules is not None:
        if is_comparison:
            raise OptionError(Text("a report uses either goldens or rules (--steps, --rule); give only one of the two"))
        steps = data_flow(source, request.rules, options, listener)
        result = steps.outcome
    elif is_comparison:
        result = diff(source, request.others, options, listener, in_memory=request.in_memory)
    else:
        _refuse_options_of_comparing(options)
    against = [name for other in request.others for name in _names_of(other)]
    contents = Contents(
        version=VERSION,
        inputs=_names_of(source),
        against=against,
        result=result,
        steps=steps,
        chip=source.chip,
        kernel=source.kernel,
    )
    if source.paths:
        _add_the_dump(contents, replace(request, source=source), listener)
    if listener.problems and options.strict:
        raise DamagedInputError(next(iter(listener.problems)))
    contents.damaged = bool(listener.problems)
    contents.notes += listener.notes
    return contents


def _refuse_options_of_comparing(options: DiffOptions) -> None:
    """A forgotten golden must not end in OK."""
    usual = DiffOptions()
    for name in (field.name for field in fields(options) if field.name not in _NEED_NO_COMPARISON):
        if getattr(options, name) != getattr(usual, name):
            option = f"--{name.replace('_', '-')}"
            raise OptionError(Text("{option} is for comparing; name a golden or another dump", option=option))


def _add_the_dump(contents: Contents, request: Request, listener: Listener) -> None:
    source, filters = request.source, request.options.filters
    try:
        contents.checked = check_dump(
            source, filters, listener, allow=request.options.allow, judged=contents.judged_by_goldens
        )
    except InputError as error:
        if not contents.result:
            raise
        # A file of raw numbers, for example, can be compared but is no dump.
        contents.notes.append(Text("the input was compared, but `check` cannot read it: {error}", error=error))
        return
    batches = list(Reading(source, filters, listener, order_within_core=True).before_and_after())
    contents.batches = [batch.kept for batch in batches]
    contents.timeline = Timeline(batches)
    result = contents.result
    if not result or contents.steps or result.not_compared or any(not one.compared for one in result.checkpoints):
        _add_uncompared(contents, request)


def _add_uncompared(contents: Contents, request: Request) -> None:
    rows = collect_tensors(contents.batches)
    if not len(rows):
        return
    options, result = request.options, contents.result
    view = View(labels=request.source.labels)
    if not result:  # otherwise the options are meant for what was compared
        view = View(parse_shape(options.shape), parse_layout(options.layout), request.source.labels)
    contents.tensors = view.apply(rows.take(dump_order(rows)))
    contents.notes += view.warnings()
