"""What launchers, CI systems and editors put in front of every line."""

import re
from itertools import takewhile

_TOKEN = re.compile(r"\d+|[A-Za-z]+|\s+|.", re.ASCII)
_LONGEST = 200


def _tokens(text: str) -> list[re.Match[str]]:
    return [token for token in _TOKEN.finditer(text[:_LONGEST]) if not token[0].isspace()]


def _pattern(token: str) -> str:
    # grep -n writes `12:` before a line that matches and `13-` before its context.
    return "[0-9]+" if token.isdigit() else "[-:]" if token in "-:" else re.escape(token)


def shared_prefix(first: str, line: str) -> re.Pattern[str] | None:
    """A pattern for the start that `line` shares with `first`, the text before a record; numbers may differ."""
    pairs = zip(_tokens(first), _tokens(line), strict=False)
    shared = [token for _, token in takewhile(lambda pair: _pattern(pair[0][0]) == _pattern(pair[1][0]), pairs)]
    whole = len(shared) == len(_tokens(first))
    # Short of the whole, the likeness may have run on into the values: go back to where a word ends.
    while shared and (shared[-1][0] == "[" or not (whole or line[shared[-1].end() :][:1] in (" ", "\t", "["))):
        shared, whole = shared[:-1], False
    if not shared:
        return re.compile(re.escape(first)) if first.isspace() and line.startswith(first) else None
    gap = first[len(first.rstrip()) :] if whole else line[shared[-1].end() :][:1].strip("[")
    ending = rf"(?:\s{{1,{len(gap)}}}|$)" if gap else ""
    return re.compile("".join(rf"\s{{0,12}}{_pattern(token[0])}" for token in shared) + ending)
