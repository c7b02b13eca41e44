"""What a format tells `identify` about itself, and what its reader is handed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from dumpview.formats.options import ReadOptions
from dumpview.io.paths import File
from dumpview.io.stream import PIECE, Stream
from dumpview.model.batch import Batch
from dumpview.model.columns import ints
from dumpview.model.records import Record, Tensor

_MOST_IN_BATCH = 20_000  # records


@dataclass
class FileGroup:
    """The files of one folder, or a file that was named alone. A format may read them as one source."""

    name: str
    state: dict[str, Any] = field(default_factory=dict)  # by format: what its readers keep from file to file


@dataclass(frozen=True, kw_only=True)
class OpenFile:
    file: File
    group: FileGroup
    stream: Stream
    options: ReadOptions
    wide_encoding: str | None = None  # of text in UTF-16 or UTF-32
    lines_before: int = 0  # lines that the stream has passed already
    opening: bytes = b""  # the first bytes, if the stream may have passed them


class Reader(Protocol):
    def read(self, growing: bool = False) -> Iterator[Batch]:
        """At least one batch if the file holds a dump, be it an empty one.

        `growing` is set only for a format that can follow a file. A later call then goes on where this one stopped.
        """


def _never(data: bytes) -> bool:
    return False


@dataclass(frozen=True, kw_only=True)
class Format:
    looked_for: str  # its words in the message for an input that holds no dump
    open_reader: Callable[[OpenFile], Reader]  # imports the reader, so that start-up does not pay for it
    can_follow: bool = False
    hint_if_empty: str | None = None  # for a file of this format that turns out to hold no record

    # The ways to recognise it, in the order in which `identify` tries them. Most formats need only one.
    opens: Callable[[bytes], bool] = _never  # a signature at the start
    occurs_in: Callable[[bytes], bool] = _never  # a signature anywhere
    unread_variant: Callable[[bytes], str | None] = lambda opening: None  # what to say of a relative that is not read
    opens_text: Callable[[bytes], bool] = _never  # the start of a text, given as UTF-8
    occurs_in_text: Callable[[bytes], bool] = _never  # words anywhere in a text


def in_batches(items: Iterable[Record | Batch]) -> Iterator[Batch]:
    """Group records for a reader that makes them one by one. The last batch may be empty."""
    held: list[Record] = []
    size = 0
    for item in items:
        if isinstance(item, Tensor) and item._raw.nbytes > PIECE:
            item = _without_a_copy(item)
        if not isinstance(item, Batch):
            held.append(item)
            size += item._raw.nbytes if isinstance(item, Tensor) else 0
        if held and (isinstance(item, Batch) or size > PIECE or len(held) >= _MOST_IN_BATCH):
            yield Batch.of(held)
            held, size = [], 0
        if isinstance(item, Batch):
            yield item
    yield Batch.of(held)


def _without_a_copy(tensor: Tensor) -> Batch:
    data: Any = tensor._raw.view("u1").data.toreadonly()
    rows = Batch.of([replace(tensor, _raw=tensor._raw[:0])]).tensors
    return Batch(replace(rows, data=data, count=ints([len(tensor._raw)])))
