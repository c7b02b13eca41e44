"""The `HiIPU Print` frame: whose output follows, and where the host's begins."""

from dumpview.formats.log.printf_text import HOST_LINE, HeldLines
from dumpview.messages import Text
from dumpview.model.records import Message

RULE = "-" * 77  # above and below the opening
OPENING = r"-{3,33}HiIPU Print-{3,}\s*$"
CORE = r"=?=> (?:(?:Vec|Cube|Logical Block) \d{1,9}|Physical Block)\s*$"
EMPTY_FRAME = """\
it holds the `HiIPU Print` frame of Triton, PTO or CATLASS, but no core printed anything in it.
  - was printing switched on when the kernel was compiled? An older kernel may have come from a cache
  - does the kernel reach its print call, or does a condition or an empty grid skip it?
  - was the log cut after the frame's opening?"""
WENT_ON = Text(
    "a core's output was not all read: thousands of lines before this one look like a host's log, and were passed over"
)
_LOGICAL = "the log names logical blocks, not cores: block n is taken for AIV-n"
_PHYSICAL = "the three physical blocks of logical block n have no names, and are taken for AIC-n, AIV-2n and AIV-(2n+1)"


class Frame:
    """Nothing closes a frame, but a blank line ends each core's part.

    Text after a blank line, and from a line that looks like a host's log, is held back. It is the core's only if the
    frame goes on after it. Otherwise it is kept with no core, unless it is known to be the host's.
    """

    def __init__(self) -> None:
        self.core: str | None = None
        self.guess: str | None = None  # how the core got its name, if the log does not give it
        self.may_have_ended = False
        self.names: set[str] = set()  # that `device_print` has used
        self.held = HeldLines()
        self._saw_blank = self._is_hosts = False
        self._logical_block = self._physical_blocks = 0

    @property
    def has_ended(self) -> bool:
        return self.held.has_dropped

    def enter(self, line: str) -> None:
        """`line` matches `CORE`."""
        words = line.split()
        kind, self.guess = words[1], None
        if kind == "Physical":
            block, earlier = self._logical_block, self._physical_blocks
            self.core = f"AIV-{2 * block + earlier - 1}" if earlier else f"AIC-{block}"
            self._physical_blocks, self.guess = earlier + 1, _PHYSICAL
            return
        number = int(words[-1])
        self.core = f"AIC-{number}" if kind == "Cube" else f"AIV-{number}"
        if kind == "Logical":
            self._logical_block, self._physical_blocks, self.guess = number, 0, _LOGICAL

    def admits(self, line: Message) -> bool:
        is_blank, is_like_host = not line.text.strip(), bool(HOST_LINE.match(line.text))
        self.may_have_ended |= is_blank or is_like_host
        self._saw_blank |= is_blank
        # Triton prints no free text, so there the blank line is enough.
        self._is_hosts |= self._saw_blank and (is_like_host or bool(self.names))
        if self.may_have_ended and not is_blank:
            self.held.add(line, may_be_kernels=not self._is_hosts)
        return not self.may_have_ended

    def release(self) -> list[Message]:
        """The frame goes on, which vouches for the lines held so far."""
        self.may_have_ended = self._saw_blank = self._is_hosts = False
        return self.held.release()
