"""What launchers, CI systems and editors put in front of every line: a rank's tag, or any text that repeats."""

import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from dumpview.model.columns import Ints, index_of_each, rows_by_group

T = TypeVar("T")
RANK_TAG = re.compile(
    r"\[(?:rank|default) ?\d+\]:|\[\d+,\d+\]<std(?:out|err)>:|\([\w.-]+ pid=\d+\)|\[pod/[\w.-]+/[\w.-]+\]", re.ASCII
)
# A tag after a record's text is that of another process, which cuts in.
_NO_RECORD = r"(?:(?!Dump|Block|,(?<=\d,) ?-?\d+\.).){1,110}?"
# A line's start, and any tag. To go straight to the first character that can matter is many times quicker.
_TAGGED = re.compile(rf"\n(?:[^\n\[(DB,]{{0,110}}(?=[\[(DB,])(?:|{_NO_RECORD})((?:{RANK_TAG.pattern}) ?))?", re.ASCII)
_TOKEN = re.compile(r"\d+|[A-Za-z]+|\s+|.", re.ASCII)
_LONGEST = 200


def split_by_rank(text: str, process_of: Callable[[str], T]) -> dict[T, tuple[str, Ints]]:
    """Return for each process the text of its lines without their tags, and their indices. No tag counts as ""."""
    parts = _TAGGED.split("\n" + text)
    tags, lines = parts[1:-2:2], parts[2:-2:2]  # the last newline opens no line
    owners = {tag: process_of((tag or "").rstrip()) for tag in dict.fromkeys(tags)}
    processes = index_of_each(owners.values())
    if len(processes) == 1:
        return dict.fromkeys(processes, ("\n".join([*lines, ""]), np.arange(len(lines))))
    number_of = {tag: processes[owner] for tag, owner in owners.items()}
    groups = rows_by_group(np.fromiter(map(number_of.get, tags), np.int64, len(tags)))
    return {
        process: ("\n".join([*map(lines.__getitem__, own.tolist()), ""]), own)
        for process, own in zip(processes, groups, strict=True)
    }


def without_prefix(text: str, prefix: re.Pattern[str] | None) -> str:
    """A tensor's header that lacks the prefix is spoilt, since its values could otherwise lose their first digits."""
    if not prefix:
        return text
    return re.sub(rf"\n(?:{prefix.pattern}|.*DumpTensor)", "\n", "\n" + text, flags=re.MULTILINE)[1:]


def _tokens(text: str) -> list[re.Match[str]]:
    return [token for token in _TOKEN.finditer(text[:_LONGEST]) if not token[0].isspace()]


def _pattern(token: str) -> str:
    # grep -n writes `12:` before a line that matches and `13-` before its context.
    if token in "-:":
        return "[-:]"
    return "[0-9]+" if token.isdigit() else re.escape(token)


def _common_tokens(first: str, line: str) -> list[re.Match[str]]:
    """The tokens that `line` opens with, as far as `first` has their like."""
    common = []
    for expected, token in zip(_tokens(first), _tokens(line), strict=False):
        if _pattern(expected[0]) != _pattern(token[0]):
            break
        common.append(token)
    return common


def shared_prefix(first: str, line: str) -> re.Pattern[str] | None:
    """A pattern for the start that `line` shares with `first`, the text before a record; numbers may differ."""
    shared = _common_tokens(first, line)
    whole = len(shared) == len(_tokens(first))
    # Short of the whole, the likeness may have run on into the values: go back to where a word ends.
    while shared and (shared[-1][0] == "[" or not (whole or line[shared[-1].end() :][:1] in (" ", "\t", "["))):
        shared, whole = shared[:-1], False
    if not shared:
        return re.compile(re.escape(first)) if first.isspace() and line.startswith(first) else None
    gap = first[len(first.rstrip()) :] if whole else line[shared[-1].end() :][:1].strip("[")
    ending = rf"(?:[ \t]{{1,{len(gap)}}}|$)" if gap else ""
    any_widths = "".join(rf"[ \t]{{0,12}}{_pattern(token[0])}" for token in shared)
    # The widths of this line are the usual ones, and far quicker to match.
    same_widths = re.sub("[0-9]", "[0-9]", re.escape(line[: shared[-1].end()])) + "(?![0-9])" * shared[-1][0].isdigit()
    return re.compile(f"(?:{same_widths}|{any_widths}){ending}")
