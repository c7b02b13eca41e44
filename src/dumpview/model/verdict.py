"""The one verdict, which the terminal, JSON, the report and the library all give."""

from collections.abc import Iterable
from enum import Enum

from dumpview.messages import Text

_WORD_TEMPLATES = ("FAILED", "DIFFERENT", "CANNOT TELL", "INCOMPLETE", "EQUAL", "OK", "NOTHING TO CHECK")


class Verdict(str, Enum):
    """An earlier one outranks a later one."""

    FAILED = "FAILED"
    DIFFERENT = "DIFFERENT"
    CANNOT_TELL = "CANNOT TELL"
    INCOMPLETE = "INCOMPLETE"
    EQUAL = "EQUAL"
    OK = "OK"
    NOTHING_TO_CHECK = "NOTHING TO CHECK"

    @property
    def word(self) -> Text:
        """A translation keeps the English word, which scripts look for: `DIFFERENT（不一致）`."""
        return Text(_WORD_TEMPLATES[self.rank])

    @property
    def rank(self) -> int:
        return list(Verdict).index(self)

    @property
    def passes(self) -> bool:
        return self.rank > Verdict.INCOMPLETE.rank


def decide(evidence: Iterable[Verdict], *, allow_incomplete: bool = False) -> Verdict:
    """Return the verdict of a run, given what each of its parts shows.

    A pass needs evidence too: with none at all, one cannot tell.
    """
    counted = (one for one in evidence if not (allow_incomplete and one is Verdict.INCOMPLETE))
    return min(counted, key=lambda one: one.rank, default=Verdict.CANNOT_TELL)
