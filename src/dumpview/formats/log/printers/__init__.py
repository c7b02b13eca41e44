"""What the printers of Triton-Ascend, PTO, PyPTO and CATLASS write into a log."""

import re

from dumpview.messages import Text

EMPTY_FRAME = Text("""\
it holds the `HiIPU Print` frame of Triton, PTO or CATLASS, but no core printed anything in it.
  - was printing switched on when the kernel was compiled? An older kernel may have come from a cache
  - does the kernel reach its print call, or does a condition or an empty grid skip it?
  - was the log cut short after the start of the frame?""")
# Each is opened by plain text, which keeps the search fast.
_SIGNS = (
    r"-HiIPU Print-",
    r"=> (?:Vec|Cube|Logical Block) ",
    r"TPRINT ",
    r"=== (?:\[|DumpTensor \[desc=)",
    r"TLA print",
    r"tla\.print dtype=",
    r"DumpTensor: (?:call=|block=\()",
    r"\(\d+, \d+, \d+\) .{0,201}:  \[",
)


def may_occur_in(text: str) -> bool:
    return any(re.search(sign, text) for sign in _SIGNS)
