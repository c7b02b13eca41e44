"""Triton-Ascend's `device_print`: a line with a name, and then a scalar or values in brackets."""

import re
from typing import Any

from dumpview.formats.log.printers.tensors import MAX_FOREIGN_LINES, PrintedTensor, Result, guessed_type
from dumpview.formats.log.values import without_brackets

NAME = re.compile(r"\s*(?P<name>.{0,200}?) ?:\s*")
_WORD = r"(?:-?(?:\d+\.\d*|nan|inf|\d+)|(?:0x)?[0-9a-f]{1,16}|[0-9A-F]{1,16})"
_STARTS_VALUES = re.compile(rf"{_WORD}$|\[[\[ ]{{0,64}}(?:{_WORD}?$|{_WORD}?[,\]])", re.ASCII)
_VALUE_CHARACTERS = re.compile(r"[-0-9a-fA-Fxin.,\[\] …]+")
_HEX_WORDS = re.compile(r"(?:0x)?[0-9a-fA-F]{1,16}(?:,(?:0x)?[0-9a-fA-F]{1,16})*")
_SHOWS_HEX = re.compile(r"[a-fA-Fx]|(?<!\d)0\d")
_NO_TYPE = (
    "device_print gives no data type, so floats are read as float32 and whole numbers as 64-bit integers; "
    "for a float16 or bfloat16 value, diff needs a golden of that type, or --rtol"
)
_MAY_BE_HEX = "whole numbers are read as decimal; what device_print wrote with hex=True has no 0x and can look the same"


def starts_values(line: str) -> bool:
    return bool(_STARTS_VALUES.match(line.strip()))


class OpenOperand:
    """`hex_names` holds the names whose values have shown that they are hex. It is added to."""

    def __init__(self, origin: dict[str, Any], name: str, hex_names: set[str]) -> None:
        self.done = False
        self._tensor = PrintedTensor(origin=origin, label=name or None)
        self._name, self._hex_names = name, hex_names
        self._pieces: list[str] = []
        self._depth = self._foreign_lines = 0

    def take_line(self, line: str, ending: str) -> bool:
        """Whether the line is the tensor's."""
        part = line.strip()
        if not part:
            return True
        if self._pieces and not self._goes_on_with(part):
            self._foreign_lines += 1
            self.done = self._foreign_lines > MAX_FOREIGN_LINES
            return False
        self._pieces.append(part)
        self._depth += part.count("[") - part.count("]")
        self.done = self._depth <= 0 or not _VALUE_CHARACTERS.fullmatch(part) or part.endswith(("...", "…"))
        return True

    def _goes_on_with(self, part: str) -> bool:
        if not _VALUE_CHARACTERS.fullmatch(part):
            return False
        if self._pieces[-1].endswith("],"):  # an array on its own has no comma at its end to continue ours
            return part.startswith("[") and not (part.endswith("]") and part.count("]") == part.count("["))
        # A terminal wrapped the line, maybe inside a number.
        return not self._foreign_lines and not part.startswith("[") and ("," in part or "]" in part)

    def result(self) -> Result:
        text, flaw = "".join(self._pieces).replace(" ", ""), None
        if text.startswith("["):
            whole = text[: text.rfind("]") + 1] if self._depth <= 0 else text.rstrip("]")
            text, self._tensor.shape, flaw = without_brackets(whole)
        if flaw:
            self._tensor.shape = None
        guesses = [_NO_TYPE]
        if _HEX_WORDS.fullmatch(text) and (self._name in self._hex_names or _SHOWS_HEX.search(text)):
            text = ",".join(str(int(word, 16)) for word in text.split(","))
            guesses.append(
                f"{self._name or 'an unnamed tensor'} is read as hex from here on, and gives whole numbers (a float's "
                "bits); earlier values of it that had only the digits 0 to 9 were read as decimal"
            )
            if self._name:
                self._hex_names.add(self._name)
        elif _HEX_WORDS.fullmatch(text) and re.search(r"\d\d", text):  # one digit is the same in both
            guesses.append(_MAY_BE_HEX)
        self._tensor.data_type = guessed_type(text)
        return Result(self._tensor.with_values(text, flaw).records, tuple(guesses))
