"""Failed asserts. The copies of one from all cores make one finding."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dumpview.analysis.check.findings import Copies, Finding
from dumpview.messages import Text, joined
from dumpview.model.names import core_list, number_list
from dumpview.model.records import Message

_CORE_PREFIX = re.compile(r"^\s*\[AI[VC] Block \d+(?:/\d+)?\]\s*")
_TRITONS_CORE = re.compile(r"^\*\*\* (Assertion Failure) \((?:Vec|Cube), Block ID[^)]*\)")
_CONDITION = re.compile(r".*?Assertion `[^\n]*?'(?=\s|$)")
_MOST_WORDINGS = 5


class Trap(NamedTuple):
    """What the device's report adds to an assert's own text."""

    kernel: str | None
    blocks: list[int]


def without_core(text: str) -> str:
    return _TRITONS_CORE.sub(r"\1", _CORE_PREFIX.sub("", text).strip())


class Asserts:
    def __init__(self) -> None:
        self._by_condition: dict[str, tuple[Copies[Message], list[str]]] = {}  # with their first few wordings

    def add(self, message: Message) -> None:
        text = without_core(message.text)
        condition = _CONDITION.match(text[:2000])
        copies, texts = self._by_condition.setdefault(condition[0] if condition else text, (Copies(message), []))
        copies.add(message)
        if len(texts) < _MOST_WORDINGS and text not in texts:
            texts.append(text)

    def findings(self, trap_of: Callable[[Message], Trap]) -> list[Finding]:
        return [_finding(copies, texts, *trap_of(copies.first)) for copies, texts in self._by_condition.values()]


def _finding(copies: Copies[Message], texts: list[str], kernel: str | None, blocks: list[int]) -> Finding:
    text = texts[0]
    if copies.count > 1:
        template = (
            "{text} ({count:,} times on {cores}, not always with the same values)"
            if len(texts) > 1
            else "{text} ({count:,} times on {cores})"
        )
        text = Text(template, text=text, count=copies.count, cores=core_list(copies.cores))
    where = [Text("kernel {kernel}", kernel=kernel)] if kernel else []
    if blocks:
        template = "block {blocks}" if len(blocks) == 1 else "one or more of blocks {blocks}"
        where.append(Text(template, blocks=number_list(blocks)))
    if where:
        text = Text("{text}\nin {place}", text=text, place=joined(where))
    # Cores that waited for the failed one report the same trap, so among several the block is not known.
    block = blocks[0] if len(blocks) == 1 else None
    return copies.without_differing_origin(copies.at_first("assert", text, texts=texts, kernel=kernel, block=block))
