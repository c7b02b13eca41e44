"""What the printers of Triton-Ascend, PTO, PyPTO and CATLASS write into a log."""

import re

import numpy as np

# Each keyword, under a pair of its characters that other text seldom has.
_KEYWORDS = {
    b"iI": (b"-HiIPU Print-",),
    b"=>": (b"=> Vec ", b"=> Cube ", b"=> Logical Block "),
    b"TP": (b"TPRINT ",),
    b"==": (b"=== [", b"=== DumpTensor [desc="),
    b"TL": (b"TLA print",),
    b"a.": (b"tla.print dtype=",),
    b"l=": (b"DumpTensor: call=",),
    b"=(": (b"DumpTensor: block=(",),
}
_INTERPRETED = re.compile(rb"\(\d+, \d+, \d+\) .{0,201}:  \[")


def may_occur_in(text: bytes) -> bool:
    """Every log is asked this. To search it for each keyword would make reading it a sixth slower."""
    if _has_pair(text, b") ") and b":  [" in text and _INTERPRETED.search(text):
        return True
    return any(_has_pair(text, pair) and any(word in text for word in words) for pair, words in _KEYWORDS.items())


def _has_pair(text: bytes, pair: bytes) -> bool:
    if not all(byte in text for byte in pair):
        return False
    wanted = int.from_bytes(pair, "little")
    return any((np.frombuffer(text, "<u2", (len(text) - start) // 2, start) == wanted).any() for start in (0, 1))
