"""Triton-Ascend's `device_print`: a line with a name, and then a scalar or values in brackets."""

import re
from typing import Any

from dumpview.formats.log.printers.tensors import PrintedTensor, Result, guessed_type, shape_in
from dumpview.formats.log.values import MAX_FOREIGN_LINES, FlatText, shape_filled_by, without_brackets
from dumpview.messages import Text
from dumpview.model.records import EXACT

NAME = re.compile(r"\s*(?P<name>.{0,200}?) ?:\s*")
_HEX_FLOAT = re.compile(r"0X[0-9A-F](?:\.[0-9A-F]{1,13})?P[-+]\d{1,4}", re.ASCII)
_SLICE = re.compile(r"\((?:\d{1,9}, ?){1,30}:, ?:\):", re.ASCII)  # before each matrix, from three dimensions on
_MASK = re.compile(r"[TF](?:,[TF])*")
_WORD = rf"(?:T|-?(?:\d+\.\d*|nan|inf|NAN|INF|\d+|{_HEX_FLOAT.pattern})|(?:0x)?[0-9a-f]{{1,16}}|[0-9A-F]{{1,16}})"
_STARTS_VALUES = re.compile(rf"{_WORD}$|\[[\[ ]{{0,64}}(?:{_WORD}?$|{_WORD}?[,\]])", re.ASCII)
_VALUE_CHARACTERS = re.compile(r"[-0-9a-fA-Fxin+INPTX.,\[\] …]+")
_HEX_WORDS = re.compile(r"(?:0x)?[0-9a-fA-F]{1,16}(?:,(?:0x)?[0-9a-fA-F]{1,16})*")
_SHOWS_HEX = re.compile(r"[a-fA-Fx]|(?<!\d)0\d")
NO_TYPE = Text("device_print gives no data type, so floats are read as float32 and whole numbers as 64-bit integers")
_SLICES_MISSING = Text("some of its matrices are missing")
_MAY_BE_HEX = "whole numbers are read as decimal; what device_print wrote with hex=True has no 0x and can look the same"


def starts_values(line: str) -> bool:
    return bool(_STARTS_VALUES.match(line.strip()) or _SLICE.fullmatch(line.strip()))


class OpenOperand:
    """`hex_names` holds the names whose values have shown that they are hex. It is added to."""

    def __init__(self, origin: dict[str, Any], name: str, hex_names: set[str]) -> None:
        self.done = False
        self._tensor = PrintedTensor(origin=origin, label=name or None)
        self._name, self._hex_names = name, hex_names
        self._pieces: list[str] = []
        self._slices: list[tuple[int, ...]] = []  # the indices of its matrices
        self._awaits_slice = False
        self._depth = self._foreign_lines = 0

    def take_line(self, line: str, ending: str) -> bool:
        """Whether the line is the tensor's."""
        part = line.strip()
        if not part:
            return True
        if (self._awaits_slice or not self._pieces) and _SLICE.fullmatch(part):
            self._slices.append(shape_in(part))
            self._awaits_slice, self._foreign_lines = False, 0
            return True
        if (self._pieces or self._slices) and not self._goes_on_with(part):
            self._foreign_lines += 1
            self.done = self._foreign_lines > MAX_FOREIGN_LINES
            return False
        self._pieces.append(part)
        self._depth += part.count("[") - part.count("]")
        self._awaits_slice = bool(self._slices) and self._depth <= 0  # nothing marks the last matrix
        is_cut = not _VALUE_CHARACTERS.fullmatch(part) or part.endswith(("...", "…"))
        self.done = is_cut or (self._depth <= 0 and not self._slices)
        return True

    def _goes_on_with(self, part: str) -> bool:
        if self._awaits_slice or not _VALUE_CHARACTERS.fullmatch(part):
            return False
        if self._depth <= 0:
            return part.startswith("[[")
        if self._pieces[-1].endswith("],"):  # an array on its own has no comma at its end to continue ours
            return part.startswith("[") and not (part.endswith("]") and part.count("]") == part.count("["))
        # A terminal wrapped the line, maybe inside a number.
        return not self._foreign_lines and not part.startswith("[") and ("," in part or "]" in part)

    def result(self) -> Result:
        text, flaw = "".join(self._pieces).replace(" ", ""), None
        if text.startswith("["):
            whole = text[: text.rfind("]") + 1] if self._depth <= 0 else text.rstrip("]")
            text, self._tensor.shape, flaw = self._stacked(whole) if self._slices else without_brackets(whole)
        elif self._slices:
            flaw = _SLICES_MISSING
        if flaw:
            self._tensor.shape = None
        guesses: list[str] = [NO_TYPE]
        if _MASK.fullmatch(text) and ("T" in text or self._name not in self._hex_names):
            text = text.replace("T", "True").replace("F", "False")
        elif "P" in text:
            text, self._tensor.rounding = _HEX_FLOAT.sub(_in_decimal, text), EXACT
        elif _HEX_WORDS.fullmatch(text) and (self._name in self._hex_names or _SHOWS_HEX.search(text)):
            text = ",".join(str(int(word, 16)) for word in text.split(","))
            guesses.append(
                f"{self._name or 'an unnamed tensor'} is read as hex from here on, and gives whole numbers; "
                "earlier values of it that had only the digits 0 to 9 were read as decimal"
            )
            if self._name:
                self._hex_names.add(self._name)
        elif _HEX_WORDS.fullmatch(text) and re.search(r"\d\d", text):  # one digit is the same in both
            guesses.append(_MAY_BE_HEX)
        return Result(typed(self._tensor, text, flaw).records, tuple(guesses))

    def _stacked(self, matrices: str) -> FlatText:
        """Join the matrices, whose indices must name every one of them in row-major order."""
        text, shape, flaw = without_brackets("[" + matrices.replace("][", "],[") + "]" * (self._depth <= 0))
        outer = shape_filled_by(self._slices) if len(set(map(len, self._slices))) == 1 else None
        if flaw or not (shape and outer) or shape[0] != len(self._slices) or self._slices != sorted(set(self._slices)):
            return FlatText(text, None, flaw or _SLICES_MISSING)
        return FlatText(text, (*outer, *shape[1:]), None)


def _in_decimal(word: re.Match[str]) -> str:
    try:
        return repr(float.fromhex(word[0]))
    except OverflowError:
        return word[0]


def typed(tensor: PrintedTensor, text: str, flaw: str | None) -> Result:
    """Give the tensor its values, and the type that their spelling suggests."""
    if text.startswith(("True", "False")):
        tensor.data_type, text = "bool", text.replace("True", "1").replace("False", "0")
    else:
        tensor.data_type = guessed_type(text := text.lower())
    return tensor.with_values(text, flaw)
