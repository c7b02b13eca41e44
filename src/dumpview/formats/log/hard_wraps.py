"""Join lines that a terminal, a mail program or `fold` broke within the runtime's fixed wording."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise

from dumpview.formats.log.faults import KEYWORDS, STATUS
from dumpview.formats.log.signs import RANK_TAG, TAKEN_LINE

# Each opens with plain characters, which keeps the search fast.
_WORDINGS = (
    r"DumpTensor: desc=\d+, addr=\w+, data_type=\w+, position=(?:GM|UB|L1|L0[ABC]|BIAS|FIXBUF|\w{1,9}(?=,))"
    r"(?:, dump_size=\d)?",
    r"DumpHead: AI[VC]-\d+, CoreType=(?:AI[VC]|MIX), block dim=\d+, total_block_num=\d+, block_remain_len=\d+, "
    r"block_initial_space=\d+, rsv=\d+, magic=(?:5aa5bccd|ae86)",
    r"\[(?:ASSERT\](?: [^\s\[]{1,300}:\d+:)?|AI[VC] Block \d+(?:/\d+)?\](?: DumpTensor:| \[ASSERT\])?)",
    r"core id is \d+, error code = \d",
    r"pc start: 0x\w+, current: 0x\w+, (?:[a-z]{2,4} error info: \w+, ){1,9}aic error mask",
    r"\*\*\* Assertion Failure \([VC]",
    r"\[(?:ERROR\]\[\w+\]\[pid \d+\] error happened|NPUCHECK ERROR\]:)",
    r"====== (?:ERROR|WARNING): ",
    rf"error code(?: is|:| =) {STATUS}",
    rf"failed(?:, |\. |: | )(?:ERROR: |ret ?= ?|ret: |with code )?{STATUS}",
    *(re.escape(keyword).replace("\\ ", " ") for keyword in KEYWORDS if len(keyword) > 12 and keyword[0] not in "[ "),
)
_EXACT = [re.compile(wording, re.ASCII) for wording in _WORDINGS]
# A break between words takes the place of their space.
_LOOSE = [re.compile(re.sub(r" (?!\?)", " ?", wording), re.ASCII) for wording in _WORDINGS]
_WIDEST = 1000  # characters; no terminal is wider
_STARTS_RECORD = re.compile(r"DumpTensor: |opType=|CANN Version|\[AI[VC] Block |\[ASSERT\]")
# What is put in front of lines that were wrapped already: a rank's tag, a time, or a container's or a task's name.
_TIME = r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?\]?"
_PREFIX = re.compile(rf"(?:(?:{RANK_TAG.pattern}) ?|{_TIME} |[\w.-]{{1,60}} +\| |\d{{1,4}}: ){{1,3}}", re.ASCII)
_NEWLINE_AND_PREFIX = re.compile(rf"\n{_PREFIX.pattern}", re.ASCII)
_MOST_WRITERS = 1024


def breaks_wording(text: str) -> bool:
    """Whether some wording is whole, or longer, only without the newlines."""
    text = _NEWLINE_AND_PREFIX.sub("\n", text)
    unbroken = text.replace("\n", "")
    for pattern in _LOOSE:
        length = sum(map(len, pattern.findall(unbroken)))
        if length and length > sum(map(len, pattern.findall(text))):
            return True
    return False


class HardWraps:
    """A launcher can have put its prefix on the lines after they were wrapped, or before."""

    def __init__(self) -> None:
        self._whole_lines = _Wraps()
        self._by_writer: dict[str, _Wraps] = {}  # by the prefix without its time
        self._held = ""

    @property
    def is_active(self) -> bool:
        return any(wraps.width for wraps in (self._whole_lines, *self._by_writer.values()))

    def join(self, text: str, is_last: bool) -> str:
        lines = (self._held + text).split("\n")
        joined = self._join_behind_prefixes(lines)
        end = len(lines) - 1
        while not is_last and not lines[-1] and end > max(len(lines) - _WIDEST, 0) and self._goes_on(lines[end - 1]):
            end -= 1
        self._held = "".join(f"{line}\n" for line in lines[end:-1])
        if self._held:
            joined = self._join_behind_prefixes([*lines[:end], ""])
        return self._whole_lines.join("\n".join(joined), is_last)

    def _goes_on(self, line: str) -> bool:
        prefix = _PREFIX.match(line)
        wraps = self._by_writer.get(_writer_of(prefix)) if prefix else None
        return bool(prefix and wraps and len(line) - prefix.end() == wraps.width)

    def _join_behind_prefixes(self, lines: list[str]) -> list[str]:
        prefixes: dict[str, dict[int, re.Match[str]]] = {}  # by writer and line
        for index, line in enumerate(lines):
            if prefix := _PREFIX.match(line):
                prefixes.setdefault(_writer_of(prefix), {})[index] = prefix
        joined = lines.copy()
        for writer, own in prefixes.items():
            wraps = self._by_writer.get(writer) or _Wraps()
            if len(self._by_writer) < _MOST_WRITERS:
                self._by_writer[writer] = wraps
            text = wraps.join("\n".join(lines[index][prefix.end() :] for index, prefix in own.items()), is_last=True)
            for (index, prefix), rest in zip(own.items(), text.split("\n"), strict=True):
                joined[index] = rest if rest == TAKEN_LINE else prefix[0] + rest
        return joined


def _writer_of(prefix: re.Match[str]) -> str:
    return re.sub(_TIME, "", prefix[0])


class _Wraps:
    """If such a break is at the greatest width of the text, every line of that width goes on in the next."""

    def __init__(self) -> None:
        self.width: int | None = None
        self.held = ""  # lines of the full width at the end of a text, whose rest is yet to come

    def join(self, text: str, is_last: bool) -> str:
        lines = (self.held + text).split("\n")
        joints = _joints_in_wording(lines)
        lengths = list(map(len, lines))
        widest = max(lengths)
        shows_width = any(lengths[index] == widest and not joint for index, joint in joints.items())
        if shows_width and widest <= _WIDEST and lengths.count(widest) > 1:
            self.width = widest
        elif self.width and widest > self.width:
            self.width = None
        self.held = ""
        while not is_last and len(lines) > 1 and not lines[-1] and len(lines[-2]) == self.width:
            if len(self.held) > _WIDEST * _WIDEST:
                break
            self.held = f"{lines.pop(-2)}\n{self.held}"
        for index, following in enumerate(lines[1:]):
            if lengths[index] == self.width and following and not _STARTS_RECORD.match(following):
                joints.setdefault(index, "")
        return _joined(lines, joints)


def _joints_in_wording(lines: list[str]) -> dict[int, str]:
    """What joins a line to the next, by the line's index."""
    unbroken, ends = "".join(lines), list(accumulate(map(len, lines)))
    joints = {}
    for exact, loose in zip(_EXACT, _LOOSE, strict=True):
        for found in loose.finditer(unbroken):
            broken = range(bisect_right(ends, found.start()), bisect_left(ends, found.end()))
            cuts = [found.start(), *(ends[index] for index in broken), found.end() + 1]
            parts = [unbroken[start:end] for start, end in pairwise(cuts)]
            joint = next((joint for joint in ("", " ") if exact.match(joint.join(parts))), None)
            if joint is not None:
                joints.update(dict.fromkeys(broken, joint))
    return joints


def _joined(lines: list[str], joints: dict[int, str]) -> str:
    result: list[str] = []
    parts: list[str] = []
    for index, line in enumerate(lines):
        parts.append(line + joints.get(index, ""))
        if index not in joints or index == len(lines) - 1:
            result += ["".join(parts), *[TAKEN_LINE] * (len(parts) - 1)]
            parts = []
    return "\n".join(result)
