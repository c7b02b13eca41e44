"""Pick the other printers' output from the lines of one process, before its `LineParser` sees them."""

import re
from typing import Any, NamedTuple

from dumpview.formats.log.kinds import TRITON_ASSERT
from dumpview.formats.log.line_parser import MARKER, LineParser
from dumpview.formats.log.plog import PLOG_PREFIX
from dumpview.formats.log.prefixes import shared_prefix
from dumpview.formats.log.printers import catlass, tiles, triton
from dumpview.formats.log.printers.tensors import Result
from dumpview.formats.log.printf_text import HOST_LINE, HeldLines
from dumpview.messages import Text
from dumpview.model.names import checkpoint_name
from dumpview.model.records import Message, Notice

_RULE = "-" * 77  # above and below the opening
_FRAME_OPENING = r"-{3,33}HiIPU Print-{3,}\s*$"
_CORE = r"=?=> (?:(?:Vec|Cube|Logical Block) \d{1,9}|Physical Block)\s*$"
_WENT_ON = Text(
    "a core's output was not all read: thousands of lines before this one look like a host's log, and were skipped"
)
_LOGICAL = Text("the log names logical blocks, not cores: block n is shown as AIV-n")
_PHYSICAL = Text(
    "the three physical blocks of logical block n have no names, and are shown as AIC-n, AIV-2n and AIV-(2n+1)"
)
_MARKER = re.compile(
    rf"(?P<frame>{_FRAME_OPENING})|(?P<core>{_CORE})|(?P<tile>{tiles.HEADER})|(?P<catlass>{catlass.MARKER})"
    rf"|(?P<title>=== DumpTensor \[desc=\d|=== \[flag\] )|(?P<program>{triton.INTERPRETER_MARKER})",
    re.ASCII,
)
_MARKER_HINT = re.compile(r"HiIPU|=> |=== |TPRINT|TLA |tla\.|DumpTensor|:  \[")  # much quicker to search for
# What the printer can write next on the same line: another core's opening, a new frame, or a `device_print`'s name.
_GLUED = re.compile(r"(?:=?=> (?:(?:Vec|Cube|Logical Block) \d+|Physical Block)\s*|-{77}\s*|(?<=[^):]) \S{1,200}: )$")


class _Line(NamedTuple):
    text: str
    number: int
    ending: str


class Frame:
    """A `HiIPU Print` frame. Nothing closes it, but a blank line ends each core's part.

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
        """`line` matches `_CORE`."""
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


class PrinterParser:
    def __init__(self, lines: LineParser) -> None:
        self._lines, self._source = lines, lines.collector.source
        self._frame: Frame | None = None
        self._prefix: re.Pattern[str] | None = None
        self._tensor: tiles.OpenTile | triton.OpenOperand | triton.OpenArray | None = None
        self._program: tuple[int, ...] = ()  # that the interpreter ran last
        self._name: _Line | None = None  # a line that is a name if values follow
        self._titles: list[_Line] = []  # lines that are a tile's if one follows
        self._hex_names: set[str] = set()
        self._has_cut_frame = False  # whether the last frame was given up amid a host's lines
        self.saw_frame = False

    @property
    def is_idle(self) -> bool:
        """Whether only a line with one of the printers' keywords can matter."""
        return not (self._frame or self._tensor or self._titles)

    def take_glued_assert(self, line: str) -> str:
        """Read an assert that the printer's next output is glued to, and return the rest of the line."""
        opening = TRITON_ASSERT.search(line)
        if not opening or not (glued := _GLUED.search(line, opening.end())):
            return line
        self._lines.parse_line(line[: glued.start()])
        return line[glued.start() :]

    def take_line(self, text: str, ending: str) -> bool:
        """Whether the line is dealt with."""
        if self._frame and (self._frame.has_ended or self._lines.printf_text):  # or a `DumpHead` has come
            self.close()
        prefix = self._prefix.match(text) if self._prefix else None
        line = _Line(text[prefix.end() :] if prefix else text, self._lines.collector.line_number, ending)
        marker = _MARKER.search(line.text) if _MARKER_HINT.search(line.text) else None
        if marker and not line.text.endswith(('"', "'", "`"), 0, marker.start()):  # else it is source code
            return self._take_marked(line, marker, has_prefix=bool(prefix))
        if self.is_idle or MARKER.search(line.text) or PLOG_PREFIX.search(line.text):
            return False
        if self._tensor and self._goes_to_tensor(line):
            return True
        self._drop_titles()
        return not self._lines.open_record and self._take_unmarked(line)

    def close(self) -> None:
        if self._name and self._is_untrimmed(self._name):
            message = Text("the values of {name} are missing", name=checkpoint_name(None, self._name.text.strip(" :")))
            self._emit(Result([Notice(**self._origin(self._name), type="problem", message=message)]))
            self._name = None
        self._finish_record()
        self._drop_titles()
        self._end_frame()

    def _end_frame(self) -> None:
        if self._frame:
            self._lines.add_messages(self._frame.held.without_core())
            self._has_cut_frame = self._frame.has_ended
        self._frame = None

    def _origin(self, line: _Line) -> dict[str, Any]:
        return {"source": self._source, "core": self._frame.core if self._frame else None, "line": line.number}

    def _emit(self, result: Result) -> None:
        first, told = result.records[0], self._lines.hints_given
        guesses = [*result.guesses, self._frame.guess] if self._frame else result.guesses
        notices = [
            Notice(source=self._source, core=first.core, line=first.line, type="warning", message=guess)
            for guess in guesses
            if guess and guess not in told
        ]
        told.update(notice.message for notice in notices)
        self._lines.add([*result.records, *notices])

    def _take_marked(self, line: _Line, marker: re.Match[str], has_prefix: bool) -> bool:
        self._finish_record()
        kind, before, text = marker.lastgroup, line.text[: marker.start()], line.text[marker.start() :]
        if kind in ("catlass", "program") or text.startswith("TPRINT"):  # these have no frame
            self.close()
        if before.strip() and self._frame and self._frame.core and (has_prefix or kind in ("tile", "title")):
            self._take_text(_Line(before, line.number, ""))  # a printf with no newline
        elif before.strip() and not has_prefix:
            self._prefix = shared_prefix(before, line.text)
        line = line._replace(text=text)
        if kind == "title":
            self._titles.append(line)
            return self._frame is not None  # elsewhere it can be an ordinary printf
        self._lines.close()
        if kind == "catlass":
            self._emit(catlass.read_line(self._origin(line), text, line.ending))
        elif kind == "program":
            self._open_array(line)
        elif kind == "tile":
            self._open_tile(line)
        else:
            self._follow_frame(line, opens=kind == "frame")
        return True

    def _follow_frame(self, line: _Line, opens: bool) -> None:
        self._drop_titles()
        collector, process = self._lines.collector, self._lines.process
        self._lines.end_printf_text()
        if opens:
            self._end_frame()
            collector.end_launch(process)
        elif not self._frame and self._has_cut_frame:
            notice = Notice(**self._origin(line), type="warning", kind="incomplete", message=_WENT_ON)
            self._lines.add([notice])
        if opens or not self._frame:
            self._frame, self.saw_frame = Frame(), True
        if not opens:
            self._release_held_lines()
            self._frame.enter(line.text)
            collector.add_core(process, self._frame.core)

    def _open_tile(self, line: _Line) -> None:
        self._release_held_lines()
        title = tiles.Title()
        for earlier in self._titles:
            found = tiles.title_in(earlier.text) or tiles.Title()
            title = title._replace(**{key: value for key, value in found._asdict().items() if value is not None})
        self._titles = []
        self._tensor = tiles.OpenTile(self._origin(line), line.text, title)
        if self._tensor.done:
            self._finish_record()

    def _open_array(self, line: _Line) -> None:
        program = triton.program_in(line.text)
        if program < self._program:  # the interpreter runs a launch's programs in order
            self._lines.collector.end_launch(self._lines.process)
        self._program, self._tensor = program, triton.OpenArray(self._origin(line), line.text)
        if self._tensor.done:
            self._finish_record()

    def _goes_to_tensor(self, line: _Line) -> bool:
        assert self._tensor
        taken = self._tensor.take_line(line.text, line.ending)
        if self._tensor.done or (not taken and self._name_in(line) is not None):
            self._finish_record()
        return taken

    def _take_unmarked(self, line: _Line) -> bool:
        if not self._frame or not self._frame.core:
            return False
        if self._name and triton.starts_values(line.text):
            self._open_operand(self._name, self._frame)
            return self._goes_to_tensor(line)
        if self._name and HOST_LINE.match(line.text):
            return False
        self._drop_name()
        if self._name_in(line) is not None:
            self._name = line
            return True
        return self._take_text(line)

    def _open_operand(self, line: _Line, current: Frame) -> None:
        name = self._name_in(line) or ""
        self._name = None
        current.names.add(name)
        self._release_held_lines()
        self._tensor = triton.OpenOperand(self._origin(line), name, self._hex_names)

    def _name_in(self, line: _Line) -> str | None:
        found = triton.NAME.fullmatch(line.text) if ":" in line.text[-9:] else None
        if not found or not self._frame:
            return None
        is_doubtful = self._frame.may_have_ended and found["name"] not in self._frame.names
        return None if is_doubtful and not self._is_untrimmed(line) else found["name"]

    @staticmethod
    def _is_untrimmed(name: _Line) -> bool:
        return name.text.startswith((" ", ":")) and name.text.endswith(": ")

    def _take_text(self, line: _Line) -> bool:
        if not self._frame or not self._frame.core or line.text.rstrip() == _RULE:
            return False
        message = Message(**self._origin(line), type="print", text=line.text + line.ending)
        admitted = self._frame.admits(message)
        if admitted:
            self._emit(Result([message]))
        self._lines.add_messages(self._frame.held.surplus())
        return admitted

    def _release_held_lines(self) -> None:
        for message in self._frame.release() if self._frame else ():
            self._emit(Result([message]))

    def _drop_name(self) -> None:
        name, self._name = self._name, None
        if name:
            self._take_text(name)

    def _drop_titles(self) -> None:
        """No tile follows them, so they are printed text."""
        titles, self._titles = self._titles, []
        for title in titles:
            self._take_text(title)

    def _finish_record(self) -> None:
        self._drop_name()
        tensor, self._tensor = self._tensor, None
        if tensor:
            self._emit(tensor.result())
