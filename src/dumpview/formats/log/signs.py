"""What shows that a text holds records, wherever it turns up."""

import re

from dumpview.formats.log import faults, printers
from dumpview.io.text import without_colour
from dumpview.model.records import RECORD_CLASSES

# A record beyond doubt.
RECORD = re.compile(
    r"DumpTensor: desc=\d+, addr=|DumpHead: AI[VC]-\d|\[ASSERT\] ?\S+:\d|\[AI[VC] Block \d+/\d+\]"
    r"|(?P<crash>core id is \d+, error code = \d|\[pid \d+\] error happened|====== ERROR: \w)"
)
# An object with one of our types, and keys that every record has.
OWN_JSON = re.compile(
    rb'\{(?=[^{}]{0,2000}?"(?:source|launch)"\s*:)(?=[^{}]{0,2000}?"core"\s*:)[^{}]{0,2000}?"type"\s*:\s*"(?:%b)"'
    % "|".join(RECORD_CLASSES).encode()
)
# Stands for a line that was joined to another or passed over, so that the lines after it keep their numbers.
TAKEN_LINE = "\ufdd0"
# journald may spell a message as a list of bytes, where no keyword shows.
_JOURNAL_ENTRY = re.compile(rb'"MESSAGE" ?: ?(?:\[|null)')
_KEYWORDS = (
    "Dump",
    ", data_type=",
    " Block ",
    "PrintInfo",
    "descId is",
    "[ASSERT]",
    "*** Assertion Failure",
    "CANN Version",
    "threadId=",
)


def may_hold_records(data: bytes) -> bool:
    if _JOURNAL_ENTRY.search(data):
        return True
    text = without_colour(data.decode("latin-1")).replace("\n", "")  # a hard wrap may fall within a keyword
    return any(word in text for word in _KEYWORDS) or printers.may_occur_in(text) or faults.may_occur_in(text)
