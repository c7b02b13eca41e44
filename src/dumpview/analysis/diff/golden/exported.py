"""Goldens that `export` has written: one for each tensor, under a key such as `AIV-0_desc5_loop2`.

Together they are another dump, and are compared as one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dumpview.analysis.diff.dumps import pair_dumps
from dumpview.analysis.diff.pairing import Pairing
from dumpview.formats.golden.golden import Golden
from dumpview.model import dtypes
from dumpview.model.batch import TensorRows
from dumpview.model.columns import ints
from dumpview.model.dtypes import Array, DataType
from dumpview.model.names import TENSOR_KEY, tensor_key
from dumpview.tensors.collect import sources_in


def exported_rows(rows: TensorRows, golden: Golden) -> dict[str, int]:
    """Return the row of each tensor that has a golden of its own, by that golden's key."""
    if not any(TENSOR_KEY.match(key or "") for key in golden.tensors):
        return {}
    ends = [tensor_key(replace(one, desc=0, loop=0)).partition("desc0_loop0") for one in rows.shared_fields]
    columns = zip(rows.shared_index.tolist(), rows.desc.tolist(), rows.loop.tolist(), strict=True)
    keys = (f"{ends[shared][0]}desc{desc}_loop{loop}{ends[shared][2]}" for shared, desc, loop in columns)
    return {key: row for row, key in enumerate(keys) if key in golden.tensors}


def exported_pairings(rows: TensorRows, keys: Iterable[str], golden: Golden, chosen: Array) -> Iterator[Pairing]:
    """`rows` have no padding, and there is a key for each."""
    kinds: dict[tuple[int, DataType, str | None], int] = {}
    data, columns = bytearray(), []
    for key, shared in zip(keys, rows.shared_index.tolist(), strict=True):
        data_type, raw, _ = golden.values(key, dtypes.named(rows.shared_fields[shared].data_type))
        kind = kinds.setdefault((shared, data_type, golden.tensors[key].rounding), len(kinds))
        data += bytes(-len(data) % 8)
        columns.append((kind, len(data), len(raw)))
        data += raw.view("u1").data
    shared_fields = [
        replace(rows.shared_fields[shared], data_type=data_type.name, rounding=rounding, complete=True)
        for shared, data_type, rounding in kinds
    ]
    shared_index, start, count = ints(columns).T
    expected = replace(rows, shared_fields=shared_fields, shared_index=shared_index, start=start, count=count)
    expected.data, partners = bytes(data), {source: source for source in sources_in(rows)}
    for pairing in pair_dumps(rows, expected, partners, judged=chosen, required=chosen, are_two_runs=False):
        pairing.own_goldens = golden.tensors
        yield pairing
