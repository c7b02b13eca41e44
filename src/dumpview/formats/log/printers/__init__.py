"""What the printers of Triton-Ascend, PTO, PyPTO and CATLASS write into a log."""

# A stretch of a log that holds none of these is not searched for their output.
KEYWORDS = (
    "-HiIPU Print-",
    "=> Vec ",
    "=> Cube ",
    "=> Logical Block ",
    "TPRINT ",
    "=== [",
    "=== DumpTensor [desc=",
    "TLA print",
    "tla.print dtype=",
    "DumpTensor: call=",
    "DumpTensor: block=(",
)
