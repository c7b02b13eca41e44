"""The kinds of record that a log can hold. A new one is a function here, and an entry in `KINDS`."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from dumpview.formats.device import codes
from dumpview.formats.log.open_tensor import FIELDS, OpenTensor, parse_fields, starts_values
from dumpview.formats.log.process import ProcessState
from dumpview.messages import Text
from dumpview.model.records import OVERFLOW_WARNING, OVERFLOWED, Head, Message, Notice, Record, Timestamp

BLOCK_MARKER = r"\[AI[VC] Block \d{1,9}(?:/\d{1,9})?\]"
_MAX_LINES = 12  # that pasting can break a head or an assert into
# Chat programs put such lines between those of a pasted log.
_ONLY_A_TIME = re.compile(r"[\W\dTZ]*\d:\d\d[\W\dTZ]*")
_NO_FIELDS = re.compile(r"""(?<!["'`])DumpTensor:(?! call=| block=)""")
_HEAD_NUMBERS = {
    "blockdim": "block_dim",
    **{name: name for name in ("total_block_num", "block_remain_len", "block_initial_space", "rsv")},
}
_HEAD_KEYS = "|".join(["CoreType", "block_id", r"block\s?dim", "magic", "block", "thread", *list(_HEAD_NUMBERS)[1:]])
_HEAD_TEXT = re.compile(
    rf"(?:[\s,]*(?:AI[VC]-\d{{1,9}}|SIMT|unknown|file=[^\n]{{0,300}}|\.\.\.|magic ?= ?[0-9a-f]{{0,8}}"
    rf"|(?:{_HEAD_KEYS}) ?= ?(?:\([\d,]*\)|\w*))){{0,12}}",
    re.ASCII,
)
_HEAD_GOES_ON = re.compile(rf"^\W*AI[VC]-\d|(?:{_HEAD_KEYS}|dim) ?=|bccd\s*$")
_TRIPLE = r"=\((\d{1,10}),(\d{1,10}),(\d{1,10})\)"
_HEAD_ENDS = re.compile(r"magic ?= ?(?:[0-9a-f]{8}|ae86)|thread=|unknown|file=")
_MANGLED = re.compile(r"%[-+ #0-9.eEgGco]$")
_MANGLED_HINT = Text(
    "the runtime stops a printf at a width, a precision or %e, and drops the rest of its text; "
    "use plain %d and %f, or dump to a file, which keeps the arguments"
)
_TIMESTAMP = re.compile(
    r"descId is (?P<desc>\d{1,10}),(?: rsv is \d+,)? timeStamp is (?P<cycle>\d{1,20})"
    r"(?:, pcPtr is (?P<pc>\d{1,20}))?(?:, entry is (?P<entry>\d{1,20}))?(?:\.|\s*$)",
    re.ASCII,
)
TRITON_ASSERT = re.compile(
    r"\*\*\* Assertion Failure \((Vec|Cube), Block ID = (\d{1,9})(?:, SubBlock ID = (\d{1,9}))?\)"
)


class RecordStart(NamedTuple):
    """The part of a line from one marker to the next, or to the line's end."""

    marker: str
    rest: str  # what follows the marker
    text: str  # all of it, with the core's prefix if it has one
    core: str | None  # if a prefix such as `[AIV Block 3]` names it
    ending: str  # the newline, if the line ends here
    ends_line: bool
    cut_tensor_short: bool  # whether a tensor was still waiting for values


def _read_header(state: ProcessState, start: RecordStart) -> None:
    written = FIELDS.match(start.rest)
    if not written or not (fields := parse_fields(written[0])):
        watch_for_lost_header(state, start.text, start.ending)
        return
    is_disturbed = start.marker != "DumpTensor:"
    if fields["dump_size"] is None and (later := FIELDS.search(start.rest, written.end(), written.end() + 400)):
        fields = parse_fields(f"{written[0]} {later[0]}") or fields
        written, is_disturbed = later, True
    state.open_record = OpenTensor(state.origin(start.core), fields)
    if is_disturbed:
        message = Text("a tensor's header is damaged, or has other text in it; its fields may be wrong")
        state.add([Notice(**state.origin(start.core), type="warning", message=message)])
    if start.cut_tensor_short:
        message = Text("this header interrupts another tensor, so the values after it may belong to that tensor")
        state.add([Notice(**state.origin(start.core), type="warning", message=message)])
    state.take_text(start.rest[written.end() :], "")


def _read_bare_fields(state: ProcessState, start: RecordStart) -> None:
    """Read what is left of a header if other text came between `DumpTensor:` and its fields, or replaced that word."""
    _read_header(state, start._replace(rest=start.marker + start.rest))


def watch_for_lost_header(state: ProcessState, text: str, ending: str) -> None:
    if not state.open_record and (found := _NO_FIELDS.search(text)):
        is_cut = not ending and " desc=".startswith(text[found.end() :])
        state.open_record = _LostHeader(state, is_cut)


class _LostHeader:
    """A line with `DumpTensor:` but no fields. It was a header if values follow it, and else is someone's text."""

    def __init__(self, state: ProcessState, is_cut: bool) -> None:
        self.done = False
        self._origin, self._was_header = state.origin(), is_cut

    def take_line(self, text: str) -> str | None:
        self.done, self._was_header = True, starts_values(text)
        return "" if self._was_header else None

    def close(self, state: ProcessState) -> None:
        if self._was_header:
            message = Text("a tensor's header is cut short or damaged; the tensor is lost")
            state.emit([Notice(**self._origin, type="problem", message=message)])


class _OpenHead:
    def __init__(self, state: ProcessState) -> None:
        self.done = False
        self._origin, self._op_type, self._overflowed = state.origin(), state.next_op_type, state.next_overflowed
        self._text, self._lines = "", 0

    def take_line(self, text: str) -> str | None:
        self._lines += 1
        if self._lines > 1 and not _HEAD_GOES_ON.search(text[:300]):
            self.done = self._lines > _MAX_LINES or not (text.isspace() or _ONLY_A_TIME.fullmatch(text[:99]))
            return None if self.done else ""
        # A terminal wraps inside words and an editor between them; the keys read the same either way.
        text = self._text + text.lstrip() if self._text else text
        known = _HEAD_TEXT.match(text)[0]  # type: ignore[index]
        rest = text[len(known) :]
        self.done = self._lines > _MAX_LINES or bool(_HEAD_ENDS.search(known)) or len(rest.strip()) > 24
        self._text = known if self.done else text.rstrip()
        return rest if self.done else ""

    def close(self, state: ProcessState) -> None:
        text = "".join(self._text.split())
        if text.startswith("file="):  # our own head of an operator dump
            core, head = None, Head(source=self._origin["source"], line=self._origin["line"], op_type=self._op_type)
        else:
            core, fields = _core_in(text), self._fields_in(text)
            if not fields:  # it only names its core, as ours do when the core changes
                state.enter_core(core, self._thread())
                return
            head = Head(**{**self._origin, "core": core}, op_type=self._op_type, **fields)
        if state.collector.starts_launch(state.process, head):
            state.end_printf_text()
        records: list[Record] = [head]
        if head.rsv == OVERFLOWED:
            origin = {**self._origin, "core": core}
            records.append(Notice(**origin, type="warning", message=OVERFLOW_WARNING, kind="overflow"))
        state.emit(records)
        state.enter_core(core, self._thread(), head)

    def _thread(self) -> dict[str, Any]:
        found = {key: re.search(key + _TRIPLE, self._text) for key in ("block", "thread")}
        return {key: tuple(map(int, match.groups())) for key, match in found.items() if match}

    def _fields_in(self, text: str) -> dict[str, Any]:
        fields: dict[str, Any] = {"rsv": OVERFLOWED} if self._overflowed else {}
        for key, name in _HEAD_NUMBERS.items():
            if found := re.search(key + r"=(\d{1,12})", text):
                fields[name] = int(found[1])
        for name, pattern in (("core_type", "CoreType=(AI[VC]|MIX)"), ("magic", "magic=([0-9a-f]{1,8})")):
            if found := re.search(pattern, text):
                fields[name] = found[1]
        return fields


def _core_in(text: str) -> str | None:
    if named := re.search(r"(?:(?P<type>AI[VC])-|block_id=)(?P<number>\d{1,9})", text):
        return f"{named['type'] or 'AIV'}-{int(named['number'])}"
    return "SIMT" if "SIMT" in text else None


def _read_head(state: ProcessState, start: RecordStart) -> None:
    state.open_record = _OpenHead(state)
    state.take_text(start.rest, start.ending)


def _read_op_type(state: ProcessState, start: RecordStart) -> None:
    state.next_op_type = start.marker.removeprefix("opType=").removesuffix(",") or None


def _read_overflow_line(state: ProcessState, start: RecordStart) -> None:
    state.next_overflowed = True


def _read_thread_head(state: ProcessState, start: RecordStart) -> None:
    block, thread = map(int, re.findall(r"\d+", start.marker))
    state.enter_core("SIMT", {"block": (block, 0, 0), "thread": (thread, 0, 0)})


class _OpenAssert:
    def __init__(self, origin: dict[str, Any], from_a_core: bool) -> None:
        self.done = False
        self._origin, self._from_a_core = origin, from_a_core
        self._text, self._lines = "", 0

    def take_line(self, text: str) -> str | None:
        self._lines += 1
        if self._lines > 1 and (not text.strip() or _ONLY_A_TIME.fullmatch(text[:99])):
            self.done = self._lines > _MAX_LINES
            return ""
        if self._lines > 1 and "`" not in self._text and not re.search("`|Assertion", text):
            self.done = True
            return None
        self._text = f"{self._text.rstrip()} {text.lstrip()}" if self._text else text
        _, _, condition = self._text.partition("`")
        self.done = self._lines > _MAX_LINES or "'" in condition
        return ""

    def close(self, state: ProcessState) -> None:
        # Otherwise it is some host program's own use of the word.
        if self._from_a_core or re.search(r"`|CANN_VERSION|\w:\d+", self._text):
            state.emit([Message(**self._origin, type="assert", text=f"{self._text}\n")])


def _read_assert(state: ProcessState, start: RecordStart) -> None:
    origin = {**state.origin(start.core), **state.thread}
    state.open_record = _OpenAssert(origin, from_a_core=bool(start.core or state.printf_text))
    state.take_text(start.text if start.ends_line else start.text.rstrip(" "), start.ending)


def _read_triton_assert(state: ProcessState, start: RecordStart) -> None:
    core = None
    if opening := TRITON_ASSERT.match(start.text):  # else the line is cut, and the assert has failed all the same
        kind, block, sub_block = opening.groups()
        number = 2 * int(block) + int(sub_block) if kind == "Vec" and sub_block else int(block)
        core = f"{'AIV' if kind == 'Vec' else 'AIC'}-{number}"
    state.emit([Message(**state.origin(core), type="assert", text=start.text.rstrip() + "\n")])


def _read_prefixed_print(state: ProcessState, start: RecordStart) -> None:
    if "/" not in start.marker:  # `[AIV Block 3]` is a tensor's prefix; a print has `[AIV Block 3/8]`
        watch_for_lost_header(state, start.rest, start.ending)
        return
    origin = state.origin(start.core)
    records: list[Record] = [Message(**origin, type="print", text=start.text + start.ending)]
    if not start.ending and _MANGLED_HINT not in state.hints_given and _MANGLED.search(start.text):
        state.hints_given.add(_MANGLED_HINT)
        records.append(Notice(**origin, type="warning", message=_MANGLED_HINT))
    state.emit(records)


def _read_version_line(state: ProcessState, start: RecordStart) -> None:
    if state.printf_text and state.printf_text.has_byte_count and not state.printf_text.at_start:
        state.end_printf_text()  # the line is of a new launch, which prints it before its heads or has none
    origin = state.origin()
    if not state.printf_text:
        origin["core"] = None
    state.emit([Message(**origin, type="print", text=start.text.rstrip() + "\n")])


def _read_timestamp(state: ProcessState, start: RecordStart) -> None:
    found = _TIMESTAMP.match(start.text)
    fields: dict[str, Any] = {key: int(digits) for key, digits in found.groupdict().items() if digits} if found else {}
    if found and max(fields.values()) < 1 << 64:
        if found.end() < len(start.text):  # pasting has joined the lines
            state.missing.add_text(start.text[found.end() :])
        state.emit([Timestamp(**state.origin(), **fields, name=codes.STAMP_NAMES.get(fields["desc"]))])
    else:
        message = Text("a time stamp's line is cut short; the time stamp is lost")
        state.emit([Notice(**state.origin(), type="problem", message=message)])


# A pattern for how each kind starts, and the function that emits the record or opens one that takes more lines.
# Each pattern opens with a plain character, which keeps the search fast. `signs.py` needs a keyword for a new kind.
KINDS: dict[str, Callable[[ProcessState, RecordStart], None]] = {
    BLOCK_MARKER: _read_prefixed_print,
    r"DumpTensor:(?= {0,9}(?:desc|addr|data_type|position|dump_size|label) ?=)": _read_header,
    r"desc=(?<!DumpTensor: desc=)(?=\d{1,10}, addr=\w{1,18}, data_type=\w)": _read_bare_fields,
    r"descId is \d": _read_timestamp,
    r"\[ASSERT\]": _read_assert,
    r"\*\*\* Assertion Failure \((?:Vec|Cube)": _read_triton_assert,
    r"CANN Version:|\[WARNING\]: CANN TimeStamp": _read_version_line,
    r"DumpHead:": _read_head,
    r"opType=[^\s,]{0,200},(?=\s*(?:$|DumpHead|Remain block|blockId=))": _read_op_type,
    r"Remain block space": _read_overflow_line,
    r"blockId=\d{1,9}, threadId=\d{1,9}": _read_thread_head,
}
