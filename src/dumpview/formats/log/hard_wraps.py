"""Join lines that a terminal, a mail program or `fold` broke within the runtime's fixed wording."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import accumulate, pairwise

from dumpview.formats.log.faults import KEYWORDS, STATUS
from dumpview.formats.log.prefixes import RANK_TAG
from dumpview.formats.log.signs import TAKEN_LINE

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
PREFIX = re.compile(rf"(?:(?:{RANK_TAG.pattern}) ?|{_TIME} |[\w.-]{{1,60}} +\| |\d{{1,4}}: ){{1,3}}", re.ASCII)
_NEWLINE_AND_PREFIX = re.compile(rf"\n{PREFIX.pattern}", re.ASCII)
_MOST_WRITERS = 1024
_MOST_HELD = 10_000  # lines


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
    """Joins the lines that have a prefix, those of each writer apart. An empty prefix stands for whole lines.

    If a break in some wording is at the greatest width of the lines, every line of that width goes on in the next.
    """

    def __init__(self, prefix: re.Pattern[str]) -> None:
        self.widths: dict[str, int] = {}  # by writer, which is the prefix without its time
        self._prefix = prefix
        self._held = ""  # lines of the full width at the end of a text, whose rest is yet to come

    def join(self, text: str, is_last: bool) -> str:
        lines = (self._held + text).split("\n")
        by_writer: dict[str, dict[int, str]] = defaultdict(dict)  # the lines without their prefix, by index
        for index, line in enumerate(lines):
            if prefix := self._prefix.match(line):
                by_writer[_writer_of(prefix[0])][index] = line[prefix.end() :]
        joints = {writer: self._joints(writer, list(own.values())) for writer, own in by_writer.items()}
        self._held = "" if is_last or lines[-1] else self._hold_back(lines)
        for writer, own in by_writer.items():
            _join(lines, own, joints[writer])
        return "\n".join(lines)

    def _joints(self, writer: str, lines: list[str]) -> dict[int, str]:
        joints = _joints_in_wording(lines)
        lengths = list(map(len, lines))
        widest = max(lengths)
        shows_width = any(lengths[index] == widest and not joint for index, joint in joints.items())
        if shows_width and widest <= _WIDEST and lengths.count(widest) > 1:
            if len(self.widths) >= _MOST_WRITERS:
                del self.widths[next(iter(self.widths))]
            self.widths[writer] = widest
        elif widest > self.widths.get(writer, widest):
            del self.widths[writer]
        width = self.widths.get(writer)
        for index, following in enumerate(lines[1:]):
            if lengths[index] == width and following and not _STARTS_RECORD.match(following):
                joints.setdefault(index, "")
        return joints

    def _hold_back(self, lines: list[str]) -> str:
        """Take the last lines that have the full width out of the list, and return them."""
        held: list[str] = []
        while len(lines) > 1 and len(held) < _MOST_HELD and (prefix := self._prefix.match(lines[-2])):
            if len(lines[-2]) - prefix.end() != self.widths.get(_writer_of(prefix[0])):
                break
            held.append(lines.pop(-2) + "\n")
        return "".join(reversed(held))


def _writer_of(prefix: str) -> str:
    return prefix and re.sub(_TIME, "", prefix)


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


def _join(lines: list[str], own: dict[int, str], joints: dict[int, str]) -> None:
    """Move each of a writer's `own` lines that follows a joint to the end of the line that it continues."""
    added: dict[int, list[str]] = defaultdict(list)
    first, end = 0, len(lines) - (not lines[-1])
    for position, (index, text) in enumerate(own.items()):
        if position - 1 in joints and index < end:
            added[first] += [joints[position - 1], text]
            lines[index] = TAKEN_LINE
        else:
            first = index
    for index, parts in added.items():
        lines[index] += "".join(parts)
