"""The quickest way through a log: many untouched, flat tensors in a row, read as columns."""

import re
from collections import Counter
from typing import Any

import numpy as np

from dumpview.model import dtypes
from dumpview.model.batch import NO_VALUES, TensorRows
from dumpview.model.columns import continue_ranks, group_rows, index_of_each, ints, rows_by_group, starts_of
from dumpview.model.records import EXACT, SIX_DECIMALS, Tensor
from dumpview.numtext.parsing import parse_numbers

SHORTEST = 32  # tensors, as a run is a batch of its own; so many are also read one by one before each try
_TENSOR = re.compile(
    r"(\[AI[VC] Block (?:0|[1-9]\d{0,8})\] |)DumpTensor: desc=(\d{1,10}), addr=(?:0x)?([0-9a-f]{1,15}), "
    r"data_type=(\w+), position=(\w+), dump_size=(\d{1,4})\n\[(-?\d+(\.\d{6}|), [^]]*)\]\n",
    re.ASCII,
)


def _matches(text: str, at: int) -> list[re.Match[str]]:
    found = []
    while match := _TENSOR.match(text, at):
        found.append(match)
        at = match.end()
    return found


def read_run(text: str, at: int, origin: dict[str, Any]) -> tuple[TensorRows, int] | None:
    """The rows, without their loops, and where they end. The last tensor is left, as a copy of it may follow."""
    matches = _matches(text, at)[:-1]
    if len(matches) < SHORTEST:
        return None
    blocks, descs, addrs, names, positions, sizes, bodies, decimals = zip(*map(re.Match.groups, matches), strict=True)
    keys = list(zip(blocks, names, positions, map(bool, decimals), strict=True))
    numbers = index_of_each(keys)
    shared, count = ints([numbers[key] for key in keys]), ints(list(map(int, sizes)))
    if [body.count(",") + 1 for body in bodies] != count.tolist():
        return None
    shared_fields, data, start = [], b"", np.zeros_like(count)
    for (block, name, position, fixed), rows in zip(numbers, rows_by_group(shared), strict=True):
        if not (data_type := dtypes.KNOWN.get(name)) or fixed != (data_type.kind == "float"):
            return None
        raw, wrong = parse_numbers(",".join([bodies[row] for row in rows.tolist()]), data_type)
        if wrong is not None or len(raw) != count[rows].sum():
            return None
        start[rows], data = len(data) + starts_of(count[rows]) * raw.itemsize, data + raw.tobytes()
        place = {**origin, "core": f"{block[1:4]}-{block[11:-2]}"} if block else origin
        kind = {"data_type": name, "position": position, "rounding": SIX_DECIMALS if fixed else EXACT}
        shared_fields.append(Tensor(**place, **kind, desc=0, addr=0, _raw=NO_VALUES))  # type: ignore[arg-type]
    line = origin["line"] + starts_of(ints([2 + body.count("\n") for body in bodies]))
    desc, addr = ints(list(map(int, descs))), ints([int(word, 16) for word in addrs])
    found = TensorRows(
        shared_fields=shared_fields,
        data=data,
        shared_index=shared,
        order=line,
        place=line,
        desc=desc,
        loop=np.zeros_like(line),
        addr=addr,
        dump_size=count,
        start=start,
        count=count,
    )
    return found, matches[-1].end()


def number_loops(rows: TensorRows, launch: int, loops: Counter[Any]) -> None:
    for shared in rows.shared_fields:
        shared.launch = launch
    cores = index_of_each(shared.core for shared in rows.shared_fields)
    firsts, group = group_rows(rows.broadcast([cores[shared.core] for shared in rows.shared_fields]), rows.desc)
    pairs = zip(rows.shared_index[firsts].tolist(), rows.desc[firsts].tolist(), strict=True)
    rows.loop = continue_ranks(
        group, ((launch, rows.shared_fields[shared].core, desc, None) for shared, desc in pairs), loops
    )
