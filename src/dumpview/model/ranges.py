"""Lists and ranges of numbers as a user writes them: `5`, `100..199`, `0x10029`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dumpview.messages import Text
from dumpview.model.dtypes import Array
from dumpview.model.errors import OptionError

Choice = str | int | range | Iterable[str | int | range] | None
_NUMBER = r"0x[0-9a-f]{1,16}|[0-9]{1,20}"
_LARGEST = (1 << 63) - 1


def words_of(choice: Choice) -> list[str]:
    if choice is None:
        return []
    if isinstance(choice, range) and choice.step == 1 and choice:
        return [f"{choice.start}..{choice.stop - 1}"]
    if isinstance(choice, str) or not isinstance(choice, Iterable):
        return [word.strip().lower() for word in str(choice).split(",")]
    return [word for item in choice for word in words_of(item)]


@dataclass(frozen=True)
class Ranges:
    spans: tuple[tuple[int, int], ...]

    @staticmethod
    def parse(choice: Choice, what: str, largest: int = _LARGEST) -> "Ranges":
        spans = []
        for word in words_of(choice):
            match = re.fullmatch(rf"({_NUMBER})(\.\.({_NUMBER})?)?", word)
            if not match:
                template = "{option}: {word!r} is not a number or a range, such as 5, 100..199 or 0x10029"
                raise OptionError(Text(template, option=what, word=word))
            first, last = (min(int(n, 16 if "x" in n else 10), largest) for n in (match[1], match[3] or match[1]))
            if last < first:
                template = "{option}: the range {word} runs backwards; write the smaller number first"
                raise OptionError(Text(template, option=what, word=word))
            spans.append((first, largest if match[2] == ".." else last))
        return Ranges(tuple(spans))

    def __bool__(self) -> bool:
        return bool(self.spans)

    def allows(self, number: int | None) -> bool:
        return not self or (number is not None and any(first <= number <= last for first, last in self.spans))

    def mask(self, numbers: Array) -> Array:
        allowed = np.full(len(numbers), not self)
        for first, last in self.spans:
            allowed |= (numbers >= first) & (numbers <= last)
        return allowed
