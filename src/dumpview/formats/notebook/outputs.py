"""The text that one cell printed."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from dumpview.io.text import without_colour
from dumpview.messages import Text

_FAILING_LINE = re.compile(r"^-*> *\d+ ", re.MULTILINE)
_NUMBERED_LINE = re.compile(r"^(?:-*>)? *\d+(?: .*)?$", re.MULTILINE)
_FRAME = re.compile(r"^ *(?:File |Cell In).*\n {4}.*", re.MULTILINE)
_COMMAND = re.compile(r"Command '.*' (?=returned non-zero|died with)")  # the whole source of a %%bash cell
_DROPPED = re.compile(r"IOPub (?:data|message) rate exceeded|Streaming output truncated")
_KERNEL_OUTPUT = re.compile(r"DumpTensor: |\[ASSERT\]")


class CellText(NamedTuple):
    text: str
    losses: list[str]
    shows_kernel_output: bool  # as a value, which is not read


def text_of_cell(outputs: list[Any]) -> CellText:
    """Each stream is joined by itself, since a piece of another may fall within a number."""
    streams: dict[str, list[str]] = {"stdout": [], "stderr": []}
    errors: list[str] = []
    losses: list[str] = []
    shown = False
    for output in outputs:
        kind = output.get("output_type") if isinstance(output, dict) else None
        if kind == "stream" and (text := _joined(output.get("text"))) is not None:
            streams.setdefault(str(output.get("name")), []).append(text)
        elif kind == "error":
            errors.append(_error_text(output))
        elif kind in ("display_data", "execute_result", "update_display_data"):
            data = output.get("data")
            shown |= isinstance(data, dict) and bool(_KERNEL_OUTPUT.search(_joined(data.get("text/plain")) or ""))
        elif not losses:
            losses.append(Text("one of its outputs cannot be read, and is lost"))
    parts = [*map("".join, streams.values()), *errors]
    text = "".join(part if part.endswith("\n") else part + "\n" for part in parts if part)
    if dropped := _DROPPED.search(text):
        losses.append(Text('the notebook did not keep all of this output: it says "{words}"', words=dropped[0]))
    return CellText(text, losses, shown)


def _joined(text: Any) -> str | None:
    if isinstance(text, list) and all(isinstance(piece, str) for piece in text):
        return "".join(text)
    return text if isinstance(text, str) else None


def _error_text(output: dict[str, Any]) -> str:
    text = "\n".join(_without_sources(output.get("traceback")))
    message = _COMMAND.sub("", without_colour(str(output.get("evalue") or "")))
    return text if message in text else f"{text}\n{output.get('ename')}: {message}"


def _without_sources(traceback: Any) -> Iterator[str]:
    """A traceback quotes the code around each call."""
    for entry in traceback if isinstance(traceback, list) else [traceback or ""]:
        text = without_colour(str(entry))
        if _FAILING_LINE.search(text):
            text = _NUMBERED_LINE.sub("", text)
        yield _COMMAND.sub("", _FRAME.sub("", text))
