"""The fast path for the lines between clean tensors, which are read many at a time too.

A plain line has nothing in it that the parser looks for. The tensor after it shows that the launch's output goes on,
so it is the current core's printf text, if there is such a core. `LineParser` gives the same records line by line.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from dumpview.formats.log.clean_tensors import CleanTensors, GapLines
from dumpview.formats.log.held_lines import MOST_OF_HOST
from dumpview.formats.log.line_parser import CODE_FENCE, MARKER, OWN_CORE_PREFIX
from dumpview.formats.log.plog import PLOG_PREFIX
from dumpview.formats.log.signs import RANK_TAG, TAKEN_LINE
from dumpview.model.columns import ints, ranks_within

# All that makes the reader or the parser treat a line as more than text.
_NOT_PLAIN = (
    MARKER,
    RANK_TAG,
    PLOG_PREFIX,
    re.compile("DumpTensor:"),
    re.compile(TAKEN_LINE),
    re.compile(rf"\n(?:{CODE_FENCE}|{OWN_CORE_PREFIX.pattern})", re.ASCII),
)
_LINE = re.compile(r".*\n")


class PlainGaps:
    """Which gaps between the clean tensors of a text hold only plain lines."""

    def __init__(self, tensors: CleanTensors) -> None:
        self._texts = tensors.gaps
        self._next_rows = [*tensors.row_after_gap.tolist(), len(tensors)]
        counts = tensors.gap_line_counts
        too_long = np.flatnonzero(counts >= MOST_OF_HOST).tolist()
        self._stops = sorted({*_gaps_not_plain(self._texts), *too_long, len(self._texts)})
        self._lines_before: list[int] = [0, *counts.cumsum().tolist()]
        self._line_numbers = np.repeat(tensors.first_lines[tensors.row_after_gap] - counts, counts)
        self._line_numbers += ranks_within(counts)

    def after(self, rows: range) -> tuple[range, GapLines] | None:
        """The tensors that follow these adjacent ones with only plain lines in between, and those lines."""
        first = bisect_left(self._next_rows, rows.stop)
        stop = self._stops[bisect_left(self._stops, first)]
        if first == stop:
            return None
        texts = _LINE.findall("".join(self._texts[first:stop]))
        numbers = self._line_numbers[self._lines_before[first] : self._lines_before[stop]]
        return range(rows.stop, self._next_rows[stop]), GapLines(texts, numbers, gap_count=stop - first)


def _gaps_not_plain(gaps: list[str]) -> Iterator[int]:
    text = "\n" + "\n".join(gaps)
    ends = (ints(list(map(len, gaps))) + 1).cumsum()
    for pattern in _NOT_PLAIN:
        at = 0
        while found := pattern.search(text, at):
            index = int(ends.searchsorted(found.start(), "right"))
            yield index
            at = ends[index]
