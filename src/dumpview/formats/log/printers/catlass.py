"""CATLASS's Python printer, which writes one line for a record."""

import math
import re
from typing import Any

from dumpview.formats.log.printers.tensors import PrintedTensor, Result, shape_in
from dumpview.formats.log.values import UNCLOSED
from dumpview.messages import Text
from dumpview.model.records import EXACT, Message, Notice

MARKER = (
    r"TLA printf: (?=core=\d|block=\(\d)|TLA print: output truncated"
    r"|DumpTensor: (?=call=\d+, block=\d+, (?:subblock|data_type)=|block=\(\d)|tla\.print (?=dtype=\w)"
)
_TRIPLE = r"\(\d{1,10}, ?\d{1,10}, ?\d{1,10}\)"
_THREAD = re.compile(rf"block=(?P<block>{_TRIPLE}),? thread=(?P<thread>{_TRIPLE})", re.ASCII)
_SHAPE = re.compile(r"shape=(\[[^\]=]{0,400}\]|\([^\[=]{0,400}\))")
_SIZES = re.compile(r"(?:[\[(), ]*\d{1,18}\b){1,32}[\](), ]*", re.ASCII)
_NUMBER = re.compile(r"\b(call|block|subblock|dump_size|count)=(\d{1,18})\b", re.ASCII)
_WORD = re.compile(r"\b(data_type|dtype|position)=(\w{1,40})", re.ASCII)
_CORES = Text(
    "CATLASS prints blocks, not cores: subblock s of block b is shown as AIV-(2b+s), "
    "and a block with no subblock as AIC-b, or as AIV-b if it prints from UB"
)


def read_line(origin: dict[str, Any], text: str, ending: str) -> Result:
    """`text` starts at the marker."""
    if text.startswith("TLA print:"):
        template = "CATLASS's print buffer overflowed, so later output is missing ({line})"
        message = Text(template, line=text.strip()[:200])
        return Result([Notice(**origin, type="warning", message=message, kind="overflow")])
    thread: dict[str, Any] = {}
    if found := _THREAD.match(text.partition(" " if text.startswith("tla.") else ": ")[2]):
        thread = {key: shape_in(triple) for key, triple in found.groupdict().items()}
        origin = {**origin, "core": "SIMT"}
    if text.startswith("TLA printf:"):
        # Nothing says whether `core=3` is a cube or a vector core, so those coordinates stay in the text.
        printed = text.removeprefix("TLA printf: ")[found.end() + 1 if found else 0 :]
        return Result([Message(**origin, **thread, type="print", text=printed + ending)])
    return _tensor(origin, text, thread)


def _tensor(origin: dict[str, Any], text: str, thread: dict[str, Any]) -> Result:
    shape = _SHAPE.search(text)
    header, _, values = (text[: shape.start()] + text[shape.end() :] if shape else text).partition("[")
    numbers = {key: int(digits) for key, digits in _NUMBER.findall(header)}
    words = dict(_WORD.findall(header))
    core = _core_of(numbers, words.get("position"))
    tensor = PrintedTensor(
        origin={**origin, "core": core or origin["core"]},
        data_type=words.get("data_type") or words.get("dtype"),
        desc=numbers.get("call"),
        position=words.get("position"),
        shape=shape_in(shape[1]) if shape and _SIZES.fullmatch(shape[1]) else None,
        size=numbers.get("dump_size", numbers.get("count")),
        rounding=EXACT,
        details=dict(thread) or {key: numbers[key] for key in ("block", "subblock") if key in numbers},
    )
    values, closed, _ = values.lower().replace("true", "1").replace("false", "0").partition("]")
    count = values.count(",") + 1 if tensor.size is None else tensor.size
    if tensor.shape and count != math.prod(tensor.shape):  # as a rule, only the start is printed
        tensor.details["view_shape"], tensor.shape = tensor.shape, None
    # Without the bracket, the last word may be half a number.
    result = tensor.with_values(values) if closed else tensor.with_values(values.rpartition(",")[0], UNCLOSED)
    return Result(result.records, (*result.guesses, _CORES)) if core else result


def _core_of(numbers: dict[str, int], position: str | None) -> str | None:
    if "subblock" in numbers:
        return f"AIV-{2 * numbers.get('block', 0) + numbers['subblock']}"
    if "block" in numbers:
        return f"{'AIV' if position == 'UB' else 'AIC'}-{numbers['block']}"
    return None
