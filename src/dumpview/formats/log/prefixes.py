"""What launchers, CI systems and editors put in front of every line: a rank's tag, or any text that repeats."""

import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from dumpview.model.columns import Ints, index_of_each, ints, rows_by_group

T = TypeVar("T")
RANK_TAG = re.compile(
    r"\[(?:rank|default) ?\d+\]:|\[\d+,\d+\]<std(?:out|err)>:|\([\w.-]+ pid=\d+\)|\[pod/[\w.-]+/[\w.-]+\]", re.ASCII
)
# A line's start, with any tag and the text before that. Going straight to the first bracket is many times quicker.
_TAGGED = re.compile(rf"\n(?:([^\n\[(]{{0,110}}(?=[\[(]).{{0,110}}?)((?:{RANK_TAG.pattern}) ?))?", re.ASCII)
_RECORD_TEXT = re.compile(r"Dump|Block|,(?<=\d,) ?-?\d+\.")
_TOKEN = re.compile(r"\d+|[A-Za-z]+|\s+|.", re.ASCII)
_LONGEST = 200


def split_by_rank(text: str, process_of: Callable[[str], T]) -> dict[T, tuple[str, Ints]]:
    """Return for each process the text of its lines without their tags, and their indices. No tag counts as ""."""
    parts = _TAGGED.split("\n" + text)
    befores, tags, lines = parts[1:-3:3], parts[2:-3:3], parts[3:-3:3]  # the last newline opens no line
    if _RECORD_TEXT.search("\n".join(filter(None, befores))):
        for index, before in enumerate(befores):
            if before and _RECORD_TEXT.search(before):  # the tag is of another process, which cuts in
                tags[index], lines[index] = None, before + tags[index] + lines[index]
    owners = {tag: process_of((tag or "").rstrip()) for tag in dict.fromkeys(tags)}
    processes = index_of_each(owners.values())
    number_of = {tag: processes[owner] for tag, owner in owners.items()}
    groups, all_lines = rows_by_group(ints(list(map(number_of.get, tags)))), np.array(lines, object)
    return {one: ("\n".join([*all_lines[own].tolist(), ""]), own) for one, own in zip(processes, groups, strict=True)}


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
    return re.compile("".join(rf"[ \t]{{0,12}}{_pattern(token[0])}" for token in shared) + ending)
