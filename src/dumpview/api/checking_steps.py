"""`steps` from Python."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from dumpview.analysis.diff.result import Difference
from dumpview.analysis.steps.flow import DataFlow
from dumpview.api.diff_options import DiffOptions
from dumpview.api.printed import printed
from dumpview.api.reading import Dump, Path, known_filters, source_of
from dumpview.api.source import GivenLabels, GivenSource, Listener
from dumpview.api.stepping import GivenRules, data_flow
from dumpview.model.html import html_table
from dumpview.model.ranges import Choice


class Steps:
    """What `steps` returns. `str()` gives the report of `dumpview steps`, and it is true if the verdict is OK."""

    def __init__(self, flow: DataFlow) -> None:
        self._flow = flow
        self.verdict: str = flow.outcome.verdict.value
        self.ok: bool = flow.outcome.verdict.passes
        self.first: Difference | None = flow.outcome.first
        self.rows: list[dict[str, Any]] = [
            asdict(row) | {"patterns": [one.name for one in row.patterns]} for row in flow.rows
        ]
        self.notes: list[str] = flow.outcome.notes

    def __bool__(self) -> bool:
        return self.ok

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __str__(self) -> str:
        from dumpview.render.steps import print_report

        return printed(print_report, self._flow)

    def __repr__(self) -> str:
        return f"<dumpview.Steps: {str(self).splitlines()[0]}>"

    def _repr_html_(self) -> str:
        return html_table(str(self).splitlines()[0], self.rows, ("rule", "tiles", "broken", "not_judged", "location"))


def steps(
    dump: Dump | Path | Iterable[Path],
    rules: GivenRules = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    shape: str | Sequence[int] | None = None,
    layout: str | None = None,
    as_type: str | None = None,
    labels: GivenLabels = None,
    source: GivenSource = None,
    save_labels: Path | None = None,
    force: bool = False,
    allow: str | Sequence[str] = (),
    strict: bool = True,
    **filters: Choice,
) -> Steps:
    """`dumpview steps`, with its options and the filters of `Dump.tensors`.

    `rules` is a rule such as `"d9 = d6 + d8"`, a list of them, or a dict such as `{"d9": lambda d6, d8: d6 + d8}`.
    A function is called for each tile, and its parameters name its operands. With no rules, they are searched for.
    """
    options = DiffOptions(
        filters=known_filters(filters),
        rtol=rtol,
        atol=atol,
        shape=shape,
        layout=layout,
        save_labels=save_labels,
        force=force,
        allow=allow,
        strict=strict,
    )
    return Steps(data_flow(replace(source_of(dump, labels, source), as_type=as_type), rules, options, Listener()))
