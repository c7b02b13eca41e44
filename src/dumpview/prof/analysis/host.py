"""The tasks that the host queued, with all that its other records say about them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from dumpview.io.layout import Layout
from dumpview.model.columns import ints, rows_by_group, take
from dumpview.prof.analysis.batches import batches, wraps
from dumpview.prof.analysis.calls import NO_CALL, Calls
from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.codes import NA, NONE
from dumpview.prof.formats.folder import PREFIXES, Folder
from dumpview.prof.formats.names import Names

_WITH_CONTEXTS = {"KERNEL_AICORE", "KERNEL_AIVEC", "KERNEL_MIX_AIC", "KERNEL_MIX_AIV", "FFTS_PLUS"}
_DPU = 1


class Operator(NamedTuple):
    name: str
    type: str = NA
    state: str = NA
    engine: str = NA
    blocks: int = 0
    mix_blocks: int = 0
    hf32: str = NA
    tensors: tuple[str, ...] = (NA,) * 6  # the shapes, data types and formats of the inputs, then of the outputs
    attributes: str = ""


@dataclass(slots=True)
class HostTask:
    device: int
    stream: int
    task: int
    batch: int
    time: int
    type: str
    kernel: str
    model: int
    call: int  # the node call, or else the innermost one
    communication: int  # the enclosing call of that level
    context: int = NONE
    operator: Operator | None = None
    details: Any = None  # its record of Transfer or Memcpy


def _format(code: int) -> str:
    name = "UNDEFINED" if code == NONE else codes.name_in(codes.FORMATS, code & 0xFF)
    return f"{name}:{code >> 8 & 0xFFFF}" if code >> 8 & 0xFFFF and code != NONE else name


@cache
def _tensor_columns(data: bytes) -> tuple[str, ...]:
    tensors, columns = np.frombuffer(data, schemas.Tensors.dtype["tensors"].base), list[str]()
    for some in (tensors[tensors["output"] == role] for role in (0, 1)):
        shapes = ";".join(",".join(str(size) for size in sizes if size) for sizes in some["sizes"].tolist())
        types = ";".join(codes.DATA_TYPES.get(code, "UNDEFINED") for code in some["data_type"].tolist())
        columns += [f'"{shapes}"', types, ";".join(map(_format, some["format"].tolist()))] if len(some) else [NA] * 3
    return tuple(columns)


class Host:
    def __init__(self, folder: Folder, names: Names, calls: Calls) -> None:
        self._folder, self._names, self._calls = folder, names, calls
        self.detailed = (folder.sample.text("prof_level") or folder.sample.text("profLevel")) not in ("level0", "l0")
        self.wide = bool(folder.records("compact.expand_stream_spec", schemas.WideStreams)["wide"].any())
        self.collectives = self._by_call("compact.hccl_op_info", schemas.Collective, codes.NODE)
        self.model_names = {
            int(calls.item[call]): names.of_hash(int(found[0]["name"]))
            for call, found in self._by_call("additional.graph_id_map", schemas.ModelName, codes.MODEL).items()
        }
        self.logical_streams = {
            physical: int(record["stream"])
            for record in folder.records("additional.logic_stream_info", schemas.LogicalStream)
            for physical in record["physical"][: record["count"]].tolist()
        }
        self._contexts = {
            level: self._by_call("additional.context_id_info", schemas.Contexts, level, of_level=True)
            for level in (codes.NODE, codes.COMMUNICATION)
        }
        self._transfers = self._by_call("additional.hccl_info", schemas.Transfer, codes.COMMUNICATION)
        self._copies = self._by_call("compact.memcpy_info", schemas.Memcpy, None)
        self._operators = self._node_operators()
        self.wraps: dict[int, dict[int, int]] = {}  # by device and stream
        self.tasks = list(self._tasks())

    def _by_call(self, kind: str, layout: Layout, level: int | None, of_level: bool = False) -> dict[int, list[Any]]:
        records, found = self._folder.records(kind, layout), defaultdict(list)
        records = records[records["level"] == level] if of_level else records
        calls = self._calls.enclosing(records["thread"], records["stamp"], level)
        for call, record in zip(calls.tolist(), records, strict=True):
            found[call].append(record)
        found.pop(NO_CALL, None)
        return dict(found)

    def _node_rows(self, kind: str, layout: Layout, *fields: str, prefixes: Any = PREFIXES) -> Iterator[Any]:
        """The node call and the fields of each record, those that bear their call's own name last."""
        records = self._folder.records(kind, layout, prefixes)
        calls = self._calls.enclosing(records["thread"], records["stamp"], codes.NODE)
        rows = np.flatnonzero(calls != NO_CALL)
        rows = rows[np.argsort(records["name"][rows] == self._calls.item[calls[rows]], kind="stable")]
        return zip(calls[rows].tolist(), *(records[name][rows].tolist() for name in fields), strict=True)

    def _node_tensors(self) -> dict[int, bytes]:
        records, found = self._folder.records("additional.tensor_info", schemas.Tensors), defaultdict[int, bytes](bytes)
        calls = self._calls.enclosing(records["thread"], records["stamp"], codes.NODE)
        entries = np.ascontiguousarray(records["tensors"])
        for call, count, tensors in zip(calls.tolist(), records["count"].tolist(), entries, strict=True):
            found[call] += tensors[:count].tobytes()
        return found

    def _node_operators(self) -> dict[int, Operator]:
        text, found, same = self._names.of_hash, {}, dict[Operator, Operator]()
        tensors = self._node_tensors()
        attributes = dict(self._node_rows("compact.node_attr_info", schemas.NodeAttributes, "text"))
        for prefix in PREFIXES:
            fields, state = ("type", "engine", "blocks", "mix", "hf32"), "dynamic" if prefix == "aging" else "static"
            rows = self._node_rows("compact.node_basic_info", schemas.NodeInfo, *fields, prefixes=(prefix,))
            for call, type_, engine, blocks, mix, hf32 in rows if self.detailed else ():
                kind = (text(type_) or NA, state, codes.name_in(codes.ENGINES, engine), blocks, blocks * mix)
                more = (_tensor_columns(tensors.get(call, b"")), text(attributes.get(call, 0)))
                operator = Operator(self._calls.api_of(call).item, *kind, "YES" if hf32 else "NO", *more)
                found[call] = same.setdefault(operator, operator)
        return found

    def _operator(self, task: HostTask, node: int) -> Operator | None:
        kernel = task.type.startswith("KERNEL") or task.type == "STARS_COMMON"
        if not kernel and not (task.type == "FFTS_PLUS" and task.communication == NO_CALL):
            return None
        if node != NO_CALL and (name := self._calls.api_of(node).item):
            return self._operators.get(node) or self._operators.setdefault(node, Operator(name))
        if task.kernel and self.detailed:
            return Operator(task.kernel, task.kernel, engine=codes.KERNEL_ENGINES.get(task.type, NA))
        return Operator(task.kernel) if task.kernel else None

    def _context_ids(self, task: HostTask, node: int) -> list[int]:
        if task.type not in _WITH_CONTEXTS or self._folder.chip.family == "950":
            return [NONE]
        ranges = [
            record["ids"][:2].tolist() for record in self._contexts[codes.COMMUNICATION].get(task.communication, ())
        ]
        ids = [one for first, last in ranges for one in range(first, min(last, 0xFFFF) + 1)]
        ids = ids or [one for r in self._contexts[codes.NODE].get(node, ()) for one in r["ids"][: r["count"]].tolist()]
        return list(dict.fromkeys(ids)) or [0 if task.type.startswith("KERNEL_MIX") else NONE]

    def _describe(self, task: HostTask, innermost: int) -> None:
        """The records of a call go to its tasks in order."""
        if task.communication != NO_CALL:
            waiting = self._transfers.get(task.communication, [])
            place = next((n for n, record in enumerate(waiting) if record["context"] == task.context), None)
            task.details = None if place is None else waiting.pop(place)
        elif task.type == "MEMCPY_ASYNC" and (waiting := self._copies.get(innermost, [])):
            task.details = waiting.pop(0)

    def _tasks(self) -> Iterator[HostTask]:
        folder, calls = self._folder, self._calls
        records = folder.records("compact.task_track", schemas.TaskTrack)
        if others := np.count_nonzero(records["device"] >> 12 == _DPU):
            folder.tell("note", folder.path, f"skipped, of unknown layout: {others:,} DPU tasks")
        records = records[records["device"] >> 12 != _DPU]
        types = {code: self._names.of_type(codes.RUNTIME, code) for code in np.unique(records["type"]).tolist()}
        kernels = {code: self._names.of_hash(code) for code in np.unique(records["kernel"]).tolist()}
        columns = {name: ints(records[name]) for name in ("stream", "task", "stamp", "flip")}
        if folder.chip.family == "950":
            columns["task"] |= columns["flip"] << 16

        def of_type(*names: str) -> Any:
            return np.isin(records["type"], np.array([code for code in types if types[code] in names], "u8"))

        device, batch = records["device"] & 0xFFF, np.zeros(len(records), np.int64)
        flip, real = of_type("FLIP_TASK"), ~of_type("FLIP_TASK", "MAINTENANCE")
        for rows in rows_by_group(device):
            self.wraps[int(device[rows[0]])] = wraps(folder, take(columns, rows[flip[rows]]))
            batch[rows[real[rows]]] = batches(folder, take(columns, rows[real[rows]]), take(columns, rows[flip[rows]]))
        levels = (codes.MODEL, codes.NODE, codes.COMMUNICATION, None)
        model, node, communication, innermost = (
            calls.enclosing(records["thread"], records["stamp"], n) for n in levels
        )
        fields = (
            *(device, columns["stream"], columns["task"], batch, folder.clock.host(records["stamp"])),
            *(records["type"], records["kernel"], np.append(ints(calls.item & np.uint64(NONE)), NONE)[model]),
            *(np.where(node == NO_CALL, innermost, node), communication, node, innermost),
        )
        for *values, node_call, inner in zip(*(column[real].tolist() for column in fields), strict=True):
            task = HostTask(*values)
            task.type, task.kernel = types[values[5]], kernels[values[6]]
            task.operator = self._operator(task, node_call)
            for number, context in enumerate(self._context_ids(task, node_call)):
                task = replace(task, details=None) if number else task
                task.context = context
                self._describe(task, inner)
                yield task
