"""Comparing dumps from Python."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dumpview.analysis.diff.result import Checkpoint, Difference, Result
from dumpview.api.diffing import DiffOptions, diff
from dumpview.api.reading import Dump, Path, read
from dumpview.api.source import Listener, labels_in
from dumpview.model.ranges import Choice


class Comparison:
    """What `compare` returns. `str()` gives the report of `dumpview diff`, and it is true if the two are equal."""

    def __init__(self, result: Result) -> None:
        self._result, wrong = result, result.first_wrong
        self.equal: bool = not wrong
        self.compared: int = result.compared
        self.mismatched: int = result.mismatched
        self.first: Difference | None = wrong.first if wrong else None
        self.patterns: tuple[str, ...] = tuple(pattern.name for pattern in wrong.patterns) if wrong else ()
        self.tensors: list[Checkpoint] = result.checkpoints
        self.notes: list[str] = result.notes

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
    labels: Path | None = None,
    strict: bool = True,
) -> Comparison:
    """`dumpview diff`, with its options. `expected` is a dump, a path, an array, or a dict of them by desc or label.

    Damaged input raises `DamagedInputError` unless `strict` is false; having nothing to compare raises `InputError`.
    """
    source = (actual if isinstance(actual, Dump) else read(actual))._source
    source = replace(source, as_type=as_type, labels=labels_in(labels) if labels else source.labels)
    options = DiffOptions(
        filters=_given(
            core=core, desc=desc, loop=loop, launch=launch, data_type=data_type, position=position, label=label
        ),
        against=_given(core=against_core, desc=against_desc, launch=against_launch),
        rtol=rtol,
        atol=atol,
        share=share,
        standard=standard,
        golden_type=golden_type,
        place=place,
        coverage=coverage,
        base=base,
        core_stride=core_stride,
        loop_stride=loop_stride,
        row_stride=row_stride,
        offset=offset,
        shape=shape,
        layout=layout,
        strict=strict,
    )
    return Comparison(diff(source, expected._source if isinstance(expected, Dump) else expected, options, Listener()))


def _given(**filters: Choice) -> dict[str, Choice]:
    return {name: value for name, value in filters.items() if value is not None}


def assert_matches(actual: Dump | Path, expected: Any = None, **options: Any) -> None:
    """`compare`, but a difference raises `AssertionError` with the report."""
    __tracebackhide__ = True  # pytest then points at the caller
    if not (comparison := compare(actual, expected, **options)).equal:
        raise AssertionError(str(comparison))
