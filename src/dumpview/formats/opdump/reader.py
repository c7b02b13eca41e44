"""One execution of one operator: its tensors, its fault message and its kernel's debug area."""

import math
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from dumpview.formats.base import OpenFile, in_batches
from dumpview.formats.opdump import kernel_json, overflow
from dumpview.formats.opdump.header import (
    DATA_TYPES,
    FORMATS,
    MAX_HEADER,
    TILING,
    VERSION_2,
    Header,
    HeaderError,
    Opening,
    Payload,
    parse_header,
)
from dumpview.formats.workspace.reader import WorkspaceReader
from dumpview.io.text import looks_like_text
from dumpview.messages import Text, plural
from dumpview.model import dtypes
from dumpview.model.batch import Batch
from dumpview.model.names import short_list
from dumpview.model.records import Head, Message, Notice, Record, Tensor

MAX_TENSOR = 1 << 30
_MAX_TEXT = 16 << 20  # of an AI CPU operator's log, and of mapping.csv
_NAME = re.compile(r"([^.]+)\.[^.]*(?:\.[0-9]+){2,}(?:\.gz)?")
_INPUT_TYPES = {1: "argument", 2: "tensor", TILING: "tiling"}
_WIDTHS = ("uint8", "uint16", "uint32", "uint64")


def _bytes(count: int) -> Text:
    return plural(count, "1 byte", "{count:,} bytes")


def _op_type_of(path: str) -> str | None:
    """Only the file's name tells the operator's type."""
    folder, name = os.path.split(path)
    mapping = os.path.join(folder, "mapping.csv")
    if name.isdecimal() and os.path.isfile(mapping) and os.access(mapping, os.R_OK):  # the real name was too long
        with open(mapping, encoding="utf-8-sig", errors="replace") as file:
            listed = re.search(rf"^{name}\s*,\s*(\S+)", file.read(_MAX_TEXT), re.MULTILINE)
        name = listed[1] if listed else name
    match = _NAME.fullmatch(os.fsencode(name).decode("utf-8", "backslashreplace"))
    return match[1] if match and match[1] != "exception_info" else None


class ContainerReader:
    def __init__(self, opened: OpenFile) -> None:
        self._opened, self._stream, self._source = opened, opened.stream, opened.file.name
        self._named_type = _op_type_of(opened.file.path)
        self._options = replace(opened.options, op_type=opened.options.op_type or self._named_type)
        self._arguments: dict[str, kernel_json.Argument] = {}  # by label

    def _notice(self, level: Literal["problem", "warning"], at: int, text: str, kind: str | None = None) -> Notice:
        return Notice(source=self._source, offset=at, type=level, message=text, kind=kind)

    def _message(self, at: int, text: str, **details: Any) -> Message:
        return Message(source=self._source, offset=at, type="print", text=text, details=(*details.items(),))

    def _read_header(self) -> Header:
        """After an error the stream has not passed the header, whose length may be wrong."""
        if not self._stream.peek(2 * Opening.size).startswith(VERSION_2, Opening.size):
            raise HeaderError(Text("it does not start with the version 2.0"))
        length = Opening.read(self._stream.read(Opening.size)).header_length
        if not 0 < length <= MAX_HEADER:
            template = "it gives a length of {length:,} bytes, and the limit is {limit} MiB"
            raise HeaderError(Text(template, length=length, limit=MAX_HEADER >> 20))
        if len(data := self._stream.peek(length)) < length:
            raise HeaderError(Text("the input ends inside it"))
        header = parse_header(data)
        self._stream.skip(length)
        return header

    def read(self, growing: bool = False) -> Iterator[Batch]:
        return in_batches(self._read_container())

    def _read_container(self) -> Iterator[Record | Batch]:
        try:
            header = self._read_header()
        except HeaderError as error:
            template = (
                "the operator dump's header is unreadable ({cause}); "
                "everything is lost except the kernel's debug area, if there is one"
            )
            yield self._notice("problem", 0, Text(template, cause=str(error)))
            yield from WorkspaceReader(self._stream, self._source, self._options)
            return
        if header.dfx_message or any(payload.role != "space" for payload in header.payloads):
            yield Head(source=self._source, offset=0, op_type=self._options.op_type)
        yield from self._read_crash(header)
        for number, payload in enumerate(header.payloads):
            start = self._stream.offset
            yield from self._read_workspace(payload) if payload.role == "space" else self._read_payload(payload, header)
            self._stream.skip(start + payload.size - self._stream.offset)
            if missing := start + payload.size - self._stream.offset:
                later = short_list([lost.label for lost in header.payloads[number + 1 :]])
                template = (
                    "the input ends {size} before the end of {label}; also lost: {later}"
                    if later
                    else "the input ends {size} before the end of {label}"
                )
                text = Text(template, size=_bytes(missing), label=payload.label, later=later)
                yield self._notice("problem", self._stream.offset, text)
                return
        end = self._stream.offset
        if surplus := self._stream.skip_rest():
            template = "the input has {size} after its last tensor or buffer, so the header's sizes may be wrong"
            yield self._notice("problem", end, Text(template, size=_bytes(surplus)))

    def _read_crash(self, header: Header) -> Iterator[Record | Batch]:
        kernels: list[str] = []
        if any(payload.input_type and not payload.data_type for payload in header.payloads):
            state = self._opened.group.state
            if __name__ not in state:
                state[__name__] = kernel_json.signatures_beside(self._opened.file)
            kernels, self._arguments = kernel_json.match(header.payloads, state[__name__])
        if header.dfx_message:
            named = {"kernel": kernels[0]} if len(kernels) == 1 else {}
            yield self._message(Opening.size, header.dfx_message, kind="fault", **named)
        if len(kernels) > 1:
            template = (
                "the JSON files of several kernels fit this dump, so none is used for its data types; "
                "keep only one of {kernels}"
            )
            yield self._notice("warning", 0, Text(template, kernels=short_list(kernels)), kind="untyped")

    def _read_workspace(self, space: Payload) -> Iterator[Record | Batch]:
        start, opening = self._stream.offset, self._stream.peek(min(space.size, 8))
        if opening.isascii() and opening.decode().isprintable():
            text = self._stream.peek(min(space.size, _MAX_TEXT)).rstrip(b"\0")
            if 0 < len(text) < _MAX_TEXT and b"\0" not in text and b"\n" in text and looks_like_text(text):
                yield self._message(start, text.decode("utf-8", "backslashreplace"), kind="aicpu_log")
                return
        area = WorkspaceReader(self._stream, self._source, self._options, end=start + space.size)
        yield from area
        if space.size and not area.found:
            template = "{label} ({size}) holds no kernel debug area and is not shown"
            yield self._notice("warning", start, Text(template, label=space.label, size=_bytes(space.size)))

    def _read_payload(self, payload: Payload, header: Header) -> Iterator[Record | Batch]:
        at = self._stream.offset
        if not self._options.wants_core(None):
            return
        if payload.size > MAX_TENSOR:
            template = "the header gives {label} a size of {size:,} bytes, and the limit is {limit} GiB; it is lost"
            text = Text(template, label=payload.label, size=payload.size, limit=MAX_TENSOR >> 30)
            yield self._notice("problem", at, text)
            return
        data = self._stream.read(payload.size)
        is_report = payload.role == "output" and (header.op_name == "Node_OpDebug" or self._named_type == "Opdebug")
        if reports := is_report and overflow.read_reports(data):
            for report in reports:
                yield self._message(
                    at, overflow.describe(report), kind="overflow_report", unit=report.unit, **report.fields
                )
        elif data or not payload.size:
            yield from self._read_tensor(at, payload, header, data)

    def _read_tensor(self, at: int, payload: Payload, header: Header, data: bytes) -> Iterator[Record | Batch]:
        argument = self._arguments.get(payload.label)
        if payload.input_type == TILING:
            argument = kernel_json.Argument("tiling", "tiling")
        name = DATA_TYPES.get(payload.data_type, f"unknown({payload.data_type})")
        if argument and argument.data_type and not payload.data_type:
            name = argument.data_type
        data_type, shape = dtypes.named(name), _shape_if_known(payload.shape)
        size, uneven = divmod(payload.size * data_type.values_per_byte, data_type.itemsize)
        if shape is not None and data_type.kind != "bytes" and math.prod(shape) <= size:
            size, uneven = math.prod(shape), 0  # the rest is padding
        raw = data_type.from_bytes(data)[:size]
        yield Tensor(
            source=self._source,
            offset=at,
            label=payload.label,
            data_type=name,
            position="L1" if payload.role == "buffer" else None,
            dump_size=size,
            shape=shape,
            complete=len(raw) == size,
            details=_details(payload, header, argument),
            _raw=raw,
        )
        if shape != payload.shape:
            text = Text("{label} has a dimension of unknown size, so it has no shape", label=payload.label)
            yield self._notice("warning", at, text)
        if uneven:
            template = "{label} ends with {size}, too few for a whole {data_type} value"
            yield self._notice("problem", at, Text(template, label=payload.label, size=_bytes(uneven), data_type=name))
        if data_type.kind == "bytes" and data and not (argument and argument.role in ("tiling", "workspace")):
            yield self._notice("warning", at, _untyped_message(payload, name, shape), kind="untyped")


def _untyped_message(payload: Payload, type_name: str, shape: tuple[int, ...] | None) -> str:
    template = "{label} has the data type {data_type}" if payload.data_type else "{label} has no recorded type"
    what = Text(template, label=payload.label, data_type=type_name)
    widths = [one.itemsize for one in map(dtypes.named, _WIDTHS) if shape and kernel_json.fits_size(payload, one)]
    if len(widths) == 1:
        what = Text("{what} ({size} per element)", what=what, size=_bytes(widths[0]))
    return Text("{what}, so it is shown as bytes. Give its type with --as TYPE", what=what)


def _shape_if_known(shape: tuple[int, ...] | None) -> tuple[int, ...] | None:
    return None if shape and max(shape) >= 1 << 63 else shape


def _details(payload: Payload, header: Header, argument: kernel_json.Argument | None) -> tuple[tuple[str, Any], ...]:
    # Without a type, format 0 is not NCHW but "not recorded". A sub-format can sit in the upper bits.
    code = payload.format & 0xFF
    details: dict[str, Any] = {
        "op_name": header.op_name or None,
        "format": FORMATS.get(code, str(code)) if payload.data_type or code else None,
        "original_shape": _shape_if_known(payload.original_shape),
    }
    if header.dfx_message or any((payload.arg_index, payload.input_type)):
        details["arg_index"] = payload.arg_index
    if payload.input_type:
        details["input_type"] = _INPUT_TYPES.get(payload.input_type, str(payload.input_type))
    if argument:
        details.update(argument=argument.name, role=argument.role)
    return tuple(details.items())
