"""What `stats` shows a person: the checkpoints, their outliers, where their extremes are, and the cores."""

from collections.abc import Iterable, Iterator

from dumpview.analysis.stats.overview import Checkpoint, Overview
from dumpview.analysis.stats.peers import Extreme, Outlier, Place
from dumpview.analysis.stats.table import Table
from dumpview.messages import COLON, Text, joined
from dumpview.model.batch import ABSENT
from dumpview.model.names import checkpoint_name, core_list, number_list
from dumpview.output.quantities import known, short_number, texts_of
from dumpview.output.tables import LOCATION, Cell, Column, print_table
from dumpview.output.terminal import Terminal, one_line, wrapped
from dumpview.render.stats import Cells, cells_of, cores_cell, pages_of, print_cells, print_cores

_MOST_LISTED = 5  # outliers of one checkpoint
_MARK = ("!", "bold red")
_NAME_COLUMNS = (Column("desc", right=True, optional=True), Column(Text("label"), least=12, optional=True))
_COLUMNS = (
    Column("!", optional=True),
    *_NAME_COLUMNS,
    LOCATION,
    Column(Text("type"), spare=2),
    Column(Text("cores"), least=22, optional=True),
    Column(Text("dumps"), right=True, spare=4),
    Column(Text("count"), right=True, spare=7),
    Column(Text("min"), right=True),
    Column(Text("max"), right=True),
    Column(Text("mean"), right=True, spare=1),
    Column(Text("std"), right=True, spare=3),
    Column("NaN", right=True, optional=True),
    Column("inf", right=True, optional=True),
    Column(Text("zero"), right=True, spare=6),
    Column(Text("histogram"), spare=5, optional=True),
)
# Where the window is too narrow for all of them, the overview gives up the cores and their own table the range.
_CHECKPOINT_COLUMNS = tuple(column._replace(spare=1) if column.title == "cores" else column for column in _COLUMNS)
_GROUP_COLUMNS = tuple(
    column._replace(spare=1) if column.title in ("min", "max") else column for column in _COLUMNS if column != LOCATION
)
_PLACE_COLUMNS = (
    *_NAME_COLUMNS,
    Column(Text("type"), spare=1, optional=True),
    Column(Text("min is in"), least=16, optional=True),
    Column(Text("max is in"), least=16, optional=True),
    Column(Text("first NaN is in"), least=16, optional=True),
)
_OUTLIER_TEMPLATES = {
    "nan": "NaN",
    "inf": "infinity",
    "zeros": "only zeros",
    "padded_zeros": "only zeros, apart from what looks like padding",
    "larger": "values about {times} times larger",
    "smaller": "values about {times} times smaller",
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

    def of_tensor(self, place: Place, others: int = 0) -> str:
        loop = Text("loop {loop}", loop=place.loop)
        name = joined([f"{place.core} " + loop if place.core else loop, *self.origin(place)])
        return name + f" +{others}" if others else name

    def of_extreme(self, extreme: Extreme | None, dumps: int) -> str:
        if extreme is None:
            return ""
        if extreme.tensors == dumps > 1:
            return Text("every dump")
        return self.of_tensor(extreme.first, others=extreme.tensors - 1)

    def of_outlier(self, outlier: Outlier) -> str:
        words = []
        if any(outlier.cores):
            words.append(core_list(outlier.cores))
        if outlier.loops:
            words.append(Text("loop {loop}", loop=number_list(outlier.loops)))
        return joined(filter(None, [joined(words, " "), *self.origin(outlier)]))


def print_overview(terminal: Terminal, overview: Overview) -> None:
    points, places = overview.checkpoints, _Places(overview)
    if points:
        print_cells(terminal, _CHECKPOINT_COLUMNS, _pages(terminal, points))
        _print_outliers(terminal, overview.repeated, places)
        if overview.differing_cores:
            terminal.line("\n" + Text("Cores that differ:"))
            print_cells(terminal, _GROUP_COLUMNS, _pages(terminal, overview.differing_cores))
        names_repeat = len(set(zip(points["desc"].tolist(), points["label"], strict=True))) < len(points["desc"])
        if rows := list(_place_rows(overview.repeated, places, with_type=names_repeat)):
            terminal.line()
            print_table(terminal, _PLACE_COLUMNS, rows)
        terminal.line()
    print_cores(terminal, overview.cores, fold=True)
    if points and max(map(len, points["cores"])) > 1:
        terminal.line()
        terminal.paragraph(Text("--by core gives a row for each core, and --by tensor one for each dump."))


def _pages(terminal: Terminal, table: Table) -> Iterator[Cells]:
    for page in pages_of([table]):
        marks = texts_of(page["has_outlier"], lambda has_outlier: _MARK if has_outlier else "")
        yield cells_of(page, terminal.unicode) | {"!": marks, "cores": texts_of(page["cores"], cores_cell)}


def _place_rows(points: Iterable[Checkpoint], places: _Places, *, with_type: bool) -> Iterator[list[Cell]]:
    for key, dumps, found in points:
        if found.low or found.nan:
            yield [
                known(key.desc),
                key.label or "",
                key.data_type if with_type else "",
                places.of_extreme(found.low, dumps),
                places.of_extreme(found.high, dumps),
                places.of_tensor(found.nan.first) if found.nan else "",
            ]


def _print_outliers(terminal: Terminal, points: Iterable[Checkpoint], places: _Places) -> None:
    sentences = [sentence for point in points for sentence in _outlier_sentences(point, places)]
    if sentences:
        terminal.line("\n" + Text("Outliers, compared with the other dumps of their checkpoint:"))
    for sentence in sentences:
        first, *rest = wrapped(one_line(sentence), terminal.size.columns, indent=2)
        terminal.line("\n".join([f"{terminal.styled(*_MARK)} {first.lstrip()}", *rest]))


def _outlier_sentences(point: Checkpoint, places: _Places) -> Iterator[str]:
    name = checkpoint_name(None if point.key.desc == ABSENT else point.key.desc, point.key.label)
    outliers = point.landmarks.outliers
    for outlier in outliers[:_MOST_LISTED]:
        yield joined([joined([name, places.of_outlier(outlier)]), _how_it_differs(outlier)], COLON)
    if more := len(outliers[_MOST_LISTED:]) + point.landmarks.outliers_left_out:
        yield Text("{name}: {more} more; --by tensor lists every dump", name=name, more=more)


def _how_it_differs(outlier: Outlier) -> str:
    times = max(outlier.factor, 1 / outlier.factor) if outlier.factor else 1
    return Text(_OUTLIER_TEMPLATES[outlier.kind], times=short_number(float(f"{times:.2g}")))
