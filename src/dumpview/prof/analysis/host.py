"""The tasks that the host queued, with all that its other records say about them and their operators."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.recfunctions import repack_fields

from dumpview.io.layout import Layout
from dumpview.model.columns import gathered, ints, ranks_within, rows_by_group, take
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, Coder, SortedKeys, piecewise, rows_where, sums_before, taken
from dumpview.prof.analysis import keys
from dumpview.prof.analysis.calls import NO_CALL, Api, Calls
from dumpview.prof.analysis.spill import Spill
from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import PREFIXES, Folder, Names

_TENSOR = schemas.Tensors.dtype["tensors"].base
_WORDS_A_TENSOR = _TENSOR.itemsize // 4


class Operator(NamedTuple):
    name: str
    type: str = NA
    state: str = NA
    engine: str = NA
    blocks: int = 0
    mix_blocks: int = 0
    hf32: str = NA
    tensors: tuple[str, ...] = (NA,) * len(codes.TENSOR_COLUMNS)  # as op_summary prints them
    attributes: str = ""


def _format(code: int) -> str:
    name = "UNDEFINED" if code == NO_ID else codes.name_in(codes.FORMATS, code & 0xFF)
    return f"{name}:{code >> 8 & 0xFFFF}" if code >> 8 & 0xFFFF and code != NO_ID else name


@lru_cache(maxsize=4096)
def _tensor_texts(data: bytes, output: bool) -> tuple[str, ...]:
    """Return the shapes, the data types and the formats of the inputs or of the outputs."""
    tensors = np.frombuffer(data, _TENSOR)
    tensors = tensors[tensors["output"] == int(output)]
    if not len(tensors):
        return NA, NA, NA
    shapes = ";".join(",".join(str(size) for size in sizes if size) for sizes in tensors["sizes"].tolist())
    data_types = ";".join(codes.DATA_TYPES.get(code, "UNDEFINED") for code in tensors["data_type"].tolist())
    return f'"{shapes}"', data_types, ";".join(map(_format, tensors["format"].tolist()))


class _ByCall(NamedTuple):
    code: Array  # by call; it is empty if no call has one
    keys: list[tuple[int, ...]]  # by code

    def codes(self, calls: Array) -> Array:
        return taken(self.code, calls, NO_ROW) if self.keys else np.full(len(calls), NO_ROW)


class Nodes:
    def __init__(self, folder: Folder, names: Names, calls: Calls) -> None:
        self._folder, self._names, self._calls = folder, names, calls
        self.detailed = (folder.sample.text("prof_level") or folder.sample.text("profLevel")) not in ("level0", "l0")
        self._tensor_records, self._tensors = self._tensors_by_call()
        self._attributes = self._last_record("compact.node_attr_info", schemas.NodeAttributes, ["text"])
        self._info = self._last_record(
            "compact.node_basic_info", schemas.NodeInfo, ["type", "engine", "blocks", "mix", "hf32"]
        )

    def _last_record(self, kind: str, layout: Layout, fields: Sequence[str]) -> _ByCall:
        """Its prefix and fields. A record that bears its call's own name counts before the others."""
        calls, coder, seen = self._calls, Coder(), 0
        items = calls.of_apis(lambda api: api.item_id, np.uint64)
        best = np.zeros(len(calls) if self._folder.has(kind) else 0, np.int64)
        for number, prefix in enumerate(PREFIXES):
            for records in self._folder.pieces(kind, layout, (prefix,)):
                node = calls.around(records)(codes.NODE)
                code = coder.codes(np.full(len(records), number), *(records[name] for name in fields))
                is_own = records["name"] == taken(items, calls.api_codes(node), 0)
                rank = (2 * number + is_own) << 28 | (seen + np.arange(len(records)))
                np.maximum.at(best, node[node != NO_CALL], (ints(rank) << 32 | code + 1)[node != NO_CALL])
                seen += len(records)
        return _ByCall(best.astype(np.int32) - 1, coder.keys)

    def _tensors_by_call(self) -> tuple[list[bytes], _ByCall]:
        """A record holds five tensors, so a call has a chain: each link is the link before it, and a record."""
        records, links = Coder(), Coder()

        def columns_of(part: Array) -> Columns:
            count = np.minimum(part["count"], part["tensors"].shape[1])
            words = np.ascontiguousarray(part["tensors"][:, : count.max(initial=0)]).view("<u4").T.copy()
            words[np.arange(len(words))[:, None] >= count * _WORDS_A_TENSOR] = 0  # garbage
            columns = {"call": self._calls.around(part)(codes.NODE), "record": records.codes(count, *words)}
            return take(columns, columns["call"] != NO_CALL)

        found = gathered(map(columns_of, self._folder.pieces("additional.tensor_info", schemas.Tensors)))
        chains = np.full(len(self._calls) if len(found["call"]) else 0, NO_ROW, np.int32)
        for same_place in rows_by_group(sums_before(found["call"])):
            for rows in np.array_split(same_place, len(same_place) // (1 << 16) + 1):
                chains[found["call"][rows]] = links.codes(chains[found["call"][rows]], found["record"][rows])
        data = [np.array(words[: count * _WORDS_A_TENSOR], "<u4").tobytes() for count, *words in records.keys]
        return data, _ByCall(chains, links.keys)

    def codes(self, nodes: Array) -> tuple[Array, Array, Array]:
        """For each node call, the last three arguments of `operator`."""
        return self._info.codes(nodes), self._tensors.codes(nodes), self._attributes.codes(nodes)

    def operator(self, name: str, info: int, tensors: int, attributes: int) -> Operator:
        if info == NO_ROW or not self.detailed:
            return Operator(name)
        prefix, type_, engine, blocks, mix, hf32 = self._info.keys[info]
        parts = []
        while tensors != NO_ROW:
            tensors, record = self._tensors.keys[tensors]
            parts.append(self._tensor_records[record])
        data = b"".join(reversed(parts))
        return Operator(
            name=name,
            type=self._names.of_hash(type_) or NA,
            state="dynamic" if PREFIXES[prefix] == "aging" else "static",
            engine=codes.name_in(codes.ENGINES, engine),
            blocks=blocks,
            mix_blocks=blocks * mix,
            hf32="YES" if hf32 else "NO",
            tensors=_tensor_texts(data, output=False) + _tensor_texts(data, output=True),
            attributes="" if attributes == NO_ROW else self._names.of_hash(self._attributes.keys[attributes][-1]),
        )


_WITH_CONTEXTS = {"KERNEL_AICORE", "KERNEL_AIVEC", "KERNEL_MIX_AIC", "KERNEL_MIX_AIV", "FFTS_PLUS"}
_DPU = 1
_HEAD = ("host_magic", "level", "thread", "stamp")


class QueuedKind(NamedTuple):
    """What queued tasks have in common."""

    device: int
    stream: int
    type: str
    kernel: str
    model: int
    communication: Api | None  # of the enclosing call of that level
    operator: Operator | None


class Queued(NamedTuple):
    """Columns. A task with several contexts has a row for each."""

    kinds: list[QueuedKind]
    kind: Array
    key: Array
    time: Array
    call: Array  # the node call, or else the innermost one
    details: Array  # its row among the transfers if it communicates, or else among the copies


class Details(NamedTuple):
    """Records that describe a call's tasks."""

    records: Spill
    call: Array
    context: Array


class Host:
    def __init__(self, folder: Folder, names: Names, calls: Calls) -> None:
        self._folder, self._names, self._calls = folder, names, calls
        self.wide_streams = bool(folder.records("compact.expand_stream_spec", schemas.WideStreams)["wide"].any())
        self.model_names = self._model_names()
        self.logical_streams = {
            physical: int(record["stream"])
            for record in folder.records("additional.logic_stream_info", schemas.LogicalStream)
            for physical in record["physical"][: record["count"]].tolist()
        }
        self.collectives = self._details("compact.hccl_op_info", schemas.Collective, codes.NODE)
        transfers = self._details("additional.hccl_info", schemas.Transfer, codes.COMMUNICATION)
        copies = self._details("compact.memcpy_info", schemas.Memcpy, None)
        self.transfers, self.copies = transfers.records, copies.records
        nodes = Nodes(folder, names, calls)
        self.detailed = nodes.detailed
        reader = _TaskReader(folder, names, calls, nodes)
        del nodes
        columns, kinds, flips = reader.read()
        del reader
        self.wraps = _add_batches(folder, columns, kinds, flips)  # by device and stream
        details = _details_rows(columns, kinds, transfers, copies)
        time = piecewise(folder.clock.host, columns.pop("stamp"))
        self.queued = Queued(kinds, columns["kind"], columns["key"], time, columns["call"], details)

    def _model_names(self) -> dict[int, str]:
        records = self._folder.records("additional.graph_id_map", schemas.ModelName)
        apis = self._calls.api_codes(self._calls.around(records)(codes.MODEL)).tolist()
        named = [(api, name) for api, name in zip(apis, records["name"].tolist(), strict=True) if api != NO_ROW]
        return {self._calls.apis[api].item_id: self._names.of_hash(name) for api, name in reversed(named)}

    def _details(self, kind: str, layout: Layout, level: int | None) -> Details:
        fields = [name for name in layout.names if name not in _HEAD]
        spill = Spill(repack_fields(layout.dtype[fields]))

        def columns_of(records: Array) -> Columns:
            spill.append(records[fields])
            context = records["context"] if "context" in fields else np.full(len(records), NO_ID, np.uint32)
            return {"call": self._calls.around(records)(level), "context": context}

        return Details(spill, **gathered(map(columns_of, self._folder.pieces(kind, layout))))

    def forget_tasks(self) -> None:
        """Once every device has been joined with them, their kinds are enough."""
        self.queued = Queued(self.queued.kinds, *(column[:0].copy() for column in self.queued[1:]))


def _add_batches(
    folder: Folder, columns: Columns, kinds: list[QueuedKind], flips: Columns
) -> dict[int, dict[int, int]]:
    wraps = {}
    for device in np.unique(flips["device"]).tolist():
        own = take(flips, flips["device"] == device)
        wraps[device] = keys.wraps(folder, own)
        among = np.array([kind.device == device for kind in kinds], bool)[columns["kind"]]
        keys.add_batches(folder, columns["key"], columns["stamp"], own, among)
    return wraps


def _details_rows(columns: Columns, kinds: list[QueuedKind], transfers: Details, copies: Details) -> Array:
    """The records of a call go to its tasks in order."""
    calls = columns.pop("details_call")
    communicates = np.array([kind.communication is not None for kind in kinds], bool)[columns["kind"]]
    found = np.full(len(calls), NO_ROW, np.int32)
    for details, among in ((transfers, communicates), (copies, ~communicates)):
        rows = rows_where(among & (calls != NO_CALL))
        wanted = ints(calls[rows]) << 32 | keys.contexts_of(columns["key"][rows])
        found[rows] = SortedKeys(ints(details.call) << 32 | details.context).nth(wanted, sums_before(wanted))
    return found


def _context_pieces(folder: Folder, calls: Calls) -> Iterator[Columns]:
    """A node call lists its ids, and a communication call gives their range."""
    for records in folder.pieces("additional.context_id_info", schemas.Contexts):
        listed = records[records["level"] == codes.NODE]
        counts = np.minimum(ints(listed["count"]), listed["ids"].shape[1])
        ids = listed["ids"][np.arange(listed["ids"].shape[1]) < counts[:, None]]
        yield {"call": np.repeat(calls.around(listed)(codes.NODE), counts), "context": ids}
        ranged = records[records["level"] == codes.COMMUNICATION]
        first, last = ints(ranged["ids"][:, :2]).T
        counts = np.maximum(np.minimum(last, 0xFFFF) + 1 - first, 0)
        ids = np.repeat(first, counts) + ranks_within(counts)
        yield {"call": np.repeat(calls.around(ranged)(codes.COMMUNICATION), counts), "context": ids}


class _TaskReader:
    def __init__(self, folder: Folder, names: Names, calls: Calls, nodes: Nodes) -> None:
        self._folder, self._names, self._calls, self._nodes = folder, names, calls, nodes
        found = gathered(_context_pieces(folder, calls))
        is_new = sums_before(ints(found["call"]) << 32 | found["context"]) == 0
        found = take(found, is_new & (found["call"] != NO_CALL))
        self._contexts, self._context_calls = found["context"], SortedKeys(found["call"])
        self._kinds = Coder()
        self._flips: list[Columns] = []
        self._dpu_tasks = 0

    def read(self) -> tuple[Columns, list[QueuedKind], Columns]:
        """The tasks, their kinds, and the flips."""
        folder = self._folder
        columns = gathered(map(self._columns_of, folder.pieces("compact.task_track", schemas.TaskTrack)))
        if self._dpu_tasks:
            folder.report("note", folder.path, f"skipped, of unknown layout: {self._dpu_tasks:,} DPU tasks")
        return columns, [self._kind(*key) for key in self._kinds.keys], gathered(self._flips)

    def _type_test(self, records: Array) -> Callable[[Callable[[str], bool]], Array]:
        coder = Coder()
        code = coder.codes(records["type"])
        types = [self._names.of_type(codes.RUNTIME, number) for (number,) in coder.keys]
        return lambda test: np.array([test(name) for name in types], bool)[code]

    def _real_tasks(self, records: Array) -> Array:
        if (is_dpu := records["device"] >> 12 == _DPU).any():
            self._dpu_tasks += int(np.count_nonzero(is_dpu))
            records = records[~is_dpu]
        has_type = self._type_test(records)
        flips = records[has_type(lambda name: name == "FLIP_TASK")]
        own = {name: ints(flips[name]) for name in ("stream", "task", "stamp", "flip")}
        self._flips.append({**own, "device": flips["device"] & 0xFFF})
        is_real = has_type(lambda name: name not in ("FLIP_TASK", "MAINTENANCE"))
        return records if is_real.all() else records[is_real]

    def _columns_of(self, records: Array) -> Columns:
        records, calls = self._real_tasks(records), self._calls
        has_type, around = self._type_test(records), calls.around(records)
        node, communication = around(codes.NODE), around(codes.COMMUNICATION)
        copies = has_type(lambda name: name == "MEMCPY_ASYNC") & (communication == NO_CALL)
        innermost, wanted = node.copy(), copies | (node == NO_CALL)
        innermost[wanted] = calls.around(records[wanted])(None)
        apis = map(calls.api_codes, (around(codes.MODEL), communication, node))
        own = (records["device"] & 0xFFF, records["stream"], records["type"], records["kernel"])
        task = ints(records["task"]) | (ints(records["flip"]) << 16 if keys.has_long_ids(self._folder) else 0)
        columns = {
            "kind": self._kinds.codes(*own, *apis, *self._nodes.codes(node)),
            "key": keys.keys_of(self._folder, {"stream": records["stream"], "task": task}),
            "stamp": records["stamp"],
            "call": np.where(node == NO_CALL, innermost, node),
            "details_call": np.where(copies, innermost, communication),
        }
        if keys.has_long_ids(self._folder):
            return columns
        owner = np.where(self._context_calls.nth(communication, 0) == NO_ROW, node, communication)
        return self._by_context(
            columns,
            owner=np.where(has_type(_WITH_CONTEXTS.__contains__), owner, NO_CALL),
            default=np.where(has_type(lambda name: name.startswith("KERNEL_MIX") and name in _WITH_CONTEXTS), 0, NO_ID),
        )

    def _by_context(self, columns: Columns, *, owner: Array, default: Array) -> Columns:
        """A row for each context of a task's `owner` call."""
        start, stop = self._context_calls.span(owner)
        counts = np.maximum(stop - start, 1)
        rows = np.repeat(np.arange(len(counts)), counts)
        places = np.where((start < stop)[rows], start[rows] + ranks_within(counts), NO_ROW)
        listed = taken(self._contexts, taken(self._context_calls.order, places, NO_ROW), 0)
        columns = take(columns, rows)
        return {**columns, "key": keys.with_context(columns["key"], np.where(places == NO_ROW, default[rows], listed))}

    def _kind(self, device: int, stream: int, type_: int, kernel: int, *enclosing: int) -> QueuedKind:
        model, communication, node = (None if api == NO_ROW else self._calls.apis[api] for api in enclosing[:3])
        kind = QueuedKind(
            device=device,
            stream=stream,
            type=self._names.of_type(codes.RUNTIME, type_),
            kernel=self._names.of_hash(kernel),
            model=model.item_id & NO_ID if model else NO_ID,
            communication=communication,
            operator=None,
        )
        is_kernel = kind.type.startswith("KERNEL") or kind.type == "STARS_COMMON"
        if not is_kernel and (kind.type != "FFTS_PLUS" or communication):
            return kind
        if node and node.item:
            return kind._replace(operator=self._nodes.operator(node.item, *enclosing[3:]))
        if kind.kernel and self._nodes.detailed:
            engine = codes.KERNEL_ENGINES.get(kind.type, NA)
            return kind._replace(operator=Operator(kind.kernel, kind.kernel, engine=engine))
        return kind._replace(operator=Operator(kind.kernel) if kind.kernel else None)
