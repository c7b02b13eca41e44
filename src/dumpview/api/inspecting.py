"""`check` and `stats` from Python."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from dumpview.analysis.check.findings import Checked
from dumpview.api.check import check_dump
from dumpview.api.reading import Dump, Path, known_filters, source_of, with_binary
from dumpview.api.source import GivenLabels, GivenSource, Listener
from dumpview.api.stats import stats_of
from dumpview.messages import COLON, plural
from dumpview.model.errors import DamagedInputError
from dumpview.model.html import html_table
from dumpview.model.ranges import Choice
from dumpview.model.records import Notice
from dumpview.output.terminal import printed
from dumpview.render.check import finding_row, print_text
from dumpview.render.stats import tensor_rows
from dumpview.tensors.label_file import not_one_of

_GROUPINGS = ("core", "desc", "tensor")
_FINDING_COLUMNS = ("severity", "kind", "core", "desc", "label", "loop", "message")
_STATS_COLUMNS = ("core", "desc", "label", "loop", "data_type", "count", "min", "max", "mean", "std", "nan", "inf")

Row = dict[str, Any]


class _Remarks(Listener):
    """Keeps what a command would say on standard error."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.problems: list[str] = []

    def say(self, level: str, text: str) -> None:
        self.notes.append(text)

    def notice(self, notice: Notice) -> None:
        self.notes.append(notice.place + COLON + notice.message)
        if notice.type == "problem":
            self.problems.append(self.notes[-1])


class Findings:
    """What `check` returns. `str()` gives the report of `dumpview check`, and it is true if the verdict is a pass."""

    def __init__(self, checked: Checked, notes: list[str]) -> None:
        self._checked = checked
        self.verdict: str = checked.verdict.value
        self.ok: bool = checked.verdict.passes
        self.complete: bool = checked.complete
        self.rows: list[Row] = [finding_row(found) for found in checked.findings]
        self.notes: list[str] = notes

    def __bool__(self) -> bool:
        return self.ok

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __str__(self) -> str:
        return printed(print_text, self._checked)

    @property
    def _headline(self) -> str:
        return str(self).partition("\n")[0]

    def __repr__(self) -> str:
        return f"<dumpview.Findings: {self._headline}>"

    def _repr_html_(self) -> str:
        return html_table(self._headline, self.rows, _FINDING_COLUMNS)


class Statistics:
    """What `stats` returns."""

    def __init__(self, rows: list[Row], cores: list[Row], notes: list[str]) -> None:
        self.rows, self.cores, self.notes = rows, cores, notes

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @property
    def _headline(self) -> str:
        rows = plural(len(self.rows), "1 row", "{count:,} rows")
        return plural(len(self.cores), "{rows} from 1 core", "{rows} from {count:,} cores", rows=rows)

    def __repr__(self) -> str:
        return f"<dumpview.Statistics: {self._headline}>"

    def _repr_html_(self) -> str:
        return html_table("\n".join([self._headline, *self.notes[:5]]), self.rows, _STATS_COLUMNS)


def check(
    dump: Dump | Path | Iterable[Path],
    *,
    allow: str | Sequence[str] = (),
    labels: GivenLabels = None,
    source: GivenSource = None,
    binary: GivenSource = None,
    as_type: str | None = None,
    **filters: Choice,
) -> Findings:
    """`dumpview check`, with the filters of `Dump.tensors`. Damage is a finding, and raises nothing."""
    remarks = _Remarks()
    given = replace(with_binary(source_of(dump, labels, source), binary), as_type=as_type)
    checked = check_dump(given, known_filters(filters), remarks, allow=allow)
    return Findings(checked, remarks.notes)


def stats(
    dump: Dump | Path | Iterable[Path],
    *,
    by: str = "core",
    labels: GivenLabels = None,
    source: GivenSource = None,
    as_type: str | None = None,
    strict: bool = True,
    **filters: Choice,
) -> Statistics:
    """`dumpview stats`, with the filters of `Dump.tensors`. Damaged input raises, unless `strict` is false."""
    if by not in _GROUPINGS:
        raise not_one_of("by", by, _GROUPINGS)
    remarks = _Remarks()
    found = stats_of(replace(source_of(dump, labels, source), as_type=as_type), known_filters(filters), remarks, by=by)
    rows = tensor_rows(found)
    if strict and remarks.problems:
        raise DamagedInputError(remarks.problems[0])
    return Statistics(rows, [asdict(core) for core in found.cores()], remarks.notes)
