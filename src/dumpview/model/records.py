"""The records that every kind of input is read into. Their fields are the JSON keys."""

import re
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any, ClassVar, Literal, NamedTuple

from dumpview.messages import Text
from dumpview.model import dtypes
from dumpview.model.dtypes import Array
from dumpview.model.html import html_table

Triple = tuple[int, int, int]
Details = tuple[tuple[str, Any], ...]  # further JSON keys that only some inputs have; the values are hashable
SIX_DECIMALS, SIX_DIGITS, EXACT = "6 decimals", "6 digits", "exact"  # how a log rounded a tensor's values
_SHOWN_VALUES = 12  # of a tensor in a notebook
AI_CPU = "AICPU"  # the `core_type` of a fault that no AI core reported
FURTHEST_STOP = 4096  # bytes. In 960 real reports, no core stopped more than 956 from its failing instruction
OVERFLOWED = 7  # a head's `rsv` when some record did not fit
OVERFLOW_WARNING = Text(
    "the core's dump buffer overflowed on the device, so records are missing and loop numbers may be wrong; "
    "dump less on this core"
)


class CoreLaunch(NamedTuple):
    """What the records of one core in one launch have in common."""

    source: str
    launch: int | None
    core: str | None


class CoreRank(NamedTuple):
    """Sorts cube cores, then vector cores, each by number; then the rest."""

    kind: int
    number: int


CUBE, VECTOR, OTHER_CORE, NO_CORE = range(4)  # the kinds of a `CoreRank`


@dataclass(kw_only=True, slots=True)
class Located:
    """Where a record came from: `offset` in binary input, `line` in a log."""

    source: str
    launch: int | None = 0
    core: str | None = None
    offset: int | None = None
    line: int | None = None
    physical_core: int | None = None
    file: str | None = None  # a file of a source that is a folder, or the cell of a notebook

    @property
    def _core_launch(self) -> CoreLaunch:
        return CoreLaunch(self.source, self.launch, self.core)

    @property
    def place(self) -> str:
        """The file and the position in it, for a message."""
        name = self.file or self.source
        if self.line is not None:
            return name + f":{self.line}"  # the name of a notebook's cell is a `Text`
        return name if self.offset is None else Text("{file}: offset {offset}", file=name, offset=self.offset)


@dataclass(kw_only=True, slots=True)
class Head(Located):
    """Opens one core's records."""

    type: ClassVar[Literal["head"]] = "head"
    op_type: str | None = None
    core_type: str | None = None
    block_dim: int | None = None
    total_block_num: int | None = None
    block_remain_len: int | None = None
    block_initial_space: int | None = None
    rsv: int | None = None
    magic: str | None = None
    slot: int | None = None


@dataclass(kw_only=True, slots=True, eq=False)
class Tensor(Located):
    """One `DumpTensor` or `DumpAccChkPoint`, or an input or output of an operator dump."""

    type: ClassVar[Literal["tensor"]] = "tensor"
    desc: int | None = None
    loop: int = 0
    label: str | None = None
    expression: str | None = None  # what the kernel's source dumps; it is also the label if there is no other
    location: str | None = None  # file:line of that call
    addr: int | None = None
    data_type: str
    position: str | None = None
    dump_size: int = 0
    shape: tuple[int, ...] | None = None
    rounding: str | None = None
    complete: bool = True
    details: Details = ()
    _raw: Array = field(repr=False)
    # If padding was left out or the values were reordered: the index that each value had in the dump.
    _dumped_at: Array | None = field(default=None, repr=False)

    @property
    def _given_label(self) -> str | None:
        """The label, unless it is only the expression from the kernel's source."""
        return None if self.label == self.expression else self.label

    @property
    def _name(self) -> str | None:
        return self.label or self.expression

    def _dumped_index(self, index: Any) -> Any:
        return index if self._dumped_at is None else self._dumped_at[index]

    @property
    def values(self) -> Array:
        """All that was dumped, flat, in its real type (float32 for a type that ml_dtypes lacks)."""
        return dtypes.named(self.data_type).array(self._raw)

    def __repr__(self) -> str:
        place = {"core": self.core, "desc": self.desc, "label": self.label, "loop": self.loop}
        named = ", ".join(f"{key}={value!r}" for key, value in place.items() if value is not None)
        return f"<dumpview.Tensor {named}: {self.data_type}{list(self.shape or [len(self._raw)])}>"

    def _repr_html_(self) -> str:
        data_type = dtypes.named(self.data_type)
        first = {str(index): value for index, value in enumerate(data_type.numbers(self._raw[:_SHOWN_VALUES]).tolist())}
        return html_table(repr(self).strip("<>"), [first] if first else [], list(first))


@dataclass(kw_only=True, slots=True)
class Message(Located):
    """One `printf` or failed `assert`. SIMT messages name their block and thread."""

    type: Literal["print", "assert"]
    text: str = ""
    block: Triple | None = None
    thread: Triple | None = None
    details: Details = ()


@dataclass(kw_only=True, slots=True)
class Timestamp(Located):
    """One `PrintTimeStamp`."""

    type: ClassVar[Literal["timestamp"]] = "timestamp"
    desc: int
    name: str | None = None
    cycle: int
    pc: int | None = None
    entry: int | None = None


@dataclass(kw_only=True, slots=True)
class Fault(Located):
    """A crash, or a checker's report, in a log. It names a logical block, and so has no `core`."""

    type: ClassVar[Literal["fault"]] = "fault"
    origin: Literal["device", "cpu_mode", "npuchk", "sanitizer"]
    severity: Literal["error", "warning"] = "error"  # a warning is what the vendor's tool only suspects
    kernel: str | None = None
    reason: str | None = None
    block: int | None = None
    last_block: int | None = None  # if the report is about a range of blocks
    sub_block: int | None = None
    core_type: str | None = None  # AIC, AIV or AICPU
    core_id: int | None = None  # of the physical core
    # Both count from the kernel's entry. A function that it calls can lie before it.
    pc_offset: int | None = field(default=None, metadata={"signed": True})  # of the failing instruction
    stop_offset: int | None = field(default=None, metadata={"signed": True})  # where the core stopped
    approximate: bool = False  # whether `pc_offset` and all that follows from it is only where the core stopped
    address: int | None = None  # of the instruction in the kernel's binary
    symbol: str | None = None  # function+0x6b4
    location: str | None = None  # file:line
    call: str | None = None  # the inlined function that this line calls, such as DataCopy
    callers: tuple[str, ...] = ()  # the user's lines that `location` was inlined into, outwards
    line_text: str | None = None  # the line at `location`
    remark: str | None = None  # which binary gave the line, or why none did
    error_code: str | None = None  # the core's, as it was printed
    status: int | None = None  # the runtime's, if nothing else is known
    text: str = ""  # the report's own lines


@dataclass(kw_only=True, slots=True)
class Notice(Located):
    """The reader's own word: a `problem` lost data, a `warning` is a doubt or a guess."""

    type: Literal["problem", "warning"]
    message: str
    # "overflow" when the device dropped records, "incomplete" when the input lacks part of the run or was not all
    # read, "untyped" when `--as` would help, "misnumbered" when loop numbers may be wrong, "mixed" when records may
    # also be missing
    kind: str | None = None


Other = Head | Timestamp | Fault | Notice  # few enough that a batch holds them as objects
Record = Tensor | Message | Other
RECORD_CLASSES: dict[str, type[Record]] = {
    "head": Head,
    "tensor": Tensor,
    "print": Message,
    "assert": Message,
    "fault": Fault,
    "timestamp": Timestamp,
    "problem": Notice,
    "warning": Notice,
}
RECORD_TYPES = tuple(name for name, kind in RECORD_CLASSES.items() if kind is not Notice)  # what `--type` takes


def notice_at(record: Located, level: Literal["problem", "warning"], message: str) -> Notice:
    return Notice(**{key.name: getattr(record, key.name) for key in fields(Located)}, type=level, message=message)


@lru_cache(maxsize=1024)
def core_rank(core: str | None) -> CoreRank:
    if match := re.fullmatch(r"(AIC|AIV)-(\d{1,10})", core or ""):
        return CoreRank(CUBE if match[1] == "AIC" else VECTOR, int(match[2]))
    return CoreRank(OTHER_CORE if core else NO_CORE, 0)
