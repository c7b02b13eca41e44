"""The tasks that the host queued, with all that its other records say about them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.recfunctions import repack_fields

from dumpview.io.layout import Layout
from dumpview.model.columns import gathered, ints, ranks_within, take
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, Coder, SortedKeys, piecewise, rows_where, sums_before, taken
from dumpview.prof.analysis import keys
from dumpview.prof.analysis.calls import NO_CALL, Api, Calls
from dumpview.prof.analysis.nodes import Nodes, Operator
from dumpview.prof.analysis.spill import Spill
from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import Folder, Names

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
