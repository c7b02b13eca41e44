"""Comparing dumps from Python."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dumpview.analysis.diff.difference import Difference
from dumpview.analysis.diff.outcome import Outcome
from dumpview.analysis.diff.result import Checkpoint
from dumpview.api.diff_options import DiffOptions
from dumpview.api.diffing import diff
from dumpview.api.reading import Dump, Path, given_filters, source_of, with_binary
from dumpview.api.source import GivenLabels, GivenSource, Listener, Source, labels_in
from dumpview.formats.golden.trace import Trace
from dumpview.messages import Text
from dumpview.model.errors import OptionError
from dumpview.model.html import html_table
from dumpview.model.names import short_list
from dumpview.model.ranges import Choice
from dumpview.output.terminal import printed

_ROW_KEYS = (
    *("name", "source", "launch", "desc", "label", "golden_key", "data_type"),
    *("verdict", "equal", "compared", "mismatched"),
    *("max_abs", "max_rel", "max_ulp", "cosine", "coverage", "missing", "extra", "size_differs"),
)


class Comparison:
    """What `compare` returns. `str()` gives the report of `dumpview diff`, and it is true if the two are equal."""

    def __init__(self, result: Outcome) -> None:
        self._result, wrong = result, result.first_wrong
        self.verdict: str = result.verdict.value
        self.equal: bool = result.equal
        self.complete: bool = result.complete
        self.compared: int = result.compared
        self.mismatched: int = result.mismatched
        self.first: Difference | None = result.first
        self.last_right: dict[str, Any] | None = result.last_right
        self.patterns: tuple[str, ...] = tuple(pattern.name for pattern in wrong.point.patterns) if wrong else ()
        self.failures: list[str] = [found.message for found in result.failures]
        self.origin: str | None = result.origin
        self.not_compared: dict[str, list[str]] = {"goldens": result.unused_goldens, "checkpoints": result.not_compared}
        self.tensors: list[Checkpoint] = result.checkpoints
        self.notes: list[str] = result.notes

    def __bool__(self) -> bool:
        return self.equal

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each checkpoint."""
        return [
            {key: getattr(point, key) for key in _ROW_KEYS} | {"patterns": [one.name for one in point.patterns]}
            for point in self.tensors
        ]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def checkpoint(self, name: int | str, *, launch: int | None = None) -> Checkpoint:
        """By desc, label or golden's key."""
        found = [
            point
            for point in self.tensors
            if name in (*point.descs, point.label, point.golden_key) and launch in (None, point.launch)
        ]
        if len(found) != 1:
            names = short_list([point.name for point in self.tensors])
            template = "{name!r} names {count:,} checkpoints; choose one of {names}"
            raise OptionError(Text(template, name=name, count=len(found), names=names))
        return found[0]

    def __str__(self) -> str:
        from dumpview.render.diff import print_report

        return printed(print_report, self._result)

    def __repr__(self) -> str:
        headline = str(self).partition("\n")[0]
        return f"<dumpview.Comparison: {headline}>"

    def _repr_html_(self) -> str:
        paragraphs = str(self).split("\n\n")
        answer = paragraphs[: 2 * len(self._result.failures[:1]) + 1]
        columns = ("name", "golden_key", "equal", "compared", "mismatched", "max_abs", "max_rel", "coverage")
        return html_table("\n\n".join(answer), self.rows, columns)


def compare(
    actual: Any,
    expected: Any = None,
    *,
    core: Choice = None,
    desc: Choice = None,
    loop: Choice = None,
    launch: Choice = None,
    data_type: Choice = None,
    position: Choice = None,
    label: Choice = None,
    against_core: Choice = None,
    against_desc: Choice = None,
    against_loop: Choice = None,
    against_launch: Choice = None,
    rtol: float | None = None,
    atol: float | None = None,
    share: float = 0,
    standard: str | None = None,
    golden_type: str | None = None,
    place: str = "auto",
    coverage: str = "regular",
    base: int | None = None,
    core_stride: int | None = None,
    loop_stride: int | None = None,
    row_stride: int | None = None,
    offset: int | None = None,
    shape: str | Sequence[int] | None = None,
    layout: str | None = None,
    as_type: str | None = None,
    labels: GivenLabels = None,
    source: GivenSource = None,
    binary: GivenSource = None,
    print_values: bool = False,
    save_labels: Path | None = None,
    force: bool = False,
    allow: str | Sequence[str] = (),
    strict: bool = True,
) -> Comparison:
    """`dumpview diff`, with its options.

    Each side is a dump, a path, an array, or a dict of arrays by desc or label. `expected` can be a trace, or a
    list of goldens.
    A list of three or more dumps or paths, with nothing to compare them with, are runs that vote.

    Damaged input raises `DamagedInputError` unless `strict` is false; having nothing to compare raises `InputError`.
    """
    given = dict(locals())
    filters = given_filters(
        core=core, desc=desc, loop=loop, launch=launch, data_type=data_type, position=position, label=label
    )
    options = DiffOptions.of(given, filters)
    sides = sides_of(
        actual,
        expected,
        options,
        as_type=as_type,
        labels=labels,
        kernel=source,
        binary=binary,
        print_values=print_values,
    )
    return Comparison(diff(sides.source, sides.others, options, Listener(), in_memory=sides.in_memory))


class Sides(NamedTuple):
    """As `diff` takes them."""

    source: Source
    others: list[Any]
    in_memory: Any


def sides_of(
    actual: Any,
    expected: Any,
    options: DiffOptions,
    *,
    as_type: str | None,
    labels: GivenLabels,
    kernel: GivenSource,
    binary: GivenSource,
    print_values: bool,
) -> Sides:
    others = [] if expected is None else list(expected) if _lists_inputs(expected) else [expected]
    if _lists_inputs(actual) and len(actual) > 2 and not others and not options.against:
        actual, *others = actual
    in_memory = actual if _is_in_memory(actual) else None
    source = replace(with_binary(_source_of(actual, labels, kernel), binary), as_type=as_type)
    others = [other._source if isinstance(other, Dump) else other for other in others]
    if print_values:
        source = replace(source, print_values=True)
        others = [replace(other, print_values=True) if isinstance(other, Source) else other for other in others]
    return Sides(source, others, in_memory)


def _lists_inputs(side: Any) -> bool:
    is_list = isinstance(side, list | tuple) and len(side) > 0
    return is_list and all(isinstance(item, str | os.PathLike | Dump | Trace) for item in side)


def _is_in_memory(side: Any) -> bool:
    if isinstance(side, list | tuple):
        return len(side) > 0 and not _lists_inputs(side)
    return isinstance(side, Mapping) or hasattr(side, "__array__")


def _source_of(actual: Any, labels: GivenLabels, kernel: GivenSource) -> Source:
    if _is_in_memory(actual):
        return Source(paths=(), labels=labels_in(labels))
    if _lists_inputs(actual) and any(isinstance(item, Dump) for item in actual):
        raise OptionError(Text("a list of dumps must be three or more runs, with nothing else to compare them with"))
    return source_of(actual, labels, kernel)


def assert_matches(actual: Any, expected: Any = None, **options: Any) -> None:
    """`compare`, but any verdict other than EQUAL raises `AssertionError` with the report."""
    __tracebackhide__ = True  # pytest then points at the caller
    if not (comparison := compare(actual, expected, **options)).equal:
        raise AssertionError(str(comparison))
