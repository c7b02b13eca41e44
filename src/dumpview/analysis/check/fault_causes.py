"""What usually lies behind the common faults. The vendor rewords its reasons, so only their key words are matched."""

import re

from dumpview.messages import SEMICOLON, Text, joined
from dumpview.model.records import AI_CPU, Fault

_BAD_GM = Text(
    "a copy reaches outside its GM buffer. Check this block's offset, the length of the last tile, and the size that "
    "the host allocated"
)
_BAD_ON_CHIP = Text(
    "a copy runs past the end of an on-chip buffer. Compare its length and strides with the size given to InitBuffer"
)
_BAD_UB = Text(
    "a vector instruction runs past the end of UB. Check its count or repeats, its strides, and any offset into a "
    "LocalTensor"
)
_BAD_L0 = Text("a matrix tile does not fit its L0 buffer. Check m, n and k against the buffer's size")
_EMPTY_MASK = Text("a vector instruction was given no elements. Look for a count or mask of 0, often in the last tile")
_ILLEGAL_INSTRUCTION = Text(
    "the kernel was built for another chip, or a write to a wrong address has damaged its code or stack"
)
_UNALIGNED = Text(
    "an offset into a LocalTensor is not a multiple of 32 bytes. To copy a length that is not aligned, use DataCopyPad"
)
_STOPPED = Text(
    "an assert failed, or the core waited until the timeout: for a flag that is never set, for an empty queue, or for "
    "a core that crashed"
)
_NO_BARRIER = Text(
    "two pipes use the same memory in no fixed order. Pass the tensor through a queue, or add a flag or a barrier"
)
_UNPAIRED = Text(
    "on some path through the code, a SetFlag or a WaitFlag has no partner, or an event id is used again too early"
)
_NO_REPORT = Text("The core's own report is not in this log; look for `core id is` in plog, under ~/ascend/log.")
_OF_AI_CPU = Text(
    "Under PyPTO, a kernel's crash or hang reaches the host as a failure of the AI CPU. To find the core's own "
    "report, look for `core id is` in plog, under ~/ascend/log."
)
_WAITED = Text(
    "Usual cause: a kernel hangs, or another rank never joined a collective operation. Look in plog, under "
    "~/ascend/log."
)
_ADVICE_BY_STATUS = {507017: _OF_AI_CPU, 507018: _OF_AI_CPU, 507046: _WAITED, 507047: _WAITED, 507048: _WAITED}

# Patterns for the reason, by origin. The first that matches counts.
_CAUSES = {
    "device": {
        r"timeout or trap": _STOPPED,
        r"(?:DDR|GM) address|address.* (?:DDR|GM)\b": _BAD_GM,
        r"align": _UNALIGNED,
        r"L0[ABC].*(?:out of|exceed|overflow)": _BAD_L0,
        r"MTE.*(?:out of|exceed|overflow)": _BAD_ON_CHIP,
        r"\bUB\b.*(?:out of|exceed|overflow)": _BAD_UB,
        r"illegal instruction": _ILLEGAL_INSTRUCTION,
        r"mask.*\b(?:0|zeros?)\b": _EMPTY_MASK,
    },
    "cpu_mode": {
        r"\[ASSERT\]": Text("the assert's condition is false"),
        r"align": _UNALIGNED,
        r"Failed to check": Text("an argument is outside the range that the API accepts, often only in the last tile"),
        r"SIGSEGV|SIGBUS": Text(
            "a pointer or an index is outside its buffer. Check GM offsets and the size that the host allocated"
        ),
        r"SIGFPE": Text("an integer is divided by zero. The divisor is often a tiling field that was never set"),
    },
    "npuchk": {
        r"Error(?:Read|Write)1": Text("the memory was never allocated, or is used after FreeTensor"),
        r"ErrorRead2": Text("memory is read before it is written. That is harmless if the result is only padding"),
        r"ErrorWrite3": Text("data is overwritten before it is read. That is harmless if the data was temporary"),
        r"ErrorRead3|ErrorWrite2": Text(
            "the access is longer than its tensor. Compare its count with the size given to InitBuffer"
        ),
        r"Error(?:Read|Write)4": _UNALIGNED,
        r"ErrorSync[12]": _NO_BARRIER,
        r"ErrorSync[34]": _UNPAIRED,
        r"ErrorBuffer[04]": Text("a buffer or a pool is used before InitBuffer or InitBufPool"),
        r"ErrorBuffer1": Text("this operation is not allowed on a queue with this TPosition"),
        r"ErrorBuffer2": Text(
            "the queue's calls are out of order. The right order is AllocTensor, EnQue, DeQue, FreeTensor"
        ),
        r"ErrorBuffer3": Text(
            "the tensor's memory is not valid. Check where it was allocated, and whether it was freed"
        ),
        r"ErrorLeak": Text("an AllocTensor has no FreeTensor"),
        r"ErrorFree": Text("a tensor is freed twice"),
    },
    "sanitizer": {
        r"illegal (?:read|write)": Text(
            "the access reaches outside its buffer. Check this block's offset and the last tile's length"
        ),
        r"misaligned": _UNALIGNED,
        r"uninitialized": Text("memory is read before it is written, for example when a copy is shorter than the tile"),
        r"illegal free": Text("the address was never allocated, or is freed twice"),
        r"LeakCheck": Text("the host allocates device memory and never frees it"),
        r"hazard": _NO_BARRIER,
        r"Sync error|Unpaired": _UNPAIRED,
        r"out of bounds": Text(
            "several cores write to the same GM addresses. Check that each block has its own offset and length"
        ),
        r"Unused memory": Text(
            "more memory is allocated than the kernel uses, or a part of the data is never processed"
        ),
    },
}
# The meaning and the usual cause of each bit of an error code.
_BITS = {
    4: (Text("an illegal instruction"), _ILLEGAL_INSTRUCTION),
    12: (Text("an L0A address is out of range"), _BAD_L0),
    15: (Text("an L0B address is out of range"), _BAD_L0),
    19: (Text("an L0C address is out of range"), _BAD_L0),
    23: (Text("a bad GM address"), _BAD_GM),
    32: (Text("an on-chip read is out of range"), _BAD_ON_CHIP),
    33: (Text("an on-chip write is out of range"), _BAD_ON_CHIP),
    53: (Text("an empty vector mask"), _EMPTY_MASK),
    62: (Text("a UB address is out of range"), _BAD_UB),
}
_STATUS_TEMPLATES = {
    507011: "a model or a captured graph failed",
    507014: "an AI core timed out",
    507015: "an AI core raised an exception",
    507016: "an AI core hit a trap",
    507017: "the AI CPU timed out",
    507018: "the AI CPU raised an exception",
    507034: "a vector core timed out",
    507035: "a vector core raised an exception",
    507036: "a vector core hit a trap",
    507042: "an AI core hit a read overflow trap",
    507043: "an AI core hit a write overflow trap",
    507044: "a vector core hit a read overflow trap",
    507045: "a vector core hit a write overflow trap",
    507046: "the wait for a stream timed out",
    507047: "the wait for an event timed out",
    507048: "an FFTS+ task timed out",
    507049: "an FFTS+ task raised an exception",
    507050: "an FFTS+ task hit a trap",
}
_UNKNOWN_STATUS_TEMPLATE = "the runtime failed"


def reason_of(fault: Fault) -> str:
    if fault.core_type == AI_CPU and fault.reason and fault.error_code:
        return _with_error_code(fault.reason.rstrip("."), fault)
    if fault.reason:
        return fault.reason
    if fault.status is not None:
        meaning = Text(_STATUS_TEMPLATES.get(fault.status, _UNKNOWN_STATUS_TEMPLATE))
        return Text("{reason} (status {status})", reason=meaning, status=fault.status)
    if bits := _bits_of(fault):
        return _with_error_code(joined((meaning for meaning, _ in bits), SEMICOLON), fault)
    return Text("error code {code}" if fault.error_code else "the log gives no reason", code=fault.error_code)


def _with_error_code(reason: str, fault: Fault) -> Text:
    return Text("{reason} (error code {code})", reason=reason, code=fault.error_code)


def is_trap(fault: Fault) -> bool:
    """Whether a failed assert would look like this."""
    if fault.origin == "cpu_mode":
        return bool(re.search(r"\[ASSERT\]|SIGABRT", fault.reason or "SIGABRT"))
    return is_of_a_core(fault) and (_usual_cause(fault) is _STOPPED or lacks_report(fault))


def is_of_a_core(fault: Fault) -> bool:
    return fault.origin == "device" and fault.core_type != AI_CPU


def lacks_report(fault: Fault) -> bool:
    """Whether only a status or a kernel's name is left of a crash."""
    return is_of_a_core(fault) and not (fault.reason or fault.error_code)


def advice_on(fault: Fault) -> str | None:
    if fault.core_type == AI_CPU:
        return _OF_AI_CPU
    if lacks_report(fault):
        return _ADVICE_BY_STATUS.get(fault.status or 0, _NO_REPORT)
    cause = _usual_cause(fault)
    return Text("Usual cause: {cause}.", cause=cause) if cause else None


def _usual_cause(fault: Fault) -> str | None:
    for pattern, cause in _CAUSES[fault.origin].items():
        if re.search(pattern, fault.reason or "", re.IGNORECASE):
            return cause
    if fault.error_code == "0" and not fault.reason:
        return _STOPPED
    return next((cause for _, cause in _bits_of(fault)), None)


def _bits_of(fault: Fault) -> list[tuple[Text, Text]]:
    # A 950's decimal codes are no mask, and neither is the AI CPU's code.
    if fault.core_type == AI_CPU or not re.fullmatch("0x[0-9a-fA-F]+", fault.error_code or ""):
        return []
    mask = int(fault.error_code or "0", 16)
    return [bit for number, bit in _BITS.items() if mask >> number & 1]
