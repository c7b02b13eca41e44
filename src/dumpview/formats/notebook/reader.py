"""Read each cell's output as a log of its own."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from dumpview.formats import log
from dumpview.formats.base import OpenFile
from dumpview.formats.notebook.cells import parse_notebook
from dumpview.formats.notebook.outputs import text_of_cell
from dumpview.io.stream import BytesSource, Stream
from dumpview.messages import COLON, PERIOD, Text
from dumpview.model.batch import Batch
from dumpview.model.errors import InputError, OtherContentError
from dumpview.model.records import Notice

_NOT_RUN = Text(
    "it is a notebook without outputs. Only what the cells printed is read, never their sources: "
    "run the cells, and save the notebook"
)
_NOTHING_PRINTED = Text("it is a notebook whose outputs hold nothing that a kernel printed") + PERIOD + log.CHECKLIST
_SHOWN = Text("the cell shows a kernel's output as a value, which is not read; print it instead")


class NotebookReader:
    def __init__(self, opened: OpenFile) -> None:
        self._opened = opened
        self._source = opened.file.name
        self._launches = 0

    def read(self, growing: bool = False) -> Iterator[Batch]:
        data = self._opened.stream.read(1 << 62)
        notebook = parse_notebook(data.decode(self._opened.wide_encoding or "utf-8", "replace").lstrip("\ufeff"))
        found = False
        notices = []
        for cell in notebook.cells:
            place = Text("{notebook}, cell {number}", notebook=self._source, number=cell.number)
            printed = text_of_cell(cell.outputs)
            for batch in self._read_log(printed.text, place):
                found = True
                yield batch
            notice = Notice(source=self._source, launch=None, file=place, type="problem", message="")
            notices += [replace(notice, message=loss) for loss in printed.losses]
            if printed.shows_kernel_output:
                notices.append(replace(notice, type="warning", message=_SHOWN))
        if notebook.damage:
            message = Text("the notebook is damaged: {cause}; outputs may be lost", cause=notebook.damage)
            notices.insert(0, Notice(source=self._source, launch=None, type="problem", message=message))
        if not found:
            raise _why_nothing(notices, any(cell.outputs for cell in notebook.cells))
        if notices:
            yield Batch.of(notices)

    def _read_log(self, text: str, place: str) -> Iterator[Batch]:
        """A cell is a run of its own, so its launches follow those of the cells before it."""
        stream = Stream(BytesSource(text.encode(errors="replace")))
        first_launch = self._launches
        for batch in log.FORMAT.open_reader(replace(self._opened, stream=stream, wide_encoding=None)).read():
            # Copies, because the log's reader may still compare its own records with later ones.
            tensors = [replace(shared) for shared in batch.tensors.shared_fields]
            messages = [replace(shared) for shared in batch.messages.shared_fields]
            others = [(order, replace(record)) for order, record in batch.others]
            for record in chain(tensors, messages, (record for _, record in others)):
                record.file = place
                if record.launch is not None:
                    record.launch += first_launch
                    self._launches = max(self._launches, record.launch + 1)
            yield replace(
                batch,
                tensors=replace(batch.tensors, shared_fields=tensors),
                messages=replace(batch.messages, shared_fields=messages),
                others=others,
            )


def _why_nothing(notices: list[Notice], has_outputs: bool) -> InputError:
    if not notices:
        return OtherContentError(_NOTHING_PRINTED if has_outputs else _NOT_RUN)
    first = notices[0]
    cause = first.file + COLON + first.message if first.file else first.message
    error = InputError if first.type == "problem" else OtherContentError
    return error(Text("no kernel output was found in this notebook; {cause}", cause=cause))
