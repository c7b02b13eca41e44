"""What launchers, CI systems and editors put in front of every line."""

import re

_TOKEN = re.compile(r"\d+|[A-Za-z]+|\s+|.", re.ASCII)
_LONGEST = 200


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
    ending = rf"(?:\s{{1,{len(gap)}}}|$)" if gap else ""
    return re.compile("".join(rf"\s{{0,12}}{_pattern(token[0])}" for token in shared) + ending)
