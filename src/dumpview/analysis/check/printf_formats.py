"""Printf formats that the runtime does not support. All of them make one note."""

from collections import Counter
from collections.abc import Iterator

from dumpview.analysis.check.findings import Finding, finding_at
from dumpview.model.batch import MessageRows
from dumpview.model.names import core_list, counted, short_list
from dumpview.model.records import Message, core_rank
from dumpview.model.specifiers import CALL_PREFIX, unsupported_in

_SUPPORTED = "The runtime knows only %d %i %u %x %X (also with l or ll) and %f %F %p %s, with no width or precision."
_LEFT = (
    "It prints any other as written and takes no argument for it, "
    "so later conversions in that message got the wrong arguments."
)
_CUT = (
    "A message with a block prefix ends one character after such a %, "
    "so its later conversions are lost; in other logs they get the wrong arguments."
)
_ADVICE = "Write plain %f (six decimals) for a float and %d for an integer, or use DumpTensor."
_LONGEST_EXAMPLE = 80


class PrintfFormats:
    def __init__(self) -> None:
        self._first: Message | None = None
        self._count = 0
        self._specifiers: Counter[str] = Counter()
        self._cores: set[str | None] = set()
        self._effects: set[str] = set()

    def add(self, messages: MessageRows) -> None:
        # A binary dump keeps the arguments, and its reader formats them as C would.
        if all(shared.line is None for shared in messages.shared_fields) or "%" not in "".join(messages.texts):
            return
        for row, text in enumerate(messages.texts):
            if specifiers := unsupported_in(text):
                self._first = self._first or messages.record(row)
                self._count += 1
                self._specifiers.update(specifiers)
                self._cores.add(messages.shared_fields[messages.shared_index[row]].core)
                self._effects.add(_CUT if CALL_PREFIX.match(text) else _LEFT)

    def findings(self) -> Iterator[Finding]:
        if not self._first:
            return
        specifiers = [specifier for specifier, _ in self._specifiers.most_common()]
        where = f" on {core_list(self._cores)}" if self._cores != {None} else ""
        example = self._first.text.strip()[:_LONGEST_EXAMPLE]
        seen = (
            f"printf left {short_list(specifiers)} unformatted in {counted(self._count, 'message')}{where}, "
            f'first at {self._first.place}: "{example}".'
        )
        found = finding_at(self._first, "printf_format", " ".join([seen, _SUPPORTED, *sorted(self._effects), _ADVICE]))
        found.more = {"count": self._count, "cores": sorted(self._cores, key=core_rank), "specifiers": specifiers}
        yield found
