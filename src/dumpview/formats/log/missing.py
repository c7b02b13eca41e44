"""What the heads of a log prove to be missing. Each head says how many bytes its core wrote, and how many cores ran.

The text does not give the size of every record, so it is always taken at the most that it can have needed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from dumpview.formats.device import schemas
from dumpview.messages import COMMA, PERIOD, Text, plural
from dumpview.model import dtypes
from dumpview.model.chips import A2
from dumpview.model.columns import Ints
from dumpview.model.records import CUBE, OVERFLOWED, VECTOR, Head, Message, Notice, Record, Tensor, Timestamp, core_rank

VERSION_LINE_BYTES = 80
# `printf("%d", 1)` stores a record's head, two cells and a padded format for one character. No call needs more.
_MOST_BYTES_PER_CHARACTER = 32
# A tensor prints flat if its shape is empty, so any record may stand for a shape too. That covers longer time stamps.
_HIDDEN_BYTES_PER_RECORD = schemas.Shape.size
_VERSION_TOLERANCE = 8  # bytes. The usual names of versions differ by one unit of padding.
_MOST_VERSION_BYTES = VERSION_LINE_BYTES + 32  # for a long name, such as 8.0.RC3.alpha002
_VERSION_LINE = re.compile(r"(?:CANN Version: [\w.]{0,32}, TimeStamp:|\[WARNING\]: CANN TimeStamp .{0,32} is) \d+\n?")
_MOST_KEPT_CHARACTERS = 1 << 20  # as many as a slot has bytes
_ADDRESS = re.compile("addr=(?P<headless>0x)?")
_WITHOUT_NUMBERS = str.maketrans("", "", "-0123456789")
_CAUSES = Text("The log was cut short, or lines were removed from it; save the whole output of the program")
_Sizes = TypeVar("_Sizes", int, Ints)


def tensor_bytes(payload: _Sizes) -> _Sizes:
    """Of the whole record but for its shape, for values that take `payload` bytes."""
    return schemas.DumpTensorHead.size + payload + -payload % schemas.PAYLOAD_ALIGNMENT


class _Kernel(NamedTuple):
    """What the heads of all launches of one kernel have in common."""

    op_type: str | None
    core_type: str | None
    block_dim: int | None
    slot_size: int | None


@dataclass(slots=True)
class _Section:
    """All from one head to the next, whoever printed it."""

    head: Head
    kernel: _Kernel | None = None
    written: int = 0  # bytes of records, as the head says
    can_be_counted: bool = True
    records: int = 0  # tensors and time stamps
    record_bytes: int = 0
    shapes: int = 0
    version_lines: int = 0
    characters: int = 0  # of all other text
    texts: list[str] = field(default_factory=list)

    @property
    def most_bytes(self) -> int:
        """That its records and its text can have needed, without the version line."""
        return self.record_bytes + self.records * _HIDDEN_BYTES_PER_RECORD + self.characters * _MOST_BYTES_PER_CHARACTER

    @property
    def is_overfull(self) -> bool:
        """Whether it surely holds another core's records. Old runtimes write no meta record."""
        return self.can_be_counted and self.record_bytes > self.written + schemas.Meta.size

    @property
    def is_exactly_full(self) -> bool:
        """Whether its records account for the head's count, which leaves no place for another core's."""
        shown = self.record_bytes + self.shapes * schemas.Shape.size + self.version_lines * VERSION_LINE_BYTES
        return self.can_be_counted and not self.characters and abs(shown - self.written) <= _VERSION_TOLERANCE

    def is_part_of(self, other: "_Section") -> bool:
        """Whether it has fewer records than the other, and no text that could have taken their bytes instead."""
        has_fewer = self.records < other.records and self.record_bytes < other.record_bytes
        return has_fewer and self.characters <= _MOST_KEPT_CHARACTERS and self._lines() <= other._lines()

    def _lines(self) -> Counter[str]:
        return Counter("".join(self.texts).translate(_WITHOUT_NUMBERS).splitlines())


class _Loss(NamedTuple):
    head: Head
    size: int  # the least number of bytes


class MissingRecords:
    """Is told all that a log shows, for all of its processes together.

    Where several processes print at once, a core's records can come after another's head. That is ruled out only
    while the log's heads count up from core 0. From then on, a loss stands only if each later section is
    exactly full or has a loss itself.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._section = _Section(Head(source=source))  # what comes before the first head
        self._counts_up = True
        self._unmixed: list[_Section] = []  # those that ended while the heads counted up
        self._fullest: dict[tuple[_Kernel | None, int], _Section] = {}  # of these, by the bytes that were written
        self._later_losses: list[_Loss] = []
        self._head_after_gap: Head | None = None
        self._heads: dict[_Kernel, Counter[str | None]] = defaultdict(Counter)  # by core
        self._heads_without_version = 0
        self._has_version_lines = False

    def look_ahead(self, text: str) -> None:
        """Tensors before the first head have not lost theirs if they are from the printer that has no heads."""
        if not self._heads and (address := _ADDRESS.search(text)) and address["headless"]:
            self.add_unknown()

    def add_records(self, records: list[Record]) -> None:
        for record in records:
            if isinstance(record, Tensor) and record.addr is not None:
                payload = dtypes.named(record.data_type).byte_count(record.dump_size)
                self.add_sizes(1, tensor_bytes(payload), shapes=int(record.shape is not None))
            elif isinstance(record, Timestamp):
                self.add_sizes(1, schemas.TimeStamp.size, shapes=0)
            elif isinstance(record, Head):
                self._add_head(record)
            elif isinstance(record, Message):
                self._add_message(record.text)
            elif record.type == "problem":  # it is reported as damage
                self.add_unknown()

    def add_sizes(self, records: int, size: int, shapes: int) -> None:
        section = self._section
        section.records += records
        section.record_bytes += size
        section.shapes += shapes

    def add_text(self, text: str) -> None:
        """Any that may be a printf's, also if the reader takes it for the host's."""
        section = self._section
        section.characters += len(text)
        if section.characters <= _MOST_KEPT_CHARACTERS:
            section.texts.append(text)

    def add_unknown(self) -> None:
        """Output whose size on the device cannot be told."""
        self._section.can_be_counted = False

    def notices(self) -> Iterator[Notice]:
        """The log is over."""
        self._end_section(None)
        by_launch: dict[int | None, list[_Loss]] = defaultdict(list)
        for loss in [*filter(None, map(self._loss_of, self._unmixed)), *self._later_losses]:
            by_launch[loss.head.launch].append(loss)
        yield from map(self._notice_of_losses, by_launch.values())
        if texts := list(filter(None, map(self._missing_cores, self._heads))):
            yield from map(self._notice, texts)
        elif head := self._head_after_gap:
            template = "a core's DumpHead is missing: the records before the DumpHead of {core} belong to no core"
            yield self._notice(Text(template, core=head.core), launch=head.launch, line=head.line)

    def _add_message(self, text: str) -> None:
        section = self._section
        if not _VERSION_LINE.fullmatch(text):
            self.add_text(text)
            return
        if self._heads and not (section.records or section.characters or section.version_lines):
            self._heads_without_version -= 1
        section.version_lines += 1
        self._has_version_lines = True

    def _add_head(self, head: Head) -> None:
        kernel = _Kernel(head.op_type, head.core_type, head.block_dim, head.block_initial_space)
        section = _Section(head, kernel)
        if head.block_initial_space is None or head.block_remain_len is None or head.rsv == OVERFLOWED:
            section.can_be_counted = False
        else:
            used = head.block_initial_space - head.block_remain_len
            section.written = used - schemas.DumpHead.size - schemas.Meta.size
        self._end_section(section)
        self._section = section
        self._heads[kernel][head.core] += 1
        self._heads_without_version += 1

    def _end_section(self, following: _Section | None) -> None:
        section = self._section
        skipped = _cores_between(section, following) if following and self._counts_up else -1
        if following and skipped > 0 and section.is_overfull:
            self._head_after_gap = following.head
        self._counts_up = skipped == 0
        if not self._heads:
            return
        if section.is_overfull:  # what the earlier ones lack may be here
            self._unmixed.clear()
        if self._counts_up:
            self._unmixed.append(section)
            key = section.kernel, section.written
            if section.can_be_counted and section.record_bytes >= self._fullest.get(key, section).record_bytes:
                self._fullest[key] = section
            return
        if loss := self._loss_of(section):
            self._later_losses.append(loss)
        elif not section.is_exactly_full:
            self._later_losses.clear()

    def _loss_of(self, section: _Section) -> _Loss | None:
        if not section.can_be_counted:
            return None
        # The version line can stand before its head, and so in another section.
        size = section.written - section.most_bytes - self._has_version_lines * _MOST_VERSION_BYTES
        peer = self._fullest.get((section.kernel, section.written))
        if peer and section.is_part_of(peer):
            size = max(size, peer.record_bytes - section.record_bytes)
        return _Loss(section.head, size) if size > 0 else None

    def _notice_of_losses(self, losses: list[_Loss]) -> Notice:
        head, size = losses[0].head, sum(loss.size for loss in losses)
        template = "at least {size} missing: the DumpHead of {core} says that the core wrote more than the log shows"
        text = Text(template, size=plural(size, "1 byte", "{count:,} bytes"), core=head.core)
        if len(losses) > 1:
            text += COMMA + plural(
                len(losses) - 1, "and the same holds for 1 other core", "and the same holds for {count:,} other cores"
            )
        return self._notice(text, launch=head.launch, line=head.line, core=None if len(losses) > 1 else head.core)

    def _missing_cores(self, kernel: _Kernel) -> str | None:
        """A core that printed nothing has no head. But if a kernel prints the version line, all of its cores do."""
        heads = self._heads[kernel]
        if not kernel.block_dim or self._heads_without_version:
            return None
        # A block has at least one core, but a kernel can have more blocks than the workspace has slots.
        has_cube = any(core_rank(core).kind == CUBE for core in heads)
        room = A2.slots - A2.first_cube_slot if has_cube else A2.first_cube_slot
        launches = max(heads.values())
        if heads.total() >= launches * min(kernel.block_dim, room):
            return None
        template = (
            "only {found} of at least {cores} cores in the log"
            if kernel.core_type == "MIX"
            else "only {found} of {cores} cores in the log"
        )
        cores = Text(template, found=heads.total(), cores=launches * kernel.block_dim)
        if launches > 1:
            cores = Text("{cores}, counted over {launches} launches", cores=cores, launches=launches)
        return Text("{cores}: the others have no DumpHead, so nothing is known about them", cores=cores)

    def _notice(self, text: str, launch: int | None = None, line: int | None = None, core: str | None = None) -> Notice:
        message = text + PERIOD + _CAUSES
        return Notice(
            source=self._source, launch=launch, core=core, line=line, type="warning", kind="incomplete", message=message
        )


def _cores_between(section: _Section, following: _Section) -> int:
    """Negative if the two are not of one launch, which prints its vector cores and then its cube cores."""
    first, second = core_rank(section.head.core), core_rank(following.head.core)
    if section.kernel is None:
        return second.number
    if section.kernel != following.kernel:
        return -1
    if first.kind == second.kind:
        return second.number - first.number - 1
    return second.number if (first.kind, second.kind) == (VECTOR, CUBE) else -1
