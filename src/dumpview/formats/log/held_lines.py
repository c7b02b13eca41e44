"""Lines that are a core's only if its output goes on after them."""

import re

from dumpview.model.records import Message

HOST_LINE = re.compile(
    r"\W{0,3}(?:INFO|WARN|WARNING|ERROR|DEBUG|FATAL)\b|Trace[bB]ack|E[A-Z0-9]\d{4}\b|\w*Error:|\[[WEI]\d{3,4} |```"
)
MAY_BE_HOSTS = (("may_be_hosts", True),)  # the details of a message whose writer is not known
_MOST_HELD = 50_000  # lines, which is more than the printf calls that fit into a core's 1 MiB
MOST_OF_HOST = 2000  # lines; so many of the host are not taken for a core's, whatever follows them


class HeldLines:
    """A line that may be the kernel's is never dropped. The host's lines are, if there are many or nothing follows."""

    def __init__(self) -> None:
        self.has_dropped = False
        self._lines: list[tuple[Message, bool]] = []
        self._of_host = 0

    def __bool__(self) -> bool:
        return bool(self._lines or self._of_host)

    def add(self, line: Message, *, may_be_kernels: bool) -> None:
        self._of_host += not may_be_kernels
        self.has_dropped = self._of_host >= MOST_OF_HOST
        if may_be_kernels or not self.has_dropped:
            self._lines.append((line, may_be_kernels))

    def release(self) -> list[Message]:
        """The output goes on, which vouches for the lines."""
        lines = [line for line, may_be_kernels in self._lines if may_be_kernels or not self.has_dropped]
        self._lines, self._of_host, self.has_dropped = [], 0, False
        return lines

    def without_core(self) -> list[Message]:
        """Nothing vouches for the lines."""
        lines, self._lines = self._lines, []
        return [of_unknown_writer(line) for line, may_be_kernels in lines if may_be_kernels]

    def surplus(self) -> list[Message]:
        """Return the lines that can wait no longer."""
        return self.without_core() if len(self._lines) > _MOST_HELD else []


def of_unknown_writer(line: Message) -> Message:
    line.core, line.block, line.thread, line.details = None, None, None, MAY_BE_HOSTS
    return line
