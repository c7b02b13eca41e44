"""What the host recorded of the operator that each node call launched."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dumpview.io.layout import Layout
from dumpview.model.columns import gathered, ints, rows_by_group, take
from dumpview.model.dtypes import Array
from dumpview.model.joins import NO_ROW, Coder, sums_before, taken
from dumpview.prof.analysis.calls import NO_CALL, Calls
from dumpview.prof.formats import codes, schemas
from dumpview.prof.formats.codes import NA, NO_ID
from dumpview.prof.formats.device import Columns
from dumpview.prof.formats.folder import PREFIXES, Folder, Names

_TENSOR = schemas.Tensors.dtype["tensors"].base
_WORDS_A_TENSOR = _TENSOR.itemsize // 4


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


def _format(code: int) -> str:
    name = "UNDEFINED" if code == NO_ID else codes.name_in(codes.FORMATS, code & 0xFF)
    return f"{name}:{code >> 8 & 0xFFFF}" if code >> 8 & 0xFFFF and code != NO_ID else name


@lru_cache(maxsize=4096)
def _tensor_texts(data: bytes, output: bool) -> TensorTexts:
    tensors = np.frombuffer(data, _TENSOR)
    tensors = tensors[tensors["output"] == int(output)]
    if not len(tensors):
        return TensorTexts()
    shapes = ";".join(",".join(str(size) for size in sizes if size) for sizes in tensors["sizes"].tolist())
    return TensorTexts(
        shapes=f'"{shapes}"',
        data_types=";".join(codes.DATA_TYPES.get(code, "UNDEFINED") for code in tensors["data_type"].tolist()),
        formats=";".join(map(_format, tensors["format"].tolist())),
    )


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
            inputs=_tensor_texts(data, output=False),
            outputs=_tensor_texts(data, output=True),
            attributes="" if attributes == NO_ROW else self._names.of_hash(self._attributes.keys[attributes][-1]),
        )
