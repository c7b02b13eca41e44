"""Read a tree: by our own list of its records if it has one, and else by the names of its files."""

import csv
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from dumpview.formats.base import in_batches
from dumpview.formats.device.codes import STAMP_NAMES
from dumpview.formats.options import ReadOptions
from dumpview.formats.own_json.reader import JsonReader
from dumpview.formats.tree.names import RECORDS_FILE, SIZE_KEY, STAMP_HEADER, TYPES_FILE, VALUES_KEY, Member, Tree
from dumpview.formats.tree.values import fitting_type, summarize
from dumpview.formats.workspace.cores import chip_of_slots, core_name
from dumpview.io.os_errors import reason_of
from dumpview.io.paths import File, natural_key, open_stored, open_stream
from dumpview.io.text import Lines, decode_file
from dumpview.messages import SEMICOLON, Text, plural, values
from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.chips import A2
from dumpview.model.errors import InputError
from dumpview.model.records import Notice, Record, Tensor, Timestamp

_NOT_HELD = Text(
    "an export tree holds only tensors and time stamps, so it cannot show a failed assert, a crash or an overflow. "
    "It also has no shapes, positions or launches, and the order of the descs is a guess"
)
_PADDING = Text("if the vendor's tool wrote it, a tensor may end in padding")
_PHYSICAL = Text("cores have their physical numbers here, because the tree does not say which blocks ran on them")
_TYPES_FROM_TEXT = Text("data types are taken from the .txt files instead")
_STAMP_DESCS = {name: desc for desc, name in STAMP_NAMES.items()}
_TAIL = 64  # bytes


def _number(name: str) -> int | None:
    return int(name) if name.isascii() and name.isdecimal() and len(name) <= 18 else None


def _ends_its_array(file: File) -> bool:
    with open_stream(file) as stream:
        stream.skip(max((file.stored_size or 0) - _TAIL, 0))
        return stream.read(_TAIL).rstrip().endswith(b"]")


class TreeReader:
    def __init__(self, tree: Tree, named_folder: str, options: ReadOptions) -> None:
        self._top, self._options = tree.top, options
        self._source = File(tree.top, in_folder=False).name
        self._named_folder = os.path.abspath(named_folder)
        self._members = {member.name: member for member in tree.members}
        self._ring_kinds = {one.folder: one.ring_kind for one in tree.members if one.ring_kind is not None}
        slots = {_number(member.folder) for member in tree.members if member.folder not in self._ring_kinds}
        self._chip = options.chip or chip_of_slots({slot for slot in slots if slot is not None})
        self._descriptions = tree.descriptions
        self._types: dict[str, Any] = {}
        self._said: set[str] = set()

    def read(self) -> Iterator[Batch]:
        listed = RECORDS_FILE in self._descriptions or os.path.lexists(os.path.join(self._top, RECORDS_FILE))
        for batch in in_batches(self._listed_records() if listed else self._named_records()):
            yield batch if self._ring_kinds or self._chip == A2 else replace(batch, chip=self._chip)

    def _file(self, name: str) -> File:
        return self._descriptions.get(name) or File(os.path.join(self._top, name), in_folder=True)

    def _notice(self, level: Literal["problem", "warning"], message: str, file: File | None = None) -> Notice:
        return Notice(source=self._source, launch=None, file=file.name if file else None, type=level, message=message)

    def _warn_once(self, message: str, file: File) -> Iterator[Notice]:
        if message not in self._said:
            self._said.add(message)
            yield self._notice("warning", message, file)

    def _bytes_of(self, file: File) -> bytes:
        """As they are: raw numbers may start as gzip does."""
        try:
            with open_stored(file) as opened:
                data = opened.read()
        except OSError as error:
            raise InputError(reason_of(error)) from None
        self._options.on_progress(len(data))
        return data

    def _listed_records(self) -> Iterator[Record]:
        file = self._file(RECORDS_FILE)
        try:
            with open_stream(file) as stream:
                for batch in JsonReader(Lines(stream), file.name).read():
                    for record in batch.records():
                        record.file, record.source = record.file or record.source, self._source
                        yield from self._with_values(record) if isinstance(record, Tensor) else [record]
            if not _ends_its_array(file):
                raise InputError(Text("it is cut short, so records may be lost"))
        except InputError as error:
            yield self._notice("problem", str(error), file)
        if unlisted := [member for member in self._tensor_members() if member.name in self._members]:
            template = "it does not list {tensors} of the tree, so it is cut short or belongs to another export"
            message = Text(template, tensors=plural(len(unlisted), "1 tensor", "{count:,} tensors"))
            yield self._notice("problem", message, file)
            yield from self._read_members(unlisted)

    def _with_values(self, tensor: Tensor) -> Iterator[Record]:
        details = dict(tensor.details)
        name, size = str(details.pop(VALUES_KEY, "")), details.pop(SIZE_KEY, None)
        member = self._members.pop(name, None)  # so a name in the list can lead nowhere else
        self._members.pop(name.removesuffix(".bin") + ".txt", None)
        if member is None:
            if (os.path.abspath(self._file(name).path) + os.sep).startswith(os.path.join(self._named_folder, "")):
                yield self._notice("problem", Text("the file is missing, so its tensor is lost"), self._file(name))
            return
        try:
            raw = dtypes.named(tensor.data_type).from_bytes(self._bytes_of(member.file))
        except InputError as error:
            yield self._notice("problem", str(error), member.file)
            return
        size = size if isinstance(size, int) and 0 <= size < 1 << 62 else len(raw)
        cut = tensor.complete and len(raw) < size
        complete = tensor.complete and not cut
        yield replace(tensor, dump_size=size, complete=complete, details=tuple(details.items()), _raw=raw[:size])
        if cut:
            message = Text("it holds only {found:,} of {values}", found=len(raw), values=values(size))
            yield self._notice("problem", message, member.file)

    def _tensor_members(self) -> list[Member]:
        """One for each tensor. That is its `.txt` only if the `.bin` is missing."""
        return [
            member
            for name, member in self._members.items()
            if name.endswith(".bin") or (name.endswith(".txt") and name[:-3] + "bin" not in self._members)
        ]

    def _named_records(self) -> Iterator[Record]:
        yield self._notice("warning", _NOT_HELD + SEMICOLON + (_PHYSICAL if self._ring_kinds else _PADDING))
        stamps = [member for member in self._members.values() if member.checkpoint is None]
        yield from self._read_members(self._tensor_members() + stamps)

    def _read_members(self, members: list[Member]) -> Iterator[Record]:
        if any(member.checkpoint is not None for member in members):
            yield from self._read_types()
        for member in sorted(members, key=lambda one: (natural_key(one.folder), one.checkpoint is None, one.loop)):
            try:
                yield from (
                    self._stamps(member) if member.checkpoint is None else self._tensor(member, member.checkpoint)
                )
            except InputError as error:
                yield self._notice("problem", str(error), member.file)

    def _read_types(self) -> Iterator[Notice]:
        file = self._file(TYPES_FILE)
        try:
            self._types = dict(json.loads(decode_file(self._bytes_of(file))))
        except InputError as error:
            yield self._notice("warning", str(error) + SEMICOLON + _TYPES_FROM_TEXT, file)
        except (ValueError, TypeError, RecursionError):
            yield self._notice("problem", Text("it is not a JSON object") + SEMICOLON + _TYPES_FROM_TEXT, file)

    def _origin(self, member: Member) -> dict[str, Any]:
        origin: dict[str, Any] = {"source": self._source, "file": member.file.name}
        number = _number(member.folder)
        if number is None:
            return {**origin, "core": None if member.folder == "no_core" else member.folder}
        if not self._ring_kinds:
            return {**origin, "core": core_name(number, None, self._chip)}
        kind = self._ring_kinds.get(member.folder)  # a folder with only time stamps does not name it
        return {**origin, "core": f"{(kind or 'core').upper()}-{number}", "physical_core": number}

    def _tensor(self, member: Member, index: str) -> Iterator[Record]:
        if member.name.endswith(".txt"):
            raise InputError(Text("the .bin file beside it is missing, so its tensor is lost"))
        data = self._bytes_of(member.file)
        beside = self._members.get(member.name.removesuffix(".bin") + ".txt")
        text = summarize(self._bytes_of(beside.file)) if beside else None
        type_name = dtypes.canonical_name(str(self._types.get(index, "bytes")))
        named = dtypes.KNOWN.get(type_name)
        fitting = fitting_type(data, text, named) if text else None
        if fitting and fitting is not named and (named or index not in self._types):
            type_name = fitting.name
            template = "index {index} is read as {data_type} here, because that type matches its .txt file"
            yield from self._warn_once(Text(template, index=index, data_type=type_name), member.file)
        data_type = dtypes.named(type_name)
        raw = data_type.from_bytes(data)
        cut = len(data) % data_type.itemsize > 0 or bool(text and text.size > len(raw))
        desc = _number(index)
        yield Tensor(
            **self._origin(member),
            desc=desc,
            label=index if desc is None and index != "None" else None,
            loop=member.loop,
            data_type=type_name,
            dump_size=max(len(raw), text.size if text else 0),
            complete=not cut,
            _raw=raw,
        )
        if cut:
            yield self._notice("problem", Text("it is cut short after {values}", values=values(len(raw))), member.file)
        elif data_type is dtypes.BYTES:
            template = "index {index} has no known data type, so it is shown as bytes. Give its type with --as TYPE"
            message = Text(template, index=index)
            yield from (replace(notice, kind="untyped") for notice in self._warn_once(message, member.file))
        elif text and not fitting:
            message = Text("a .bin file of index {index} differs from its .txt file; the .bin is used", index=index)
            yield from self._warn_once(message, member.file)

    def _stamps(self, member: Member) -> Iterator[Record]:
        origin = self._origin(member)
        for line, text in enumerate(decode_file(self._bytes_of(member.file)).splitlines(), 1):
            if not text or text.startswith(STAMP_HEADER[0]):
                continue
            try:
                yield _stamp(text, {**origin, "line": line})
            except (ValueError, csv.Error):
                message = Text("this line is not a time stamp; it was skipped")
                yield replace(self._notice("problem", message, member.file), line=line)


def _stamp(row: str, origin: dict[str, Any]) -> Timestamp:
    name, cycle_text, _, pc = next(csv.reader([row]))
    desc, cycle = _STAMP_DESCS.get(name, _number(name)), int(cycle_text)
    if desc is None or not 0 <= cycle < 1 << 64:
        raise ValueError
    return Timestamp(**origin, desc=desc, name=STAMP_NAMES.get(desc), cycle=cycle, pc=int(pc) if pc else None)
