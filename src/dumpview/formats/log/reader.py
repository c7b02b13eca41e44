"""Sort a log's lines into channels, and number what comes out of them."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from dumpview.formats.device.schemas import RING_MAGIC
from dumpview.formats.log import runs
from dumpview.formats.log.channel import Channel
from dumpview.formats.log.tensor import OpenTensor
from dumpview.formats.options import ReadOptions
from dumpview.io.text import MAX_LINE, Lines, LineTooLong
from dumpview.model.batch import Batch
from dumpview.model.records import Head, Message, Notice, Record, Tensor, Timestamp

_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\a\x1b\n]{0,200}(?:\a|\x1b\\)|\(B)")
_RANK = re.compile(r"\[(?:rank|default) ?\d+\]:|\[\d+,\d+\]<std(?:out|err)>:|\([\w.-]+ pid=\d+\)", re.ASCII)
_RECORD_TEXT = re.compile(r"Dump|Block|\d, ?-?\d+\.")
_PLOG = re.compile(
    r"\[(?:DEBUG|INFO|WARNING|ERROR|EVENT)\] \w{1,20}\((\d{1,9}),[^)]{0,99}\):[\d\-:.]{1,40} ?"
    r"\[[^\]]{1,99}\] ?(?:\[tid: ?\d+\] ?|\d+ ?(?:(?!DumpTensor|DumpHead|PrintInfo)\w+: ?)?)?",
    re.ASCII,
)
_PLOG_VALUES = re.compile(r"DumpTensor ?(\(Part ?\d+\))?: ?(?!\s*[a-z_]+=)")
_PLOG_PRINT, _PLOG_PIECE = "PrintInfo: ", 255
_MOST_CHANNELS = 1024
_MOST_UNMATCHED = 64


@dataclass
class _Launch:
    number: int
    op_type: str | None = None
    cores: set[str | None] = field(default_factory=set)


def _same(first: Record, second: Record) -> bool:
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        alike = (first.core, first.desc, first.addr) == (second.core, second.desc, second.addr)
        return alike and (not (first.complete and second.complete) or first._raw.tobytes() == second._raw.tobytes())
    if isinstance(first, Message) and isinstance(second, Message):
        return first.text.strip() == second.text.strip()
    if isinstance(first, Timestamp) and isinstance(second, Timestamp):
        return (first.desc, first.cycle) == (second.desc, second.cycle)
    if isinstance(first, Head) and isinstance(second, Head):
        return (first.core, first.block_remain_len) == (second.core, second.block_remain_len)
    return False


class LogReader:
    def __init__(self, lines: Lines, source: str, options: ReadOptions, lines_before: int = 0) -> None:
        self._lines, self._source, self._options = lines, source, options
        self._number = lines_before
        self._plain = Channel(self, source, "")
        self._channels: dict[tuple[str, str | None], Channel] = {("", None): self._plain}
        self._last_logged: Channel | None = None
        self._piece = ""  # printf text that the runtime's log will go on with
        self._launches: dict[str, _Launch] = {}
        self._launch_count = 0
        self._loops: Counter[tuple[int, str | None, int | None, str | None]] = Counter()
        self._unmatched: tuple[deque[Record], ...] = (deque(maxlen=_MOST_UNMATCHED), deque(maxlen=_MOST_UNMATCHED))
        self._doubling: set[str | None] = set()
        self._records: list[Record] = []

    def read(self, growing: bool = False) -> Iterator[Batch]:
        """The records up to the end. If the log is `growing`, a later call goes on from there."""
        for text in self._lines.chunks(growing):
            if isinstance(text, LineTooLong):
                message = f"a line is longer than {MAX_LINE >> 20} MiB; it was skipped"
                self._records.append(
                    Notice(source=self._source, line=self._number + 1, type="problem", message=message)
                )
            yield from self._scan(text)
            yield from self._flush()
        if not growing:
            self._end_piece()
            for channel in self._channels.values():
                channel.close()
            yield from self._flush()

    def _flush(self) -> Iterator[Batch]:
        if self._records:
            batch, self._records = Batch.of(self._records), []
            yield batch

    def _scan(self, text: str) -> Iterator[Batch]:
        text = _COLOUR.sub("", text) if "\x1b" in text else text
        text = text.replace("\0", "").replace("\xa0", " ")
        at, size, clean, patience = 0, len(text), 0, runs.SHORTEST
        while at < size:
            # The runtime's log may hold copies, which only the slower way sees.
            if clean == patience and len(self._channels) == 1:
                if run := self._plain.take_run(text, at, self._number + 1):
                    runs.number_loops(run[0], self._launch("").number, self._loops)
                    yield from self._flush()
                    yield Batch(run[0])
                end, patience = (run[1], patience) if run else (at, 2 * patience)
                self._number, clean = self._number + text.count("\n", at, end), 0
            elif end := self._plain.take_clean_tensor(text, at, self._number + 1):
                self._number, clean = self._number + text.count("\n", at, end), clean + 1
            else:
                end = text.find("\n", at) + 1 or size + 1
                self._number, clean = self._number + 1, 0
                self._route(text[at : end - 1], "\n" * (end <= size))
            at = end

    def _channel(self, rank: str, process: str | None) -> Channel:
        if (rank, process) not in self._channels and len(self._channels) < _MOST_CHANNELS:
            self._channels[rank, process] = Channel(self, self._source, rank, process)
        return self._channels.get((rank, process), self._plain)

    def _route(self, line: str, ending: str) -> None:
        tag = _RANK.search(line, 0, 120) if "]:" in line or ">:" in line or "pid=" in line else None
        rank = ""
        if tag and not _RECORD_TEXT.search(line, 0, tag.start()):  # else another process is cutting in
            rank, line = tag[0], line[tag.end() :].removeprefix(" ")
        channel = self._channel(rank, None)
        if "):" in line and (logged := _PLOG.search(line)):
            if logged.start():
                channel.feed(line[: logged.start()], self._number, "")
            self._logged(self._channel(rank, logged[1]), line[logged.end() :])
        elif self._last_logged and self._continues_logged(self._last_logged, channel, line):
            self._last_logged.feed_part(line)
        else:
            channel.feed(line, self._number, ending)

    @staticmethod
    def _continues_logged(logged: Channel, plain: Channel, line: str) -> bool:
        """The log keeps a shaped tensor's newlines, and its prefix stands on the first row only."""
        started = isinstance(logged.open, OpenTensor) and logged.open.pieces
        return bool(started and not plain.open and re.fullmatch(r"\[[-+0-9.,\[\]enaif]*", line))

    def _logged(self, channel: Channel, text: str) -> None:
        if channel is not self._last_logged or not text.startswith(_PLOG_PRINT):
            self._end_piece()
        if text.startswith(_PLOG_PRINT):
            self._last_logged, text = channel, text[len(_PLOG_PRINT) :]
            self._piece += text
            if not _PLOG_PIECE <= len(text.encode()) <= _PLOG_PIECE + 1 or len(self._piece) > 1 << 16:
                self._end_piece()
        elif values := _PLOG_VALUES.match(text):
            self._last_logged = channel
            if values[1]:
                channel.feed_part(text[values.end() :])
            else:
                channel.feed(text[values.end() :], self._number)
        elif channel.knows(text):
            channel.feed(text, self._number)

    def _end_piece(self) -> None:
        if self._piece and self._last_logged:
            piece, self._piece = self._piece, ""
            self._last_logged.feed(piece, self._number, printed=True)

    def _launch(self, rank: str, anew: bool = False) -> _Launch:
        if anew or rank not in self._launches:
            self._launches[rank] = _Launch(self._launch_count)
            self._launch_count += 1
            if len(self._loops) > 100_000:
                current = {launch.number for launch in self._launches.values()}
                self._loops = Counter({key: count for key, count in self._loops.items() if key[0] in current})
        return self._launches[rank]

    def starts_launch(self, channel: Channel, head: Head) -> bool:
        launch = self._launch(channel.rank)
        if head.magic == f"{RING_MAGIC:x}":  # our own text of ring files, where nothing marks a launch
            return False
        return head.core in launch.cores or len({launch.op_type, head.op_type} - {None}) > 1

    def put(self, channel: Channel, records: list[Record]) -> None:
        """Take a record, with any notices about it."""
        record = records[0]
        if self._is_copy(channel, record):
            return
        launch = self._launch(channel.rank, isinstance(record, Head) and self.starts_launch(channel, record))
        if isinstance(record, Head):
            launch.cores.add(record.core)
            launch.op_type = record.op_type or launch.op_type
            record.op_type = self._options.op_type or record.op_type
        elif isinstance(record, Tensor):
            key = (launch.number, record.core, record.desc, record.label if record.desc is None else None)
            record.loop = self._loops[key]
            self._loops[key] += 1
        for each in records:
            each.launch = launch.number
        self._records += records

    def _is_copy(self, channel: Channel, record: Record) -> bool:
        """With its log sent to the console, the runtime prints each record twice."""
        logged = channel.process is not None
        for earlier in self._unmatched[not logged]:
            if _same(earlier, record):
                self._unmatched[not logged].remove(earlier)
                self._doubling.add(channel.process)
                return True
        if logged and record.type == "print" and channel.process in self._doubling:
            return True  # the two copies of a long or multi-line printf are cut differently
        self._unmatched[logged].append(record)
        return False
