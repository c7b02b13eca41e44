"""What shows beyond doubt that a text holds records, wherever it turns up."""

import re

from dumpview.model.records import RECORD_CLASSES

RECORD = re.compile(
    r"DumpTensor: desc=\d+, addr=|DumpHead: AI[VC]-\d|\[ASSERT\] ?\S+:\d|\[AI[VC] Block \d+/\d+\]"
    r"|(?P<crash>core id is \d+, error code = \d|\[pid \d+\] error happened|====== ERROR: \w)"
)
# An object with one of our types, and keys that every record has.
OWN_JSON = re.compile(
    rb'\{(?=[^{}]{0,2000}?"(?:source|launch)"\s*:)(?=[^{}]{0,2000}?"core"\s*:)[^{}]{0,2000}?"type"\s*:\s*"(?:%b)"'
    % "|".join(RECORD_CLASSES).encode()
)
# What a launcher puts in front of each process's lines.
RANK_TAG = re.compile(r"\[(?:rank|default) ?\d+\]:|\[\d+,\d+\]<std(?:out|err)>:|\([\w.-]+ pid=\d+\)", re.ASCII)
# Stands for a line that was joined to another or passed over, so that the lines after it keep their numbers.
TAKEN_LINE = "\ufdd0"
