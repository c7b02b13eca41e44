"""The checkpoints that were compared with nothing, each as a stack of its tiles."""

from collections.abc import Sequence

import numpy as np

from dumpview.analysis.diff.assembled import Assembled
from dumpview.analysis.diff.compared import checkpoint_of
from dumpview.analysis.diff.pairing import Pairing
from dumpview.analysis.diff.result import Checkpoint
from dumpview.analysis.diff.segments import Segments
from dumpview.analysis.report.contents import Uncompared
from dumpview.model.batch import ABSENT, TensorRows
from dumpview.model.columns import Ints, group_rows, rows_by_group
from dumpview.model.records import CUBE, core_rank


def uncompared_groups(rows: TensorRows, compared: Sequence[Checkpoint]) -> list[Ints]:
    """The rows of each such checkpoint. `rows` are in dump order, and a label joins its descs."""
    done = {(point.source, point.launch, point.label, desc) for point in compared for desc in point.descs or [ABSENT]}
    groups = []
    by_kind = rows.grouped_by(lambda shared: (shared.source, shared.launch, shared._name, shared.data_type))
    for (source, launch, label, _), own in by_kind:
        descs = [desc for desc in np.unique(rows.desc[own]).tolist() if (source, launch, label, desc) not in done]
        left = own[np.isin(rows.desc[own], descs)]
        if len(left):
            parts = (
                [slice(None)] if rows.shared_of(left[0])._given_label else rows_by_group(group_rows(rows.desc[left])[1])
            )
            groups += [left[part] for part in parts]
    return _in_flow_order(rows, groups)


def _in_flow_order(rows: TensorRows, groups: list[Ints]) -> list[Ints]:
    """Launch by launch; cube cores usually feed vector cores, and within a core the order is recorded."""
    sources = list(dict.fromkeys(shared.source for shared in rows.shared_fields))

    def place(group: Ints) -> tuple[int, int, bool, int]:
        shared = rows.shared_of(group[0])
        after_cube = core_rank(shared.core).kind != CUBE
        return sources.index(shared.source), shared.launch or 0, after_cube, int(rows.order[group].min())

    return sorted(groups, key=place)


def stacked(rows: TensorRows) -> Uncompared:
    pairing = Pairing(source=0, members=rows, rows=rows, expected=Segments.of(rows))
    return Uncompared(checkpoint_of(pairing), Assembled(pairing, None))
