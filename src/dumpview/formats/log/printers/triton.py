"""Triton-Ascend's `device_print`: a line with a name, and then a scalar or values in brackets.

Triton's interpreter prints the program's id, the name and NumPy's text instead: `(0, 0, 0)  acc:  [0.   0.25]`.
"""

import re
from typing import Any

from dumpview.formats.log.printers.tensors import PrintedTensor, Result, guessed_type, shape_in
from dumpview.formats.log.values import MAX_FOREIGN_LINES, FlatText, shape_filled_by, without_brackets
from dumpview.messages import Text
from dumpview.model.records import EXACT
from dumpview.model.rounding import with_decimals

NAME = re.compile(r"\s*(?P<name>.{0,200}?) ?:\s*")
_HEX_FLOAT = re.compile(r"0X[0-9A-F](?:\.[0-9A-F]{1,13})?P[-+]\d{1,4}", re.ASCII)
_SLICE = re.compile(r"\((?:\d{1,9}, ?){1,30}:, ?:\):", re.ASCII)  # before each matrix, from three dimensions on
_MASK = re.compile(r"[TF](?:,[TF])*")
_WORD = rf"(?:T|-?(?:\d+\.\d*|nan|inf|NAN|INF|\d+|{_HEX_FLOAT.pattern})|(?:0x)?[0-9a-f]{{1,16}}|[0-9A-F]{{1,16}})"
_STARTS_VALUES = re.compile(rf"{_WORD}$|\[[\[ ]{{0,64}}(?:{_WORD}?$|{_WORD}?[,\]])", re.ASCII)
_VALUE_CHARACTERS = re.compile(r"[-0-9a-fA-Fxin+INPTX.,\[\] …]+")
_HEX_WORDS = re.compile(r"(?:0x)?[0-9a-fA-F]{1,16}(?:,(?:0x)?[0-9a-fA-F]{1,16})*")
_SHOWS_HEX = re.compile(r"[a-fA-Fx]|(?<!\d)0\d")
_NO_TYPE = Text("device_print gives no data type, so floats are read as float32 and whole numbers as 64-bit integers")
_SLICES_MISSING = Text("some of its matrices are missing")
_MAY_BE_HEX = Text(
    "whole numbers are read as decimal, but device_print with hex=True writes no 0x, so they may be hexadecimal"
)
INTERPRETER_MARKER = r"\(\d{1,9}, \d{1,9}, \d{1,9}\) (?: .{1,200}?)?:  (?=\[)"
_OPENING = re.compile(INTERPRETER_MARKER, re.ASCII)
_NUMPY_WORDS = re.compile(r"(?:[-+\d.\[\] ]|(?<=[\d.])e|nan|inf|True|False|x-?[0-9a-f]+)+", re.ASCII)
_PADDING = re.compile(r"(?<=\[) +|(?<! ) +(?=\])")
_DECIMALS = 8  # the most that NumPy prints, unless it uses exponents
_CORES = Text("Triton's interpreter names programs, not cores: program (x, y, z) is shown as AIV-x")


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
        text, damage = "".join(self._pieces).replace(" ", ""), None
        if text.startswith("["):
            whole = text[: text.rfind("]") + 1] if self._depth <= 0 else text.rstrip("]")
            text, self._tensor.shape, damage = self._stacked(whole) if self._slices else without_brackets(whole)
        elif self._slices:
            damage = _SLICES_MISSING
        if damage:
            self._tensor.shape = None
        guesses: list[str] = [_NO_TYPE]
        if _MASK.fullmatch(text) and ("T" in text or self._name not in self._hex_names):
            text = text.replace("T", "True").replace("F", "False")
        elif "P" in text:
            text, self._tensor.rounding = _HEX_FLOAT.sub(_in_decimal, text), EXACT
        elif _HEX_WORDS.fullmatch(text) and (self._name in self._hex_names or _SHOWS_HEX.search(text)):
            text = ",".join(str(int(word, 16)) for word in text.split(","))
            if self._name not in self._hex_names:
                template = (
                    "from here on, {name} is read as hex, and gives whole numbers; "
                    "its earlier values that had only the digits 0 to 9 were read as decimal"
                )
                guesses.append(Text(template, name=self._name or Text("an unnamed tensor")))
            if self._name:
                self._hex_names.add(self._name)
        elif _HEX_WORDS.fullmatch(text) and re.search(r"\d\d", text):  # one digit is the same in both
            guesses.append(_MAY_BE_HEX)
        return Result(_typed(self._tensor, text, damage).records, tuple(guesses))

    def _stacked(self, matrices: str) -> FlatText:
        """Join the matrices, whose indices must name every one of them in row-major order."""
        text, shape, damage = without_brackets("[" + matrices.replace("][", "],[") + "]" * (self._depth <= 0))
        outer = shape_filled_by(self._slices) if len(set(map(len, self._slices))) == 1 else None
        if (
            damage
            or not (shape and outer)
            or shape[0] != len(self._slices)
            or self._slices != sorted(set(self._slices))
        ):
            return FlatText(text, None, damage or _SLICES_MISSING)
        return FlatText(text, (*outer, *shape[1:]), None)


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
        if part and (is_whole_array or not _NUMPY_WORDS.fullmatch(part)):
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
        text, shape, damage = without_brackets(whole)
        if "..." in whole:
            text = text.partition(",...")[0]
            damage = Text("NumPy left some out; raise its threshold with set_printoptions")
        self._tensor.shape = None if damage else shape or (text.count(",") + 1,)
        if "x" in text:
            text = re.sub(r"0x(-?[0-9a-f]{1,16})\b", lambda word: str(int(word[1], 16)), text)
        elif "." in text and "e" not in text:
            self._tensor.rounding = with_decimals(_DECIMALS)
        return Result(_typed(self._tensor, text, damage).records, (_NO_TYPE, _CORES))


def _in_decimal(word: re.Match[str]) -> str:
    try:
        return repr(float.fromhex(word[0]))
    except OverflowError:
        return word[0]


def _typed(tensor: PrintedTensor, text: str, damage: str | None) -> Result:
    """Give the tensor its values, and the type that their spelling suggests."""
    if text.startswith(("True", "False")):
        tensor.data_type, text = "bool", text.replace("True", "1").replace("False", "0")
    else:
        tensor.data_type = guessed_type(text := text.lower())
    return tensor.with_values(text, damage)
