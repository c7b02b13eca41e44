"""Join lines that a terminal, a mail program or `fold` broke within the runtime's fixed wording."""

import re
from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise

from dumpview.formats.log.faults import KEYWORDS, STATUS
from dumpview.formats.log.signs import TAKEN_LINE

# Each opens with plain characters, which keeps the search fast.
_WORDINGS = (
    r"DumpTensor: desc=\d+, addr=\w+, data_type=\w+, position=(?:GM|UB|L1|L0[ABC]|BIAS|FIXBUF|\w{1,9}(?=,))"
    r"(?:, dump_size=\d)?",
    r"DumpHead: AI[VC]-\d+, CoreType=(?:AI[VC]|MIX), block dim=\d+, total_block_num=\d+, block_remain_len=\d+, "
    r"block_initial_space=\d+, rsv=\d+, magic=(?:5aa5bccd|ae86)",
    r"\[(?:ASSERT\](?: [^\s\[]{1,300}:\d+:)?|AI[VC] Block \d+(?:/\d+)?\](?: DumpTensor:| \[ASSERT\])?)",
    r"core id is \d+, error code = \d",
    r"\[(?:ERROR\]\[\w+\]\[pid \d+\] error happened|NPUCHECK ERROR\]:)",
    r"====== (?:ERROR|WARNING): ",
    rf"error code(?: is|:| =) {STATUS}",
    rf"failed(?:, |\. |: | )(?:ERROR: |ret ?= ?|ret: )?{STATUS}",
    *(re.escape(keyword).replace("\\ ", " ") for keyword in KEYWORDS if len(keyword) > 12 and keyword[0] != "["),
)
_EXACT = [re.compile(wording, re.ASCII) for wording in _WORDINGS]
# A break between words takes the place of their space.
_LOOSE = [re.compile(re.sub(r" (?!\?)", " ?", wording), re.ASCII) for wording in _WORDINGS]
_WIDEST = 1000  # characters; no terminal is wider
_STARTS_RECORD = re.compile(r"DumpTensor: |opType=|CANN Version|\[AI[VC] Block |\[ASSERT\]")


def breaks_wording(text: str) -> bool:
    """Whether some wording is whole, or longer, only without the newlines."""
    unbroken = text.replace("\n", "")
    for pattern in _LOOSE:
        length = sum(map(len, pattern.findall(unbroken)))
        if length and length > sum(map(len, pattern.findall(text))):
            return True
    return False


class HardWraps:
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
