"""The tasks that the host queued, with all that its other records say about them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from dumpview.io.layout import Layout
from dumpview.model.columns import ints, rows_by_group, take
from dumpview.model.dtypes import Array
from dumpview.prof.analysis.batches import batches, wraps
from dumpview.prof.analysis.calls import NO_CALL, Calls
from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import PREFIXES, Folder
from dumpview.prof.formats.names import Names

_WITH_CONTEXTS = {"KERNEL_AICORE", "KERNEL_AIVEC", "KERNEL_MIX_AIC", "KERNEL_MIX_AIV", "FFTS_PLUS"}
_DPU = 1


class TensorTexts(NamedTuple):
    """An operator's inputs or its outputs, as op_summary prints them."""

    shapes: str = NA
    data_types: str = NA
    formats: str = NA


class Operator(NamedTuple):
    name: str
    type: str = NA
    state: str = NA
    engine: str = NA
    blocks: int = 0
    mix_blocks: int = 0
    hf32: str = NA
    inputs: TensorTexts = TensorTexts()
    outputs: TensorTexts = TensorTexts()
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
    context: int = NO_ID
    operator: Operator | None = None
    details: Any = None  # its record of Transfer or Memcpy


def _named(numbers: Array, name_of: Callable[[int], str]) -> Array:
    distinct, which = np.unique(numbers, return_inverse=True)
    return np.array([name_of(number) for number in distinct.tolist()], object)[which]


def _format(code: int) -> str:
    name = "UNDEFINED" if code == NO_ID else codes.name_in(codes.FORMATS, code & 0xFF)
    return f"{name}:{code >> 8 & 0xFFFF}" if code >> 8 & 0xFFFF and code != NO_ID else name


@cache
def _tensor_texts(data: bytes, output: bool) -> TensorTexts:
    tensors = np.frombuffer(data, schemas.Tensors.dtype["tensors"].base)
    tensors = tensors[tensors["output"] == int(output)]
    if not len(tensors):
        return TensorTexts()
    shapes = ";".join(",".join(str(size) for size in sizes if size) for sizes in tensors["sizes"].tolist())
    return TensorTexts(
        shapes=f'"{shapes}"',
        data_types=";".join(codes.DATA_TYPES.get(code, "UNDEFINED") for code in tensors["data_type"].tolist()),
        formats=";".join(map(_format, tensors["format"].tolist())),
    )


class Host:
    def __init__(self, folder: Folder, names: Names, calls: Calls) -> None:
        self._folder, self._names, self._calls = folder, names, calls
        self.detailed = (folder.sample.text("prof_level") or folder.sample.text("profLevel")) not in ("level0", "l0")
        self.wide_streams = bool(folder.records("compact.expand_stream_spec", schemas.WideStreams)["wide"].any())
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

    def _node_rows(self, kind: str, layout: Layout, *names: str, prefixes: Any = PREFIXES) -> Iterator[Any]:
        """The node call and the fields of each record, those that bear their call's own name last."""
        records = self._folder.records(kind, layout, prefixes)
        calls = self._calls.enclosing(records["thread"], records["stamp"], codes.NODE)
        rows = np.flatnonzero(calls != NO_CALL)
        rows = rows[np.argsort(records["name"][rows] == self._calls.item[calls[rows]], kind="stable")]
        return zip(calls[rows].tolist(), *(records[name][rows].tolist() for name in names), strict=True)

    def _node_tensors(self) -> dict[int, bytes]:
        records, found = self._folder.records("additional.tensor_info", schemas.Tensors), defaultdict[int, bytes](bytes)
        calls = self._calls.enclosing(records["thread"], records["stamp"], codes.NODE)
        entries = np.ascontiguousarray(records["tensors"])
        for call, count, tensors in zip(calls.tolist(), records["count"].tolist(), entries, strict=True):
            found[call] += tensors[:count].tobytes()
        return found

    def _node_operators(self) -> dict[int, Operator]:
        by_call, made = {}, dict[tuple[Any, ...], Operator]()  # most launches repeat an earlier one
        tensors = self._node_tensors()
        attributes = dict(self._node_rows("compact.node_attr_info", schemas.NodeAttributes, "text"))
        for prefix in PREFIXES:
            names, state = ("type", "engine", "blocks", "mix", "hf32"), "dynamic" if prefix == "aging" else "static"
            rows = self._node_rows("compact.node_basic_info", schemas.NodeInfo, *names, prefixes=(prefix,))
            for call, type_, engine, blocks, mix, hf32 in rows if self.detailed else ():
                name, data, attribute = self._calls.api_of(call).item, tensors.get(call, b""), attributes.get(call, 0)
                key = (name, state, type_, engine, blocks, mix, hf32, data, attribute)
                if key not in made:
                    made[key] = Operator(
                        name=name,
                        type=self._names.of_hash(type_) or NA,
                        state=state,
                        engine=codes.name_in(codes.ENGINES, engine),
                        blocks=blocks,
                        mix_blocks=blocks * mix,
                        hf32="YES" if hf32 else "NO",
                        inputs=_tensor_texts(data, output=False),
                        outputs=_tensor_texts(data, output=True),
                        attributes=self._names.of_hash(attribute),
                    )
                by_call[call] = made[key]
        return by_call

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
            return [NO_ID]
        ranges = [
            record["ids"][:2].tolist() for record in self._contexts[codes.COMMUNICATION].get(task.communication, ())
        ]
        ids = [one for first, last in ranges for one in range(first, min(last, 0xFFFF) + 1)]
        ids = ids or [one for r in self._contexts[codes.NODE].get(node, ()) for one in r["ids"][: r["count"]].tolist()]
        return list(dict.fromkeys(ids)) or [0 if task.type.startswith("KERNEL_MIX") else NO_ID]

    def _attach_details(self, task: HostTask, innermost: int) -> None:
        """The records of a call go to its tasks in order."""
        if task.communication != NO_CALL:
            waiting = self._transfers.get(task.communication, [])
            place = next((n for n, record in enumerate(waiting) if record["context"] == task.context), None)
            task.details = None if place is None else waiting.pop(place)
        elif task.type == "MEMCPY_ASYNC" and (waiting := self._copies.get(innermost, [])):
            task.details = waiting.pop(0)

    def _task_columns(self) -> Columns:
        """A column for each field that a `HostTask` must be given, and the enclosing `node` and `innermost` calls."""
        folder, calls = self._folder, self._calls
        records = folder.records("compact.task_track", schemas.TaskTrack)
        if others := np.count_nonzero(records["device"] >> 12 == _DPU):
            folder.report("note", folder.path, f"skipped, of unknown layout: {others:,} DPU tasks")
        records = records[records["device"] >> 12 != _DPU]
        columns = {name: ints(records[name]) for name in ("stream", "task", "stamp", "flip")}
        if folder.chip.family == "950":
            columns["task"] |= columns["flip"] << 16
        types = _named(records["type"], lambda code: self._names.of_type(codes.RUNTIME, code))
        is_flip = types == "FLIP_TASK"
        is_real = ~is_flip & (types != "MAINTENANCE")
        device, batch = records["device"] & 0xFFF, np.zeros(len(records), np.int64)
        for rows in rows_by_group(device):
            flips, real = take(columns, rows[is_flip[rows]]), rows[is_real[rows]]
            self.wraps[int(device[rows[0]])] = wraps(folder, flips)
            batch[real] = batches(folder, take(columns, real), flips)
        enclosing = partial(calls.enclosing, records["thread"], records["stamp"])
        node, innermost = enclosing(codes.NODE), enclosing(None)
        models = np.append(ints(calls.item & np.uint64(NO_ID)), NO_ID)  # NO_CALL picks the last
        found = {
            "device": device,
            "stream": columns["stream"],
            "task": columns["task"],
            "batch": batch,
            "time": folder.clock.host(records["stamp"]),
            "type": types,
            "kernel": _named(records["kernel"], self._names.of_hash),
            "model": models[enclosing(codes.MODEL)],
            "call": np.where(node == NO_CALL, innermost, node),
            "communication": enclosing(codes.COMMUNICATION),
            "node": node,
            "innermost": innermost,
        }
        return take(found, is_real)

    def _tasks(self) -> Iterator[HostTask]:
        columns = {name: column.tolist() for name, column in self._task_columns().items()}
        tasks = map(HostTask, *(columns[field.name] for field in fields(HostTask) if field.name in columns))
        for task, node, innermost in zip(tasks, columns["node"], columns["innermost"], strict=True):
            task.operator = self._operator(task, node)
            for number, context in enumerate(self._context_ids(task, node)):
                sub_task = replace(task, details=None) if number else task
                sub_task.context = context
                self._attach_details(sub_task, innermost)
                yield sub_task
