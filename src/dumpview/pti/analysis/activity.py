"""What was read and selected, and the questions that can be asked of it."""

from collections.abc import Iterator

from dumpview.model.names import short_list
from dumpview.pti.analysis import open_calls
from dumpview.pti.analysis.calls import Calls
from dumpview.pti.analysis.select import Selection
from dumpview.pti.analysis.silence import report_silence
from dumpview.pti.analysis.spans import Spans, spans_of
from dumpview.pti.analysis.stats import Row, statistics
from dumpview.pti.formats.process import BEFORE_ALL, Notice, Process
from dumpview.pti.formats.schemas import ALL_KINDS, CALLBACK


class Activity:
    """Open calls and silence are judged on all records, whatever was selected."""

    def __init__(self, processes: list[Process], selection: Selection) -> None:
        self.processes = processes
        self.masks = {process: selection.masks(process) for process in processes}
        self._calls = {process: Calls(process.tables[CALLBACK]) for process in self.processes}
        self.open_calls = open_calls.open_calls(self._calls)
        self.not_in_collective = list(open_calls.not_in_collective(self._calls, self.open_calls))
        for process in self.processes:
            report_silence(process)

    @property
    def notices(self) -> list[Notice]:
        """`spans` and `statistics` add to them, so ask afterwards."""
        notices = (notice for process in self.processes for notice in process.notices)
        return sorted(notices, key=lambda notice: notice.at != BEFORE_ALL)

    def why_empty(self) -> str | None:
        """None if any record was selected."""
        if any(mask.any() for masks in self.masks.values() for mask in masks.values()):
            return None
        kinds = [
            kind.name for code, kind in ALL_KINDS.items() if any(len(p.tables[code]["at"]) for p in self.processes)
        ]
        if not kinds:
            return "there are no records"
        return f"the filters match nothing; the input has the kinds {short_list(kinds)}"

    def spans(self) -> Iterator[Spans]:
        for process, masks in self.masks.items():
            yield from spans_of(process, masks, self._calls[process])

    def statistics(self, *, streamed: bool = False) -> Row:
        """If `streamed`, the rows of `external`, which can be millions, are an iterator in place of a list."""
        found = {"open_calls": self.open_calls, "not_in_collective": self.not_in_collective}
        found.update(statistics(self.spans()))
        return found if streamed else {**found, "external": list(found["external"])}
