"""Crashes and checkers' reports in a log. Each origin has a file, and `scanner.py` hands them the lines."""

import re

# Every line that opens a report or shows a clean run holds one of these, or a status. They are few and long, since
# all text outside the tensors is searched for each.
KEYWORDS = (
    "core id is ",
    "The extend info: ",
    "fault kernel_name=",
    "fixedPCOffset=",
    "Error symbol information",
    "CPU execution, stream_id",
    " kernel execut",
    " exception]",
    "[ERROR][",
    "[SUCCESS][",
    "[NPUCHECK ERROR]",
    "catched, backtrace",
    "[Error",
    "[RECV_INST]",
    "STAT] ",
    "====== ",
    "[mssanitizer]",
    "Fault: origin=",
)
STATUS = "5070(?:1[14-8]|3[4-6]|4[2-9]|50)"  # those that say that a task on the device failed or never ended


def may_occur_in(text: str) -> bool:
    return any(keyword in text for keyword in KEYWORDS) or bool(re.search(STATUS, text))
