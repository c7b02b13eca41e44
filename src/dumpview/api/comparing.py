"""Comparing dumps from Python."""

import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from dumpview.analysis.diff.placement import Placement
from dumpview.analysis.diff.result import Difference, Result
from dumpview.analysis.diff.run import Diff, Filters, Reader
from dumpview.analysis.diff.tolerance import Tolerance
from dumpview.api.reading import Dump, Path, existing_paths, raising_on_damage, read
from dumpview.api.source import Listener, Reading, Source, labels_in
from dumpview.formats.golden.reader import Golden, from_memory, open_golden
from dumpview.model.batch import Batch
from dumpview.model.ranges import Choice
from dumpview.tensors.retype import type_named
from dumpview.tensors.shapes import parse_layout, parse_shape
from dumpview.tensors.view import View


class Comparison:
    """What `compare` returns. `str()` gives the report of `dumpview diff`, and it is true if the two are equal."""

    def __init__(self, result: Result) -> None:
        self._result, worst = result, result.worst
        self.equal: bool = not worst
        self.compared: int = result.compared
        self.mismatched: int = result.mismatched
        self.first: Difference | None = worst.first if worst else None
        self.patterns: tuple[str, ...] = tuple(pattern.name for pattern in worst.patterns) if worst else ()

    def __bool__(self) -> bool:
        return self.equal

    def __repr__(self) -> str:
        return f"<dumpview.Comparison: {self.mismatched} of {self.compared} values differ, first={self.first}>"

    def __str__(self) -> str:
        from dumpview.output.terminal import Terminal
        from dumpview.render.diff import print_report

        out = io.BytesIO()
        print_report(Terminal(text := io.TextIOWrapper(out, "utf-8")), self._result)
        return text.detach().getvalue().decode()


def compare(
    actual: Dump | Path,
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
    against_launch: Choice = None,
    rtol: float | None = None,
    atol: float | None = None,
    share: float = 0,
    standard: str | None = None,
    golden_type: str | None = None,
    place: str = "order",
    base: int | None = None,
    core_stride: int | None = None,
    loop_stride: int | None = None,
    row_stride: int | None = None,
    offset: int | None = None,
    shape: str | Sequence[int] | None = None,
    layout: str | None = None,
    as_type: str | None = None,
    labels: Path | None = None,
    strict: bool = True,
) -> Comparison:
    """`dumpview diff`, with its options. `expected` is a dump, a path, an array, or a dict of them by desc or label.

    Damaged input raises `DamagedInputError` unless `strict` is false; having nothing to compare raises `InputError`.
    """
    ours = (actual if isinstance(actual, Dump) else read(actual))._source
    ours = replace(ours, labels=labels_in(labels)) if labels else ours

    def reader(source: Source) -> Reader:
        def batches(filters: Filters) -> Iterable[Batch]:
            reading = Reading(replace(source, as_type=as_type), filters, Listener(), order_within_core=True)
            return raising_on_damage(reading) if strict else reading

        return batches

    forced = type_named(golden_type) if golden_type else None
    other: Reader | Golden | None = None
    if isinstance(expected, str | os.PathLike):
        other = open_golden(os.fspath(expected), forced) or reader(replace(ours, paths=existing_paths(expected)))
    elif expected is not None:
        other = reader(expected._source) if isinstance(expected, Dump) else from_memory(expected, forced)
    filters = {"core": core, "desc": desc, "loop": loop, "launch": launch}
    filters.update(data_type=data_type, position=position, label=label)
    against = {"core": against_core, "desc": against_desc, "launch": against_launch}
    comparison = Diff(
        {name: value for name, value in filters.items() if value is not None},
        {name: value for name, value in against.items() if value is not None},
        Tolerance(rtol, atol, share, standard),
        Placement(place, base, core_stride, loop_stride, row_stride, offset),
        View(parse_shape(shape), parse_layout(layout), ours.labels),
    )
    return Comparison(comparison.run(reader(ours), other))


def assert_matches(actual: Dump | Path, expected: Any = None, **options: Any) -> None:
    """`compare`, but a difference raises `AssertionError` with the report."""
    __tracebackhide__ = True  # pytest then points at the caller
    if not (comparison := compare(actual, expected, **options)).equal:
        raise AssertionError(str(comparison))
