"""Triton's interpreter, which prints the program's id, the name and NumPy's text: `(0, 0, 0)  acc:  [0.   0.25]`."""

import re
from typing import Any

from dumpview.formats.log.printers.tensors import PrintedTensor, Result, shape_in
from dumpview.formats.log.printers.triton import NO_TYPE, typed
from dumpview.formats.log.values import MAX_FOREIGN_LINES, without_brackets
from dumpview.messages import Text
from dumpview.model.rounding import with_decimals

MARKER = r"\(\d{1,9}, \d{1,9}, \d{1,9}\) (?: .{1,200}?)?:  (?=\[)"
_OPENING = re.compile(MARKER, re.ASCII)
_WORDS = re.compile(r"(?:[-+\d.\[\] ]|(?<=[\d.])e|nan|inf|True|False|x-?[0-9a-f]+)+", re.ASCII)
_PADDING = re.compile(r"(?<=\[) +|(?<! ) +(?=\])")
_DECIMALS = 8  # the most that NumPy prints, unless it uses exponents
_CORES = Text("Triton's interpreter names programs, not cores: program (x, y, z) is taken for AIV-x")


def program_in(text: str) -> tuple[int, ...]:
    return shape_in(text.partition(")")[0])


class OpenArray:
    """`text` starts at the marker."""

    def __init__(self, origin: dict[str, Any], text: str) -> None:
        opening = _OPENING.match(text)
        assert opening
        program, name = program_in(text), opening[0].partition(")")[2].strip().removesuffix(":").strip()
        origin = {**origin, "core": f"AIV-{program[0]}"}
        self._tensor = PrintedTensor(origin=origin, label=name or None, details={"program": program})
        self._pieces: list[str] = []
        self._depth = self._foreign_lines = 0
        self._add(text[opening.end() :])

    def take_line(self, line: str, ending: str) -> bool:
        """Return whether the line is the tensor's. An array that opens and closes on its own line is the host's."""
        part = line.strip()
        is_whole_array = line.startswith("[") and part.count("[") == part.count("]") and self._depth == 1
        if part and (is_whole_array or not _WORDS.fullmatch(part)):
            self._foreign_lines += 1
            self.done = self._foreign_lines > MAX_FOREIGN_LINES
            return False
        self._add(part)
        return True

    def _add(self, part: str) -> None:
        self._pieces.append(part)
        self._depth += part.count("[") - part.count("]")
        self.done = self._depth <= 0

    def result(self) -> Result:
        text = ",".join(_PADDING.sub("", " ".join(self._pieces)).split())
        whole = text[: text.rfind("]") + 1] if self._depth <= 0 else text.rstrip("]")
        text, shape, flaw = without_brackets(whole)
        if "..." in whole:
            text, flaw = (
                text.partition(",...")[0],
                Text("NumPy left some out; raise its threshold with set_printoptions"),
            )
        self._tensor.shape = None if flaw else shape or (text.count(",") + 1,)
        if "x" in text:
            text = re.sub(r"0x(-?[0-9a-f]{1,16})\b", lambda word: str(int(word[1], 16)), text)
        elif "." in text and "e" not in text:
            self._tensor.rounding = with_decimals(_DECIMALS)
        return Result(typed(self._tensor, text, flaw).records, (NO_TYPE, _CORES))
