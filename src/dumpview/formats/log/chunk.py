"""Sort a piece of a log into clean tensors, plain lines, and the few lines that have to be parsed one by one.

The lines of each process are put together and lose their prefixes first, so that these make no difference later.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dumpview.formats.log.clean_tensors import CleanTensors
from dumpview.formats.log.collector import PlainLines
from dumpview.formats.log.line_parser import CALL, LineParser
from dumpview.formats.log.prefixes import RANK_TAG, split_by_rank, without_prefix
from dumpview.formats.log.printf_text import MOST_OF_HOST
from dumpview.model.columns import Ints, ints, stable_order, starts_of
from dumpview.model.dtypes import Array

_NO_NEWLINE = "\0\n"  # ends a last line that has no newline; the text has no other NUL
_MOST_POSTPONED = 1 << 20  # characters of one process
_LINE = re.compile(r".*\n")
_NONE = range(0)


class Share(NamedTuple):
    """Lines of one process."""

    text: str
    numbers: Ints


Shares = dict[LineParser, Share]


class Step(NamedTuple):
    """Rows of clean tensors with the plain lines between them, or else lines that are no clean tensor's."""

    parser: LineParser
    rows: range
    lines: range
    is_plain: bool


class Chunk:
    def __init__(
        self, text: str, first_line: int, parser_of: Callable[[str], LineParser], earlier: Shares, is_last: bool
    ) -> None:
        """`earlier` is what the chunk before this one has postponed."""
        text += _NO_NEWLINE if text and not text.endswith("\n") else ""
        self.postponed: Shares = {}
        # Tags are looked for only outside the clean tensors, which costs the usual log next to nothing.
        has_tags = bool(earlier or RANK_TAG.search(text, 0, 120))
        if not has_tags:
            self._find_tensors({parser_of(""): text})
            self.tensors.line_numbers += first_line
            self._share_starts, self.line_count = ints([0]), len(self.tensors.line_numbers)
        if has_tags or RANK_TAG.search("".join(self._other_lines)):
            shares, self.line_count = dict(earlier), 0
            for parser, (own, indices) in split_by_rank(text, parser_of).items():
                before = shares.get(parser, Share("", ints()))
                shares[parser] = Share(before.text + own, np.append(before.numbers, first_line + indices))
                self.line_count += len(indices)
            if not is_last:
                self._postpone_cut_tensors(shares)
            self._find_tensors({parser: share.text for parser, share in shares.items()})
            self.tensors.line_numbers = np.concatenate([share.numbers for share in shares.values()])
            self._share_starts = starts_of(ints([len(share.numbers) for share in shares.values()]))
        numbers = self.tensors.line_numbers[self.tensors.other_lines]
        self.plain = PlainLines(self._bare_lines, numbers.tolist())  # all other lines, without their prefixes
        self._log_order = stable_order(numbers)
        in_log_order = [self._other_lines[index] for index in self._log_order.tolist()]
        self._line_ends = ints(list(map(len, in_log_order))).cumsum()
        self.other_text = "".join(in_log_order)  # all that is no clean tensor

    def _postpone_cut_tensors(self, shares: Shares) -> None:
        """Leave each tensor that the end cuts amid its values to the next chunk, where it can be clean."""
        for parser, (text, numbers) in shares.items():
            header = text.rfind("D", -_MOST_POSTPONED)  # no value has this letter
            tail = text[header:]
            awaits_values = tail.endswith((", \n", ",\n")) or tail.find("\n") == len(tail) - 1
            if tail.startswith("DumpTensor: desc=") and awaits_values and "]\n" not in tail and "\0" not in tail:
                start = text.rfind("\n", 0, header) + 1
                kept = len(numbers) - text.count("\n", start)
                shares[parser] = Share(text[:start], numbers[:kept])
                self.postponed[parser] = Share(text[start:], numbers[kept:])

    def _find_tensors(self, texts: dict[LineParser, str]) -> None:
        self.prefixes = {parser: parser.prefix for parser in texts}  # as they were taken off
        self._all_lines = cache(lambda: "".join(texts.values()).split("\n"))  # most chunks never need them
        bare = [without_prefix(text, parser.prefix) for parser, text in texts.items()]
        self.tensors = CleanTensors("".join(bare), breaks=starts_of(ints(list(map(len, bare)))))
        self._other_lines = self._bare_lines = _LINE.findall(self.tensors.other_text)
        if any(self.prefixes.values()):
            self._other_lines = [self._all_lines()[index] + "\n" for index in self.tensors.other_lines.tolist()]

    def steps(self, needs_parsing: str) -> Iterator[Step]:
        """Yield all in the log's order. Only between two lines that match the pattern is each process taken apart."""
        tensors, parsers = self.tensors, list(self.prefixes)
        numbers, gaps = tensors.line_numbers, tensors.row_after_other
        is_plain = self._lacks(f"{needs_parsing}|\0")
        stops = np.sort(numbers[tensors.other_lines[~is_plain]])

        def keys_of(lines: Ints) -> Ints:
            """Lines have one key if they are of one process, and are consecutive stops or lie between the same two."""
            own, stops_before = numbers[lines], stops.searchsorted(numbers[lines])
            is_stop = stops.searchsorted(own, "right") > stops_before
            stretch = np.where(is_stop, 2 * (own - lines + len(numbers)) + 1, 2 * stops_before)
            return stretch * len(parsers) + self._share_starts.searchsorted(lines, "right") - 1

        row_keys, line_keys = keys_of(tensors.last_lines), keys_of(tensors.other_lines)
        # A gap lies within a step of tensors if its lines are the current core's, for which the next tensor vouches.
        is_within = (np.diff(row_keys, prepend=-1, append=-2) == 0) & (tensors.gap_sizes < MOST_OF_HOST)
        is_within[gaps[~self._lacks(CALL)]] = False
        row_bounds = np.flatnonzero(~is_within)
        line_bounds = np.flatnonzero(np.diff(line_keys, prepend=-1, append=-2) | np.diff(gaps, prepend=-1, append=-2))
        is_alone = ~is_within[gaps[line_bounds[:-1]]]
        row_starts, line_starts = row_bounds[:-1], line_bounds[:-1][is_alone]
        steps = [
            Step(parsers[key % len(parsers)], range(start, stop), _NONE, True)
            for key, start, stop in _rows(row_keys[row_starts], row_starts, row_bounds[1:])
        ]
        steps += [
            Step(parsers[key % len(parsers)], _NONE, range(start, stop), plain)
            for key, start, stop, plain in _rows(
                line_keys[line_starts], line_starts, line_bounds[1:][is_alone], is_plain[line_starts]
            )
        ]
        firsts = np.concatenate([tensors.last_lines[row_starts], tensors.other_lines[line_starts]])
        return map(steps.__getitem__, stable_order(numbers[firsts]).tolist())

    def _lacks(self, pattern: str) -> NDArray[np.bool_]:
        """Return for each other line whether it has no match."""
        matches = re.finditer(f"(?:{pattern}).*\n", self.other_text, re.ASCII | re.MULTILINE)
        lacks = np.ones(len(self._line_ends), bool)
        lacks[self._log_order[self._line_ends.searchsorted([found.end() for found in matches])]] = False
        return lacks

    def other_line(self, index: int) -> tuple[int, str, str]:
        """Return its number, its text with any prefix but a tag, and its ending."""
        number, line = self.plain.numbers[index], self._other_lines[index]
        return (number, line.removesuffix(_NO_NEWLINE), "") if line.endswith(_NO_NEWLINE) else (number, line[:-1], "\n")

    def lines_of_first(self, rows: range) -> Iterator[tuple[int, str, str]]:
        """Yield the same for the lines of the first tensor, and for those between it and the second."""
        tensors = self.tensors
        stop = tensors.first_lines[rows[1]] if len(rows) > 1 else tensors.last_lines[rows[0]] + 1
        for index in range(tensors.first_lines[rows[0]], stop):
            yield tensors.line_numbers.item(index), self._all_lines()[index], "\n"

    def first_line_of(self, rows: range) -> int:
        return self.tensors.line_numbers.item(self.tensors.first_lines[rows[0]])

    def lines_between(self, rows: range) -> PlainLines:
        return self.plain.part(self.tensors.others_before.item(rows[0]), self.tensors.others_before.item(rows[-1]))


def _rows(*columns: Array) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.tolist() for column in columns), strict=True)
