"""What `stats` shows a person: the checkpoints, their outliers, where their extremes are, and the cores."""

from collections.abc import Iterable, Iterator
from itertools import chain

from dumpview.analysis.stats.overview import Checkpoint, CoreGroup, Overview
from dumpview.analysis.stats.peers import Extreme, Outlier, Place
from dumpview.model.names import checkpoint_name, core_list, number_list, short_location
from dumpview.output.quantities import short_number
from dumpview.output.tables import Cell, Column, print_table
from dumpview.output.terminal import Terminal, one_line, wrapped
from dumpview.render.stats import print_cores, summary_cells

_MOST_LISTED = 5  # outliers of one checkpoint
_MARK = ("!", "bold red")
_NAME_COLUMNS = (Column("desc", right=True, optional=True), Column("label", least=12, optional=True))
_COLUMNS = (
    Column("!", optional=True),
    *_NAME_COLUMNS,
    Column("location", least=14, keeps_end=True, optional=True),
    Column("type", spare=2),
    Column("cores", least=22, optional=True),
    Column("dumps", right=True, spare=4),
    Column("count", right=True, spare=7),
    Column("min", right=True),
    Column("max", right=True),
    Column("mean", right=True, spare=1),
    Column("std", right=True, spare=3),
    Column("NaN", right=True, optional=True),
    Column("inf", right=True, optional=True),
    Column("zero", right=True, spare=6),
    Column("histogram", spare=5, optional=True),
)
# Where the window is too narrow for all of them, the overview gives up the cores and their own table the range.
_CHECKPOINT_COLUMNS = tuple(column._replace(spare=1) if column.title == "cores" else column for column in _COLUMNS)
_GROUP_COLUMNS = tuple(column._replace(spare=1) if column.title in ("min", "max") else column for column in _COLUMNS)
_PLACE_COLUMNS = (
    *_NAME_COLUMNS,
    Column("type", spare=1, optional=True),
    Column("min is in", least=16, optional=True),
    Column("max is in", least=16, optional=True),
    Column("first NaN is in", least=16, optional=True),
)
_WHAT_IT_HOLDS = {
    "nan": "NaN",
    "inf": "infinity",
    "zeros": "only zeros",
    "padded_zeros": "only zeros, apart from what looks like padding",
}


class _Places:
    """Names a place, with its source and launch only if the input has several."""

    def __init__(self, overview: Overview) -> None:
        sources = {core.source for core in overview.cores}
        self._several_sources = len(sources) > 1 or None in sources
        self._several_launches = any(core.launch != 0 for core in overview.cores)

    def origin(self, place: Place | Outlier) -> list[str]:
        """It follows the core and the loop, as a narrow cell is cut at its end."""
        words = []
        if self._several_launches and place.launch is not None:
            words.append(f"launch {place.launch}")
        if self._several_sources:
            words.append(place.source)
        return words

    def of_tensor(self, place: Place | None, others: int = 0) -> str:
        if place is None:
            return ""
        name = f"{place.core or ''} loop {place.loop}".lstrip()
        return ", ".join([name, *self.origin(place)]) + (f" +{others}" if others else "")

    def of_extreme(self, extreme: Extreme | None, dumps: int) -> str:
        if extreme is None:
            return ""
        if extreme.tensors == dumps > 1:
            return "every dump"
        return self.of_tensor(extreme.first, others=extreme.tensors - 1)

    def of_outlier(self, outlier: Outlier) -> str:
        words = []
        if any(outlier.cores):
            words.append(core_list(outlier.cores))
        if outlier.loops:
            words.append(f"loop {number_list(outlier.loops)}")
        return ", ".join(filter(None, [" ".join(words), *self.origin(outlier)]))


def print_overview(terminal: Terminal, overview: Overview) -> None:
    points, places = overview.checkpoints, _Places(overview)
    if points:
        print_table(terminal, _CHECKPOINT_COLUMNS, (_row(terminal, point, point.whole) for point in points))
        _print_outliers(terminal, points, places)
        groups = (_row(terminal, point, group) for point in points for group in point.differing_groups())
        _print_section(terminal, _GROUP_COLUMNS, groups, heading="Cores that differ:")
        _print_section(terminal, _PLACE_COLUMNS, _place_rows(points, places))
        terminal.line()
    print_cores(terminal, overview.cores, fold=True)
    if any(len(point.whole.cores) > 1 for point in points):
        terminal.line()
        terminal.paragraph("--by core gives a row for each core, and --by tensor one for each dump.")


def _print_section(
    terminal: Terminal, columns: tuple[Column, ...], rows: Iterator[list[Cell]], heading: str = ""
) -> None:
    if first := next(rows, None):
        terminal.line(f"\n{heading}" if heading else "")
        print_table(terminal, columns, chain([first], rows))


def _name_cells(point: Checkpoint) -> list[Cell]:
    return ["" if point.key.desc is None else str(point.key.desc), point.key.label or ""]


def _row(terminal: Terminal, point: Checkpoint, group: CoreGroup) -> list[Cell]:
    return [
        "" if point.outlying_cores.isdisjoint(group.cores) else _MARK,
        *_name_cells(point),
        short_location(point.location) if group is point.whole else "",
        point.key.data_type,
        core_list(group.cores) if any(group.cores) else "",
        str(group.dumps),
        *summary_cells(group.summary, terminal.unicode),
    ]


def _place_rows(points: list[Checkpoint], places: _Places) -> Iterator[list[Cell]]:
    names_repeat = len({(point.key.desc, point.key.label) for point in points}) < len(points)
    for point in points:
        found, dumps = point.landmarks, point.whole.dumps
        if dumps > 1 and (found.low or found.first_nan):
            yield [
                *_name_cells(point),
                point.key.data_type if names_repeat else "",
                places.of_extreme(found.low, dumps),
                places.of_extreme(found.high, dumps),
                places.of_tensor(found.first_nan),
            ]


def _print_outliers(terminal: Terminal, points: Iterable[Checkpoint], places: _Places) -> None:
    sentences = [sentence for point in points for sentence in _outlier_sentences(point, places)]
    if sentences:
        terminal.line("\nOutliers among their peers:")
    for sentence in sentences:
        first, *rest = wrapped(one_line(sentence), terminal.size.columns, indent=2)
        terminal.line("\n".join([f"{terminal.styled(*_MARK)} {first.lstrip()}", *rest]))


def _outlier_sentences(point: Checkpoint, places: _Places) -> Iterator[str]:
    name, outliers = checkpoint_name(point.key.desc, point.key.label), point.landmarks.outliers
    for outlier in outliers[:_MOST_LISTED]:
        yield f"{name}, {places.of_outlier(outlier)}: {_how_it_differs(outlier)}"
    if more := len(outliers[_MOST_LISTED:]) + point.landmarks.outliers_left_out:
        yield f"{name}: {more} more; --by tensor lists every dump"


def _how_it_differs(outlier: Outlier) -> str:
    if outlier.factor is None:
        return _WHAT_IT_HOLDS[outlier.kind]
    times = max(outlier.factor, 1 / outlier.factor)
    return f"values about {short_number(float(f'{times:.2g}'))} times {outlier.kind}"
