"""Failed asserts. The copies of one from all cores make one finding."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.model.names import core_list, number_list
from dumpview.model.records import Message, core_rank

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


def text_without_core(message: Message) -> str:
    return without_core(message.text)


@dataclass
class _Copies:
    first: Message
    count: int = 0
    cores: set[str | None] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    launches: set[int | None] = field(default_factory=set)
    texts: list[str] = field(default_factory=list)

    def finding(self, trap: Trap | None) -> Finding:
        text = self.texts[0]
        if self.count > 1:
            others = ", with other values too" if len(self.texts) > 1 else ""
            text += f" ({self.count:,} times on {core_list(self.cores)}{others})"
        kernel, blocks = trap or Trap(None, [])
        where = [f"kernel {kernel}"] if kernel else []
        if blocks:
            where.append(f"block {blocks[0]}" if len(blocks) == 1 else f"one or more of blocks {number_list(blocks)}")
        if where:
            text += f"\nin {', '.join(where)}"
        found = finding_at(self.first, "assert", text)
        if len(self.sources) > 1:
            found.source = None
        if len(self.launches) > 1:
            found.launch = None
        found.more = {"count": self.count, "cores": sorted(self.cores, key=core_rank), "texts": self.texts}
        # Cores that waited for the failed one report the same trap, so among several the block is not known.
        found.more.update(kernel=kernel, block=blocks[0] if len(blocks) == 1 else None)
        return found


class Asserts:
    def __init__(self) -> None:
        self._by_condition: dict[str, _Copies] = {}

    def add(self, message: Message) -> None:
        text = text_without_core(message)
        condition = _CONDITION.match(text[:2000])
        copies = self._by_condition.setdefault(condition[0] if condition else text, _Copies(message))
        copies.count += 1
        copies.cores.add(message.core)
        copies.sources.add(message.source)
        copies.launches.add(message.launch)
        if len(copies.texts) < _MOST_WORDINGS and text not in copies.texts:
            copies.texts.append(text)

    def findings(self, trap_of: Callable[[Message], Trap | None]) -> list[Finding]:
        return [copies.finding(trap_of(copies.first)) for copies in self._by_condition.values()]
