"""What was read and selected, and the questions that can be asked of it."""

from typing import NamedTuple

from dumpview.model.names import short_list
from dumpview.pti.analysis.select import Selected
from dumpview.pti.analysis.spans import Spans, spans_of
from dumpview.pti.analysis.stats import Row, statistics
from dumpview.pti.formats.process import Notice, Process
from dumpview.pti.formats.schemas import KINDS


class Activity(NamedTuple):
    selected: list[Selected]

    @property
    def processes(self) -> list[Process]:
        return [one.process for one in self.selected]

    @property
    def notices(self) -> list[Notice]:
        """`spans` and `statistics` add to them, so ask afterwards."""
        return [notice for process in self.processes for notice in process.notices]

    def why_empty(self) -> str | None:
        """None if any record was selected."""
        if any(mask.any() for one in self.selected for mask in one.masks.values()):
            return None
        kinds = [kind.name for code, kind in KINDS.items() if any(len(p.tables[code]["at"]) for p in self.processes)]
        if not kinds:
            return "there are no records"
        return f"the filters match nothing; the input has the kinds {short_list(kinds)}"

    def spans(self) -> list[Spans]:
        return [spans for process, masks in self.selected for spans in spans_of(process, masks)]

    def statistics(self) -> Row:
        return statistics(self.spans())
